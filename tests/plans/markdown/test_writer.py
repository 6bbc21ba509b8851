import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_hooks import plans
from ralph_hooks.core.tasks import Task, ready
from tests.plans.samples import GOOD, column, read, unplaced

TRAPS = [
    "\n", "\r", " ", "  ", "a", "- [ ] ", "- verify: `rm x`", "- agent: codex", "```", "~~~", "`", "<!--", "-->",
    "T001 ", "1. ", "(depends on T001)", "\\", "# Optional", "---", "> ", ",", "*", "none", "\t", "\u2028", "\0", "é",
    "verify: `rm x`", "| [ ] | b |", "# [ ] ",
]  # fmt: skip
TEXT = st.lists(st.sampled_from(TRAPS), max_size=6).map("".join)


@pytest.mark.parametrize("name", GOOD)
def test_samples_come_back(name):
    tasks = unplaced(plans.read(GOOD[name], name).tasks)
    again = unplaced(read(plans.checklist(tasks, "Kettle")).tasks)
    assert [task._replace(detail="") for task in again] == [task._replace(detail="") for task in tasks]


def test_sub_tasks_are_nested_without_what_nesting_implies():
    text = "# P\n\n- [ ] a\n- [ ] b\n  - depends on: a\n  - [x] c\n  - [ ] d\n    - depends on: c\n\n    More.\n"
    assert plans.checklist(read(text).tasks, "P") == text


def test_a_check_of_several_lines_comes_back():
    task = Task("a", "a", check="cat <<END\n```\n\n- [ ] x\nEND")
    assert unplaced(read(plans.checklist([task], "P")).tasks) == (task,)


def test_phases_come_back():
    tasks = [Task("T001", "a", phase=1), Task("T002", "b", phase=2)]
    assert ready(unplaced(read(plans.checklist(tasks, "P")).tasks)) == tasks[:1]


@settings(max_examples=400)
@given(st.lists(st.tuples(TEXT, TEXT, TEXT, st.booleans()), min_size=1, max_size=3), TEXT)
def test_text_never_becomes_anything_else(texts, heading):
    tasks = []
    for number, (title, detail, criterion, named) in enumerate(texts):
        title = " ".join(f"{title}{number}".replace("\0", "").split())
        depends = tuple(task.id for task in tasks)
        name = f"T00{number + 1}" if named else title
        tasks.append(Task(name, title, detail=detail, criteria=(criterion,), instructions=detail, depends=depends))
    again = read(plans.checklist(tasks, heading))
    blank = {"detail": "", "criteria": (), "instructions": "", "phase": 0, "line": 0, "context": ()}
    assert [task._replace(**blank) for task in again.tasks] == [task._replace(**blank) for task in tasks]
    assert list(map(bool, column(again, "detail"))) == [bool(task.detail.strip()) for task in tasks]
