"""Telling a process from a stranger that got its pid, and ending a command with all that it started."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

# Set to a fresh token in a command's environment. Descendants inherit it, even those that detach.
MARK = "RALPH_PROCESS_MARK"

if sys.platform == "win32":
    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    def _birth(pid: int) -> str:
        import ctypes
        from ctypes import wintypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenProcess.restype = wintypes.HANDLE
        handle = wintypes.HANDLE(kernel.OpenProcess(0x1000, False, pid))  # PROCESS_QUERY_LIMITED_INFORMATION
        if not handle:
            return ""
        created, exited, unused = ctypes.c_uint64(), ctypes.c_uint64(), ctypes.c_uint64()
        kernel.GetProcessTimes(handle, *map(ctypes.byref, (created, exited, unused, unused)))
        kernel.CloseHandle(handle)
        return "" if exited.value else str(created.value)

    def end_tree(pid: int, mark: str, grace: float = 2, also: Iterable[int] = ()) -> None:
        if living := [word for one in {pid, *also} if one and _birth(one) for word in ("/pid", str(one))]:
            subprocess.run(["taskkill", *living, "/t", "/f"], capture_output=True)
else:
    OWN_GROUP: dict[str, Any] = {"start_new_session": True}
    _PROC = sys.platform == "linux"

    def _ps(*args: str) -> list[str]:
        env = {"PATH": "/bin:/usr/bin", "LC_ALL": "C", "TZ": "UTC"}
        return os.fsdecode(subprocess.run(["ps", *args], capture_output=True, env=env).stdout).splitlines()

    def _stat(pid: int | str) -> list[bytes]:
        """The fields after the command's name, or nothing for a process that has ended."""
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
                fields = file.read().rpartition(b")")[2].split()
        except OSError:
            return []
        return [] if fields[:1] in ([b"Z"], [b"X"]) else fields

    def _birth(pid: int) -> str:
        if not _PROC:
            state, _, started = "".join(_ps("-o", "stat=,lstart=", "-p", str(pid))).strip().partition(" ")
            return "" if state.startswith("Z") else started.strip()
        if not (fields := _stat(pid)):
            return ""
        boot = ""
        with suppress(OSError):
            boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
        return f"{boot}-{fields[19].decode()}"

    def _processes(mark: str) -> list[tuple[int, int, int, bool]]:
        """Every live process: pid, parent, group, and whether it carries the mark."""
        tag = f"{MARK}={mark}"
        if not _PROC:
            rows = (line.split(None, 4) for line in _ps("-axEww", "-o", "pid=,ppid=,pgid=,stat=,command="))
            return [(int(r[0]), int(r[1]), int(r[2]), tag in r[-1]) for r in rows if not r[3].startswith("Z")]
        found = []
        for name in os.listdir("/proc"):
            if name.isdigit() and (fields := _stat(name)):
                environment = b""
                with suppress(OSError), open(f"/proc/{name}/environ", "rb", buffering=0) as file:
                    environment = file.read()
                found.append((int(name), int(fields[1]), int(fields[2]), tag.encode() in environment))
        return found

    def _family(leader: int, mark: str, known: dict[int, str]) -> dict[int, str]:
        table = _processes(mark)
        family = {pid for pid, _, group, marked in table if marked or (leader and group == leader)}
        family |= {pid for pid, birth in known.items() if _birth(pid) == birth}
        while children := {pid for pid, parent, _, _ in table if parent in family} - family:
            family |= children
        return {pid: birth for pid in family - {os.getpid()} if (birth := _birth(pid))}

    def end_tree(pid: int, mark: str, grace: float = 2, also: Iterable[int] = ()) -> None:
        """End a group leader (0: none), `also` and their descendants, politely and then by force."""
        family = _family(pid, mark, {one: birth for one in also if (birth := _birth(one))})
        for how in (signal.SIGTERM, signal.SIGKILL):
            give_up, told = time.monotonic() + (grace if how == signal.SIGTERM else 5), set[int]()
            while family and time.monotonic() < give_up:
                for member in family.keys() - told:
                    with suppress(OSError):
                        os.kill(member, how)
                told.update(family)
                time.sleep(0.01)
                family = _family(pid, mark, family)


def identity(pid: int) -> str:
    """Names one process for good, across pid reuse and reboots. Blank if there is no such process."""
    birth = _birth(pid) if pid > 0 else ""
    return f"{pid}:{birth}" if birth else ""


def pid_of(process: str) -> int:
    """The pid behind an identity while that very process lives, or else 0."""
    pid = int(process.partition(":")[0] or 0)
    return pid if process and identity(pid) == process else 0


def new_mark() -> str:
    return os.urandom(8).hex()
