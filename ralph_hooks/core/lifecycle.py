"""A loop's life apart from its iterations: spending, limits, ending and resuming.

A loop is active (running or waiting) until it ends. Only `resumed` makes an ended loop active again.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, get_args

from ralph_hooks.core import breaker
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import RUNNER, Loop, State, Turn
from ralph_hooks.core.text import duration, plural


def resume_command(loop: Loop) -> str:
    return "ralph resume" if loop.driver == RUNNER else "/ralph:resume"


def add_time(loop: Loop, now: float) -> Loop:
    """Count the time up to now. A clock that was set back gives no time back."""
    passed = max(0.0, now - loop.updated) if loop.active else 0
    waited = passed if loop.state == "waiting" else 0
    return loop._replace(updated=now, seconds=loop.seconds + passed, waited=loop.waited + waited)


def add_spending(loop: Loop, turn: Turn, now: float) -> Loop:
    cost = loop.cost_usd if turn.cost_usd is None else (loop.cost_usd or 0) + turn.cost_usd
    return add_time(loop, now)._replace(tokens=loop.tokens + turn.tokens, cost_usd=cost)


def ended(loop: Loop, state: State, reason: str, detail: str = "") -> Loop:
    if not loop.active:
        return loop
    return loop._replace(state=state, reason=reason, detail=detail, wake_at=0, pause_requested=False)


def stopped(loop: Loop, state: State, cause: str, detail: str = "") -> Loop:
    """An ending that a plain resume mends."""
    return ended(loop, state, f"{cause.rstrip('.')}; carry on with `{resume_command(loop)}`.", detail)


def abandoned(loop: Loop) -> Loop:
    owner = "runner" if loop.driver == RUNNER else "conversation"
    return stopped(loop, "paused", f"The {owner} that ran this loop has gone")


def limit_reached(loop: Loop, now: float) -> tuple[str, str] | None:
    """Which limit forbids another model call, and the option that raises it."""
    limits = loop.settings
    if limits.max_iterations and loop.finished >= limits.max_iterations:
        return f"The limit of {plural(limits.max_iterations, 'iteration')} is reached", (
            f"--max-iterations {loop.finished * 2}"
        )
    if limits.max_time and loop.seconds >= limits.max_time:
        return f"The time budget of {duration(limits.max_time)} is spent", (
            f"--max-time {duration(max(loop.seconds * 2, 60))}"
        )
    if loop.deadline and now >= loop.deadline:
        return f"It is past the --until time, {limits.until}", "--until HH:MM"
    if limits.max_tokens and loop.tokens >= limits.max_tokens:
        return f"The budget of {plural(limits.max_tokens, 'token')} is spent", f"--max-tokens {loop.tokens * 2}"
    if limits.max_cost and (cost := loop.cost_usd or 0) >= limits.max_cost:
        return f"The cost budget of ${limits.max_cost:g} is spent", f"--max-cost {cost * 2 + 0.01:.2f}"
    return None


def enforce_limits(loop: Loop, now: float) -> Loop:
    """The gate before every model call."""
    if reached := limit_reached(loop, now):
        cause, option = reached
        reason = f"{cause} and the work is not done; carry on with `{resume_command(loop)} {option}`."
        return ended(loop, "exhausted", reason)
    return stopped(loop, "paused", "Paused as asked") if loop.pause_requested else loop


def waiting(loop: Loop, until: float, why: str) -> Loop:
    """Sleep until a moment, unless a budget would run out first."""
    then = add_time(loop, max(until, loop.updated))
    if not limit_reached(loop, loop.updated) and (reached := limit_reached(then, until)):
        reason = (
            f"{why.rstrip('.')}, and the wait would pass the loop's {reached[1].split()[0]} limit; "
            f"carry on later with `{resume_command(loop)} {reached[1]}`."
        )
        return ended(loop, "exhausted", reason)
    loop = enforce_limits(loop, loop.updated)
    return loop._replace(state="waiting", wake_at=until, reason=why) if loop.active else loop


def awake(loop: Loop, now: float) -> Loop:
    loop = add_time(loop, now)
    return enforce_limits(steered(loop)._replace(state="running", wake_at=0, reason=""), now) if loop.active else loop


def steered(loop: Loop) -> Loop:
    """Put the notes that have come in since into the prompt that is about to be sent."""
    return loop._replace(steering=(*loop.steering, *loop.queued_steering)[-10:], queued_steering=())


def deadline(until: str, now: float) -> float:
    """The next time that the local clock reads HH:MM."""
    if not until:
        return 0
    today, (hour, minute) = time.localtime(now), map(int, until.split(":"))
    moments = (time.mktime((*today[:2], today.tm_mday + days, hour, minute, 0, 0, 0, -1)) for days in (0, 1, 2))
    return next(moment for moment in moments if moment > now)


def resumed(loop: Loop, changes: Mapping[str, Any], now: float) -> Loop:
    """Counters and budgets carry on; whatever a person has had the chance to mend starts afresh."""
    if loop.state == "done":
        raise UsageError(f"Loop {loop.id} is done, so there is nothing to resume. Start a new loop instead.")
    if loop.state not in get_args(State):
        raise UsageError(f"Loop {loop.id} is {loop.state}, which only a newer Ralph knows. Update Ralph to resume it.")
    loop = add_time(loop, now)._replace(
        state="running",
        reason="",
        detail="",
        wake_at=0,
        pause_requested=False,
        epoch=loop.epoch + 1,
        settings=loop.settings.updated(**changes),
        deadline=deadline(changes["until"], now) if "until" in changes else loop.deadline,
        repairs=0,
        extra_turns=0,
        guard_refusals=0,
        plan=loop.plan._replace(parked={}, refusals={}),
    )
    if reached := limit_reached(loop, now):
        raise UsageError(f"{reached[0]}. Raise it to resume: `{resume_command(loop)} {reached[1]}`.")
    if "allow_test_changes" in changes:
        loop = loop._replace(feedback=())
    return loop._replace(breaker=breaker.retried(loop.breaker, loop.settings))
