"""Running a check: by the shell, in the project root, with bounded output and a deadline."""

from __future__ import annotations

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from ralph_hooks.core.model import Check
from ralph_hooks.system.processes import MARK, OWN_GROUP, end_tree
from ralph_hooks.workspace import relocation

_HEAD, _TAIL = 1500, 6500  # bytes of output kept
_POLL = 0.2
CANNOT_START = (126, 127, 9009)  # the last is cmd.exe's


class Interrupted(Exception):
    """The loop was stopped while a command ran."""


class _Output(threading.Thread):
    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self.pipe, self.head, self.tail, self.size = pipe, b"", b"", 0

    def run(self) -> None:
        with self.pipe:
            while chunk := os.read(self.pipe.fileno(), 1 << 16):
                room = _HEAD - len(self.head)
                self.head, self.tail = self.head + chunk[:room], (self.tail + chunk[room:])[-_TAIL:]
                self.size += len(chunk)

    def text(self) -> str:
        kept = self.head + (b"\n[...]\n" if self.size > _HEAD + _TAIL else b"") + self.tail
        return re.sub(r"\x1b\[[0-9;]*[mK]|\x00", "", kept.decode(errors="replace")).replace("\r\n", "\n")


class Shell:
    """Runs one loop's commands. They carry its mark, so that any that outlive a crash can be found."""

    def __init__(self, project: Path, timeout: float, mark: str, should_stop: Callable[[], bool]) -> None:
        self.project, self.timeout, self.mark, self.should_stop = project, timeout, mark, should_stop
        self.origin = ""  # the main checkout, where the project is a worktree of it

    def run_all(self, commands: Sequence[str]) -> tuple[Check, ...]:
        return tuple(self.run(command) for command in commands)

    def run(self, command: str | list[str]) -> Check:
        started = time.monotonic()
        process = subprocess.Popen(
            relocation.command(command, self.origin, self.project) if isinstance(command, str) else command,
            shell=isinstance(command, str),
            cwd=self.project,
            env={**os.environ, **relocation.variables(self.origin, self.project), MARK: self.mark},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **OWN_GROUP,
        )
        assert process.stdout
        output, waiter = _Output(process.stdout), threading.Thread(target=process.wait, daemon=True)
        code = None
        try:
            output.start()
            waiter.start()
            while waiter.is_alive() and not 0 < self.timeout < time.monotonic() - started:
                waiter.join(_POLL)
                if waiter.is_alive() and self.should_stop():
                    raise Interrupted
            code = process.returncode
            output.join(_POLL)
        finally:
            if code is None or output.is_alive():  # it hangs, or a child that it left holds the pipe
                end_tree(process.pid, self.mark)
        output.join(_POLL)
        name = command if isinstance(command, str) else " ".join(command[:2])
        return Check(name, code, output.text(), self.timeout if code is None else time.monotonic() - started)
