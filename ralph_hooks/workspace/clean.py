"""Finding the files that match globs. Ignored files count too, so this reads the disk and not a snapshot."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.workspace import globs, layout

_NEVER_SEARCHED = (".git", layout.FOLDER, "node_modules", ".venv")


def matching(project: Path, patterns: Sequence[str]) -> list[str]:
    """List the files that match, and every empty folder with a slash after it.

    Removing a file also removes the folders that it leaves empty, so --clean must know which were empty before.
    """
    found = []
    for folder, subfolders, names in os.walk(project):
        subfolders[:] = [name for name in subfolders if _is_searched(Path(folder, name))]
        relative = Path(folder).relative_to(project)
        if not subfolders and not names:
            found.append(f"{relative.as_posix()}/")
        paths = [(relative / name).as_posix() for name in names if name != ".git"]
        found += [path for path in paths if globs.matches(path, patterns)]
    return sorted(found)


def _is_searched(folder: Path) -> bool:
    """Leave out installed packages and other repositories, which are not an iteration's litter."""
    return folder.name not in _NEVER_SEARCHED and not os.path.lexists(folder / ".git")
