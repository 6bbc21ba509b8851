"""What must be read from the store before each agent call: the past hour's calls, and a parallel run's other workers.

The rules themselves are in core/limits.py.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import limits
from ralph_hooks.core.limits import HOUR, Hold
from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store
from ralph_hooks.store.notes import Note

# A lead's note, one for each agent: the usage limit that one of its workers has met.
_SHARED_LIMIT: Note[Hold | None] = Note("limit", lambda stored: Hold(*stored) if stored else None)


class Usage(NamedTuple):
    calls: int
    tokens: int
    next_reset: float  # when the oldest call leaves the hour


def checkout(loop: Loop) -> Path:
    """Name the user's folder, by which calls are counted."""
    return Path(loop.origin or loop.project)


def usage(store: Store, loop: Loop, now: float) -> Usage:
    calls = store.calls(checkout(loop), now)
    oldest = min((called_at for called_at, _ in calls), default=now)
    return Usage(len(calls), sum(tokens for _, tokens in calls), oldest + HOUR)


def share_limit(store: Store, loop: Loop, agent: str, hold: Hold) -> None:
    """Let one worker's usage limit hold back all who use that agent."""
    if loop.role == "worker":
        _SHARED_LIMIT.of(agent).write(store, loop.parent, hold)


def lift_shared_limit(store: Store, lead: Loop, agent: str) -> None:
    _SHARED_LIMIT.of(agent).write(store, lead.id, None)


def admit(store: Store, loop: Loop, agent: str, now: float, skip_wait: bool) -> Loop:
    """Let the loop call its agent, or make it wait or end. This runs inside a transaction."""
    hold = None
    if loop.active and loop.role == "worker":
        loop = limits.enforce_shared(loop, store.find(loop.parent), _calls_under_way(store, loop), now)
        if not skip_wait:
            hold = _shared_limit(store, loop, agent, now)
    hold = hold or limits.hourly_hold(loop.settings, store.calls(checkout(loop), now), now)
    loop = limits.admit(loop, now, hold, skip_wait)
    if loop.state != "running":
        return loop
    return loop._replace(scratch=loop.scratch._replace(admitted=(loop.epoch, loop.finished)))


def _calls_under_way(store: Store, worker: Loop) -> int:
    others = [other for other in store.active() if other.parent == worker.parent and other.id != worker.id]
    return sum(other.scratch.admitted == (other.epoch, other.finished) for other in others)


def _shared_limit(store: Store, worker: Loop, agent: str, now: float) -> Hold | None:
    hold = _SHARED_LIMIT.of(agent).read(store, worker.parent)
    return hold if hold and now < hold.until else None
