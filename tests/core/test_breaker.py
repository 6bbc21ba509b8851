import pytest

from ralph_hooks.core import breaker
from ralph_hooks.core.errors import BreakerOpen
from ralph_hooks.core.model import Breaker
from ralph_hooks.core.settings import Settings
from tests.core.world import new

OPEN = Breaker("open", "No progress", opened_at=100)


def idle(before, reply_size=100, **settings):
    return breaker.count_iteration(before, Settings(settings), progress=False, reply_size=reply_size, now=7)


@pytest.mark.parametrize(("before", "state"), [(1, "closed"), (2, "half-open"), (3, "open")])
def test_it_half_opens_one_iteration_before_the_limit(before, state):
    assert idle(Breaker(idle=before), stall_after=4).state == state


def test_it_opens_with_the_time_and_the_count():
    assert idle(Breaker(idle=1), stall_after=2) == Breaker("open", "No progress in 2 iterations", 7, 2, reply_size=100)


def test_it_stays_half_open_without_progress():
    assert idle(Breaker("half-open"), stall_after=9).state == "half-open"


def test_zero_turns_it_off():
    assert idle(Breaker(idle=99), stall_after=0).state == "closed"


@pytest.mark.parametrize(
    ("before", "size", "percent", "state"),
    [(100, 31, 70, "closed"), (100, 30, 70, "half-open"), (100, 0, 0, "closed"), (0, 0, 70, "closed")],
)
def test_a_reply_that_dwindles_half_opens_it(before, size, percent, state):
    assert idle(Breaker(reply_size=before), size, stall_after=9, decline_percent=percent).state == state


@pytest.mark.parametrize(
    ("failures", "limit", "state"),
    [("aa", 3, "closed"), ("aaa", 3, "open"), ("aaba", 3, "closed"), ("aa a", 3, "closed"), ("aaaa", 0, "closed")],
)
def test_only_the_same_failure_in_a_row_opens_it(failures, limit, state):
    counted = Breaker()
    for failure in failures:
        counted = breaker.count_failure(counted, Settings({"same_error_limit": limit}), failure.strip(), "It", 0)
    assert counted.state == state


@pytest.mark.parametrize("now", [100, 159.9])
def test_a_new_run_is_refused_during_the_cool_down(now):
    with pytest.raises(BreakerOpen, match="No progress"):
        breaker.for_new_run(new()._replace(breaker=OPEN), Settings({"cooldown": 60}), now)


@pytest.mark.parametrize("now", [160, 99])
def test_after_the_cool_down_or_a_clock_set_back_it_gets_one_iteration(now):
    admitted = breaker.for_new_run(new()._replace(breaker=OPEN), Settings({"cooldown": 60, "stall_after": 3}), now)
    assert admitted.state == "half-open"
    assert admitted.idle == 2


@pytest.mark.parametrize("settings", [{"auto_reset_circuit": True}, {"verify": ["another"]}])
def test_a_reset_or_other_checks_skip_the_cool_down(settings):
    assert breaker.for_new_run(new()._replace(breaker=OPEN), Settings(settings), 100) == Breaker()


def test_only_a_change_of_state_is_told():
    assert breaker.events(OPEN, OPEN) == ()
    assert breaker.events(Breaker(), OPEN)[0].text == "No progress; the circuit breaker is open."
