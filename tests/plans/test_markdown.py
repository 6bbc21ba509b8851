import pytest

from ralph_hooks import plans
from ralph_hooks.core.tasks import Task, ready
from tests.plans.samples import column, read


def test_every_field():
    plan = read(
        "- [x] Clock, with hands\n"
        "- [ ] Count down\n"
        "  - id: timer\n"
        "  - **Priority:** high\n"
        "  - depends on: clock, with hands\n"
        "  - Acceptance criteria:\n"
        "    - Stops at\n"
        "      zero\n"
        "    - verify: a criterion\n"
        "  - optional: yes\n"
        "  - verify: `pytest -q`\n"
        "  - agent: codex\n"
        "  - model: `small`\n"
        "  - instructions: Be brief\n"
        "  - Notes\n"
        "    - check: `not run`\n"
    )
    assert plan.tasks[1] == Task(
        id="timer",
        title="Count down",
        optional=True,
        priority=1,
        depends=("Clock, with hands",),
        detail="- Notes\n  - check: `not run`",
        criteria=("Stops at zero", "verify: a criterion"),
        check="pytest -q",
        agent="codex",
        model="small",
        instructions="Be brief",
    )


@pytest.mark.parametrize(
    ("bullet", "check"),
    [
        ("verify: test -f a.txt", "test -f a.txt"),
        ("check: make", "make"),
        ("Check: `npm test`", "npm test"),
        ("verify: `` test `id -u` = 0 ``", "test `id -u` = 0"),
        ("verify: `a; b`\n  - verify: c", "(a; b) && (c)"),
        ("verify:\n    ```sh\n    a\n      b\n    ```", "a\n  b"),
        ("verify:\n    - `a`\n    - `b`", "(a) && (b)"),
        ("Check: the page looks right", ""),
        ("check: the page looks right", ""),
        ("Verify: reboot keeps the settings", ""),
        ("check: `reboot` is no longer called", ""),
        ("verify: `a` and `b`", ""),
    ],
)
def test_prose_is_a_criterion_and_never_a_command(bullet, check):
    (task,) = read(f"- [ ] a\n  - {bullet}\n").tasks
    assert task.check == check
    assert task.criteria == (() if check else (bullet.partition(": ")[2],))


def test_prose_that_looks_like_a_field_is_detail():
    bullets = [
        "- Model: `User`",
        "- ID: uuid",
        "- agent: asks for a name",
        "- Optional: add a sound",
        "- Priority: soon",
    ]
    assert read("\n  ".join(["- [ ] a", *bullets])).tasks == (Task("a", "a", detail="\n".join(bullets)),)


def test_headings():
    text = "# 🔥 High priority\n- [ ] a\n## More\n- [ ] b\n# NICE-TO-HAVE:\n## x\n- [ ] c\n# Optional extras\n- [ ] d\n"
    assert column(read(text), "priority") == [1, 1, 2, 2]
    assert column(read(text), "optional") == [False, False, True, False]
    assert column(plans.read(text.encode(), "plan", ["more"]), "optional") == [False, True, False, False]


def test_sub_tasks_inherit_and_their_parent_waits_for_the_required_ones():
    plan = read("- [ ] 1. a\n- [ ] 2. b (depends on 1)\n  - priority: 7\n- [ ] 2.1 c\n- [ ]* 2.2 d\n  - [ ] e\n")
    assert plan.format == "kiro"
    assert column(plan, "parent") == ["", "", "2", "2", "2.2"]
    assert column(plan, "depends") == [(), ("1", "2.1"), ("1",), ("1", "e"), ("1",)]
    assert column(plan, "priority") == [2, 7, 7, 7, 7]
    assert column(plan, "optional") == [False, False, False, True, True]


def test_spec_kit_phases_run_in_order():
    plan = read("## Phase 1\n- [ ] T001 a\n### Tests\n- [ ] **T002** b\n## Phase 2\n- [ ] T003 c (depends on luck)\n")
    assert [task.id for task in ready(plan.tasks)] == ["T001", "T002"]
    assert plan.tasks[2] == Task("T003", "c (depends on luck)", phase=2)


def test_titles_are_ids():
    plan = read("- [ ] a\n- [ ] a (2)\n- [ ] a\n- [ ] 2.0 notes\n- [ ] 2.0 tag\n- [ ] b\n  - depends on: none")
    assert column(plan, "id") == ["a", "a (2)", "a (3)", "2.0 notes", "2.0 tag", "b"]
