import copy
import json

import pytest
from jsonschema import Draft202012Validator

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task, ready
from scripts import plan_schemas
from tests.plans.samples import GOOD, column, prd, read, saved, story, unplaced
from tests.rig.box import write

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
    assert unplaced(plan.tasks)[0] == (
        task._replace(id="Story A", priority=0, detail="") if format == "feature-list" else task
    )


@pytest.mark.parametrize("format", FULL)
def test_the_schema_and_the_reader_agree(format):
    Draft202012Validator.check_schema(plan_schemas.schema(format))
    validator = Draft202012Validator(plan_schemas.schema(format))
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
            if not validator.is_valid(value):
                with pytest.raises(UsageError, match=f"{key}|no title"):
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


def item(name, **fields):
    return {"id": name, "name": f"Do {name}", **fields}


@pytest.mark.parametrize(
    ("content", "format", "mark"),
    [
        (
            {
                "features": [
                    {"id": "A", "description": "a", "passes": True},
                    {"id": "B", "description": "b", "passes": False},
                ]
            },
            "feature-list",
            ("false", "true"),
        ),
        (
            {"stories": [item("A", complete=True), item("B", complete=False, dependencies=["A"])]},
            "prd",
            ("false", "true"),
        ),
        (
            [item("A", status="Completed"), item("B", status="Not Started")],
            "feature-list",
            ("Not Started", "Completed"),
        ),
        ({"tasks": [item("A", done=True), item("B", done=False)]}, "taskmaster", ("false", "true")),
        ({"prd": {"work": [item("A", state="passing"), item("B", state="failing")]}}, "json", ("failing", "passing")),
        (
            {"phases": [{"name": "P", "tasks": [item("A", done=True)]}, {"tasks": [item("B", done=False)]}]},
            "json",
            ("false", "true"),
        ),
        (
            {"api": {"tasks": [item("A", done=True)]}, "web": {"tasks": [item("B", done=False)]}},
            "json",
            ("false", "true"),
        ),
    ],
)
def test_any_list_of_objects_with_a_title_and_a_mark_is_read_and_only_its_mark_changes(content, format, mark):
    plan = read(content)
    assert plan.format == format
    assert column(plan, "id") == ["A", "B"]
    assert column(plan, "done") == [True, False]
    assert plans.mark(plan, ["B"], True).data == saved(content).replace(*map(str.encode, mark))


def test_sub_tasks_nest_to_any_depth_and_know_their_parents():
    inner = item(1, status="pending", details="Once.", subtasks=[item(1, status="pending", file="a.py")])
    plan = read({"tasks": [item(7, status="pending", subtasks=[inner])]})
    (task,) = ready(plan.tasks)
    assert task.id == "7.1.1"
    assert task.detail == "file: a.py"
    assert task.context == ("Part of: 7 Do 7", "Part of: 7.1 Do 1\nOnce.")
    assert task.line == 14


def phases(*lists):
    return {"phases": [{"id": f"P{n}", "name": "Stage", "description": "Why", "tasks": x} for n, x in enumerate(lists)]}


def test_groups_that_each_count_from_one_keep_their_tasks_apart():
    plan = read(phases([item(1)], [item(1), item(2, depends_on=[1])]))
    assert column(plan, "id") == ["P0.1", "P1.1", "P1.2"]
    assert plan.tasks[2].depends == ("P1.1",)
    assert plan.tasks[2].context == ("Part of: Stage\nWhy",)


@pytest.mark.parametrize("left", [[], [item("C")]])
def test_a_lost_task_goes_back_into_its_group(left):
    plan = read(phases([item("A")], [item("B"), *left]))
    followed = plans.follow(plan, saved(phases([item("A", status="done")], left))).plan
    assert json.loads(followed.data) == phases([item("A", status="done")], [item("B"), *left])


def test_another_list_with_open_items_is_named():
    plan = read(
        {"features": [item("A", passes=True)], "bugs": [item("B", status="open")], "old": [item("C", done=True)]}
    )
    assert column(plan, "id") == ["A"]
    assert plan.unread == ("Not worked on: other lists in plan that have open items: '$.bugs' (line 9).",)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"status": "nearly"}, "Read as open"),
        ({"priority": "must"}, "priority: must"),
        ({"dependencies": ["react"]}, "react"),
    ],
)
def test_a_value_that_means_nothing_to_ralph_is_named_but_not_refused(fields, words):
    (notice,) = read({"stories": [item("A", **{"status": "open", **fields})]}).notices
    assert words in notice


TAGGED = {"master": {"tasks": [story(1, status="done")]}, "billing": {"tasks": [story(1), story(2)]}}


