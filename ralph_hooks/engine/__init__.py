"""Carries out the core's decisions on the project and the store. Both drivers call only this."""

from ralph_hooks.engine.control import cancel, pause, settle, steer, stop, update
from ralph_hooks.engine.drafting import Draft, configure, draft
from ralph_hooks.engine.judging import end_iteration
from ralph_hooks.engine.site import recover
from ralph_hooks.engine.starting import Owner, resume, start
from ralph_hooks.engine.ticks import drop_task, known_tasks

__all__ = [
    "Draft", "Owner", "cancel", "configure", "draft", "drop_task", "end_iteration", "known_tasks", "pause", "recover",
    "resume", "settle", "start", "steer", "stop", "update",
]  # fmt: skip
