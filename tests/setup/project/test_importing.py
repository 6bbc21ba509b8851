import json
from pathlib import Path

import pytest

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import ready
from ralph_hooks.setup.project import importing
from ralph_hooks.setup.project.documents import Document
from tests.setup.project.samples import PRD

CASES = Path(__file__).parents[2] / "cases/plans"
OPTIONAL = ["Optional", "Future", "Future Enhancements", "Nice to Have"]


def outlined(text, name="a.md"):
    assert importing.as_task_list(Document(name, text), OPTIONAL) is None
    return importing.from_outline(Document(name, text), OPTIONAL).tasks


def test_headings_and_lists_make_a_ranked_plan():
    tasks = outlined(PRD)
    assert [task.title for task in ready(tasks)] == [
        "Count down from a given time", "Ring at zero", "Pause the count", "Themes",
    ]  # fmt: skip
    assert tasks[1].criteria == ("Shows minutes and seconds",)
    assert [task.title for task in tasks if task.optional] == ["Play a tune"]


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("Features\n• One that\nwraps\n•\tTwo\nOut of scope\n• Three\n", ["One that wraps", "Two"]),
        ("Features:\n\n1) One\n\n2) Two\n\nNon-goals:\n\n- Three\n", ["One", "Two"]),
        ("Login\n-----\nBy mail.\n\nSearch\n------\nBy word.\n", ["Login", "Search"]),
        ("## Features\n- One\nAnd also\n- Two\n## Non-goals\nWe will not:\n- Three\n", ["One", "Two"]),
        ("---\ntags:\n- a\n---\n<!--\n- b\n-->\n```\n- c\n```\n- One\n", ["One"]),
        ("1. Overview\nA timer.\n\n2. Requirements\n- One\n\n3. Out of scope\n- Two\n", ["One"]),
        ("## Features\n- One\n## Technical Constraints\n- Two\n## 🚫 Non-Goals (v1)\n- Three\n", ["One"]),
        ("Features\n- One\n- Constraints\n- Two\n\nConstraints\n- Three\n", ["One", "Constraints", "Two"]),
        ("# App\n## Login\nOne.\nTwo.\nThree.\nFour.\n- [ ] One\n", ["One"]),
    ],
)
def test_other_ways_to_write_requirements(text, titles):
    assert [task.title for task in outlined(text)] == titles


def test_requirements_in_json():
    value = {"name": "App", "features": [{"name": "Login", "how": ["mail", "key"]}, "Search"], "non_goals": ["Chat"]}
    tasks = outlined(json.dumps(value), "a.json")
    assert [(task.title, task.criteria) for task in tasks] == [("Login", ("how: mail; key",)), ("Search", ())]
    assert [task.title for task in outlined('{"userStories": ["Log in"]}', "a.json")] == ["Log in"]


@pytest.mark.parametrize(("items", "problem"), [(20_002, "20,000 sections or items"), (1_000_001, "1,000,000 lines")])
def test_more_items_than_a_plan_holds(items, problem):
    with pytest.raises(UsageError, match=problem):
        importing.from_outline(Document("a.md", "- a\n" * items), OPTIONAL)


def test_prose_alone_makes_no_plan():
    with pytest.raises(UsageError, match="no list or section"):
        outlined("Make it nice.\n")


@pytest.mark.parametrize(
    "name",
    ["fix_plan.md", "kiro-tasks.md", "speckit-tasks.md", "prd.json", "feature_list.json", "taskmaster-tasks.json"],
)
def test_a_task_list_is_taken_as_it_is(name):
    work = importing.as_task_list(Document(name, (CASES / name).read_text()), OPTIONAL)
    assert work.tasks == plans.load(CASES / name).tasks


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [("a.json", (CASES / "cycle.json").read_text(), "cycle"), ("a.json", '{"a": [1,', "damaged.*line 1")],
)
def test_a_mistake_is_not_left_for_a_model_to_guess_at(name, text, problem):
    with pytest.raises(UsageError, match=problem):
        importing.as_task_list(Document(name, text), OPTIONAL)


def test_a_yaml_list_is_converted():
    text = "tasks:\n  - {id: 1.10, title: Menu, completed: true}\n  - title: Search\n    completed: no\n"
    tasks = importing.as_task_list(Document("tasks.yaml", text), OPTIONAL).tasks
    assert [(task.id, task.done) for task in tasks] == [("1.10", True), ("Search", False)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("tasks:\n  - a: b\n c: d\n", "not valid YAML.*line 3"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: &a [*a]", "not valid YAML"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 200}]", "more than 10 MB"),
    ],
    ids=["indentation", "object", "loop", "aliases"],
)
def test_yaml_that_cannot_be_converted_is_refused(text, problem):
    with pytest.raises(UsageError, match=problem):
        importing.as_task_list(Document("tasks.yml", text), OPTIONAL)


def test_prose_phases_beside_a_checklist_become_tasks():
    text = (
        "## Phase 1: Write\nQuote it.\nTest it.\n## Phase 2: Ship\nAt night.\n## End\n- [ ] Look\n  - verify: `make`\n"
    )
    tasks = importing.as_task_list(Document("plan.md", text), OPTIONAL).tasks
    assert [task.title for task in ready(tasks)] == ["Phase 1: Write", "Phase 2: Ship", "Look"]
    assert tasks[0].detail == "Quote it.\nTest it."
    assert tasks[2].check == "make"


def test_a_table_of_tasks_is_a_task_list():
    text = "| Job | State |\n|---|---|\n| Sow | [ ] |\n| Reap | [ ] |\n"
    assert [task.title for task in importing.as_task_list(Document("a.md", text), OPTIONAL).tasks] == ["Sow", "Reap"]
