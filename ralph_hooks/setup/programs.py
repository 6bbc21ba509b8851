"""Asking another program, such as git or gh."""

from __future__ import annotations

import shutil
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import duration, one_line
from ralph_hooks.system import process

_TIMEOUT = 600


def output(program: str, *args: str, cwd: Path) -> str:
    """Run a program and return what it printed. Raises RalphError if it fails."""
    path = shutil.which(program)
    if not path:
        raise RalphError(f"`{program}` is not installed, or not on PATH. Install it and try again.")
    # A tracker's command may start a daemon of its own, which is the user's to keep.
    done = process.capture(process.Program([path, *args], cwd, timeout=_TIMEOUT, spare_descendants=True))
    if done.code is None:
        raise RalphError(f"`{program} {args[0]}` gave no answer in {duration(_TIMEOUT)}. Try it by hand.")
    if done.code:
        said = one_line(done.stderr or done.stdout, 400) or f"exit code {done.code}"
        raise RalphError(f"`{program} {args[0]}` failed: {said}")
    return done.stdout
