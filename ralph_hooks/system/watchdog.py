"""A second process that keeps a runner's programs in check when the runner cannot.

Agents and checks have sessions of their own, so nothing that happens to the runner reaches them. The runner tells
the watchdog about each on a pipe. While the runner is suspended, as by Ctrl+Z, the watchdog suspends them too, and
ends any that passes its deadline. When the pipe closes, which it does however the runner dies, it ends them all.

Windows needs none of this: it has no Ctrl+Z, and a job object ends with its owner.
"""

from __future__ import annotations

import json
import math
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.system import processes

_POLL = 0.2
_START = "import sys; sys.path.insert(0, sys.argv[1]); from ralph_hooks.system import watchdog; watchdog.main()"

_pipe: int | None = None  # to this process's watchdog, while it has one


class _Program(NamedTuple):
    family: processes.Family
    deadline: float


@contextmanager
def watching() -> Iterator[None]:
    """Have a watchdog look after every program that this process supervises meanwhile."""
    global _pipe  # noqa: PLW0603
    if sys.platform == "win32":
        yield
        return
    packages = Path(__file__).parents[2]
    command = [sys.executable, "-I", "-S", "-c", _START, str(packages), str(os.getpid())]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **processes.OWN_GROUP) as child:
        assert child.stdin
        _pipe = child.stdin.fileno()
        try:
            yield
        finally:
            _pipe = None


def watch(mark: str, leader: int, timeout: float) -> None:
    """Tell the watchdog, if there is one, about a program. Until it has started, its leader is 0."""
    _send({"mark": mark, "leader": leader, "timeout": timeout})


def forget(mark: str) -> None:
    _send({"mark": mark})


def _send(message: dict[str, object]) -> None:
    if _pipe is not None:
        with suppress(OSError):
            os.write(_pipe, f"{json.dumps(message)}\n".encode())  # so short a write is never split


def main() -> None:
    """Be the watchdog of the process whose pid is the last argument."""
    runner = int(sys.argv[-1])
    programs: dict[str, _Program] = {}
    was_suspended = False
    while _read_messages(sys.stdin.fileno(), programs):
        is_suspended = bool(programs) and processes.is_suspended(runner)
        for program in programs.values():
            if is_suspended:
                _hold(program)
            elif was_suspended:
                program.family.resume()
        was_suspended = is_suspended
    for program in programs.values():
        threading.Thread(target=program.family.end).start()


def _read_messages(pipe: int, programs: dict[str, _Program]) -> bool:
    """Wait a little for messages, and say whether the runner is still there."""
    readable, _, _ = select.select([pipe], [], [], _POLL)
    if not readable:
        return True
    lines = os.read(pipe, 1 << 20).splitlines()  # more than a pipe holds, so no line is cut
    for message in map(json.loads, lines):
        mark = message["mark"]
        if "leader" in message:
            deadline = time.monotonic() + (message["timeout"] or math.inf)
            programs[mark] = _Program(processes.Family(message["leader"], mark), deadline)
        else:
            programs.pop(mark, None)
    return bool(lines)


def _hold(program: _Program) -> None:
    if time.monotonic() >= program.deadline:
        program.family.end(grace=0)
    else:
        program.family.suspend()
