import pytest

from ralph_hooks.core import lifecycle, resuming
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Breaker, PlanState
from tests.core.world import new

STOPPED = lifecycle.stop(new(), "paused", "Why")


def test_what_a_person_could_fix_starts_afresh():
    worn = STOPPED._replace(
        turn_role="send-back",
        repairs=2,
        extra_turns=3,
        long_waits=4,
        guard_refusals=1,
        sent_back=("proof",),
        claim_stands=True,
        plan=PlanState(parked={"a": "why"}, refusals={"a": 3}),
    )
    assert resuming.resume(worn, {}, 0) == new()._replace(epoch=1)


def test_a_breaker_that_is_not_open_stays_as_it_is():
    assert resuming.resume(STOPPED._replace(breaker=Breaker(idle=1)), {}, 0).breaker == Breaker(idle=1)


@pytest.mark.parametrize(("state", "why"), [("done", "nothing to resume"), ("dreaming", "newer Ralph")])
def test_what_cannot_be_resumed(state, why):
    with pytest.raises(UsageError, match=why):
        resuming.resume(STOPPED._replace(state=state), {}, 0)


def test_only_a_new_until_moves_the_deadline():
    loop = STOPPED._replace(deadline=50)
    assert resuming.resume(loop, {}, 0).deadline == 50
    assert resuming.resume(loop, {"until": ""}, 60).deadline == 0
    assert resuming.resume(loop, {"until": "00:01"}, 60).deadline > 60


@pytest.mark.parametrize(("changes", "feedback"), [({}, ("Fix the code.",)), ({"allow_test_changes": True}, ())])
def test_lifting_the_guard_drops_its_feedback(changes, feedback):
    assert resuming.resume(STOPPED._replace(feedback=("Fix the code.",)), changes, 0).feedback == feedback
