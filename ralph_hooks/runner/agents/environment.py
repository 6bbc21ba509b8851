"""The environment in which an agent is found and started."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import one_line
from ralph_hooks.system import process
from ralph_hooks.system.processes import MARK

_TIMEOUT = 60
_DUMP = "import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], 'w'))"
# Takes a file for the output, the init file, and a command to run afterwards.
# The output goes to a file because an init file may start a daemon, such as ssh-agent, that keeps it open.
# The init file may change the arguments, and its last command may well fail, as `[ -f x ] && . x` does.
_SOURCE = 'exec >"$1" 2>&1; shift; _ralph=("$@"); set --; . "${_ralph[@]:0:1}"; exec "${_ralph[@]:1}"'


def sourced(init_file: str, root: Path) -> dict[str, str]:
    """Return the environment that RALPH_SHELL_INIT_FILE leaves behind."""
    path = root / os.path.expanduser(os.path.expandvars(init_file))
    if not path.is_file():
        raise RalphError(f"RALPH_SHELL_INIT_FILE: there is no file {path}. Correct the setting, or remove it.")
    shell = _shell_for(path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        dump = Path(folder, "environment")
        output = Path(folder, "output")
        output.touch()
        dump_command = [sys.executable, "-I", "-S", "-c", _DUMP, str(dump)]
        command = [shell, "-c", _SOURCE, shell, str(output), str(path), *dump_command]
        answer = process.capture(process.Program(command, root, timeout=_TIMEOUT, spare_descendants=True))
        if answer.code is None:
            raise _unusable(path, f"did not finish within {_TIMEOUT} seconds")
        try:
            variables: dict[str, str] = json.loads(dump.read_bytes())
        except (OSError, ValueError):
            said = one_line(output.read_text(errors="replace")[-200:]) or "with no message"
            raise _unusable(path, f"ended the shell ({said})") from None
    variables.pop(MARK, None)
    return variables


def _shell_for(path: Path) -> str:
    if "zsh" in path.name and (zsh := shutil.which("zsh")):
        return zsh
    if bash := shutil.which("bash"):
        return bash
    raise RalphError("RALPH_SHELL_INIT_FILE needs bash. Install it, or remove the setting.")


def _unusable(path: Path, problem: str) -> RalphError:
    return RalphError(f"RALPH_SHELL_INIT_FILE: {path} {problem}. Name a file that only sets variables.")
