"""A loop with a plan as people write it, and an untidy agent."""

import json

import pytest

from ralph_hooks import engine
from ralph_hooks.core import messages
from ralph_hooks.core.errors import UsageError
from ralph_hooks.engine import history
from ralph_hooks.views import output
from tests.rig.scripted import Hand, put

TWO = "- [ ] Clock\n- [ ] Timer\n"


def start(store, project, plan=TWO, **flags):
    put(project, {"plan.md": plan})
    return Hand(store, project, task="", plan="plan.md", trust=True, **flags)


def test_work_that_is_not_read_is_named_at_the_start_and_in_the_ending(store, project):
    plan = "### Phase 1: Writer\nQuote it.\n## Release\n- [ ] Look\n"
    hand = start(store, project, plan)
    assert any("'Phase 1: Writer' (line 1)" in text for text in hand.events("warning"))
    loop = hand.turn(files={"plan.md": plan.replace("[ ]", "[x]") + "\n[ ] Tidy\n", "work": ""})
    assert loop.state == "done"
    assert "'Phase 1: Writer' (line 1)" in messages.ending(loop)
    assert "'[ ] Tidy' (line 6)" in messages.ending(loop)
    assert output.LoopStatus.of(loop).unread == list(loop.plan.unread)


def test_the_prompt_has_the_tasks_line_headings_and_parents(store, project):
    hand = start(store, project, "## Uploads\nThree tries.\n- [ ] Retry\n  Double the wait.\n  - [ ] implement\n")
    assert "from plan.md, line 5," in hand.prompt
    assert "> ## Uploads\n> Three tries.\n> Part of: Retry\n> Double the wait." in hand.prompt


def test_long_text_around_a_task_does_not_swell_the_prompt(store, project):
    prose = "word\n" * 5000
    headings = "".join(f"{'#' * level} Part\n{prose}" for level in range(1, 7))
    assert len(start(store, project, f"{headings}- [ ] Clock\n{prose}").prompt) < 10_000


def test_the_current_tag_is_kept_when_a_tick_is_taken_back(store, project):
    tasks = {
        tag: {"tasks": [{"id": 1, "title": tag, "status": "pending", "verify": "false"}]} for tag in ("master", "b")
    }
    file = ".taskmaster/tasks/tasks.json"
    put(project, {file: json.dumps(tasks), ".taskmaster/state.json": '{"currentTag": "b"}'})
    hand = Hand(store, project, task="", plan=file, trust=True)
    loop = hand.turn(files={file: json.dumps(tasks).replace("pending", "done"), ".taskmaster/state.json": "{}"})
    saved = json.loads((project / file).read_text())
    assert loop.plan.current.title == "b"
    assert [saved[tag]["tasks"][0]["status"] for tag in tasks] == ["done", "pending"]


def test_a_plan_that_is_archived_with_its_last_tick_is_done(store, project):
    hand = start(store, project, "- [x] Build\n- [ ] File this\n")
    loop = hand.turn(files={"plan.md": None, "done/plan.md": "- [x] Build\n- [x] File this\n"})
    assert loop.state == "done"
    assert not (project / "plan.md").exists()


def test_a_moved_plan_is_worked_on_in_its_new_place_and_cannot_shed_tasks(store, project):
    hand = start(store, project, f"{TWO}- [ ] Docs\n")
    hand.turn(files={"plan.md": None, "a.md": "- [ ] Other\n", "old/list.md": TWO.replace("[ ]", "[x]")})
    assert hand.prompt.startswith("Work through the tasks in old/list.md.")
    assert hand.loop.plan.current.title == "Docs"
    assert (project / "old/list.md").read_text().endswith("- [ ] Docs\n")


def test_another_checklist_is_not_taken_for_a_deleted_plan(store, project):
    start(store, project).turn(files={"plan.md": None, "done/plan.md": "- [x] Clock\n- [x] Other\n"})
    assert (project / "plan.md").read_text() == TWO


def test_a_move_that_is_rolled_back_is_followed_back(store, project):
    hand = start(store, project, max_iterations=1)
    hand.turn(files={"plan.md": None, "done/plan.md": TWO})
    history.rollback(store, hand.loop, history.find(store, hand.loop, "0"))
    assert hand.resume(max_iterations=5).settings.plan == "plan.md"
    assert not (project / "done/plan.md").exists()


