"""The turns that use no iteration: the agent met a usage limit or a temporary error, or is waiting for a job."""

from __future__ import annotations

from ralph_hooks.core import breaker, lifecycle, limits
from ralph_hooks.core.limits import Hold
from ralph_hooks.core.model import RUNNER, Fault, Loop, Turn
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import one_line

MOST_EXTRA_TURNS = 10
LIMIT_WAIT = 3600  # when a usage limit names no reset
LONGEST_BACKOFF = 600
# How often one iteration may wait and try again. A daily quota that names no reset takes 24 long waits.
MOST_SHORT_WAITS = 10
MOST_LONG_WAITS = 30


def interrupts(loop: Loop, turn: Turn) -> bool:
    """Whether a turn's fault means that there is no iteration to judge."""
    if turn.fault is None:
        return False
    return loop.driver != RUNNER or turn.fault.kind not in ("error", "timeout")


def after_fault(loop: Loop, turn: Turn, now: float) -> Step:
    """Decide what follows a turn that `interrupts`."""
    fault = turn.fault
    assert fault
    loop = lifecycle.add_spending(loop, turn, now)
    summary = one_line(fault.text, 300).rstrip(".")
    if loop.driver != RUNNER:  # a host cannot be told to try again later
        return Step(lifecycle.stop(loop, "paused", summary))
    if fault.kind == "account":
        cause = f"The agent cannot work until you fix its login, balance or set-up ({summary})"
        return Step(lifecycle.stop(loop, "blocked", cause))
    if fault.kind == "limit":
        until = max(fault.retry_at or now + LIMIT_WAIT, now + 1)
        return _retry(loop, Hold(until, f"The agent is at its usage limit ({summary})"), now)
    return _after_temporary_error(loop, fault, summary, now)


def _after_temporary_error(loop: Loop, fault: Fault, summary: str, now: float) -> Step:
    before = loop.breaker
    loop = loop._replace(breaker=breaker.count_failure(before, loop.settings, fault.text, fault.text, now))
    if loop.breaker.state == "open":
        stalled = lifecycle.stop(loop, "stalled", loop.breaker.reason, fault.text, "output")
        return Step(stalled, breaker.events(before, loop.breaker))
    # Counted apart from the breaker, since temporary errors may each read differently.
    backoff = min(2 * 4**loop.extra_turns, LONGEST_BACKOFF)
    hold = Hold(max(fault.retry_at, now + backoff), f"The agent met a temporary error ({summary})")
    return _retry(loop, hold, now)


def _retry(loop: Loop, hold: Hold, now: float) -> Step:
    """Wait and try again. That uses no iteration, so it has a bound of its own."""
    if hold.until >= now + LIMIT_WAIT:
        loop = loop._replace(long_waits=loop.long_waits + 1)
    else:
        loop = loop._replace(extra_turns=loop.extra_turns + 1)
    if loop.extra_turns > MOST_SHORT_WAITS or loop.long_waits > MOST_LONG_WAITS:
        tries = loop.extra_turns + loop.long_waits
        return Step(lifecycle.stop(loop, "stalled", f"{hold.why}, and {tries} tries in a row have failed"))
    return Step(limits.wait(loop, hold))


def extra_turn(loop: Loop, now: float) -> Step:
    """Count a turn that does not end the iteration, as when the agent is waiting for a job."""
    loop = lifecycle.add_time(loop, now)._replace(extra_turns=loop.extra_turns + 1)
    if loop.extra_turns > MOST_EXTRA_TURNS * 2:
        return Step(lifecycle.stop(loop, "paused", "The host keeps ending turns without taking the next prompt"))
    return Step(limits.enforce_budgets(loop, now))
