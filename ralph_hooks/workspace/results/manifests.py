"""Finds the Go modules and Rust crates of a project."""

from __future__ import annotations

import os
from pathlib import Path

_DEPTH = 5
_NOT_SOURCE = {"node_modules", "target", "vendor", "testdata", "venv", "__pycache__"}


def folders_with(manifest: str, project: Path) -> list[Path]:
    """List the folders that hold a file of this name: those in the project, and then those above it."""
    found = []
    for folder, children, files in os.walk(project):
        if manifest in files:
            found.append(Path(folder))
        children[:] = sorted(name for name in children if name not in _NOT_SOURCE and not name.startswith("."))
        if len(Path(folder).parts) - len(project.parts) >= _DEPTH:
            children.clear()
    return found + [folder for folder in project.parents if os.path.isfile(folder / manifest)]


def read(path: Path) -> str:
    """Return a file's text, or "" if it cannot be read. The path may have come from a check's output."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except (OSError, ValueError):
        return ""
