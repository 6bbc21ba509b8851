import pytest

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from tests.plans.samples import read


@pytest.mark.parametrize("line", ["[ ] Sow", "**Status:** [ ] open", "- Sow [ ]", "☐ Sow", "- [🔄] Sow", "- [o] Sow"])
def test_a_box_that_is_no_task_is_named_with_its_line(line):
    (sentence,) = read(f"- [x] a\n\n{line}\n").unread
    assert sentence.startswith("Not worked on: boxes in plan")
    assert "(line 3)" in sentence


@pytest.mark.parametrize(
    "line", ["Change [ ] to [x] as you go.", "`[ ]` is open", "```\n[ ] Sow\n```", "[x] Sown", "- [1] A book"]
)
def test_a_box_that_is_only_mentioned_or_is_ticked_is_not(line):
    assert read(f"- [x] a\n\n{line}\n").unread == ()


def test_sections_of_prose_phases_are_named_with_their_lines():
    plan = read("### Phase 1: Write\nText.\n#### Step 1\n### Phase 2: Ship\n## Next steps\n- Rest\n## End\n- [ ] a\n")
    assert plan.unread == (
        "Not worked on: sections of plan that hold no box: 'Phase 1: Write' (line 1), 'Phase 2: Ship' (line 4), "
        "'Next steps' (line 5). `ralph import` makes tasks of them.",
    )


@pytest.mark.parametrize(
    "section",
    [
        "## Phase 2: Ship ✅\nText.",
        "## Phase 2: Ship (done)\n### Step 1\nText.",
        "## Future\n### Phase 2\nText.",
        "## Notes\n### Phase 1 in detail\nText.",
        "## [ ] Ship\n### Step 1\nText.",
        "## Overview\nText.",
    ],
)
def test_sections_that_are_no_open_work_are_not(section):
    assert read(f"## Phase 1\n### Parts\n- [ ] a\n{section}\n").unread == ()


def test_a_file_with_nothing_but_such_work_is_refused_with_its_lines():
    with pytest.raises(UsageError, match=r"no task list found.*'\[ \] Sow' \(line 1\).*ralph import"):
        read("[ ] Sow\n")


def test_what_the_agent_adds_is_named_too():
    (sentence,) = plans.follow(read("- [ ] a\n"), b"- [x] a\n\n[ ] Sow\n").plan.unread
    assert "(line 3)" in sentence


def test_a_phase_is_named_even_if_another_part_has_one_of_that_number():
    (sentence,) = read("# Web\n## Phase 1\n- [ ] a\n# Phone\n## Phase 1\nText.\n").unread
    assert "'Phase 1' (line 5)" in sentence


@pytest.mark.parametrize(
    "line",
    [
        *("- T001 [ ] Sow", "- **T1** [ ] Sow", "1.1 [ ] Sow", "a. [ ] Sow", "- 🔴 [ ] Sow", "<li>[ ] Sow</li>"),
        *("- [ ][US1] Sow", "- [ ](P1) Sow", r"- \[ \] Sow", "- `[ ]` Sow", "[] Sow", "- [ ]\n  Sow"),
    ],
)
def test_a_box_after_a_label_or_in_an_odd_form_is_named(line):
    (sentence,) = read(f"- [x] a\n\n{line}\n").unread
    assert "(line 3)" in sentence


@pytest.mark.parametrize("line", ["- `[ ]` Not started", "- `[ ]` - a task to do", "- `[ ]` means open", "- [ ]"])
def test_a_legend_or_a_blank_box_is_not(line):
    assert read(f"- [x] a\n\n{line}\n").unread == ()


@pytest.mark.parametrize("state", ["NOT DONE", "PARTIALLY COMPLETE", "50% COMPLETE"])
def test_a_phase_that_is_not_quite_done_is_named(state):
    (sentence,) = read(f"- [x] a\n## Phase 2 - {state}\n1. Sow\n").unread
    assert "(line 2)" in sentence


def test_tasks_between_two_rules_are_no_front_matter():
    assert [task.title for task in read("---\nFirst\n- [ ] Sow\n\n---\n- [x] a\n").tasks] == ["Sow", "a"]


def test_a_task_that_begins_with_empty_is_no_placeholder():
    assert [task.title for task in read("- [ ] Empty (no items) state\n- [ ] (empty)\n").tasks] == [
        "Empty (no items) state"
    ]


@pytest.mark.parametrize("line", ["- ( ) Sow", "1. () Sow", "( ) Sow", "- { } Sow", "- □ Sow"])
def test_a_box_in_other_brackets_is_named(line):
    (sentence,) = read(f"- [x] a\n\n{line}\n").unread
    assert "(line 3)" in sentence


