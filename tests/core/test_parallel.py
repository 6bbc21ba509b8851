"""The rules of a parallel run's lead."""

import pytest

from ralph_hooks.core import lifecycle, parallel
from ralph_hooks.core.model import Ending, Expectation, PlanState
from ralph_hooks.core.parallel import Halt
from ralph_hooks.core.tasks import Task
from tests.core.world import World, new, proof_of

OPEN = (Task("a", "a"),)
LANDED = (Task("a", "a", done=True),)


def lead(**settings):
    return new(tasks=OPEN, parallel=2, verify=["t"], **settings)


def audited(run, world):
    return parallel.end_run(run, LANDED, world.prove(run, proof_of(run, "", LANDED, occasion="audit")), None)


def landed(**worker):
    return parallel.with_landed(lead(), OPEN[0], new()._replace(proof="proved", proved_by=("x",), **worker))


@pytest.mark.parametrize(
    ("state", "agent_is_down", "why"),
    [("blocked", False, "Why"), ("stalled", False, "Why"), ("stalled", True, ""), ("exhausted", False, "")],
)
def test_a_task_is_parked_only_for_trouble_of_its_own(state, agent_is_down, why):
    assert parallel.reason_to_park(lifecycle.stop(new(), state, "Why"), agent_is_down) == why


def test_a_workers_own_reason_for_parking_comes_first():
    worker = lifecycle.stop(new()._replace(plan=PlanState(parked={"a": "its own"})), "blocked", "No task is ready")
    assert parallel.reason_to_park(worker, False) == "its own"


def test_the_run_has_its_workers_grade():
    run = audited(landed(), World())
    assert run.state == "done"
    assert run.reason.startswith("Proved: 1 task, as x fails on the old code")


@pytest.mark.parametrize("world", [World(1), World(old_tests=1)])
def test_the_audit_can_refuse_what_has_landed(world):
    assert audited(landed(), world).state == "blocked"


@pytest.mark.parametrize(("at_start", "is_offered"), [(("a",), True), ((), False)])
def test_the_audit_shows_what_fails_and_offers_the_way_past_an_old_failure(at_start, is_offered):
    run = audited(landed()._replace(failing_at_start=at_start), World("-a +b", "-a +b" if at_start else "+a +b"))
    assert (run.state, run.detail) == ("blocked", "a\na went wrong")
    assert ("`ralph resume --allow-known-failures`" in run.reason) == is_offered


def test_a_workers_changed_expectation_waits_for_approval_at_the_end():
    run = audited(landed(expectations=(Expectation("a", "On purpose."),)), World("+a", "+a", "-a"))
    assert run.state == "blocked"
    assert "On purpose." in run.detail


@pytest.mark.parametrize(
    ("run", "halt", "state"),
    [
        (lead(), None, "paused"),
        (lead(), Halt("stalled", Ending("Why")), "stalled"),
        (lead(max_iterations=1)._replace(finished=1), Halt("stalled", Ending("Why")), "exhausted"),
        (lead(max_iterations=1)._replace(finished=1), Halt("failed", Ending("Why")), "failed"),
        (lead()._replace(plan=PlanState(parked={"a": "why"})), None, "blocked"),
    ],
)
def test_an_unfinished_run_ends_for_its_weightiest_reason(run, halt, state):
    assert parallel.end_run(run, OPEN, None, halt).state == state


def test_an_undelivered_result_is_offered_in_the_same_sentence():
    done = parallel.undelivered(audited(landed(), World()), "b", "you have switched branches")
    assert done.reason.endswith("; you have switched branches, so take the result with `git merge b`.")
    stopped = parallel.undelivered(lifecycle.stop(lead(), "paused", "Why"), "b", "so")
    assert stopped.reason == "Why; carry on with `ralph resume`, or, as so, take what has landed with `git merge b`."
