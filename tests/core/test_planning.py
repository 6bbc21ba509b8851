"""Ticks and parking."""

import pytest

from ralph_hooks.core import planning, prompt
from ralph_hooks.core.model import Fault, PlanState
from ralph_hooks.core.tasks import Task
from tests.core.world import DONE, World, after, begun, new, proof_of, step

TASKS = (Task("a", "a", check="own"), Task("b", "b"), Task("extra", "extra", optional=True))
A_IS_DONE = (TASKS[0]._replace(done=True), *TASKS[1:])
BLOCKED = "<blocked>Which zone?</blocked>"
NOT_YET = "---RALPH_STATUS---\nEXIT_SIGNAL: false\n---END_RALPH_STATUS---"
TESTING = "---RALPH_STATUS---\nWORK_TYPE: TESTING\n---END_RALPH_STATUS---"


def test_a_tick_that_stands_moves_to_the_next_task():
    done = step(new(tasks=TASKS), tasks=TASKS, ticked="a", novel=False)
    assert done.result == "tasks done"
    assert [event.text for event in done.events] == ["Done: a"]
    assert done.loop.plan.current.id == "b"
    assert done.loop.plan.done == 1
    assert done.loop.plan.total == 2
    assert done.loop.breaker.idle == 0


def test_the_third_refusal_parks_a_task():
    loop = new(tasks=TASKS)
    for _ in range(3):
        assert loop.plan.current.id == "a"
        refused = step(loop, world=World({"own": 1}), tasks=TASKS, ticked="a")
        loop = refused.loop
    assert refused.result == "tick refused"
    assert loop.plan.parked == {"a": "its tick was refused 3 times: its check `own` fails with exit code 1."}
    assert loop.plan.current.id == "b"
    assert "Your tick on a was taken back: its check `own` fails" in prompt.build(loop)


def test_a_failing_check_of_its_own_takes_back_only_that_tick():
    loop = after(new(tasks=TASKS), world=World({"own": 1}), tasks=TASKS, ticked="ab")
    assert loop.plan.refusals == {"a": 1}
    assert loop.plan.done == 1


@pytest.mark.parametrize(("green", "done"), [((), 1), (("t",), 0)])
def test_a_red_check_takes_back_a_tick_only_if_it_has_passed_before(green, done):
    loop = new(tasks=TASKS, verify=["t"])._replace(green=green)
    assert after(loop, world=World({"t": 1}), tasks=TASKS, ticked="b").plan.done == done


def test_a_tick_that_breaks_a_check_is_told_which():
    loop = new(tasks=TASKS, verify=["t"])._replace(green=("t",))
    loop = after(loop, world=World({"t": 1}), tasks=TASKS, ticked="b")
    assert "Your tick on b was taken back: the work broke a check. `t` fails with exit code 1." in prompt.build(loop)


def test_a_check_that_has_passed_once_stays_green():
    loop = after(new(verify=["t"]), world=World(0))
    assert after(loop, world=World(1)).green == ("t",)


def test_the_last_tick_reopens_an_earlier_task_that_no_longer_passes():
    loop = after(new(tasks=A_IS_DONE), world=World({"own": 1}), tasks=A_IS_DONE, ticked="b")
    assert loop.state == "running"
    assert loop.plan.current.id == "a"


def test_a_blocked_task_is_parked_and_its_tick_taken_back():
    loop = after(new(tasks=TASKS), BLOCKED, tasks=TASKS, ticked="a")
    assert loop.state == "running"
    assert loop.plan.parked == {"a": "the agent needs a person: Which zone?"}
    loop = after(loop, BLOCKED, tasks=TASKS)
    assert loop.state == "blocked"
    assert loop.detail.splitlines() == [f"Parked {name}: the agent needs a person: Which zone?" for name in "ab"]


def test_a_stalled_task_is_parked_and_the_next_starts_afresh():
    loop = after(new(tasks=TASKS, stall_after=1), tasks=TASKS, novel=False)
    assert list(loop.plan.parked) == ["a"]
    assert loop.breaker.idle == 0
    assert loop.state == "running"


def test_an_agent_that_cannot_run_parks_nothing():
    loop = after(new(tasks=TASKS, stall_after=1), "", tasks=TASKS, novel=False, fault=Fault("error", "Crash"))
    assert loop.plan.parked == {}
    assert loop.state == "stalled"


def test_a_promise_is_refused_while_a_required_task_is_open():
    loop = after(new(tasks=TASKS), DONE, tasks=TASKS, ticked="a")
    assert "required tasks are open: b." in prompt.build(loop)


def test_an_explicit_not_yet_buys_exactly_one_iteration():
    loop = after(new(tasks=TASKS), NOT_YET, tasks=TASKS, ticked="ab")
    assert loop.state == "running"
    finished = [task._replace(done=not task.optional) for task in TASKS]
    assert after(loop, NOT_YET, tasks=finished).state == "done"


def test_the_third_iteration_of_only_testing_is_no_progress():
    loop = new(tasks=TASKS)
    idle = []
    for _ in range(3):
        loop = after(loop, TESTING, tasks=TASKS)
        idle.append(loop.breaker.idle)
    assert idle == [0, 0, 1]


@pytest.mark.parametrize(("epoch", "state"), [(0, "done"), (1, "running")])
def test_a_finished_plan_is_done_at_the_start_but_not_at_a_resume(epoch, state):
    tasks = [Task("a", "a", done=True)]
    assert begun(new(tasks=tasks)._replace(epoch=epoch), World(), tasks).state == state


def test_a_workers_promise_is_its_tick_which_stands_only_once_it_lands():
    worker = new(tasks=TASKS)._replace(parent="lead", plan=PlanState(focus="a"))
    verdict = World().prove(worker, proof_of(worker, DONE, TASKS))
    assert verdict.done
    assert verdict.ticks.stood == ()
    assert not World({"own": 1}).prove(worker, proof_of(worker, DONE, TASKS)).done


def test_what_is_known_follows_a_reworded_task():
    plan = PlanState(TASKS[0], parked={"a": "why"}, refusals={"a": 2}, grades={"a": "proved"}, focus="a")
    assert planning.renamed(plan, {"a": "z"}) == PlanState(
        TASKS[0]._replace(id="z"), parked={"z": "why"}, refusals={"z": 2}, grades={"z": "proved"}, focus="z"
    )
