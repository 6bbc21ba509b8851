"""Carries out the core's decisions on the project and the store. Both drivers call only this."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ralph_hooks.engine.checkout import recover
from ralph_hooks.engine.control import Owner, cancel, pause, settle, steer, stop, update
from ralph_hooks.engine.plan_review import drop_task, known_tasks
from ralph_hooks.engine.turn import end_iteration

if TYPE_CHECKING:
    from ralph_hooks.engine.new_loop import Draft, configure, draft
    from ralph_hooks.engine.starting import resume, start
else:

    def __getattr__(name: str) -> object:
        """What only a start needs is loaded late, since the hook pays for each import at every turn."""
        if name not in __all__:
            raise AttributeError(name)
        from ralph_hooks.engine import new_loop, starting

        return getattr(starting if name in ("resume", "start") else new_loop, name)


__all__ = [
    "Draft", "Owner", "cancel", "configure", "draft", "drop_task", "end_iteration", "known_tasks", "pause", "recover",
    "resume", "settle", "start", "steer", "stop", "update",
]  # fmt: skip
