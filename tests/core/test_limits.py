"""Each limit at its exact boundary."""

import pytest

from ralph_hooks.core import limits
from ralph_hooks.core.limits import HOUR, Hold
from ralph_hooks.core.settings import Settings
from tests.core.world import new


@pytest.mark.parametrize(
    ("setting", "below", "at", "raised"),
    [
        ({"max_iterations": 3}, {"finished": 2}, {"finished": 3}, "--max-iterations 6"),
        ({"max_time": 100}, {"seconds": 99.9}, {"seconds": 100}, "--max-time 3m20s"),
        ({"max_time": 5}, {"seconds": 4.9}, {"seconds": 5}, "--max-time 1m"),
        ({"max_tokens": 100}, {"tokens": 99}, {"tokens": 100}, "--max-tokens 200"),
        ({"max_cost": 1}, {"cost_usd": 0.99}, {"cost_usd": 1}, "--max-cost 2.01"),
        ({"max_cost": 1}, {"cost_usd": None}, {"cost_usd": 1}, "--max-cost 2.01"),
        ({}, {"deadline": 51}, {"deadline": 50}, "--until HH:MM"),
    ],
)
def test_a_limit_is_reached_exactly_at_its_value(setting, below, at, raised):
    loop = new(**setting)
    assert limits.enforce(loop._replace(**below), 50).state == "running"
    ended = limits.enforce(loop._replace(**at), 50)
    assert ended.state == "exhausted"
    assert ended.ending.options == raised


def test_zero_is_no_limit():
    assert limits.reached(new()._replace(finished=999, seconds=1e9, tokens=10**9, cost_usd=1e6), 1e12) is None


def test_a_pause_waits_for_the_end_of_the_iteration():
    loop = new()._replace(pause_requested=True)
    assert limits.enforce_budgets(loop, 0).state == "running"
    assert limits.enforce(loop, 0).state == "paused"
    assert limits.wait(loop, Hold(9, "Why")).state == "paused"


@pytest.mark.parametrize(("until", "state"), [(99, "waiting"), (100, "exhausted")])
def test_no_wait_begins_that_would_reach_a_limit(until, state):
    assert limits.wait(new(max_time=100), Hold(until, "Why")).state == state
    assert limits.wait(new()._replace(deadline=100), Hold(until, "Why")).state == state


@pytest.mark.parametrize(
    ("now", "skip_wait", "state"), [(9.9, False, "waiting"), (10, False, "running"), (1, True, "running")]
)
def test_a_wait_ends_on_time_or_when_it_is_skipped(now, skip_wait, state):
    assert limits.admit(limits.wait(new(), Hold(10, "Why")), now, None, skip_wait).state == state


def test_time_in_a_wait_is_counted_as_both():
    loop = limits.wake(limits.wait(new(), Hold(10, "Why")), 10)
    assert loop.seconds == 10
    assert loop.waited == 10
    assert loop.reason == ""
    assert loop.wake_at == 0


def test_skipping_a_wait_does_not_lift_a_hold():
    assert limits.admit(new(), 0, Hold(10, "Why"), skip_wait=True).wake_at == 10


@pytest.mark.parametrize(
    ("settings", "until"),
    [
        ({"calls": 4}, None),
        ({"calls": 3}, 10 + HOUR),
        ({"calls": 2}, 20 + HOUR),
        ({"calls": 0}, None),
        ({"hourly_tokens": 61}, None),
        ({"hourly_tokens": 60}, 10 + HOUR),
        ({"hourly_tokens": 51}, 10 + HOUR),
        ({"hourly_tokens": 50}, 20 + HOUR),
    ],
)
def test_the_hourly_limits_hold_until_enough_calls_have_left_the_hour(settings, until):
    hold = limits.hourly_hold(Settings(settings), [(10, 10), (20, 20), (30, 30)], now=40)
    assert (hold and hold.until) == until


@pytest.mark.parametrize(("under_way", "state"), [(1, "running"), (2, "exhausted")])
def test_workers_share_their_runs_iterations(under_way, state):
    lead = new(max_iterations=5, parallel=3)._replace(finished=3)
    assert limits.enforce_shared(new()._replace(parent="1"), lead, under_way, 0).state == state


@pytest.mark.parametrize("lead", [None, new()._replace(state="paused")])
def test_a_worker_stops_with_its_run(lead):
    assert limits.enforce_shared(new()._replace(parent="1"), lead, 0, 0).state == "cancelled"
