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
