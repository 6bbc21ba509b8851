"""How long to wait for what an agent has left running in the background when it gives its result.

It may be a slow test suite, whose end wakes the agent, or a server, which never ends. Nothing says which. So it is
waited for until --timeout, unless there is a sign that the agent does not need it:

- the agent has claimed to be done or blocked, or
- every job listens on a port and uses next to no processor time.

With one sign the wait is RALPH_JOB_WAIT, and with a claim beside servers there is none. A sub-agent is always
waited for.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from ralph_hooks.core import signals
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents.base import Job

_LOOK_INTERVAL = 1  # seconds
_BUSY = 0.05  # seconds of processor time between two looks


class _Descendants(NamedTuple):
    servers: int = 0
    processor_time: float = 0


class JobWait:
    """One wait, which begins when the agent gives a result."""

    def __init__(self, agent_pid: int, reply: str, settings: Settings) -> None:
        said = signals.read(reply, settings.completion_promise)
        self._has_claimed = bool(said.promised or said.blocked or said.exit_signal)
        self._agent_pid = agent_pid
        self._job_wait = settings.job_wait
        self._began = time.monotonic()
        self._last_busy = self._began
        self._next_look = self._began
        self._descendants = _Descendants()

    def is_over(self, jobs: Sequence[Job]) -> bool:
        if not all(job.is_command for job in jobs):
            return False
        now = time.monotonic()
        if now >= self._next_look:
            self._look(now)
        are_servers = self._descendants.servers >= len(jobs)
        if self._has_claimed:
            return are_servers or now - self._began >= self._job_wait
        return are_servers and now - self._last_busy >= self._job_wait

    def _look(self, now: float) -> None:
        before = self._descendants
        self._descendants = _survey(self._agent_pid)
        if abs(self._descendants.processor_time - before.processor_time) >= _BUSY:
            self._last_busy = now
        self._next_look = now + _LOOK_INTERVAL


def _survey(agent_pid: int) -> _Descendants:
    """Look at the commands that an agent runs. Each has a process group of its own, unlike its MCP servers."""
    listening_groups = set()
    processor_time = 0.0
    with suppress(psutil.Error):
        for child in psutil.Process(agent_pid).children(recursive=True):
            with suppress(psutil.Error, OSError):
                group = _group_of(child.pid)
                if group == agent_pid:
                    continue
                times = child.cpu_times()
                processor_time += times.user + times.system
                if any(socket.status == psutil.CONN_LISTEN for socket in child.net_connections("tcp")):
                    listening_groups.add(group)
    return _Descendants(len(listening_groups), processor_time)


def _group_of(pid: int) -> int:
    if sys.platform == "win32":
        return pid
    return os.getpgid(pid)
