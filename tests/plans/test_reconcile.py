import itertools
import json

import pytest

from ralph_hooks import plans
from tests.plans.samples import GOOD, column, prd, read, saved, story, unplaced

TASK = "- [ ] Add login and logout\n  - verify: `make auth`\n"
PLAN = f"# Plan\n\n- [x] Create the package\n{TASK}- [ ] Write the manual\n"


def follow(before, after):
    followed = plans.follow(read(before), saved(after))
    assert plans.follow(followed.plan, followed.plan.data) == (followed.plan, {}, ())
    assert column(plans.read(followed.plan.data, "plan"), "id") == column(followed.plan, "id")
    return followed


def test_a_tick_is_no_news():
    ticked = PLAN.replace("[ ] Add", "[x] Add")
    assert follow(PLAN, ticked) == (read(ticked), {}, ())


def test_an_added_task_is_accepted_without_its_check_or_agent():
    plan, _, notes = follow(PLAN, f"{PLAN}- [ ] Tidy\n  - verify: `rm x`\n  - agent: codex\n")
    assert unplaced(plan.tasks)[3] == unplaced(read("- [ ] Tidy").tasks)[0]
    assert notes == (
        "Added: Tidy.",
        "A check that appears or changes during the loop is not run: Tidy.",
        "An agent or model that appears or changes during the loop is not used: Tidy.",
    )
    assert plans.follow(plan, plan.data.replace(b"[ ] Tidy", b"[x] Tidy")).notes == ()


@pytest.mark.parametrize(
    "new",
    [
        "- [x] Add login and logout (done, see auth.py)\n",
        "- [x] ~~Add login and logout~~\n",
        "- [ ] Implement logout and login pages\n",
        "- [ ] Let people sign in\n  - verify: `make auth`\n",
    ],
)
def test_a_reworded_task_is_followed_and_keeps_its_check(new):
    plan, renamed, notes = follow(PLAN, PLAN.replace(TASK, new))
    assert plan.data == saved(PLAN.replace(TASK, new))
    assert renamed == {"Add login and logout": plan.tasks[1].id}
    assert column(plan, "check") == ["", "make auth", ""]
    assert notes[0].startswith("Reworded: 'Add login and logout' is now")


@pytest.mark.parametrize(
    ("new", "checks"),
    [
        (f"{TASK}  - [ ] Form\n  - [ ] Session\n", ["make auth", "", ""]),
        ("- [ ] Add login and logout, in steps\n  - [ ] Login\n  - [ ] Logout\n", ["make auth", "", ""]),
        ("- [x] Add login\n- [ ]* Add logout\n", ["", "make auth"]),
        ("- Add login and logout\n  - [ ] Form\n  - [ ] Session\n", ["", "make auth"]),
    ],
)
def test_a_split_task_is_followed_and_cannot_escape_its_check(new, checks):
    plan, _, notes = follow(PLAN, PLAN.replace(TASK, new))
    assert plan.data == saved(PLAN.replace(TASK, new))
    assert column(plan, "check") == ["", *checks, ""]
    assert not any(column(plan, "optional"))
    assert any(note.startswith("Split: 'Add login and logout' into") for note in notes)


def test_references_follow_a_task_that_is_reworded_or_split():
    before = "- [ ] Tick, then stop\n- [ ] Chime\n  - depends on: Tick, then stop\n"
    assert follow(before, before.replace("stop", "stop at 0", 1)).plan.tasks[1].depends == ("Tick, then stop at 0",)
    last = story("B", dependsOn=["A1"])
    parts = [{"id": "A1a", "title": "x"}, {"id": "A1b", "title": "y"}]
    plan, renamed, _ = follow(prd(story("A1", verify="make"), last), prd(*parts, last))
    assert (plan.tasks[2].depends, renamed, plan.tasks[1].check) == (("A1a", "A1b"), {"A1": "A1b"}, "make")


def test_renumbered_tasks_keep_their_own_checks():
    before = "- [ ] 1. Clock\n  - verify: a\n- [ ] 2. Timer\n  - verify: b\n"
    plan, renamed, _ = follow(before, "- [ ] 1. Paint\n- [ ] 2. Clock\n- [ ] 3. Timer\n")
    assert (renamed, column(plan, "check")) == ({"1": "2", "2": "3"}, ["", "a", "b"])


def test_repeated_titles_keep_their_own_checks():
    first, second = "- [ ] Test\n  - verify: a\n", "- [ ] Test\n  - verify: b\n"
    assert column(follow(first + second, first.replace("[ ]", "[x]") + second).plan, "check") == ["a", "b"]
    assert follow(first + second, second).plan == read(first + second)
    plan, renamed, _ = follow(first.replace("[ ]", "[x]") + second, second)
    assert (column(plan, "check"), renamed) == (["a", "b"], {})  # a finished task's check still counts


