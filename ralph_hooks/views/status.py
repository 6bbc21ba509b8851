"""The parts of `ralph status` that only runs have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.reports import labels
from ralph_hooks.runner import sessions
from ralph_hooks.store import Store

_SHOWN = 10


def workers(loops: Sequence[Loop]) -> Iterator[str]:
    """Yield a line for each active worker, and for the last few that ended."""
    ended = [loop for loop in loops if not loop.active]
    active = [loop for loop in loops if loop.active]
    for loop in ended[-_SHOWN:] + active:
        state = labels.state(loop).text
        yield f"    worker {loop.id}  {state}, {messages.position(loop)}: {one_line(loop.plan.focus, 60)}"


def conversation(store: Store, project: Path) -> Iterator[str]:
    """Yield the conversation that --continue would resume, and its recent history."""
    session = sessions.load(store, project)
    if not session.history:
        return
    current = f"{session.id} ({session.agent})" if session.id else "none"
    yield f"Conversation for --continue: {current}"
    for at, what in session.history[-_SHOWN:]:
        yield f"  {labels.moment(at)}  {what}"
