"""`--agent-cmd`: any program, run by the shell, with the prompt on stdin and the reply on stdout."""

from __future__ import annotations

import codecs
import re
import shlex
import subprocess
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

_WINDOWS = sys.platform == "win32"
# The shell looks the program up as it would to run it: builtins, relative paths and all.
_EXISTS = 'case $1 in */*) [ -f "$1" ] && [ -x "$1" ];; *) command -v -- "$1";; esac'


class Command(Agent):
    name = "command"
    title = "the agent command"
    resumes = False
    needs_shell = _WINDOWS  # cmd.exe does not read quotes as a list of words is given them

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        if settings.sandbox:
            raise UsageError("--sandbox cannot confine an --agent-cmd. Start a sandbox in the command itself.")
        self.notices = [
            f"{SETTINGS[name].option} has no effect on an --agent-cmd; put that program's own option in the command."
            for name in ("model", "allowed_tools", "yolo")
            if getattr(settings, name)
        ]

    def probe(self) -> None:
        line = self.settings.agent_cmd
        if not _WINDOWS and (parsed := self._shell("-n", "-c", line)).returncode:
            raise UsageError(f"--agent-cmd is not a shell command ({one_line(parsed.stderr)}). Check its quotes.")
        if (program := _program(line)) and not self._exists(program):
            raise RalphError(
                f"--agent-cmd: there is no program '{one_line(program)}' that can be run. "
                "Install it, make it executable, or give its full path."
            )

    def _exists(self, program: str) -> bool:
        if not _WINDOWS:
            return not self._shell("-c", _EXISTS, "sh", program).returncode
        import shutil

        builtin = program.lower() in ("call", "cd", "echo", "for", "if", "pushd", "set", "start", "type")
        return builtin or any(shutil.which(name, path=self.env.get("PATH")) for name in (program, self.root / program))

    def _shell(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["/bin/sh", *args], cwd=self.root, env=self.env, capture_output=True, errors="replace")

    def command(self, call: Call) -> list[str]:
        return [self.settings.agent_cmd] if _WINDOWS else ["/bin/sh", "-c", self.settings.agent_cmd]

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        return _Text()


def _program(line: str) -> str:
    """The command's first program, or blank where only running the line would tell."""
    words = shlex.shlex(line, posix=not _WINDOWS, punctuation_chars=True)
    words.whitespace_split = True
    try:
        first = next((word for word in words if not re.match(r"(?!PATH=)\w+=[^$`]*$", word)), "").strip('"')
        defines_function = next(words, "").startswith("(")
    except ValueError:
        return ""
    return "" if defines_function or re.search(r"[$`%*?=(){}<>;&|\[]|^~|^\d+$", first) else first


class _Text(Reader):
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
        # Passing errors are retried without using an iteration, which an unknown program's word cannot earn.
        fault = faults.recognise(stderr)
        return fault if fault and fault.kind in ("limit", "account") else faults.failed(code, stderr)
