"""`--agent-cmd`: any program, run by the shell, with the prompt on stdin and the reply on stdout."""

from __future__ import annotations

import codecs
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Fault
from ralph_hooks.core.settings import SETTINGS, Settings
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents.base import REPLY_SIZE, Activity, Agent, Call, Reader
from ralph_hooks.runner.call_output import Tail
from ralph_hooks.system import cmd_exe, process

_WINDOWS = sys.platform == "win32"
# The shell looks the program up as it would to run it: builtins, relative paths and all.
_EXISTS = 'case $1 in */*) [ -f "$1" ] && [ -x "$1" ];; *) command -v -- "$1";; esac'
_PLAIN_ASSIGNMENT = r"(?!PATH=)\w+=[^$`]*$"  # one that cannot change which program is found
_NEEDS_EXPANDING = r"[$`%*?=(){}<>;&|\[]|^~|^\d+$"
_PROBE_TIMEOUT = 60


class Command(Agent):
    name = "command"
    title = "the agent command"
    reports_tokens = False
    resumes = False
    needs_shell = _WINDOWS  # cmd.exe does not read quotes as a list of words is given them

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        if settings.sandbox:
            raise UsageError(
                "--sandbox cannot confine an --agent-cmd. On Linux, use --confine. "
                "Elsewhere, start a sandbox in the command itself."
            )
        self.notices = [
            f"{SETTINGS[name].option} has no effect on an --agent-cmd; put that program's own option in the command."
            for name in ("model", "allowed_tools", "yolo")
            if getattr(settings, name)
        ]
        if settings.hourly_tokens:
            self.notices.append(
                "--agent-cmd reports no tokens, so its calls do not count towards the hourly token limit."
            )

    def probe(self) -> None:
        line = self.settings.agent_cmd
        if not _WINDOWS:
            parsed = self._shell("-n", "-c", line)
            if parsed.code:
                raise UsageError(f"--agent-cmd is not a shell command ({one_line(parsed.stderr)}). Check its quotes.")
        program = _first_program(line)
        if program and not self._exists(program):
            raise RalphError(
                f"--agent-cmd: there is no program '{one_line(program)}' that can be run. "
                "Install it, make it executable, or give its full path."
            )

    def _exists(self, program: str) -> bool:
        if not _WINDOWS:
            return self._shell("-c", _EXISTS, "sh", program).code == 0
        return cmd_exe.finds(program, self.root, self.env)

    def _shell(self, *args: str) -> process.Captured:
        return process.capture(process.Program(["/bin/sh", *args], self.root, self.env, timeout=_PROBE_TIMEOUT))

    def command(self, call: Call) -> list[str]:
        if _WINDOWS:
            return [self.settings.agent_cmd]
        return ["/bin/sh", "-c", self.settings.agent_cmd]

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        return _TextReader()


def _first_program(line: str) -> str:
    """Return the program that a command starts with, or blank where only running the line would tell."""
    words = shlex.shlex(line, posix=not _WINDOWS, punctuation_chars=True)
    words.whitespace_split = True
    try:
        after_assignments = (word for word in words if not re.match(_PLAIN_ASSIGNMENT, word))
        first = next(after_assignments, "").strip('"')
        defines_function = next(words, "").startswith("(")
    except ValueError:
        return ""
    if defines_function or re.search(_NEEDS_EXPANDING, first):
        return ""
    return first


class _TextReader(Reader):
    plain = True

    def __init__(self) -> None:
        super().__init__()
        self._end = Tail(REPLY_SIZE)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, data: bytes) -> None:
        self._end.add(data)
        if text := self._decoder.decode(data):
            self.activity.append(Activity("text", text))

    def close(self) -> None:
        self.reply = self._end.text()

    def exited(self, code: int, stderr: str) -> Fault | None:
        if not code:
            return None
        # Temporary errors are retried without using an iteration, which an unknown program's word cannot earn.
        fault = faults.recognise(stderr)
        if fault and fault.kind in ("limit", "account"):
            return fault
        return faults.failed(code, stderr)
