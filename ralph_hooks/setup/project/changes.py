"""Changing several of a project's files as one step: all or none, and with a copy of whatever is replaced."""

from __future__ import annotations

import itertools
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import layout

BACKUPS = f"{layout.FOLDER}/backups"


class Changes:
    """A context manager that undoes its changes if its block fails. Names are relative to the project."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.backup = ""  # the folder with the copies, once there is one
        self._saved: set[str] = set()
        self._undo: list[Callable[[], object]] = []

    def __enter__(self) -> Changes:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # A step that cannot be undone stops this, so the copy that was made before it stays.
        while error and self._undo:
            self._undo.pop()()

    def write(self, name: str, data: bytes) -> None:
        path = self._prepare(name)
        old = read_if_present(path)
        if old is not None:
            self._save(name)
        write_atomic(path, data)
        if old is None:
            self._undo.append(path.unlink)
        else:
            self._undo.append(lambda: write_atomic(path, old))

    def move(self, name: str, new_name: str) -> None:
        old = self.project / name
        new = self._prepare(new_name)
        self._save(name)
        self._saved.add(new_name)
        old.rename(new)
        self._undo.append(lambda: new.rename(old))

    def ignore_run_files(self) -> None:
        old = read_if_present(self.project / layout.IGNORE)
        if (rules := layout.ignore_rules(old)) != old:
            self.write(layout.IGNORE, rules)

    def make_folder(self, name: str) -> None:
        path = self.project / name
        for folder in (*reversed(path.parents), path):
            if not folder.is_dir():
                if os.path.lexists(folder):
                    raise UsageError(f"{folder} is in the way of a folder. Move it and try again.")
                folder.mkdir()
                self._undo.append(folder.rmdir)

    def _prepare(self, name: str) -> Path:
        """Check that a file may be written under this name, and make its folder."""
        path = self.project / name
        if not path.resolve().is_relative_to(self.project.resolve()):
            raise UsageError(f"{name} leads out of the project through a link. Remove the link and try again.")
        if path.is_dir():
            raise UsageError(f"{path} is a folder, where a file belongs. Move it and try again.")
        self.make_folder(os.path.dirname(name))
        return path

    def _save(self, name: str) -> None:
        """Copy a file into the backup, unless it is there already."""
        if name in self._saved:
            return
        if not self.backup:
            stamp = f"{BACKUPS}/{time.strftime('%Y%m%d-%H%M%S')}"
            names = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
            self.backup = next(name for name in names if not os.path.lexists(self.project / name))
            self.write(f"{self.backup}/.gitignore", b"*\n")
        copy = self._prepare(f"{self.backup}/{name}")
        self._undo.append(lambda: copy.unlink(missing_ok=True))
        # A link whose file is about to change must be saved as that file.
        shutil.copy2(self.project / name, copy, follow_symlinks=(self.project / name).is_file())
        self._saved.add(name)