@pytest.mark.parametrize("new", ["", f"<!--\n{TASK}-->\n", "- [x] Add a logo\n", "- [x] Add login\n"])
def test_an_open_task_that_disappears_is_put_back(new):
    plan, renamed, notes = follow(PLAN, PLAN.replace(TASK, new).replace("[ ] Write", "[x] Write"))
    assert plan.data == saved(PLAN.replace(TASK, TASK + new).replace("[ ] Write", "[x] Write"))
    assert (renamed, notes[0]) == ({}, "Put back, since only `ralph tasks drop` removes a task: Add login and logout.")


def test_a_title_that_differs_only_where_it_matters_is_another_task():
    before = "- [ ] Add unit tests for the parser\n- [ ] Add unit tests for the lexer\n"
    assert len(follow(before, before.replace("parser", "logo")).plan.tasks) == 3


def test_any_lines_that_are_removed_go_back_where_they_were():
    lines = ["- [ ] a\r\n", "  - [ ] b\r\n    more\r\n", "  - [ ] c\r\n", "- [ ] d\r\n", "- [ ] e\r\n", "- [ ] f\r\n"]
    frame = "# One\r\n{}{}{}{}\r\n## Optional\r\n{}\r\n# Two\r\n{}"
    for kept in itertools.product((0, 1), repeat=len(lines)):
        after = frame.format(*(line * keep for line, keep in zip(lines, kept, strict=True)))
        plan, _, notes = follow(frame.format(*lines), after)
        assert plan == read(frame.format(*lines))
        assert not any("as it was" in note for note in notes) or not any(kept)


def test_a_heading_comes_back_with_its_tasks():
    assert follow("- [ ] a\n## Optional\n- [ ] b\n", "- [x] a").plan.data == b"- [x] a\n## Optional\n- [ ] b\n"


def test_any_json_tasks_that_are_removed_go_back_where_they_were():
    def plan(a=1, b=1, c=1, d=1, e=1, **extra):
        parent = story("B", subtasks=[story("C")] * c + [story("D")] * d)
        return {"tasks": [story("A")] * a + [parent] * b + [story("E")] * e + [story("F")], **extra}

    for kept in itertools.product((0, 1), repeat=5):
        assert json.loads(follow(plan(), plan(*kept, edited=1)).plan.data) == plan(edited=1)
    assert follow(plan(), plan(a=0, d=0, edited=1)).plan.data == saved(plan(edited=1))


def test_a_finished_task_may_go_unless_another_refers_to_it():
    assert len(follow(PLAN, PLAN.replace("- [x] Create the package\n", "")).plan.tasks) == 2
    rest = "- [ ] c\n  - depends on: a, b\n"
    assert follow(f"- [x] a, b\n{rest}", f"{rest}- [ ] d\n").plan.data == saved(f"- [x] a, b\n{rest}- [ ] d\n")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (None, "was deleted"),
        (b"", "no task list found"),
        (saved(f"{PLAN}  - depends on: nobody\n"), "unknown dependency, 'nobody'"),
        (GOOD["prd.json"], "another format"),
    ],
)
def test_a_plan_that_cannot_be_read_is_put_back_whole(data, reason):
    plan, renamed, (note,) = plans.follow(read(PLAN), data)
    assert (plan, renamed) == (read(PLAN), {})
    assert reason in note


def test_pins_outlast_every_other_change():
    edited = PLAN.replace("make auth", "true").replace("- [ ] Add", "## Optional\n- [ ] Add")
    plan, _, notes = follow(PLAN, edited)
    assert notes[1] == "Still required, whatever the plan now says: Add login and logout, Write the manual."
    plan = plans.restore(json.loads(json.dumps(plans.dump(plan))))
    plan = plans.drop(plans.mark(plan, ["Write the manual"], True), "Create the package")
    plan, _, notes = plans.follow(plan, plan.data + b"\n")
    assert (column(plan, "check"), column(plan, "optional"), notes) == (["make auth", ""], [False, False], ())


@pytest.mark.parametrize("status", ["cancelled", "deferred"])
def test_a_required_task_cannot_be_called_off(status):
    before = {"tasks": [story(1, subtasks=[story(1)])]}
    after = {"tasks": [story(1, status=status, subtasks=[story(1)])]}
    assert unplaced(follow(before, after).plan.tasks) == unplaced(read(before).tasks)


@pytest.mark.parametrize(("old", "new"), [(b'"Wait"', b'"Skip"'), (b"stops at zero", b"stops near zero")])
def test_only_passes_may_change_in_a_feature_list(old, new):
    ticked = GOOD["feature_list.json"].replace(b"false", b"true")
    plan, renamed, (note,) = plans.follow(plans.read(GOOD["feature_list.json"], "f"), ticked.replace(old, new))
    assert (plan.data, renamed) == (ticked, {})
    assert note.startswith("Only `passes` may change")


def test_notes_are_bounded():
    before = "".join(f"- [ ] Task {n}\n" for n in range(500))
    _, renamed, notes = follow(before, before.replace("\n", " (done)\n"))
    assert renamed == {f"Task {n}": f"Task {n} (done)" for n in range(500)}
    assert notes[5:] == ("Also reworded or split: 495 tasks.",)
