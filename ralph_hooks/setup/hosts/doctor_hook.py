"""Tries an installed hook as its host would, on /ralph:help and with a throw-away state folder."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.text import one_line
from ralph_hooks.setup.hosts.hook_commands import Json
from ralph_hooks.setup.hosts.target import Target
from ralph_hooks.system.process import Captured, Program, capture

_TIMEOUT = 60
_SESSION = "ralph-doctor"


def failure(target: Target, manifest: Json, folder: Path) -> str:
    """Say why the prompt hook does not work, or nothing if it does. `folder` is the installed one, or the project."""
    try:
        hook = manifest["hooks"][target.prompt_event][0]["hooks"][0]
        argv = _command_line(target, hook, folder)
    except (LookupError, TypeError, AttributeError):
        return f"hooks.json has no {target.prompt_event} hook"

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        environment = _environment(scratch)
        if target.root_variable not in hook["command"]:  # a project's copy, which is found through this variable
            environment["GEMINI_PROJECT_DIR"] = str(folder)
        event = json.dumps({"session_id": _SESSION, "cwd": scratch, "prompt": "/ralph:help"}).encode()
        try:
            done = capture(Program(argv, Path(scratch), environment, stdin=event, timeout=_TIMEOUT))
        except OSError as error:
            return f"{argv[0]}: {error.strerror}"
    if done.code is None:
        return f"no answer in {_TIMEOUT} seconds"
    return _fault_in_answer(done)


def _command_line(target: Target, hook: Json, folder: Path) -> list[str]:
    words = [hook["command"], *hook.get("args", ())]
    words = [word.replace(target.root_variable, str(folder)) for word in words]
    if "args" in hook:
        return words
    if target.name != "gemini":
        return ["sh", "-c", *words]
    if sys.platform == "win32":
        return [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command", *words]
    return ["bash", "-c", *words]


def _environment(scratch: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in ("RALPH_RUN", "CLAUDE_PID")}
    return inherited | {
        "RALPH_HOME": scratch,
        "CLAUDE_PROJECT_DIR": scratch,
        "GEMINI_PROJECT_DIR": scratch,
        "GEMINI_SESSION_ID": _SESSION,
    }


def _fault_in_answer(done: Captured) -> str:
    said = done.stderr or done.stdout
    with suppress(ValueError, AttributeError):
        answer = json.loads(done.stdout)
        help_text = answer.get("reason") or answer.get("stopReason") or ""
        if done.code == 0 and "/ralph:loop" in help_text:
            return ""
        said = answer.get("systemMessage") or said
    return one_line(said, 300).rstrip(".") or f"no answer, and exit code {done.code}"
