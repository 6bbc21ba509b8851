"""Keeping the machine from idle sleep, where the system offers a way. The screen may still turn off."""

from __future__ import annotations

import ctypes
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ralph_hooks.system.processes import OWN_GROUP

SYSTEMD_IS_RUNNING = Path("/run/systemd/system")  # the folder exists only then
_ES_CONTINUOUS = 0x80000000
_ES_SYSTEM_REQUIRED = 0x00000001


def helper_command(platform: str) -> list[str]:
    """Return a program that keeps the machine awake until its input ends, or nothing if there is none."""
    if platform == "darwin":
        return ["caffeinate", "-i", "cat"]
    if SYSTEMD_IS_RUNNING.is_dir():
        return ["systemd-inhibit", "--what=idle", "--who=Ralph", "--why=A loop is running", "cat"]
    return []


@contextmanager
def kept_awake() -> Iterator[None]:
    """Keep the machine awake until the block ends, or this process does."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetThreadExecutionState(_ES_CONTINUOUS | _ES_SYSTEM_REQUIRED)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetThreadExecutionState(_ES_CONTINUOUS)
    else:
        helper = _start_helper()
        try:
            yield
        finally:
            if helper:
                helper.terminate()
                helper.communicate()


def _start_helper() -> subprocess.Popen[bytes] | None:
    command = helper_command(sys.platform)
    if not command:
        return None
    try:
        # Its input is a pipe of ours, so it ends even if we are killed.
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **OWN_GROUP)
    except OSError:
        return None
