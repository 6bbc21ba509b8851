"""The shipped hooks.json files, rewritten for one interpreter and one operating system."""

from __future__ import annotations

import copy
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import RalphError

Json = dict[str, Any]

PROJECT_COPY = ".gemini/ralph"  # hosts/gemini.py knows this name
_SHIPPED = r'sh "(\$\{\w+\})/hooks/launch\.sh" (\w+) (\w+)'
# Given a script that is missing, Python exits 2, which Claude Code reads as "block". An exception exits 1.
_RUN_SCRIPT = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"


def interpreter() -> str:
    """The Python behind this virtualenv, which may be a throw-away one. The hook needs none of its packages."""
    if sys.prefix == sys.base_prefix:
        return sys.executable
    base = Path(sys.base_prefix)
    # Links are followed only if need be: their targets often carry a version that an upgrade removes.
    named = Path(getattr(sys, "_base_executable", sys.executable))
    choices = (named, Path(os.path.realpath(sys.executable)), base / "bin/python3", base / "python.exe")
    return str(next((path for path in choices if path.is_file() and not path.is_relative_to(sys.prefix)), named))


def each_hook(manifest: Json) -> Iterator[Json]:
    for groups in manifest["hooks"].values():
        for group in groups:
            yield from group["hooks"]


def for_user(shipped: Json, python: str, windows: bool) -> Json:
    manifest = copy.deepcopy(shipped)
    for hook in each_hook(manifest):
        root, host, event = _parts(hook)
        script = f"{root}/hooks/hook.py"
        if not windows:
            hook["command"] = f"RALPH_PYTHON={shlex.quote(python)} {hook['command']}"
        elif host == "claude":
            hook.update(command=python, args=["-IS", "-c", _RUN_SCRIPT, script, host, event])
        else:
            quoted = re.sub('[`$"“”„]', r"`\g<0>", python.replace("\\", "/"))
            # If Python is gone, $LASTEXITCODE is never set, which is not 0 either.
            hook["command"] = f'& "{quoted}" -IS "{script}" {host} {event}; if ($LASTEXITCODE -ne 0) {{ exit 1 }}'
    return manifest


def for_project(shipped: Json) -> Json:
    """Names no path of this machine, so it works in a container and in a colleague's checkout."""
    manifest = copy.deepcopy(shipped)
    for hook in each_hook(manifest):
        # With braces the shell expands it. Without, Gemini CLI would paste in quotes of its own.
        hook["command"] = hook["command"].replace(_parts(hook)[0], f"${{GEMINI_PROJECT_DIR}}/{PROJECT_COPY}")
    return manifest


def _parts(hook: Json) -> tuple[str, ...]:
    if not (found := re.match(_SHIPPED, hook["command"])):
        raise RalphError(f"Ralph's hooks.json has an unknown command: {hook['command']}. Install ralph-hooks again.")
    return found.groups()
