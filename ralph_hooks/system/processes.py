"""Telling a process from a stranger that got its pid, and ending a program with all that it started."""

from __future__ import annotations

import os
import sys

if sys.platform == "win32":
    from ralph_hooks.system.processes_windows import MARK, OWN_GROUP, Family, birth, end_tree, is_suspended
else:
    from ralph_hooks.system.processes_posix import MARK, OWN_GROUP, Family, birth, end_tree, is_suspended

__all__ = ["MARK", "OWN_GROUP", "Family", "end_tree", "identity", "is_suspended", "new_mark", "pid_of"]


def identity(pid: int) -> str:
    """Name one process for good, across pid reuse and reboots. Blank if there is no such process."""
    if pid > 0 and (born := birth(pid)):
        return f"{pid}:{born}"
    return ""


def pid_of(process: str) -> int:
    """Return the pid behind an identity while that very process lives, or else 0."""
    if not process:
        return 0
    pid = int(process.partition(":")[0] or 0)
    return pid if identity(pid) == process else 0


def new_mark() -> str:
    """Make a value for MARK. Descendants inherit it, even those that detach, and are found by its first characters."""
    return os.urandom(8).hex()


def never_stop() -> bool:
    """Serve as the `should_stop` of work that nothing interrupts."""
    return False