@pytest.mark.parametrize("line", ["- (x) Sown", "- () => 1", "- Call sow( ) first", "Text.\n\n    - [x] Sown"])
def test_other_brackets_that_are_no_open_box_are_not(line):
    assert read(f"- [x] a\n\n{line}\n").unread == ()


@pytest.mark.parametrize("indent", ["    ", "        "])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_each_indented_box_after_a_paragraph_is_read_or_named(indent, gap):
    plan = read(f"- [x] a\n\nStill to do:\n\n{indent}- [ ] Sow{gap}{indent}- [ ] Reap\n")
    (sentence,) = plan.unread
    assert "indented like an example: '[ ] Sow' (line 5)" in sentence
    assert (plan.tasks[-1].title == "Reap") != ("Reap" in sentence)


@pytest.mark.parametrize("title", ["TBD - write the migration", "TBD (write the migration)", "TBD: write it"])
def test_work_after_tbd_is_a_task(title):
    assert read(f"- [x] a\n- [ ] {title}\n").tasks[-1].title == title


@pytest.mark.parametrize("title", ["None - add a default", "N/A (we have no database)"])
def test_a_placeholder_that_says_more_is_named(title):
    (sentence,) = read(f"- [x] a\n- [ ] {title}\n").unread
    assert f"'{title}' (line 2)" in sentence


@pytest.mark.parametrize("title", ["TBD", "TBD (none yet)", "None - all tasks complete"])
def test_a_bare_placeholder_is_not(title):
    plan = read(f"- [x] a\n- [ ] {title}\n")
    assert len(plan.tasks) == 1
    assert plan.unread == ()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("- [ ] Sow (verify: `make test`)", 1),
        ("- [ ] Sow (verify: make test)", 1),
        ("## [ ] Sow - Check: `make`", 1),
        ("- [ ] Sow\n  - verification: `make`", 2),
        ("- [ ] Sow\n  - **Validation:** run `make`", 2),
        ("- [ ] Sow\n  - verify with: `make`", 2),
        ("- [ ] Sow\n  - test: `make test`", 2),
        ("- [ ] Sow\n  - verification:\n    ```\n    make\n    ```", 2),
        ("- [ ] Sow\n\nVerify: `make` prints 5", 3),
        ("| Done | Task | Verification |\n|-|-|-|\n| [ ] | Sow | `make` |", 3),
    ],
)
def test_a_check_in_another_form_is_named_once_and_not_run(text, line):
    plan = read(f"{text}\n")
    (notice,) = plan.notices
    assert "not run" in notice
    assert notice.count(f"(line {line})") == 1
    assert plan.tasks[0].check == ""


@pytest.mark.parametrize(
    "text",
    ["Add email verification", "Sow\n  - Validation: no blanks", "Sow\n  - Tests: `a.py`", "Sow\n  - verify: `a`"],
)
def test_what_is_no_dropped_check_gets_no_notice(text):
    assert read(f"- [ ] {text}\n").notices == ()


@pytest.mark.parametrize(
    "section",
    [
        "## 2. Migrate\n**Status:** Not started\n",
        "## Migrate\n- Status: 🚧 in progress (half)\n",
        "## Not started\n- Migrate\n",
        "## Known issues\n- The import is slow\n",
        "## Next steps\nMigrate the data.\n",
        "## ⬜ 未开始\n- 迁移\n",
    ],
)
def test_a_section_that_says_it_is_open_is_named(section):
    (sentence,) = read(f"- [x] a\n{section}").unread
    assert "(line 2)" in sentence


@pytest.mark.parametrize(
    "section", ["## Migrate\n**Status:** Done\n", "## Known issues\n- None\n", "## In progress\n<!-- later -->\n"]
)
def test_a_section_that_has_nothing_open_is_not(section):
    assert read(f"- [x] a\n{section}").unread == ()


def test_a_phase_is_named_even_if_its_criteria_have_boxes_elsewhere():
    (sentence,) = read("## Phase 2: Edit\n- Add a tool\n## Criteria\n### Phase 2 success\n- [x] Can edit\n").unread
    assert "'Phase 2: Edit' (line 1)" in sentence


def test_a_fence_inside_a_fence_is_named_unless_the_outer_one_is_longer():
    text = "- [x] a\n\n{0}markdown\n```sh\nmake\n```\n{0}\n- [ ] Sow\n\n```\n"
    (sentence,) = read(text.format("```")).unread
    assert "opens inside another" in sentence
    assert "'```sh' (line 4)" in sentence

    plan = read(text.format("````"))
    assert (plan.tasks[-1].title, plan.unread) == ("Sow", ())
