import copy
import json

import pytest
from jsonschema import Draft202012Validator

from ralph_hooks import schemas
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task, ready
from tests.plans.samples import GOOD, column, prd, read, story

OURS = {"verify": "make", "agent": "codex", "model": "small", "instructions": "Be brief", "optional": True}
FULL = {
    "prd": prd(story("A", description="d", acceptanceCriteria=["c"], priority=3, dependsOn=[], **OURS)),
    "feature-list": [
        {"description": "Story A", "steps": ["c"], "passes": False, **OURS},
        *json.loads(GOOD["feature_list.json"]),
    ],
    "taskmaster": {
        "tag": {
            "tasks": [
                story(
                    "A",
                    details="d",
                    testStrategy="c",
                    status="review",
                    priority="low",
                    dependencies=[],
                    subtasks=[],
                    **OURS,
                )
            ]
        }
    },
}


@pytest.mark.parametrize("format", FULL)
def test_every_field(format):
    plan = read(FULL[format])
    task = Task("A", "Story A", False, True, priority=3, detail="d", criteria=("c",), check="make")
    task = task._replace(agent="codex", model="small", instructions="Be brief")
    assert plan.format == format
    assert plan.tasks[0] == (task._replace(id="Story A", priority=0, detail="") if format == "feature-list" else task)


@pytest.mark.parametrize("format", FULL)
def test_the_schema_and_the_reader_agree(format):
    Draft202012Validator.check_schema(schemas.schema(format))
    for wrong in (None, True, 5, [], [[]], {}, "gone"):
        for number in range(20):
            value = copy.deepcopy(FULL[format])
            task = value[0] if format == "feature-list" else value.get("userStories", value.get("tag"))
            task = task["tasks"][0] if format == "taskmaster" else task[0] if format == "prd" else task
            if number >= len(task):
                break
            key = list(task)[number]
            task[key] = wrong
            if wrong == "gone":
                del task[key]
            if mistakes := list(schemas.mistakes(format, value)):
                assert key in mistakes[0]
                with pytest.raises(UsageError, match=key):
                    read(value)
            else:
                assert read(value).format == format


def test_taskmaster():
    parts = [story(1, status="done"), story(2, dependencies=[1]), story(3, dependencies=["2.2", 4])]
    tasks = [
        story(1, status="cancelled", subtasks=[story(1)]),
        story(2, subtasks=parts),
        story(3, dependencies=[1]),
        story(4, status="deferred"),
    ]
    plan = read({"other": {"tasks": []}, "master": {"tasks": tasks}})
    assert column(plan, "id") == ["1", "1.1", "2", "2.1", "2.2", "2.3", "3", "4"]
    assert column(plan, "depends")[2:6] == [("2.1", "2.2", "2.3"), (), ("2.1",), ("2.2", "4")]
    assert [task.id for task in plan.tasks if task.cancelled] == ["1", "1.1"]
    assert [task.id for task in ready(plan.tasks)] == ["2.2", "4"]


def test_a_story_with_no_priority_comes_last():
    assert [task.id for task in ready(read(prd(story("A"), story("B", priority=90))).tasks)] == ["B", "A"]


def test_text_that_no_command_line_can_hold_is_replaced():
    assert read(prd(story("A", verify="a\0\ud800"))).tasks[0].check == "a\ufffd\ufffd"
