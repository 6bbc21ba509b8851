import pytest

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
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
        line=2,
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
        ("Verify: `GET /health` returns 200", ""),
        ("verify: `a` and `b`", "(a) && (b)"),
        ("verify: `false`.", "false"),
        ("verify: `false` passes (must exit 0)", "false"),
        ("**Verify:** run `a`, then `b` with no errors", "(a) && (b)"),
        ("verify: run `make test`", "make test"),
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
    assert read("\n  ".join(["- [ ] a", *bullets])).tasks == (Task("a", "a", detail="\n".join(bullets), line=1),)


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
    assert plan.tasks[2] == Task("T003", "c (depends on luck)", phase=2, line=6, context=("## Phase 2",))


def test_titles_are_ids():
    plan = read("- [ ] a\n- [ ] a (2)\n- [ ] a\n- [ ] 2.0 notes\n- [ ] 2.0 tag\n- [ ] b\n  - depends on: none")
    assert column(plan, "id") == ["a", "a (2)", "a (3)", "2.0 notes", "2.0 tag", "b"]


@pytest.mark.parametrize(
    "field",
    [
        "verify: `a` or `b`",
        "verify: `a` prints a table",
        "verify: `a` (must fail)",
        "verify: `a` (in `src`)",
        "verify: `a",
        "verify:",
        "verify:\n    - `a` prints a table",
        "optional: maybe",
    ],
)
def test_a_field_that_cannot_be_understood_is_an_error_with_its_line(field):
    with pytest.raises(UsageError, match=r"^plan, line 3: "):
        read(f"# Plan\n- [ ] a\n  - {field}\n")


def test_such_a_field_that_the_agent_adds_does_not_undo_its_tick():
    followed = plans.follow(read("- [ ] a\n"), b"- [x] a\n  - verify: `a` printed a table\n")
    assert column(followed.plan, "done") == [True]


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] a\n- verify: `make`\n",
        "- [ ] a\n  verify: `make`\n",
        "- [ ] a\nVerify: `make`\n",
        "- [ ] a\n\n**Verify:** `make`\n",
        "### [ ] a\n- verify: `make`\n",
        "| Task | Verify | Done |\n|---|---|---|\n| a | `make` | [ ] |\n",
    ],
)
def test_a_check_is_found_wherever_it_is_written_under_its_task(text):
    plan = read(text)
    assert column(plan, "check") == ["make"]
    assert plan.notices == ()


@pytest.mark.parametrize(
    "text", ["- [ ] a\n  - Verify: make\n", "# Plan\n- verify: `make`\n- [ ] a\n", "- [ ] a\n  - check: `a` is gone\n"]
)
def test_a_check_that_is_read_as_text_is_named(text):
    (notice,) = read(text).notices
    assert "not run" in notice
    assert "(line 2)" in notice


TABLE = "- [x] Set up\n\n| No | Job | State |\n|---|---|---|\n| 1 | Sow | [ ] |\n| 2 | Reap | [x] Done |\n"


def test_boxes_in_a_table_are_tasks():
    plan = read(TABLE)
    assert column(plan, "title") == ["Set up", "Sow", "Reap"]
    assert column(plan, "done") == [True, False, True]
    assert plan.tasks[1].detail == "No: 1"
    assert plans.mark(plan, ["Sow"], True).data == TABLE.replace("[ ]", "[x]").encode()


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("| [ ] Sow | in May |\n", ["Sow"]),
        ("Done | Owner | Task\n--- | --- | ---\n[ ] | Ann | Sow\n", ["Sow"]),
        ("| Item | Code | Test |\n|-|-|-|\n| Sow | [x] | [ ] |\n", ["Sow: Code", "Sow: Test"]),
        ("| [ ] | Not started |\n| `[ ]` | a box |\n| list | int[] |\n\n- [ ] Sow\n", ["Sow"]),
        ("### [ ] Sow\n### Reap [x]\n### - [ ] Mill\n### Task 4: [ ] Bake", ["Sow", "Reap", "Mill", "Task 4: Bake"]),
        ("## Format: `- [ ] Title`\n1. **[ ] Sow** the seeds\n", ["Sow the seeds"]),
    ],
)
def test_other_places_for_a_box(text, titles):
    plan = read(text)
    assert column(plan, "title") == titles
    assert plan.unread == ()
    assert all(column(read(plans.mark(plan, titles, True).data.decode()), "done"))


