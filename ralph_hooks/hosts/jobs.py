"""Waits for Claude Code's background jobs.

An agent may end its turn to wait for a job, whose notice then wakes it. That uses no iteration. But a server never
sends a notice, so the hook itself waits, and only for so long. A sub-agent always ends and may still change the
files, so it is waited for however long it takes.
"""

from __future__ import annotations

import time

from ralph_hooks.core import lifecycle, limits
from ralph_hooks.core.interruptions import MOST_EXTRA_TURNS
from ralph_hooks.core.model import Loop
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.text import duration, listed
from ralph_hooks.hosts import transcripts
from ralph_hooks.hosts.conversation import Conversation, NextTurn, Reply

_POLL_INTERVAL = 0.2
_LOOK_BACK = 65536  # bytes of the transcript, in case a notice came just before the wait
_MOST_LASTING_JOBS = 100
_AGENT_KINDS = ("subagent", "workflow")


class Job(NamedTuple):
    id: str
    description: str


def sub_agents(background_tasks: object) -> list[Job]:
    """List the sub-agents that are still at work."""
    return [_job(task) for task in transcripts.objects_in(background_tasks) if task.get("type") in _AGENT_KINDS]


def awaited(loop: Loop, background_tasks: object) -> list[Job]:
    """List the jobs that the agent may be waiting for."""
    if loop.extra_turns >= MOST_EXTRA_TURNS:
        return []
    jobs = [_job(task) for task in transcripts.objects_in(background_tasks)]
    return [job for job in jobs if job.id not in loop.scratch.lasting_jobs]


def wait(conversation: Conversation, loop: Loop, jobs: list[Job], transcript: str) -> Reply:
    """Wait for one of the jobs to end. An empty reply lets the turn end, and the job's notice starts the next."""
    start = max(0, transcripts.size_of(transcript) - _LOOK_BACK)
    deadline = time.monotonic() + loop.settings.job_wait
    while time.monotonic() < deadline:
        if _has_notice(jobs, transcript, start):
            return Reply()
        current = conversation.loop()
        if not current:
            return Reply()
        if not current.active or limits.spent_budget(lifecycle.add_time(current, time.time())):
            return conversation.extra_turn(current)  # which ends it
        time.sleep(_POLL_INTERVAL)
    return _stop_waiting(conversation, loop, jobs)


def _job(task: transcripts.Record) -> Job:
    return Job(str(task.get("id")), str(task.get("command") or task.get("description")))


def _has_notice(jobs: list[Job], transcript: str, start: int) -> bool:
    for record in transcripts.backwards(transcript, start, b"<task-id>"):
        notice = str(record.get("content"))
        if any(f"<task-id>{job.id}</task-id>" in notice for job in jobs):
            return True
    return False


def _stop_waiting(conversation: Conversation, loop: Loop, jobs: list[Job]) -> Reply:
    lasting = (*loop.scratch.lasting_jobs, *(job.id for job in jobs))
    conversation.remember(loop, lasting_jobs=lasting[-_MOST_LASTING_JOBS:])
    fact = f"{listed([job.description for job in jobs])} is still running after {duration(loop.settings.job_wait)}"
    request = (
        f"Ralph: {fact}. If you need its result, wait for it now in the foreground, with a timeout. "
        "If it is meant to keep running, carry on without it. Your next reply ends this iteration."
    )
    return Reply((f"Ralph: {fact}, so the loop waits no longer.",), next_turn=NextTurn(loop, request, clear=False))
