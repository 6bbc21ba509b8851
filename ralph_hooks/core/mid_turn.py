"""What happens to a host's loop inside a turn: before each request, and when the host waits for something.

A host, unlike `ralph run`, decides for itself when to go on. So a waiting loop wakes when its host next asks.
"""

from __future__ import annotations

from ralph_hooks.core import lifecycle, limits
from ralph_hooks.core.limits import Hold
from ralph_hooks.core.model import Loop


def carry_on(loop: Loop, now: float) -> Loop:
    """End the wait that a loop is in, since its agent is at work again."""
    loop = lifecycle.add_time(loop, now)
    if loop.state != "waiting":
        return loop
    return loop._replace(state="running", wake_at=0, reason="")


def admit_request(loop: Loop, now: float) -> Loop:
    """Let the turn make another request, unless a budget is spent. --until and a pause let the turn finish."""
    loop = carry_on(loop, now)
    if budget := limits.spent_budget(loop):
        return limits.exhaust(loop, budget)
    return loop


def admit_continuation(loop: Loop, now: float) -> Loop:
    """Let the host carry on after a usage limit, if every limit allows a new turn."""
    return limits.enforce(carry_on(loop, now), now)


def wait_for_reset(loop: Loop, reset_at: float, error: str, now: float) -> Loop:
    """Wait for a usage limit to reset, unless the wait would pass one of the loop's own limits."""
    hold = Hold(max(reset_at, now), f"The agent is at its usage limit ({error})")
    return limits.wait(lifecycle.add_time(loop, now), hold)


def wait_for_person(loop: Loop, question: str, now: float) -> Loop:
    """Show that the host has put a question on its screen. Nobody knows how long that wait is."""
    if loop.state != "running":
        return loop
    reason = f"The host is waiting for your answer ({question})"
    return lifecycle.add_time(loop, now)._replace(state="waiting", wake_at=0, reason=reason)
