"""Rewrites the commands in the shipped hooks.json files for one interpreter and one operating system."""

from __future__ import annotations

import copy
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks.core.errors import RalphError

Json = dict[str, Any]

PROJECT_COPY = ".gemini/ralph"  # hosts/gemini.py knows this name
_SHIPPED_COMMAND = r'sh "(\$\{\w+\})/hooks/launch\.sh" (\w+) (\w+)'
# Given a script that is missing, Python exits 2, which Claude Code reads as "block". An exception exits 1.
_RUN_SCRIPT = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
_SPECIAL_IN_POWERSHELL = '[`$"“”„]'


class _Command(NamedTuple):
    root: str  # the variable that names the installed folder
    host: str
    event: str


def interpreter() -> str:
    """Find the Python behind this virtualenv, which may be a throw-away one. The hook needs none of its packages."""
    if sys.prefix == sys.base_prefix:
        return sys.executable
    base = Path(sys.base_prefix)
    named = Path(getattr(sys, "_base_executable", sys.executable))
    # Links are followed only if need be: their targets often carry a version that an upgrade removes.
    for path in (named, Path(os.path.realpath(sys.executable)), base / "bin/python3", base / "python.exe"):
        if path.is_file() and not path.is_relative_to(sys.prefix):
            return str(path)
    return str(named)


def each_hook(manifest: Json) -> Iterator[Json]:
    for groups in manifest["hooks"].values():
        for group in groups:
            yield from group["hooks"]


def for_user(shipped: Json, python: str, windows: bool) -> Json:
    """Make the hooks run this Python. Windows has no sh, so there they start it directly."""
    manifest = copy.deepcopy(shipped)
    for hook in each_hook(manifest):
        root, host, event = _parse(hook)
        script = f"{root}/hooks/hook.py"
        if not windows:
            hook["command"] = f"RALPH_PYTHON={shlex.quote(python)} {hook['command']}"
        elif host == "claude":
            hook["command"] = python
            hook["args"] = ["-IS", "-c", _RUN_SCRIPT, script, host, event]
        else:
            quoted = re.sub(_SPECIAL_IN_POWERSHELL, r"`\g<0>", python.replace("\\", "/"))
            # If Python is gone, $LASTEXITCODE is never set, which is not 0 either.
            hook["command"] = f'& "{quoted}" -IS "{script}" {host} {event}; if ($LASTEXITCODE -ne 0) {{ exit 1 }}'
    return manifest


def for_project(shipped: Json) -> Json:
    """Make the hooks run the project's copy. They name no path of this machine, so they work in a container."""
    manifest = copy.deepcopy(shipped)
    for hook in each_hook(manifest):
        # With braces the shell expands it. Without, Gemini CLI would paste in quotes of its own.
        hook["command"] = hook["command"].replace(_parse(hook).root, f"${{GEMINI_PROJECT_DIR}}/{PROJECT_COPY}")
    return manifest


def _parse(hook: Json) -> _Command:
    found = re.match(_SHIPPED_COMMAND, hook["command"])
    if not found:
        raise RalphError(f"Ralph's hooks.json has an unknown command: {hook['command']}. Install ralph-hooks again.")
    return _Command(*found.groups())
