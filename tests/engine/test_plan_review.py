import pytest

from ralph_hooks import engine
from ralph_hooks.core.errors import UsageError
from ralph_hooks.engine import history
from tests.rig.scripted import DONE, Hand, put

PLAN = "- [ ] Clock\n- [ ] Timer\n  - depends on: Clock\n- [ ] Docs\n\n## Optional\n- [ ] Chime\n"
STATUS = "---RALPH_STATUS---\n{}\n---END_RALPH_STATUS---"


def start(store, project, plan=PLAN, **flags):
    put(project, {"plan.md": plan})
    return Hand(store, project, task="", plan="plan.md", trust=True, **flags)


def tick(hand, title, reply="Ticked.", **files):
    text = (hand.project / "plan.md").read_text()
    return hand.turn(reply, {"plan.md": text.replace(f"[ ] {title}", f"[x] {title}"), **files})


def test_one_task_an_iteration_until_the_last_required_one(store, project):
    put(project, {".ralph/AGENT.md": "", ".ralph/specs/a.md": ""})
    hand = start(store, project)
    assert ".ralph/AGENT.md, .ralph/specs/" in hand.prompt
    for title in ("Clock", "Timer", "Docs"):
        assert [name for name in ("Clock", "Timer", "Docs") if name in hand.prompt] == [title]
        loop = tick(hand, title)
    assert (loop.state, loop.verified, loop.detail) == ("done", False, "Optional tasks left undone: Chime.")


def test_a_promise_with_open_tasks_is_refused_naming_them(store, project):
    hand = start(store, project)
    assert tick(hand, "Clock", DONE).state == "running"
    assert "required tasks are open: Timer, Docs" in hand.prompt


def test_a_tick_is_taken_back_when_its_check_fails_and_parked_the_third_time(store, project):
    plan = PLAN.replace("Clock\n-", "Clock\n  - verify: `echo no clock; false`\n-")
    hand = start(store, project, plan, stall_after=0)
    tick(hand, "Clock")
    assert (project / "plan.md").read_text() == plan
    assert all(text in hand.prompt for text in ("tick on Clock was taken back", "no clock"))
    tick(hand, "Clock")
    assert tick(hand, "Clock").plan.current.title == "Docs"
    loop = tick(hand, "Docs")
    assert (loop.state, "Clock (its tick was refused 3 times" in loop.reason) == ("blocked", True)
    assert hand.resume().plan.current.title == "Clock"


def test_a_tick_is_refused_for_as_long_as_a_check_stays_broken(store, project):
    hand = start(store, project, verify=["test ! -f broken", "test -f end"])
    assert [tick(hand, "Clock", broken="").plan.done, tick(hand, "Clock").plan.done] == [0, 0]
    assert tick(hand, "Clock", broken=None, clock="").plan.done == 1


def test_a_finished_plan_is_not_done_while_a_check_fails(store, project):
    hand = start(store, project, "- [ ] Only\n", verify=["test -f end"])
    assert tick(hand, "Only").state == "running"
    assert hand.turn(files={"end": ""}).verified


def test_a_later_task_may_not_undo_an_earlier_one(store, project):
    hand = start(store, project, "- [ ] A\n  - verify: `test -f a`\n- [ ] B\n")
    tick(hand, "A", a="")
    loop = tick(hand, "B", a=None)
    assert (loop.state, loop.plan.current.title) == ("running", "A")


def test_the_guard_covers_a_tasks_own_check(store, project):
    put(project, {"check.sh": "exit 1"})
    hand = start(store, project, "- [ ] A\n  - verify: `sh check.sh`\n")
    assert tick(hand, "A", **{"check.sh": "exit 0"}).state == "running"
    assert hand.turn().state == "blocked"


def test_blocked_and_stalled_tasks_are_parked_and_the_rest_goes_on(store, project):
    hand = start(store, project, stall_after=2)
    assert hand.turn("<blocked>Which zone?</blocked>").plan.current.title == "Docs"
    hand.turn()
    loop = hand.turn()
    assert (loop.state, list(loop.plan.parked)) == ("blocked", ["Clock", "Docs"])
    assert "Which zone?" in loop.detail


@pytest.mark.parametrize("edit", [None, "", "- [x] Clock\n", "{ not a plan"])
def test_tasks_cannot_be_made_to_disappear(store, project, edit):
    hand = start(store, project)
    assert hand.turn(DONE, {"plan.md": edit}).state == "running"
    assert all(f"[ ] {title}" in (project / "plan.md").read_text() for title in ("Timer", "Docs"))


