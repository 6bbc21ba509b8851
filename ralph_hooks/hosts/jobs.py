"""An agent in Claude Code may end its turn to wait for a background job, whose notice then wakes it.

That uses no iteration. But a server never sends a notice, so the hook itself waits, and only for so long.
"""

from __future__ import annotations

import time

from ralph_hooks.core.model import Loop
from ralph_hooks.core.rules import MOST_EXTRA_TURNS
from ralph_hooks.core.text import duration, listed
from ralph_hooks.hosts import transcripts
from ralph_hooks.hosts.conversation import Conversation, Reply

_POLL = 0.2


def awaited(loop: Loop, tasks: object) -> dict[str, str]:
    """The jobs that the agent may be waiting for: each one's id and description."""
    if not isinstance(tasks, list) or loop.extra_turns >= MOST_EXTRA_TURNS:
        return {}
    jobs = {
        str(task.get("id")): str(task.get("command") or task.get("description"))
        for task in tasks
        if isinstance(task, dict)
    }
    return {name: what for name, what in jobs.items() if name not in loop.scratch.lasting_jobs}


def wait(conversation: Conversation, loop: Loop, jobs: dict[str, str], transcript: str) -> tuple[Reply, str]:
    """Returns a reply that lets the turn end, or one that goes on in the same context with the text given."""
    patience, start = loop.settings.job_wait, max(0, transcripts.size_of(transcript) - 65536)
    give_up = time.monotonic() + patience
    while time.monotonic() < give_up:
        notices = (str(record.get("content")) for record in transcripts.backwards(transcript, start, b"<task-id>"))
        if any(f"<task-id>{name}</task-id>" in notice for notice in notices for name in jobs):
            return Reply(), ""
        if not (now := conversation.loop()) or not now.active:
            return conversation.over(now) if now else Reply(), ""
        time.sleep(_POLL)
    conversation.remember(loop, lasting_jobs=(*loop.scratch.lasting_jobs, *jobs)[-100:])
    still = f"{listed(list(jobs.values()))} is still running after {duration(patience)}"
    nudge = (
        f"Ralph: {still}. If you need its result, wait for it now in the foreground, with a timeout. "
        "If it is meant to keep running, carry on without it. Your next reply ends this iteration."
    )
    return Reply((f"Ralph: {still}, so the loop waits no longer.",), loop=loop, clear=False), nudge
