"""What the monitor knows about one loop, kept current with as little reading as will do."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ralph_hooks import engine
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.runner import pacing
from ralph_hooks.store import Store
from ralph_hooks.system.processes import pid_of
from ralph_hooks.views.history import History
from ralph_hooks.views.tail import Tail, live_log

_OWNER_POLL = 2
_LINES, _WIDTH = 200, 1000  # of live output kept


class Feed:
    def __init__(self, store: Store, loop: Loop) -> None:
        self.store, self.past = store, History(store, loop)
        self.tasks: Sequence[Task] = ()
        self.usage: pacing.Usage | None = None
        self.output = ""
        self._tail: Tail | None = None
        self._plan_seen: object = None
        self._read_at = self._owner_seen = 0.0
        self.read()

    @property
    def loop(self) -> Loop:
        return self.past.loop

    def is_stale(self, now: float) -> bool:
        """Two things change with no write to the store: an owner dies, and calls leave the past hour."""
        if not self.loop.active or abs(now - self._owner_seen) < _OWNER_POLL:
            return False
        self._owner_seen = now
        return abs(now - self._read_at) > 60 or bool(self.loop.process and not pid_of(self.loop.process))

    def read(self) -> None:
        self._read_at = time.time()
        self.past.read()
        loop = self.loop
        seen = (loop.plan, loop.finished, loop.epoch, loop.state)
        if seen != self._plan_seen:  # a plan may have 20,000 tasks
            self._plan_seen, self.tasks = seen, engine.known_tasks(self.store, loop)
        self.usage = pacing.usage(self.store, loop, time.time()) if loop.driver == RUNNER and loop.active else None
        if not (path := live_log(self.store, loop)):
            self._tail, self.output = None, ""
        elif not self._tail:
            self._tail = Tail(path)

    def read_output(self) -> bool:
        if new := self._tail and self._tail.read(most=32_000):
            self.output = "\n".join(line[:_WIDTH] for line in (self.output + new).split("\n")[-_LINES:])
        return bool(new)
