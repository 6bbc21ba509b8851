import pytest

from ralph_hooks.core import claims
from ralph_hooks.core.evidence import Proof, Ticks
from ralph_hooks.core.model import Turn
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task
from tests.core.world import new

ALL_TICKED = Ticks([Task("a", "a", done=True)])


@pytest.mark.parametrize(("settings", "said"), [({}, False), ({"verify": ["t"]}, True), ({"plan": "plan.md"}, True)])
def test_one_exit_signal_is_enough_only_beside_other_evidence(settings, said):
    assert claims.says_done(new(**settings), Signals(exit_signal=True)) == said


@pytest.mark.parametrize(
    ("signals", "stands"),
    [
        (Signals(near_miss=True), True),
        (Signals(exit_signal=True), True),
        (Signals(blocked="why"), False),
        (Signals(failing=True), False),
        (Signals(exit_signal=False), False),
    ],
)
def test_a_claim_stands_through_a_send_back_unless_it_is_taken_back(signals, stands):
    carried = claims.carried_over(new()._replace(claim_stands=True), Turn(), signals)
    assert carried.promised == stands
    assert not carried.near_miss


@pytest.mark.parametrize(
    ("loop", "proof", "claimed"),
    [
        (new(), Proof("turn"), True),
        (new()._replace(epoch=1), Proof("turn"), True),
        (new(), Proof("landing"), False),
        (new(), Proof("turn", signals=Signals(blocked="why")), False),
        (new(), Proof("turn", signals=Signals(failing=True)), False),
        (new(), Proof("turn", signals=Signals(exit_signal=False)), False),
        (new()._replace(parent="lead"), Proof("turn", signals=Signals(exit_signal=False)), True),
    ],
)
def test_the_last_tick_is_a_claim(loop, proof, claimed):
    assert claims.is_claimed(loop, proof, ALL_TICKED) == claimed
