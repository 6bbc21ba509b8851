"""Names on a disk that ignores case, or how accents are encoded, as on macOS and Windows.

There `Button.jsx` still seems to exist after it was renamed to `button.jsx`. Only its folder's listing tells.
"""

from __future__ import annotations

import os
import unicodedata
from pathlib import Path


def fold(path: str) -> str:
    """Return a form that is the same for all the spellings that such a disk takes for one name."""
    return unicodedata.normalize("NFD", path).casefold()


def has_other_spellings(project: Path, path: str) -> bool:
    """Say whether an existing file also answers to another spelling of its path."""
    others = {path.swapcase(), unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)} - {path}
    return any(os.path.lexists(f"{project}/{other}") for other in others)


def on_disk(project: Path, path: str) -> str:
    """Return an existing file's path as the disk spells it."""
    parts: list[str] = []
    for part in path.split("/"):
        try:
            names = os.listdir(project.joinpath(*parts))
        except OSError:
            return path
        if part in names:
            parts.append(part)
        else:
            parts.append(next((name for name in names if fold(name) == fold(part)), part))
    return "/".join(parts)


def is_one_file(project: Path, path: str, other: str) -> bool:
    """Say whether two spellings both lead to one entry on the disk."""
    both_exist = os.path.lexists(project / path) and os.path.lexists(project / other)
    return both_exist and on_disk(project, path) == on_disk(project, other)


def rename_to(project: Path, path: str) -> None:
    """Give an existing file, and the folders that it is in, this spelling."""
    folder = project
    for present, wanted in zip(on_disk(project, path).split("/"), path.split("/")):
        if present != wanted:
            (folder / present).rename(folder / wanted)
        folder = folder / wanted