def test_taskmasters_current_tag_is_read_and_kept_for_the_whole_loop(tmp_path):
    path = write(tmp_path / ".taskmaster/tasks/tasks.json", json.dumps(TAGGED))
    write(tmp_path / ".taskmaster/state.json", '{"currentTag": "billing"}')
    plan = plans.restore(plans.dump(plans.load(path)))
    assert column(plan, "done") == [False, False]
    assert "other Taskmaster tags in tasks.json: 'master' (line 1)" in plan.unread[0]
    assert column(plans.reread(plan, plans.mark(plan, ["2"], True).data), "done") == [False, True]


def test_a_state_file_that_is_broken_is_an_error(tmp_path):
    path = write(tmp_path / ".taskmaster/tasks/tasks.json", json.dumps(TAGGED))
    write(tmp_path / ".taskmaster/state.json", "{")
    with pytest.raises(UsageError, match="current tag is not known"):
        plans.load(path)


def test_a_list_of_other_things_is_no_task_list_just_because_one_has_a_status():
    with pytest.raises(UsageError, match="no task list found"):
        read({"packages": [{"name": "core"}, {"name": "cli"}, {"name": "web", "status": "implemented"}]})


@pytest.mark.parametrize("unmarked", ['{"title": "b"}', '"b"'])
def test_a_group_whose_tasks_have_no_marks_is_named(unmarked):
    plan = read(f'{{"phases": [{{"tasks": [{{"title": "a", "done": true}}]}}, {{"tasks": [{unmarked}]}}]}}')
    (sentence,) = plan.unread
    assert "phases[1].tasks" in sentence


def test_the_todos_of_a_phase_with_a_status_keep_their_checks():
    plan = read(
        '{"phases": [{"name": "p", "status": "open", "todos": [{"title": "b", "done": false, "verify": "x"}]}]}'
    )
    assert plan.tasks[-1].check == "x"


def test_the_unmarked_tasks_of_a_phase_with_a_status_are_read_with_their_checks():
    plan = read({"phases": [{"name": "p", "status": "pending", "tasks": [{"title": "b", "verify": "make"}]}]})
    (task,) = ready(plan.tasks)
    assert task.check == "make"
    assert plan.notices == ()
    assert column(plans.mark(plan, [task.id], True), "done") == [False, True]


@pytest.mark.parametrize(
    "phase",
    [
        {"verify": "make", "name": "p", "tasks": [{"title": "b", "done": False}]},
        {"name": "p", "status": "pending", "items": [{"title": "b", "verify": "make"}]},
        {"name": "p", "status": "pending", "tasks": ["a", {"verify": "make"}]},
    ],
)
def test_a_check_that_belongs_to_no_task_is_named(phase):
    plan = read('{"phases": [\n' + json.dumps(phase) + "]}")
    (notice,) = plan.notices
    assert "belong to no task: 'make' (line 2)" in notice
    assert column(plan, "check") == [""]


KEYED = {"T1": story("T1", subtasks=[story("part")]), "T2": story("T2")}


@pytest.mark.parametrize(
    "content",
    [
        {"T1": story("T1"), "T2": story("T2")},
        {"tasks": KEYED},
        {"userStories": KEYED},
        {"features": {"Login": {"passes": False}}},
        {"tasks": {"T1": {"title": "a"}}, "milestones": [story("M")]},
        {"phases": [{"name": "p", "tasks": KEYED}, {"name": "q", "tasks": [story("B")]}]},
    ],
)
def test_tasks_keyed_by_id_are_refused(content):
    with pytest.raises(UsageError, match="keyed by id"):
        read(content)


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (KEYED, "$"),
        ({**prd(story("A")), "features": KEYED}, "$.features"),
        (prd(story("A", children=KEYED)), "$.userStories[0].children"),
        ({"phases": [story("p", tasks=KEYED)]}, "$.phases[0].tasks"),
    ],
)
def test_tasks_keyed_by_id_beside_a_list_are_named_as_unread(content, place):
    (warning,) = read(content).unread
    assert f"open items: '{place}'" in warning


def test_groups_may_be_keyed_by_id():
    plan = read({"features": {"p": story("p", tasks=[story("A")]), "q": story("q", tasks=[story("B")])}})
    assert column(plan, "id") == ["A", "B"]
    assert plan.unread == ()


@pytest.mark.parametrize(
    ("content", "subject"),
    [
        (prd(story("a", passes=True, status="not_started")), "'status: not_started'"),
        ({"master": {"tasks": [{"id": 1, "title": "Sow", "status": "done", "passes": False}]}}, "'passes: false'"),
    ],
)
def test_a_done_task_whose_second_mark_disagrees_is_named(content, subject):
    (notice,) = read(content).notices
    assert f"though a second mark does not say so: {subject} (line" in notice


@pytest.mark.parametrize(("passes", "status"), [(True, "Completed"), (False, "done"), (False, "pending")])
def test_marks_that_hide_no_open_work_are_not_named(passes, status):
    assert read(prd(story("a", passes=passes, status=status))).notices == ()
