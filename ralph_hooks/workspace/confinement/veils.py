"""Letting a program write beside files that it must not change.

A veil is a private folder that stands in for a real one, and shows each of the real one's entries read-only. So locks
and temporary files can be made there, but a settings file that did not exist before ends with the command.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from ralph_hooks.core.agents import PRODUCTS, Folder
from ralph_hooks.workspace.confinement import places
from ralph_hooks.workspace.confinement.bubblewrap import View


def draw(view: View, folder: Path, scratch: Path, left_out: Sequence[str] = (), copied: Sequence[str] = ()) -> None:
    """Veil a folder. Entries that match `left_out` are not shown, and those in `copied` are private copies."""
    stand_in = Path(tempfile.mkdtemp(dir=scratch))
    view.replace(folder, stand_in)
    for entry in folder.iterdir():
        if view.names(entry) or any(fnmatchcase(entry.name, pattern) for pattern in left_out):
            continue
        with suppress(FileNotFoundError):  # another program's temporary file
            if entry.name in copied:
                shutil.copy(entry, stand_in)
            elif entry.is_symlink():
                (stand_in / entry.name).symlink_to(os.readlink(entry))
            else:
                view.show(entry)


def open_for_agent(view: View, folders: Sequence[Folder], env: Mapping[str, str], scratch: Path) -> None:
    """Let an agent write its state and its login, and nothing else of its own that lasts."""
    for folder in folders:
        _make(folder, _path(folder, env))  # all of them first, as one may be in another
    for folder in folders:
        path = _path(folder, env)
        draw(view, path, scratch, (*folder.private, "*.lock"), folder.copied)
        for name in (*folder.state, *folder.login):
            if (path / name).exists() and name not in folder.copied:
                view.open(places.real(path / name))
        for name in folder.programs:
            view.show(places.real(path / name))


def logins(env: Mapping[str, str], but_of: str) -> list[Path]:
    """List the files in which the other agents keep their logins."""
    folders = [folder for product in PRODUCTS.values() if product.name != but_of for folder in product.folders]
    return [places.real(_path(folder, env) / name) for folder in folders for name in folder.login]


def _path(folder: Folder, env: Mapping[str, str]) -> Path:
    return next(path for template in folder.places for path in places.find(template, env))


def _make(folder: Folder, path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in (*folder.state, *folder.programs):
        if not os.path.lexists(path / name):
            (path / name).mkdir(mode=0o700, parents=True, exist_ok=True)
