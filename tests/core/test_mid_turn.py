import pytest

from ralph_hooks.core import mid_turn
from tests.core.world import new


@pytest.mark.parametrize(
    ("budget", "spent", "now", "state"),
    [
        ({"max_tokens": 100}, {"tokens": 99}, 0, "running"),
        ({"max_tokens": 100}, {"tokens": 100}, 0, "exhausted"),
        ({"max_cost": 1}, {"cost_usd": 0.99}, 0, "running"),
        ({"max_cost": 1}, {"cost_usd": 1}, 0, "exhausted"),
        ({"max_time": 60}, {}, 59, "running"),
        ({"max_time": 60}, {}, 60, "exhausted"),
        ({}, {"deadline": 1}, 2, "running"),
        ({}, {"pause_requested": True}, 0, "running"),
    ],
)
def test_only_a_spent_budget_refuses_a_request(budget, spent, now, state):
    loop = new("claude", **budget)._replace(**spent)
    assert mid_turn.admit_request(loop, now).state == state


def test_a_request_does_not_revive_a_cancelled_loop():
    assert mid_turn.admit_request(new("claude")._replace(state="cancelled"), 0).state == "cancelled"


@pytest.mark.parametrize(("reset_at", "state"), [(59, "waiting"), (60, "exhausted")])
def test_a_usage_limit_is_waited_out_only_within_the_time_budget(reset_at, state):
    assert mid_turn.wait_for_reset(new("claude", max_time=60), reset_at, "Limit", 0).state == state


@pytest.mark.parametrize(
    ("change", "now", "state"),
    [
        ({}, 59, "running"),
        ({}, 60, "exhausted"),
        ({"deadline": 20}, 20, "exhausted"),
        ({"pause_requested": True}, 20, "paused"),
    ],
)
def test_every_limit_applies_when_the_host_continues(change, now, state):
    waiting = mid_turn.wait_for_reset(new("claude", max_time=60), 10, "Limit", 0)
    assert mid_turn.admit_continuation(waiting._replace(**change), now).state == state


def test_the_wait_for_a_person_ends_at_the_next_request_and_is_counted():
    waiting = mid_turn.wait_for_person(new("gemini"), "Allow it?", 5)
    assert waiting.state == "waiting"
    working = mid_turn.admit_request(waiting, 12)
    assert working.state == "running"
    assert working.waited == 7


def test_a_question_does_not_revive_an_ended_loop():
    assert mid_turn.wait_for_person(new("gemini")._replace(state="paused"), "Allow it?", 5).state == "paused"
