"""--clean: finding the files that match. Ignored files count too, so this reads the disk and not a snapshot."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.workspace import layout
from ralph_hooks.workspace.guard import test_files


def matching(project: Path, globs: Sequence[str]) -> list[str]:
    """The files, and each empty folder with a slash after it."""
    found = []
    for folder, subfolders, names in os.walk(project):
        # Other repositories and installed packages are not the iteration's litter.
        subfolders[:] = [
            name
            for name in subfolders
            if name not in (".git", layout.FOLDER, "node_modules", ".venv")
            and not os.path.lexists(f"{folder}/{name}/.git")
        ]
        if not subfolders and not names:
            found.append(f"{Path(folder).relative_to(project).as_posix()}/")
        paths = (Path(folder, name).relative_to(project).as_posix() for name in names if name != ".git")
        found += [path for path in paths if test_files.matches(path, globs)]
    return sorted(found)
