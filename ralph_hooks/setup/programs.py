"""Asking another program, such as git or gh."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import decode, duration, one_line

_PATIENCE = 600


def output(program: str, *args: str, cwd: Path) -> str:
    path = shutil.which(program)
    if not path:
        raise RalphError(f"`{program}` is not installed, or not on PATH. Install it and try again.")
    try:
        done = subprocess.run([path, *args], cwd=cwd, input=b"", capture_output=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        raise RalphError(f"`{program} {args[0]}` gave no answer in {duration(_PATIENCE)}. Try it by hand.") from None
    if done.returncode:
        said = one_line(decode(done.stderr or done.stdout), 400) or f"exit code {done.returncode}"
        raise RalphError(f"`{program} {args[0]}` failed: {said}")
    return decode(done.stdout)
