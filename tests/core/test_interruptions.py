import pytest

from ralph_hooks.core import interruptions
from ralph_hooks.core.model import Fault
from ralph_hooks.core.step import End, Wait
from tests.core.world import new, step


@pytest.mark.parametrize(("retry_at", "until"), [(0, 3700), (50, 101), (500, 500)])
def test_a_usage_limit_is_waited_out_for_an_hour_unless_it_names_its_reset(retry_at, until):
    decision = step(new(), now=100, fault=Fault("limit", "Hit.", retry_at)).decision
    assert decision == Wait(until, "The agent is at its usage limit (Hit)")


def test_a_fault_of_the_account_needs_a_person():
    decision = step(new(), fault=Fault("account", "No credit")).decision
    assert isinstance(decision, End)
    assert decision.state == "blocked"


def test_a_hosts_error_pauses_and_uses_no_iteration():
    loop = step(new("claude"), fault=Fault("error", "Oops")).loop
    assert loop.state == "paused"
    assert loop.finished == 0


@pytest.mark.parametrize(("before", "state"), [(19, "running"), (20, "paused")])
def test_extra_turns_are_bounded(before, state):
    assert interruptions.extra_turn(new()._replace(extra_turns=before), 0).loop.state == state
