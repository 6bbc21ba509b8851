"""Pointing a command at a worktree, where it would otherwise test the main checkout's code."""

from __future__ import annotations

import os
import re
from pathlib import Path

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def command(text: str, origin: str, worktree: Path) -> str:
    """Paths in the main checkout move, apart from what only that has, such as an ignored virtualenv."""

    def moved(found: re.Match[str]) -> str:
        target = f"{worktree}{found[1]}"
        return found[0] if os.path.exists(found[0]) and not os.path.exists(target) else target

    return re.sub(rf"""{re.escape(origin)}((?:[/\\][^\s'":;&|]*)?)(?![\w.-])""", moved, text) if origin else text


def variables(origin: str, worktree: Path) -> dict[str, str]:
    if not origin:
        return {}
    changed = {name: command(os.environ[name], origin, worktree) for name in _SEARCH_PATHS if name in os.environ}
    if (worktree / "pyproject.toml").exists() or (worktree / "setup.py").exists():
        # This outranks an editable install, which leads to the main checkout.
        code = worktree / "src" if (worktree / "src").is_dir() else worktree
        changed["PYTHONPATH"] = os.pathsep.join(filter(None, [str(code), changed.get("PYTHONPATH")]))
    return {**changed, "PWD": str(worktree)}
