"""A loop in a few lines, for `ralph status` and /ralph:status."""

from __future__ import annotations

from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.store import Store


def summary(store: Store, loop: Loop) -> str:
    text = messages.status(loop)
    if rollback := rollback_since_verdict(store, loop):
        text += f"\n  Since then: {one_line(rollback, 200)}"
    return text


def rollback_since_verdict(store: Store, loop: Loop) -> str:
    """Tell of the latest rollback of a loop's finished work, if any. A rollback leaves the verdict as it was."""
    if not loop.work_is_finished:
        return ""
    event = store.last_event(loop.id, ("end", "rollback"))
    return event.text if event and event.kind == "rollback" else ""
