"""The gate before each agent call: waits, the hourly limits, and what the workers of a parallel run share."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import lifecycle
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import plural
from ralph_hooks.store.store import HOUR, Store


class Usage(NamedTuple):
    calls: int
    tokens: int
    next_reset: float  # when the oldest call leaves the hour


def checkout(loop: Loop) -> Path:
    return Path(loop.origin or loop.project)


def usage(store: Store, loop: Loop, now: float) -> Usage:
    calls = store.calls(checkout(loop), now)
    return Usage(len(calls), sum(tokens for _, tokens in calls), (calls[0][0] if calls else now) + HOUR)


def _hourly_hold(store: Store, loop: Loop, now: float) -> tuple[float, str] | None:
    """The hour slides, so no sixty minutes ever hold more than the limit."""
    most_calls, most_tokens, hold = loop.settings.calls, loop.settings.hourly_tokens, None
    calls = store.calls(checkout(loop), now)
    count, tokens = len(calls), sum(spent for _, spent in calls)
    for at, spent in calls:
        if 0 < most_calls <= count:
            hold = min(at, now) + HOUR, f"The hourly limit of {plural(most_calls, 'call')} is reached"
        elif 0 < most_tokens <= tokens:
            hold = min(at, now) + HOUR, f"The hourly limit of {plural(most_tokens, 'token')} is reached"
        count, tokens = count - 1, tokens - spent
    return hold


def share_limit(store: Store, loop: Loop, agent: str, until: float, why: str) -> None:
    """One worker's usage limit holds back all who use that agent."""
    if loop.parent:
        store.set_note(loop.parent, f"limit:{agent}", [until, why])


def _within_shared_limits(store: Store, worker: Loop, now: float) -> Loop:
    run = store.find(worker.parent)
    if not run or not run.active:
        return lifecycle.stopped(worker, "cancelled", "Its parallel run has stopped")
    under_way = sum(
        other.scratch.admitted == (other.epoch, other.finished)
        for other in store.active()
        if other.parent == run.id and other.id != worker.id
    )
    run = lifecycle.add_time(run, now)._replace(finished=run.finished + under_way)
    run = lifecycle.enforce_limits(run, now)
    return worker if run.active else lifecycle.ended(worker, run.state, run.reason)


def gate(store: Store, loop: Loop, agent: str, now: float, wake: bool) -> Loop:
    """Runs inside a transaction. A loop that comes out `running` may call its agent."""
    if loop.active and loop.parent:
        loop = _within_shared_limits(store, loop, now)
    passed = lifecycle.awake(loop, now)
    if not passed.active:
        return passed
    if loop.state == "waiting" and now < loop.wake_at and not wake:
        return loop
    shared = store.note(loop.parent, f"limit:{agent}") if loop.parent and not wake else None
    if hold := (shared if shared and now < shared[0] else None) or _hourly_hold(store, passed, now):
        return lifecycle.waiting(passed, *hold)
    return passed._replace(scratch=passed.scratch._replace(admitted=(passed.epoch, passed.finished)))
