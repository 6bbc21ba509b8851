"""What the monitor knows about one loop, kept current with as little reading as will do."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ralph_hooks import engine
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.reports.history import History
from ralph_hooks.runner import pacing
from ralph_hooks.store import Store
from ralph_hooks.system.processes import pid_of
from ralph_hooks.views.tail import Tail, live_log

_OWNER_POLL = 2  # seconds between looks at the owner's process
_REREAD_AFTER = 60
_KEPT_LINES = 200  # of live output
_KEPT_WIDTH = 1000


class Feed:
    def __init__(self, store: Store, loop: Loop) -> None:
        self.store = store
        self.past = History(store, loop)
        self.tasks: Sequence[Task] = ()
        self.usage: pacing.Usage | None = None
        self.output = ""
        self._tail: Tail | None = None
        self._plan_seen: object = None
        self._read_at = 0.0
        self._owner_seen = 0.0
        self.read()

    @property
    def loop(self) -> Loop:
        return self.past.loop

    def is_stale(self, now: float) -> bool:
        """Whether to read again though the store is unchanged: an owner may die, and calls leave the past hour."""
        if not self.loop.active or abs(now - self._owner_seen) < _OWNER_POLL:
            return False
        self._owner_seen = now
        if abs(now - self._read_at) > _REREAD_AFTER:
            return True
        return bool(self.loop.process) and not pid_of(self.loop.process)

    def read(self) -> None:
        self._read_at = time.time()
        self.past.read()
        loop = self.loop

        plan_state = (loop.plan, loop.finished, loop.epoch, loop.state)
        if plan_state != self._plan_seen:  # a plan may have 20,000 tasks
            self._plan_seen = plan_state
            self.tasks = engine.known_tasks(self.store, loop)

        self.usage = None
        if loop.driver == RUNNER and loop.active:
            self.usage = pacing.usage(self.store, loop, time.time())

        path = live_log(self.store, loop)
        if not path:
            self._tail = None
            self.output = ""
        elif not self._tail:
            self._tail = Tail(path)

    def read_output(self) -> bool:
        """Add the agent's new output to `output`, and return whether there was any."""
        new = self._tail.read(most=32_000) if self._tail else ""
        if not new:
            return False
        lines = (self.output + new).split("\n")[-_KEPT_LINES:]
        self.output = "\n".join(line[:_KEPT_WIDTH] for line in lines)
        return True