def test_a_heading_with_a_box_owns_what_is_under_it():
    plan = read("## [ ] Sow\nIn May.\n- [ ] Dig\n### [ ] Water\n## Later\n- [ ] Reap\n")
    assert column(plan, "parent") == ["", "Sow", "Sow", ""]
    assert plan.tasks[0].detail == "In May."


@pytest.mark.parametrize(
    ("text", "removed"),
    [(TABLE, "| 1 | Sow | [ ] |\n"), ("## [x] Dig\n## [ ] Sow\nIn May.\n## [ ] Reap\n", "## [ ] Sow\nIn May.\n")],
)
def test_a_row_or_a_heading_is_dropped_and_put_back_like_any_task(text, removed):
    without = text.replace(removed, "").encode()
    assert plans.drop(read(text), "Sow").data == without
    assert read(plans.follow(read(text), without).plan.data.decode()).tasks[1].title == "Sow"


def test_a_task_knows_its_line_and_what_it_stands_under():
    plan = read(
        "# App\n### Dates\n- [x] code\n### Uploads\nThree tries.\n\n**Server:**\n- [ ] code\n  Go.\n  - [ ] test\n"
    )
    assert plan.tasks[2].line == 10
    assert plan.tasks[2].context == ("# App", "### Uploads\nThree tries.", "**Server:**", "Part of: code (2)\nGo.")


def test_unindented_text_belongs_to_the_task_above_it():
    plan = read("- [ ] a\nKeep it.\n\n**Needs:**\n- One\n- Two\n\n**Next:**\n- [ ] b\n\n---\nFooter\n")
    assert column(plan, "detail") == ["Keep it.\n**Needs:**\n- One\n- Two", ""]


@pytest.mark.parametrize(
    "title", ["None", "_None yet_", "(none)", "N/A", "Nothing so far.", "No blockers", "None (all done)"]
)
def test_a_placeholder_is_no_task(title):
    assert column(read(f"- [x] a\n## Waiting\n- [ ] {title}\n"), "title") == ["a"]


@pytest.mark.parametrize("item", ["None of the links work", "No errors in the console", "None\n  - verify: `make`"])
def test_what_only_begins_like_a_placeholder_is_a_task(item):
    assert len(read(f"- [ ] {item}\n").tasks) == 1


def test_a_legend_holds_no_task():
    assert column(read("## Legend\n- [ ] Not started\n- [x] Done\n## Work\n- [ ] a\n"), "title") == ["a"]


@pytest.mark.parametrize(
    ("heading", "optional"),
    [
        ("Future Enhancements (after 1.0)", True),
        ("Nice to have - if time allows", True),
        ("🔮 Phase 5: Future Enhancements", True),
        ("7. Optional: sounds", True),
        ("Polish (optional)", True),
        ("Phase 2 (Future): more pages", True),
        ("Future-proof the schema", False),
        ("Future/Promise support", False),
        ("Future / Promise support", False),
        ("Future, Promise and Task types", False),
        ("Future::poll", False),
        ("Optional[str] fields", False),
        ("Optional (nullable) fields", False),
        ("Optional/Future", True),
        ("Future / Backlog (after 1.0)", True),
        ("Optional, if time allows", True),
        ("Handle optional arguments", False),
        ("Tests (optional in the template, wanted here)", False),
    ],
)
def test_an_optional_heading_may_carry_a_remark(heading, optional):
    assert column(read(f"## {heading}\n- [ ] a\n"), "optional") == [optional]
