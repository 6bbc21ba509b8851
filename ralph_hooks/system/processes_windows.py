"""Finding and ending processes on Windows, where a job object holds a program and all that it starts."""

from __future__ import annotations

import ctypes
import subprocess
import sys
from ctypes import wintypes
from functools import cache
from typing import Any

assert sys.platform == "win32"

MARK = "RALPH_PROCESS_MARK"
OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

_MAY_QUERY = 0x1000  # PROCESS_QUERY_LIMITED_INFORMATION
_MAY_PUT_IN_JOB = 0x0101  # PROCESS_SET_QUOTA and PROCESS_TERMINATE
_EXTENDED_LIMITS = 9  # JobObjectExtendedLimitInformation
_KILL_ON_CLOSE = 0x2000  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priority", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class Family:
    """A process that we have just started, and all its descendants. They end with us, even if we are killed."""

    def __init__(self, leader: int, mark: str) -> None:
        kernel = _kernel()
        self._leader = leader
        self._born = birth(leader)
        self._job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        self._set_flags(_KILL_ON_CLOSE)
        process = wintypes.HANDLE(kernel.OpenProcess(_MAY_PUT_IN_JOB, False, leader))
        kernel.AssignProcessToJobObject(self._job, process)
        kernel.CloseHandle(process)

    def spare_leader(self) -> None:
        """Do nothing, as no member gets a polite signal on this system."""

    def remember(self) -> None:
        """Note the members. The job does that by itself."""

    def interrupt(self) -> bool:
        """Say that Ctrl+C cannot be sent to another process group."""
        return False

    def end(self, grace: float = 2) -> None:
        if birth(self._leader) == self._born:
            end_tree(self._leader, "")  # it may have started a child before it joined the job
        self._close_job()

    def suspend(self) -> None:
        """Do nothing, as only a runner that is suspended would ask."""

    def resume(self) -> None:
        """Do nothing, as nothing is suspended."""

    def release(self) -> None:
        """Let the members live on."""
        self._set_flags(0)
        self._close_job()

    def _set_flags(self, flags: int) -> None:
        limits = _JobLimits(flags=flags)
        _kernel().SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))

    def _close_job(self) -> None:
        job = self._job
        self._job = wintypes.HANDLE()
        if job:
            _kernel().CloseHandle(job)


def end_tree(leader: int, mark: str, grace: float = 2) -> None:
    """End a family that another process started. Marks cannot be read here, and there is no polite way."""
    if leader and birth(leader):
        subprocess.run(["taskkill", "/pid", str(leader), "/t", "/f"], capture_output=True)


def is_suspended(pid: int) -> bool:
    """Say no: there is no Ctrl+Z here."""
    return False


def birth(pid: int) -> str:
    """Say when a live process began. Blank if there is none."""
    kernel = _kernel()
    process = wintypes.HANDLE(kernel.OpenProcess(_MAY_QUERY, False, pid))
    if not process:
        return ""
    created = ctypes.c_uint64()
    exited = ctypes.c_uint64()
    unused = ctypes.c_uint64()
    kernel.GetProcessTimes(process, *map(ctypes.byref, (created, exited, unused, unused)))
    kernel.CloseHandle(process)
    return "" if exited.value else str(created.value)


@cache
def _kernel() -> ctypes.WinDLL:
    kernel = ctypes.WinDLL("kernel32")
    kernel.OpenProcess.restype = wintypes.HANDLE
    kernel.CreateJobObjectW.restype = wintypes.HANDLE
    return kernel
