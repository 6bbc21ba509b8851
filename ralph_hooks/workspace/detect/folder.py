"""A project's files, as the detectors see them."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.text import decode

_NOT_SOURCE = {"node_modules", "venv", "site-packages", "target", "vendor", "build", "dist", "__pycache__"}
# A manifest under one of these belongs to a sample or to somebody else's code.
_NOT_A_PART = r"examples?|samples?|templates?|docs?|tests?|(__)?fixtures(__)?|testdata|third[_-]?party|external|deps"
_DEEPEST_PART = 3
_MOST_FILES = 50_000


class Suite(NamedTuple):
    command: str
    folder: str = ""  # where it runs, from the project
    is_guess: bool = False  # no manifest says that the project is in this language

    @property
    def check(self) -> str:
        """The command, to be run from the project's top folder."""
        if self.folder:
            return f"cd {self.folder} && {self.command}"
        return self.command


class Folder(NamedTuple):
    project: Path
    name: str  # from the project; "" for the project itself
    files: list[str]  # at any depth, from this folder

    @classmethod
    def read(cls, project: Path) -> Folder:
        return cls(project, "", list(islice(_walk(project), _MOST_FILES)))

    @property
    def path(self) -> Path:
        return self.project / self.name

    def has(self, *names: str) -> bool:
        return any((self.path / name).is_file() for name in names)

    def text(self, name: str) -> str:
        return head(self.path / name)

    def any_file(self, names: str, content: str) -> bool:
        """Say whether some file's path and text match these two regular expressions."""
        return any(re.search(content, self.text(path)) for path in self.files if re.search(names, path))

    def is_inside(self, other: Folder) -> bool:
        return other.path in self.path.parents

    def parts(self, *manifests: str) -> list[Folder]:
        """List the folders of the project that hold one of these files, outermost first."""
        names = {posixpath.dirname(path) for path in self.files if posixpath.basename(path) in manifests}
        parts = []
        for name in sorted(filter(_may_be_part, names)):
            prefix = posixpath.join(name, "")
            files = [path.removeprefix(prefix) for path in self.files if path.startswith(prefix)]
            parts.append(Folder(self.project, name, files))
        return parts


def head(path: Path) -> str:
    """Return the text of a file, or enough of it to judge by. It is "" if the file cannot be read."""
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return ""
        with path.open("rb") as file:
            return decode(file.read(1_000_000))
    except OSError:
        return ""


def is_plain(path: str) -> bool:
    """Say whether a shell would take a path as it is."""
    return bool(re.fullmatch(r"[\w.][\w./-]*", path))


def _may_be_part(name: str) -> bool:
    if not name:
        return True
    folders = name.split("/")
    if len(folders) > _DEEPEST_PART or not is_plain(name):
        return False
    return not any(re.fullmatch(_NOT_A_PART, folder) for folder in folders)


def _walk(project: Path) -> Iterator[str]:
    for folder, children, names in os.walk(project):
        sources = [name for name in children if not name.startswith(".") and name not in _NOT_SOURCE]
        # Tests come first, so that they are reached before a folder of data uses up the limit.
        children[:] = sorted(sources, key=lambda name: (not name.startswith("test"), name))
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(project).parts)
        for name in sorted(names):
            yield prefix + name
