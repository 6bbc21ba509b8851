"""Trying an installed hook as its host would, on /ralph:help and with a throw-away state folder."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.text import decode, one_line
from ralph_hooks.setup.hosts.host_base import Target
from ralph_hooks.setup.hosts.host_hooks import Json

_PATIENCE = 60
_SESSION = "ralph-doctor"


def failure(target: Target, manifest: Json, folder: Path) -> str:
    """Why the prompt hook does not work, or nothing if it does. `folder` is the installed one, or the project."""
    try:
        hook = manifest["hooks"][target.prompt_event][0]["hooks"][0]
        words = [word.replace(target.root_variable, str(folder)) for word in (hook["command"], *hook.get("args", ()))]
    except (LookupError, TypeError, AttributeError):
        return f"hooks.json has no {target.prompt_event} hook"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        env = {name: value for name, value in os.environ.items() if name not in ("RALPH_RUN", "CLAUDE_PID")}
        env |= {"RALPH_HOME": scratch, "GEMINI_SESSION_ID": _SESSION, "CLAUDE_PROJECT_DIR": scratch}
        env["GEMINI_PROJECT_DIR"] = scratch if target.root_variable in hook["command"] else str(folder)
        event = json.dumps({"session_id": _SESSION, "cwd": scratch, "prompt": "/ralph:help"}).encode()
        argv = words if "args" in hook else [*_shell(target), words[0]]
        try:
            done = subprocess.run(argv, cwd=scratch, env=env, input=event, capture_output=True, timeout=_PATIENCE)
        except subprocess.TimeoutExpired:
            return f"no answer in {_PATIENCE} seconds"
        except OSError as error:
            return f"{argv[0]}: {error.strerror}"
    said = decode(done.stderr or done.stdout)
    with suppress(ValueError, AttributeError):
        answer = json.loads(done.stdout)
        if not done.returncode and "/ralph:loop" in (answer.get("reason") or answer.get("stopReason") or ""):
            return ""
        said = answer.get("systemMessage") or said
    return one_line(said, 300).rstrip(".") or f"no answer, and exit code {done.returncode}"


def _shell(target: Target) -> list[str]:
    if sys.platform == "win32" and target.name == "gemini":
        return [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command"]
    return ["bash" if target.name == "gemini" else "sh", "-c"]
