"""Carries out the core's decisions on the project and the store. The hosts and `ralph run` both call this."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ralph_hooks.engine import before_turn, known_plan, new_loop, starting
from ralph_hooks.engine.control import Owner, cancel, cut_short, pause, settle, steer, stop, update
from ralph_hooks.engine.recovery import recover
from ralph_hooks.engine.turn import end_iteration, judge_held_turn

if TYPE_CHECKING:
    from ralph_hooks.engine.before_turn import begin_turn, begin_wait
    from ralph_hooks.engine.known_plan import drop_task, known_tasks
    from ralph_hooks.engine.new_loop import Draft, configure, draft
    from ralph_hooks.engine.starting import resume, start
else:

    def __getattr__(name: str) -> object:
        """Look these up late, since their modules are deferred: see system/startup.py."""
        if name in ("begin_turn", "begin_wait"):
            return getattr(before_turn, name)
        if name in ("drop_task", "known_tasks"):
            return getattr(known_plan, name)
        if name in ("Draft", "configure", "draft"):
            return getattr(new_loop, name)
        if name in ("resume", "start"):
            return getattr(starting, name)
        raise AttributeError(name)


__all__ = [
    "Draft", "Owner", "begin_turn", "begin_wait", "cancel", "configure", "cut_short", "draft", "drop_task",
    "end_iteration", "judge_held_turn", "known_tasks", "pause", "recover", "resume", "settle", "start", "steer",
    "stop", "update",
]  # fmt: skip
