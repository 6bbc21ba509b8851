"""The parts of `ralph status` that only runs have."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import sessions
from ralph_hooks.store import Store

_SHOWN = 10


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def workers(loops: Sequence[Loop]) -> Iterator[str]:
    ended = [loop for loop in loops if not loop.active][-_SHOWN:]
    for loop in (*ended, *(loop for loop in loops if loop.active)):
        yield f"    worker {loop.id}  {loop.state}, {messages.position(loop)}: {one_line(loop.plan.focus, 60)}"


def conversation(store: Store, project: Path) -> Iterator[str]:
    session = sessions.load(store, project)
    if session.history:
        yield f"Conversation for --continue: {f'{session.id} ({session.agent})' if session.id else 'none'}"
    for at, what in session.history[-_SHOWN:]:
        yield f"  {moment(at)}  {what}"
