import pytest

from ralph_hooks.core.model import PlanState
from ralph_hooks.core.tasks import Task
from tests.core.world import World, new, proof_of

TASKS = (Task("a", "a", done=True, check="of a"), Task("b", "b", check="of b"), Task("c", "c", check="of c"))


def judged(world, ticked, loop=None, said="", tasks=TASKS, **proof):
    loop = loop or new(tasks=tasks)
    return world.prove(loop, proof_of(loop, said, tasks, ticked, **proof))


def commands(world):
    return [need.command for need in world.asked if need.kind == "run" and need.files == "present"]


@pytest.mark.parametrize(
    ("results", "ticked", "run"),
    [
        ({}, "b", ["t", "of b"]),
        ({}, "bc", ["t", "of b", "of c", "of a"]),
        ({"of b": 1}, "bc", ["t", "of b", "of c"]),
        ({"t": 1}, "bc", ["t", "of b", "of c"]),
    ],
)
def test_earlier_tasks_are_checked_again_only_when_all_looks_finished(results, ticked, run):
    world = World(results)
    judged(world, ticked, new(tasks=TASKS, verify=["t"]), files_changed=False)
    assert commands(world) == run


def test_an_optional_task_that_is_open_is_not_checked():
    assert judged(World({"of c": 1}), "b", tasks=(*TASKS[:2], TASKS[2]._replace(optional=True))).done


@pytest.mark.parametrize(("green", "lands"), [((), True), (("of a",), False)])
def test_a_landing_may_not_break_an_earlier_task(green, lands):
    lead = new(tasks=TASKS, parallel=2)._replace(green=green)
    assert (not judged(World({"of a": 1}), "b", lead, occasion="landing").failures) == lands


def test_being_blocked_takes_back_only_the_tick_of_the_assigned_task():
    assert [task.id for task in judged(World(), "bc", said="<blocked>Why</blocked>").ticks.stood] == ["c"]


@pytest.mark.parametrize(("result", "flaky"), [(["-x", "+x"], ()), ("-x", ("x",))])
def test_a_flaky_test_does_not_take_back_a_tick(result, flaky):
    assert judged(World({"of b": result}), "b", new(tasks=TASKS)._replace(flaky=flaky)).ticks.stood


def test_a_worker_that_says_nothing_has_not_ticked_its_task():
    worker = new(tasks=TASKS)._replace(parent="lead", plan=PlanState(focus="c"))
    assert not judged(World(), "", worker, tasks=(TASKS[2]._replace(optional=True),)).claimed
