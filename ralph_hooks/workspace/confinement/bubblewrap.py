"""Finding bubblewrap, and describing a view of the file system to it."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.text import one_line
from ralph_hooks.system import process

# The network is shared. There is no --new-session, since the supervisor gives each program one, with no terminal.
_ISOLATION = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent")
_BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_INSTALL = "`sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`"
_IS_LINUX = sys.platform == "linux"
_TIMEOUT = 60

# What is written to a private place ends with the command. A hidden place is an empty private one.
Access = Literal["read-only", "writable", "private", "hidden"]


class CannotConfine(RalphError):
    def __init__(self, said: str) -> None:
        super().__init__(
            f"--confine cannot start its sandbox ({one_line(said, 300)}), and nothing runs without it. "
            "bubblewrap needs user namespaces: a container must allow them, and on Ubuntu 24.04 or later "
            "`bwrap` needs an AppArmor profile that does."
        )


class _Mount(NamedTuple):
    access: Access
    options: tuple[str | Path, ...]


class View:
    """The file system as a confined command sees it: read-only, apart from the places that are named."""

    def __init__(self) -> None:
        self._mounts: dict[Path, _Mount] = {}

    def access(self, path: Path) -> Access:
        for place in (path, *path.parents):
            if place in self._mounts:
                return self._mounts[place].access
        return "read-only"

    def names(self, path: Path) -> bool:
        return path in self._mounts

    def show(self, path: Path) -> None:
        self._mounts[path] = _Mount("read-only", ("--ro-bind-try", path, path))

    def open(self, path: Path) -> None:
        self._mounts[path] = _Mount("writable", ("--bind", path, path))

    def replace(self, path: Path, stand_in: Path, access: Access = "private") -> None:
        self._mounts[path] = _Mount(access, ("--bind", stand_in, path))

    def empty(self, folder: Path, access: Access = "private") -> None:
        self._mounts[folder] = _Mount(access, ("--tmpfs", folder))

    def pin(self, folder: Path) -> None:
        """Keep a writable folder, and those above it, from being renamed. A mount point cannot be."""
        for place in (folder, *folder.parents):
            if place not in self._mounts and self.access(place) == "writable":
                self.open(place)

    def options(self) -> list[str]:
        words = [*_ISOLATION, *_BASE]
        for path in sorted(self._mounts):  # a folder comes before what is in it
            words += map(str, self._mounts[path].options)
        return words


def find(writable: Iterable[Path]) -> str:
    """Return bubblewrap's path. One in a `writable` folder is passed over, as the agent may have put it there."""
    if not _IS_LINUX:
        raise UsageError("--confine works only on Linux. Use --sandbox, which turns on the agent's own sandbox.")
    folders = [Path(folder).resolve() for folder in os.get_exec_path() if os.path.isabs(folder)]
    for place in writable:
        folders = [folder for folder in folders if not folder.is_relative_to(place)]
    found = shutil.which("bwrap", path=os.pathsep.join(map(str, folders)))
    if not found:
        raise RalphError(f"--confine needs bubblewrap, and there is no `bwrap` on PATH. Install it: {_INSTALL}.")
    return found


def require_working(writable: Iterable[Path] = ()) -> None:
    """Raise RalphError unless a sandbox starts on this machine."""
    command = [find(writable), *View().options(), "--", "/bin/sh", "-c", ":"]
    try:
        answer = process.capture(process.Program(command, Path("/"), timeout=_TIMEOUT))
    except OSError as error:
        raise CannotConfine(str(error)) from None
    if answer.code != 0:
        raise CannotConfine(answer.stderr or "bwrap gave no reason")
