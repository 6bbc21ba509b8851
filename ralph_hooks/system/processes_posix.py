"""Finding and ending processes on Linux, through /proc, and on macOS, through `ps`."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ralph_hooks.core.named_tuple import NamedTuple

assert sys.platform != "win32"

MARK = "RALPH_PROCESS_MARK"
OWN_GROUP: dict[str, Any] = {"start_new_session": True}

_HAS_PROC = sys.platform == "linux"
_KILL_TIMEOUT = 5
# Places in /proc/PID/stat, counted from after the program's name.
_STATE = 0
_PARENT = 1
_GROUP = 2
_START_TIME = 19


class _Row(NamedTuple):
    pid: int
    parent: int
    group: int
    is_marked: bool


class Family:
    """A group leader (0 for none), whatever carries its mark, and all their descendants."""

    def __init__(self, leader: int, mark: str) -> None:
        self._leader = leader
        self._mark = mark
        self._births: dict[int, str] = {}  # of the members last seen, by pid
        self._next_look = 0.0
        self._is_suspended = False
        self._spared: set[int] = set()

    def spare_leader(self) -> None:
        """Send the leader no signal but SIGKILL."""
        self._spared = {self._leader}

    def remember(self) -> None:
        """Note the members. One that detaches and clears its environment can only be told while its parent lives."""
        began = time.monotonic()
        if began >= self._next_look:
            self._look()
            self._next_look = began + min(50 * (time.monotonic() - began), 1)  # a long process table costs time

    def interrupt(self) -> bool:
        """Do as Ctrl+C does, and say whether that could be done."""
        self._look()
        try:
            if self._spared:
                group = {row.pid for row in _process_table(MARK) if row.group == self._leader}
                self._signal(group - self._spared, signal.SIGINT)
            else:
                os.killpg(self._leader, signal.SIGINT)
        except OSError:
            return False
        return True

    def end(self, grace: float = 2) -> None:
        """End every member: politely, and after `grace` seconds by force."""
        self._look()
        self._signal_until_gone(signal.SIGTERM, grace)
        self._signal_until_gone(signal.SIGKILL, _KILL_TIMEOUT)

    def suspend(self) -> None:
        if not self._is_suspended:
            self._is_suspended = True
            for _ in range(2):  # a member may start another before it stops
                self._look()
                self._signal(self._births, signal.SIGSTOP)

    def resume(self) -> None:
        self._is_suspended = False
        self._look()
        self._signal(self._births, signal.SIGCONT)

    def release(self) -> None:
        """Let the members live on. Nothing holds them on this system."""

    def _signal_until_gone(self, number: int, timeout: float) -> None:
        give_up = time.monotonic() + timeout
        told: set[int] = set()
        while self._births and time.monotonic() < give_up:
            untold = self._births.keys() - told
            self._signal(untold if number == signal.SIGKILL else untold - self._spared, number)
            self._signal(untold, signal.SIGCONT)  # one that is suspended would not hear it
            told |= untold
            time.sleep(0.01)
            self._look()

    @staticmethod
    def _signal(pids: Iterable[int], number: int) -> None:
        for pid in pids:
            with suppress(OSError):
                os.kill(pid, number)

    def _look(self) -> None:
        """Bring the list of members up to date."""
        table = _process_table(f"{MARK}={self._mark}")
        members = {row.pid for row in table if row.is_marked}
        if self._leader:
            members |= {row.pid for row in table if row.group == self._leader}
        members |= {pid for pid, born in self._births.items() if birth(pid) == born}
        while children := {row.pid for row in table if row.parent in members} - members:
            members |= children
        members.discard(os.getpid())
        self._births = {pid: born for pid in members if (born := birth(pid))}


def end_tree(leader: int, mark: str, grace: float = 2) -> None:
    """End a family that another process started."""
    Family(leader, mark).end(grace)


def is_suspended(pid: int) -> bool:
    """Say whether a process is stopped, as by Ctrl+Z."""
    if not _HAS_PROC:
        return "".join(_ps("-o", "stat=", "-p", str(pid))).strip().startswith("T")
    fields = _stat(pid)
    return bool(fields) and fields[_STATE] == b"T"


def birth(pid: int) -> str:
    """Say when a live process began. Blank if there is none."""
    if not _HAS_PROC:
        line = "".join(_ps("-o", "stat=,lstart=", "-p", str(pid)))
        state, _, started = line.strip().partition(" ")
        return "" if state.startswith("Z") else started.strip()
    fields = _stat(pid)
    if not fields:
        return ""
    boot = _read("/proc/sys/kernel/random/boot_id")[:8]
    return f"{boot.decode()}-{fields[_START_TIME].decode()}"


def _process_table(tag: str) -> list[_Row]:
    """List every live process. It is marked if its environment holds the tag."""
    rows = []
    if _HAS_PROC:
        for name in os.listdir("/proc"):
            if name.isdigit() and (fields := _stat(int(name))):
                is_marked = tag.encode() in _read(f"/proc/{name}/environ")
                rows.append(_Row(int(name), int(fields[_PARENT]), int(fields[_GROUP]), is_marked))
        return rows
    for line in _ps("-axEww", "-o", "pid=,ppid=,pgid=,stat=,command="):
        pid, parent, group, state = line.split(None, 4)[:4]
        if not state.startswith("Z"):
            rows.append(_Row(int(pid), int(parent), int(group), tag in line))
    return rows


def _stat(pid: int) -> list[bytes]:
    """Return the fields after the program's name, or nothing for a process that has ended."""
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    if fields and fields[_STATE] in (b"Z", b"X"):
        return []
    return fields


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:  # it has gone, or is another user's
        return b""


def _ps(*args: str) -> list[str]:
    env = {"PATH": "/bin:/usr/bin", "LC_ALL": "C", "TZ": "UTC"}
    listing = subprocess.run(["ps", *args], capture_output=True, env=env).stdout
    return os.fsdecode(listing).splitlines()