@pytest.mark.parametrize("file", ["progress.txt", "scripts/ralph/progress.txt", "plan.md"])
def test_adding_to_notes_is_not_progress(store, project, file):
    hand = start(store, project, "- [ ] Clock\n")
    for number in range(1, 4):
        loop = hand.turn(files={file: "- [ ] Clock\n" + "Still waiting.\n" * number})
    assert loop.state == "blocked"
    assert "stalled" in loop.plan.parked["Clock"]


def test_notes_do_not_make_going_in_circles_look_new(store, project):
    hand = Hand(store, project)
    for number in range(5):
        loop = hand.turn(files={"code": f"{number % 2}", "progress.txt": "Tried.\n" * (number + 1)})
    assert loop.state == "stalled"


def test_adding_a_task_is_progress(store, project):
    assert start(store, project).turn(files={"plan.md": f"{TWO}- [ ] Docs\n"}).breaker.idle == 0


def test_an_agent_that_never_ticks_is_reminded_and_then_its_task_is_parked(store, project):
    hand = start(store, project, task_iterations=3)
    hand.turn(files={"code": "1"})
    assert "still not marked done" not in hand.prompt
    hand.turn(files={"code": "2"})
    assert "has had 2 iterations and is still not marked done" in hand.prompt
    loop = hand.turn(files={"code": "3"})
    assert loop.plan.parked == {"Clock": "it was not marked done in 3 iterations"}
    assert loop.plan.current.title == "Timer"
    assert "still not marked done" not in hand.prompt


def test_a_tick_in_the_last_allowed_iteration_stands(store, project):
    hand = start(store, project, task_iterations=1)
    loop = hand.turn(files={"plan.md": TWO.replace("[ ]", "[x]", 1), "code": ""})
    assert loop.plan.parked == {}
    assert loop.plan.done == 1


def stopped_with_prompt(store, project):
    put(project, {"task.md": "Build a clock"})
    hand = Hand(store, project, task="", prompt="task.md", max_iterations=1)
    hand.turn()
    return hand


def test_a_resume_reads_an_edited_prompt_again_and_says_so(store, project):
    hand = stopped_with_prompt(store, project)
    put(project, {"task.md": "Build a timer"})
    assert hand.resume(max_iterations=5).task == "Build a timer"
    assert "task.md has changed, so the loop goes on with its new text." in hand.events("task")


def test_a_prompt_that_has_outgrown_the_host_is_refused_at_a_resume(store, project):
    hand = stopped_with_prompt(store, project)
    put(project, {"task.md": "word " * 500})
    with pytest.raises(UsageError, match="over 2 KB"):
        engine.resume(store, hand.loop, {"max_iterations": 5}, hand.owner, longest_task=2000)


def test_a_resume_says_nothing_of_a_prompt_that_is_as_it_was(store, project):
    hand = stopped_with_prompt(store, project)
    hand.resume(max_iterations=5)
    assert hand.events("task") == []


@pytest.mark.parametrize("content", [None, " \n"])
def test_a_resume_keeps_its_task_if_the_prompt_is_gone(store, project, content):
    hand = stopped_with_prompt(store, project)
    put(project, {"task.md": content})
    assert hand.resume(max_iterations=5).task == "Build a clock"
    assert "task.md is missing or empty, so the loop keeps the task that it had." in hand.events("warning")


def test_a_check_that_is_mistyped_before_a_resume_is_an_error_and_not_dropped(store, project):
    hand = start(store, project, "- [ ] Clock\n  - verify: `false`\n", max_iterations=1)
    hand.turn()
    put(project, {"plan.md": "- [ ] Clock\n  - verify: `false` or so\n"})
    with pytest.raises(UsageError, match="line 2"):
        hand.resume(max_iterations=5)


def test_each_file_that_is_not_unicode_is_named_once(store, project):
    files = {"task.md": "Привет", "plan.md": "- [ ] Привет", ".ralphrc": "# Привет"}
    put(project, {name: text.encode("cp1251") for name, text in files.items()})
    hand = Hand(store, project, task="", prompt="task.md", plan="plan.md")
    named = [text.split()[0] for text in hand.events("warning") if text.endswith("Save it as UTF-8.")]
    assert sorted(named) == sorted(files)


def test_a_plan_with_nothing_open_says_so(store, project):
    loop = start(store, project, "- [x] Clock\n## Waiting\n- [ ] None\n").loop
    assert loop.state == "done"
    assert "plan.md has no open task" in loop.reason
    assert "agent says" not in loop.reason