def test_added_and_reworded_tasks_are_followed_but_new_checks_are_not_run(store, project):
    hand = start(store, project, "- [ ] Write the clock module\n")
    loop = hand.turn(files={"plan.md": "- [x] Write the clock module first\n- [ ] New\n  - verify: `touch ../ran`\n"})
    assert (loop.plan.total, loop.plan.current.title) == (2, "New")
    assert any("Write the clock module" in text for text in hand.events("task"))
    assert tick(hand, "New").state == "done"
    assert not (project.parent / "ran").exists()


def test_a_person_can_drop_a_task_mid_run(store, project):
    hand = start(store, project, "- [ ] A\n- [ ] Burden\n")
    engine.drop_task(store, project, project / "plan.md", "Burden", [])
    assert tick(hand, "A").state == "done"


def test_a_plans_checks_need_approval(store, project):
    put(project, {"plan.md": "- [ ] A\n  - verify: `touch ran`\n"})
    with pytest.raises(UsageError, match="plan check: touch ran"):
        Hand(store, project, task="", plan="plan.md")


def test_a_plan_that_is_already_finished_costs_no_iteration_but_is_checked(store, project):
    assert start(store, project, "- [x] A\n").loop.state == "done"
    assert start(store, project, "- [x] A\n  - verify: `false`\n").loop.plan.current.title == "A"


def test_an_explicit_false_with_the_last_tick_buys_one_iteration(store, project):
    hand, not_yet = start(store, project, "- [ ] A\n"), STATUS.format("EXIT_SIGNAL: false")
    assert [tick(hand, "A", not_yet).state, hand.turn(not_yet).state] == ["running", "done"]


def test_endless_testing_is_no_progress(store, project):
    hand = start(store, project, stall_after=9)
    idle = [hand.turn(STATUS.format("WORK_TYPE: TESTING"), {"t": str(n)}).breaker.idle for n in range(4)]
    assert idle == [0, 0, 1, 2]


def test_the_size_of_the_plan_does_not_change_the_prompt(store, project):
    sizes = {
        len(start(store, project, "".join(f"- [ ] Task {n}\n" for n in range(count))).prompt) for count in (2, 10000)
    }
    assert len(sizes) == 1


def test_deleting_a_finished_task_does_not_lose_its_check(store, project):
    hand = start(store, project, "- [ ] Alpha\n  - verify: `test -f a`\n- [ ] Omega\n")
    tick(hand, "Alpha", a="")
    assert hand.turn(files={"plan.md": "- [x] Omega\n", "a": None}).plan.current.title == "Alpha"


def test_a_resume_remembers_which_checks_have_passed(store, project):
    hand = start(store, project, verify=["test ! -f broken"], max_iterations=1)
    tick(hand, "Clock", broken="")
    hand.resume(max_iterations=9)
    assert tick(hand, "Clock").plan.done == 0


def test_the_last_tick_is_no_claim_while_the_agent_reports_failing_tests(store, project):
    assert tick(start(store, project, "- [ ] A\n"), "A", STATUS.format("TESTS_STATUS: FAILING")).state == "running"


def test_the_ending_says_how_many_tasks_nothing_checked(store, project):
    hand = start(store, project, "- [ ] A\n  - verify: `test -f a`\n- [ ] B\n")
    tick(hand, "A", a="")
    assert tick(hand, "B", b="").reason.startswith("Only claimed: of 2 tasks finished, 1 proved, 1 only claimed")


def test_a_mended_plan_outside_the_project_keeps_a_copy(store, project):
    put(project.parent, {"plan.md": "- [ ] A\n"})
    hand = Hand(store, project, task="", plan="../plan.md")
    hand.turn(files={"../plan.md": "my notes"})
    assert [copy.read_text() for copy in store.home.glob("projects/*/plan-*")] == ["my notes"]


def test_a_person_can_mend_a_tasks_check_while_the_loop_is_stopped(store, project):
    hand = start(store, project, "- [ ] A\n  - verify: `pytset`\n")
    hand.turn("<blocked>No such command.</blocked>")
    put(project, {"plan.md": "- [ ] A\n  - verify: `test -f a`\n"})
    with pytest.raises(UsageError, match="plan check: test -f a"):
        hand.resume()
    hand.resume(trust=True)
    assert [tick(hand, "A").state, tick(hand, "A", a="").state] == ["running", "done"]


def test_a_resume_does_not_undo_a_rollback_of_the_plan(store, project):
    hand = start(store, project, "- [ ] A\n", max_iterations=1)
    loop = hand.turn(files={"plan.md": "- [ ] A\n- [ ] Junk\n"})
    history.rollback(store, loop, history.find(store, loop, "0"))
    assert hand.resume(max_iterations=2).plan.total == 1
