"""Following one agent call for the driver: show it, record its spending as it goes, and say when to stop."""

from __future__ import annotations

import time
from collections.abc import Callable

from ralph_hooks import engine
from ralph_hooks.core import lifecycle, limits
from ralph_hooks.core.model import Loop, Turn
from ralph_hooks.engine.checkout import payer_of
from ralph_hooks.runner.agents.base import ActivityKind
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system import processes

_RECORD_TIME_EVERY = 5  # seconds; a crash loses the time since the last recording


class CallWatch:
    def __init__(self, store: Store, loop: Loop, reporter: Reporter, interrupted: Callable[[], bool]) -> None:
        self.store = store
        self.loop = loop
        self.reporter = reporter
        self.interrupted = interrupted
        self._epoch = loop.epoch
        self._doing = "starting the agent"
        self._spent = Turn()
        self._recorded = Turn()
        self._recorded_at = time.monotonic()

    def started(self, pid: int) -> None:
        process = processes.identity(pid)

        def remember(loop: Loop) -> Loop:
            return loop._replace(scratch=loop.scratch._replace(agent_process=process))

        engine.update(self.store, self.loop.id, remember)

    def activity(self, kind: ActivityKind, text: str) -> None:
        if kind == "tool":
            self._doing = text
        elif last_line := text.strip().rpartition("\n")[2]:
            self._doing = last_line
        self.reporter.activity(self.loop, kind, text)

    def spent(self, tokens: int, cost_usd: float | None) -> None:
        self._spent = Turn(tokens=tokens, cost_usd=cost_usd)

    def unrecorded(self, turn: Turn) -> Turn:
        """Take what has been recorded already off a turn's spending."""
        turn = turn._replace(tokens=max(0, turn.tokens - self._recorded.tokens))
        if turn.cost_usd is None:
            return turn
        return turn._replace(cost_usd=max(0, turn.cost_usd - (self._recorded.cost_usd or 0)))

    def should_stop(self) -> bool:
        # Spending is recorded at once, since other workers may share the budget.
        if self._spent != self._recorded or time.monotonic() - self._recorded_at > _RECORD_TIME_EVERY:
            self._record()
        self.loop = self.store.find(self.loop.id) or self.loop._replace(state="cancelled")
        self.reporter.refresh(self.loop, self._doing)
        if not self.loop.active or self.loop.epoch != self._epoch or self.interrupted():
            return True
        payer = lifecycle.add_time(payer_of(self.store, self.loop), time.time())
        return limits.spent_budget(payer) is not None

    def _record(self) -> None:
        spent = self.unrecorded(self._spent)
        engine.update(self.store, self.loop.id, lambda loop: lifecycle.add_spending(loop, spent, time.time()))
        self._recorded = self._spent
        self._recorded_at = time.monotonic()
