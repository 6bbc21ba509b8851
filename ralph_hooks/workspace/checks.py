"""Running a check: by the shell, in the project root, with bounded output and a deadline."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ralph_hooks.core.model import Check
from ralph_hooks.system import process
from ralph_hooks.system.processes import new_mark
from ralph_hooks.workspace import confinement, relocation

if sys.platform == "win32":
    from ralph_hooks.system import cmd_exe

_HEAD_SIZE = 1500  # bytes kept from the start of the output
_TAIL_SIZE = 6500  # and from its end


class Interrupted(Exception):
    """The loop was stopped while a command ran."""


class Shell:
    """Runs one loop's commands. They carry its mark, so that any that outlive a crash can be found."""

    def __init__(self, project: Path, timeout: float, mark: str, should_stop: Callable[[], bool]) -> None:
        self.project = project
        self.timeout = timeout
        self.mark = mark
        self.should_stop = should_stop
        self.origin = ""  # the main checkout, where the project is a worktree of it
        self.sandbox: confinement.Sandbox | None = None

    def run_all(self, commands: Sequence[str]) -> tuple[Check, ...]:
        return tuple(self.run(command) for command in commands)

    def run(
        self,
        command: str | list[str],
        env: Mapping[str, str] | None = None,
        on_output: Callable[[bytes], None] | None = None,
        writes: Sequence[Path] = (),
    ) -> Check:
        """Run a command, and end whatever it leaves running. Raises Interrupted if the loop stops meanwhile.

        `env` is added to the environment. `on_output` sees all of stdout and stderr, in pieces that are cut anywhere.
        `writes` are folders outside the project that it must be able to write, even in a sandbox.
        """
        excerpt = _Excerpt()

        def take(stream: process.Stream, data: bytes) -> None:
            excerpt.add(data)
            if on_output:
                on_output(data)

        program = self._program(command, env or {})
        if self.sandbox:
            outcome = self.sandbox.supervise(program, take, self.should_stop, guest=confinement.Guest(writes=writes))
        else:
            outcome = process.supervise(program, take, self.should_stop)
        if outcome.ending == "stopped":
            raise Interrupted
        name = command if isinstance(command, str) else " ".join(command[:2])
        seconds = self.timeout if outcome.ending == "timeout" else outcome.seconds
        return Check(name, _exit_code(program, outcome.code), excerpt.text(), seconds)

    def environment(self) -> dict[str, str]:
        """Return the variables that every command gets."""
        return {**os.environ, **relocation.variables(self.origin, self.project)}

    def _program(self, command: str | list[str], env: Mapping[str, str]) -> process.Program:
        if isinstance(command, str):
            command = relocation.command(command, self.origin, self.project)
        return process.Program(
            command,
            cwd=self.project,
            env={**self.environment(), **env},
            timeout=self.timeout,
            mark=f"{self.mark}-{new_mark()}",  # so that its end spares the loop's other commands
            merge_stderr=True,
        )


def _exit_code(program: process.Program, code: int | None) -> int | None:
    """Tell a program that was not found from one that failed. On Windows both exit with 1."""
    if sys.platform == "win32" and code == 1 and isinstance(program.command, str):
        assert program.cwd and program.env
        if cmd_exe.lacks_program(program.command, program.cwd, program.env):
            return cmd_exe.UNKNOWN_PROGRAM
    return code


class _Excerpt:
    """The start and the end of a command's output."""

    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._size = 0

    def add(self, data: bytes) -> None:
        room = _HEAD_SIZE - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_TAIL_SIZE:]
        self._size += len(data)

    def text(self) -> str:
        gap = b"\n[...]\n" if self._size > _HEAD_SIZE + _TAIL_SIZE else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        without_colours = re.sub(r"\x1b\[[0-9;]*[mK]|\x00", "", text)
        return without_colours.replace("\r\n", "\n")
