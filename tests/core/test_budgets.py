"""The rules in core/limits.py and core/interruptions.py that hold inside a turn, at their boundaries."""

import pytest

from ralph_hooks.core import interruptions, limits, resuming
from ralph_hooks.core.limits import Allowance, Hold
from ralph_hooks.core.model import Fault, Turn
from tests.core.world import after, new


def test_without_budgets_the_allowance_has_no_end():
    assert limits.allowance(new(), 10) == Allowance()


def test_the_allowance_is_what_is_left_and_never_less_than_nothing():
    loop = new(max_time=60.0, max_tokens=100, max_cost=1.0)._replace(seconds=10, tokens=130, cost_usd=0.25)
    assert limits.allowance(loop, 5) == Allowance(seconds=45, tokens=0, cost_usd=0.75)


@pytest.mark.parametrize(
    ("budget", "field"), [("max_time", "seconds"), ("max_tokens", "tokens"), ("max_cost", "cost_usd")]
)
@pytest.mark.parametrize(("spent", "state"), [(9, "cancelled"), (10, "exhausted")])
def test_a_turn_that_is_cut_short_is_exhausted_once_its_payer_has_spent_a_budget(budget, field, spent, state):
    payer = new(**{budget: 10})._replace(**{field: spent})
    assert limits.cut_short(new(), payer, 0, "Interrupted").state == state


def test_until_and_the_iteration_limit_end_no_turn():
    loop = new(max_iterations=1)._replace(finished=1, deadline=1, updated=2)
    assert limits.spent_budget(loop) is None


@pytest.mark.parametrize("lead", [new(max_time=100.0), new()._replace(deadline=100)])
@pytest.mark.parametrize(("until", "state"), [(99, "running"), (100, "exhausted")])
def test_a_wait_is_held_to_its_payers_deadline(lead, until, state):
    assert limits.refuse_late_wait(new(), lead, Hold(until, "Why")).state == state


def fail(loop, times, kind, wait):
    for _ in range(times):
        now = loop.wake_at
        loop = limits.wake(loop, now)
        loop = interruptions.after_fault(loop, Turn(fault=Fault(kind, "No", now + wait)), now).loop
    return loop


@pytest.mark.parametrize(("kind", "wait", "most"), [("transient", 1, 10), ("limit", 3599, 10), ("limit", 3600, 30)])
def test_retries_that_use_no_iteration_are_bounded(kind, wait, most):
    loop = fail(new(same_error_limit=0), most, kind, wait)
    assert loop.state == "waiting"
    loop = fail(loop, 1, kind, wait)
    assert loop.state == "stalled"
    assert f"{most + 1} tries in a row" in loop.reason
    assert fail(resuming.resume(loop, {}, loop.updated), 1, kind, wait).state == "waiting"


def test_a_night_of_long_waits_leaves_room_for_a_short_one():
    assert fail(fail(new(), 24, "limit", 3600), 1, "transient", 0).state == "waiting"


def test_a_finished_iteration_starts_the_count_afresh():
    loop = fail(new(), 30, "limit", 3600)
    loop = after(limits.wake(loop, loop.wake_at))
    assert fail(loop, 1, "limit", 3600).state == "waiting"
