import time

import pytest

from ralph_hooks.core import breaker, lifecycle, limits, prompt, resuming
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Check, Fault
from tests.core.world import DONE, World, after, new

EXIT = "---RALPH_STATUS---\nEXIT_SIGNAL: true\n---END_RALPH_STATUS---"


def test_a_promise_alone_is_done_but_not_verified():
    loop = after(new(), DONE)
    assert loop.state == "done"
    assert not loop.verified
    assert loop.reason.startswith("Only claimed: ")


def test_a_claim_in_the_last_iteration_still_counts():
    assert after(new(max_iterations=1), DONE).state == "done"


def test_a_claim_with_a_failing_check_is_refused():
    assert after(new(verify=["t"]), DONE, World({"t": 1})).state == "running"


def test_passing_checks_without_a_claim_are_not_done():
    assert after(new(verify=["t"])).state == "running"


def test_an_exit_signal_needs_evidence_or_a_second_one_running():
    once = after(new(), EXIT)
    assert (once.state, after(once, EXIT).state, after(after(once), EXIT).state) == ("running", "done", "running")
    assert after(new(verify=["t"]), EXIT).state == "done"


def test_a_near_miss_brings_a_reminder_once():
    loop = after(new(), "DONE")
    assert "did not count" in prompt.build(loop)
    assert "did not count" not in prompt.build(after(loop))


@pytest.mark.parametrize(
    ("limit", "spent", "option"),
    [
        ({"max_iterations": 2}, {}, "--max-iterations"),
        ({"max_tokens": 100}, {"tokens": 60}, "--max-tokens"),
        ({"max_cost": 1.0}, {"cost_usd": 0.6}, "--max-cost"),
        ({"max_time": 15.0}, {}, "--max-time"),
    ],
)
def test_a_limit_ends_the_loop_and_holds_across_a_resume(limit, spent, option):
    loop = after(new(**limit), now=10, **spent)
    assert loop.state == "running"
    loop = after(loop, now=20, **spent)
    assert (loop.state, option in loop.reason) == ("exhausted", True)
    with pytest.raises(UsageError, match=option):
        resuming.resume(loop, {}, 30)
    assert resuming.resume(loop, {name: value * 9 for name, value in limit.items()}, 30).finished == 2


def test_time_spent_paused_is_not_counted():
    loop = lifecycle.stop(after(new(), now=10), "paused", "x")
    assert after(resuming.resume(loop, {}, 5000), now=5010).seconds == 20


def test_until_is_the_next_time_the_clock_reads_so():
    now = time.mktime((2031, 4, 5, 23, 0, 0, 0, 0, -1))
    assert [limits.deadline(at, now) - now for at in ("23:30", "06:00")] == [1800, 7 * 3600]
    assert after(new()._replace(deadline=50), now=50).state == "exhausted"


def test_the_breaker_half_opens_then_opens_and_progress_closes_it():
    states, loop = [], new(stall_after=3)
    for novel in (False, False, True, False, False, False):
        loop = after(loop, novel=novel)
        states.append(loop.breaker.state)
    assert states == ["closed", "half-open", "closed", "closed", "half-open", "open"]
    assert loop.state == "stalled"
    assert after(resuming.resume(loop, {}, 0), novel=False).state == "stalled"


def test_a_dwindling_reply_half_opens_the_breaker_at_once():
    assert after(after(new(stall_after=9), "x" * 100), "x" * 30, novel=False).breaker.state == "half-open"


def test_the_same_refused_claim_stalls_but_work_on_a_red_check_does_not():
    lying = working = new(verify=["t"])
    for n in range(5):
        world = World({"t": Check("t", 1, f"FAIL /tmp/run{n}/test.py at 10:0{n}:00 in 0.{n}s")})
        lying, working = after(lying, DONE, world=world), after(working, world=world)
    assert (lying.state, working.state) == ("stalled", "running")


def test_failures_that_differ_in_substance_differ():
    assert breaker.signature("3 failed in 1.2s") != breaker.signature("2 failed in 1.2s")


def test_a_usage_limit_waits_uses_no_iteration_and_respects_until():
    limit = Fault("limit", "Limit hit", retry_at=900)
    loop = after(new(), fault=limit)
    assert (loop.state, loop.wake_at, loop.finished) == ("waiting", 900, 0)
    assert after(new()._replace(deadline=800), fault=limit).state == "exhausted"
    assert after(new("claude"), fault=limit).state == "paused"


def test_passing_errors_back_off_and_at_last_open_the_breaker():
    loop, waits = new(), []
    while loop.active:
        loop = after(limits.wake(loop, 0), fault=Fault("transient", "529"))
        waits.append(loop.wake_at)
    assert (waits, loop.state, loop.finished) == ([2, 8, 32, 128, 0], "stalled", 0)


def test_denials_block_only_when_repeated_without_progress():
    denied = {"denied": ("npm install",)}
    assert after(after(new(), **denied), **denied).state == "running"
    loop = after(after(new(), novel=False, **denied), novel=False, **denied)
    assert (loop.state, "npm install" in loop.reason, "--allowed-tools" in loop.reason) == ("blocked", True, True)


def test_the_prompt_does_not_grow():
    loop, sizes = new(verify=["t"], stall_after=0), set()
    for _ in range(8):
        loop = after(loop, DONE, World({"t": Check("t", 1, "x" * 8000)}))
        sizes.add(len(prompt.build(loop)))
    assert len(sizes) == 1
    assert sizes.pop() < 5000
