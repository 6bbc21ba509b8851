"""Moving the old flat layout into .ralph/."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import decode_exactly, encode_like, listed
from ralph_hooks.setup.project.changes import Changes
from ralph_hooks.setup.project.templates import GUIDE, SPECS
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import layout

_FOLDERS = {"specs": SPECS, "logs": layout.LOGS}
_FILES = {"@AGENT.md": GUIDE, "@fix_plan.md": layout.PLAN, "fix_plan.md": layout.PLAN, "PROMPT.md": layout.PROMPT}


class Migration(NamedTuple):
    moved: dict[str, str]  # the new place of each file and folder, by its old one
    backup: str  # the folder with the originals


def is_flat(project: Path) -> bool:
    """Say whether a project has the old layout. Folders called specs and logs are no sign: many projects have them."""
    return any((project / name).is_file() for name in _FILES)


def migrate(project: Path) -> Migration:
    if not is_flat(project):
        return Migration({}, "")
    folders = {old: new for old, new in _FOLDERS.items() if (project / old).is_dir()}
    files = {old: new for old, new in _FILES.items() if (project / old).is_file()}
    found = folders | files  # the files come last, so that a migration that was killed is taken up again
    moves = {name: new + name.removeprefix(old) for old, new in found.items() for name in _contents(project, old)}
    _refuse_relative_links(project, moves)
    _refuse_clashes(project, moves)
    with Changes(project) as changes:
        changes.ignore_run_files()
        for old, new in moves.items():
            changes.move(old, new)
        for name in (layout.PROMPT, GUIDE, RC_FILE):
            data = read_if_present(project / name) or b""
            if (updated := _update_paths(data, found)) != data:
                changes.write(name, updated)
    for old, new in folders.items():
        _move_empty_folders(project / old, project / new)
    return Migration(found, changes.backup)


def _contents(project: Path, name: str) -> list[str]:
    path = project / name
    if path.is_symlink() or not path.is_dir():
        return [name]
    return [inner for child in sorted(os.listdir(path)) for inner in _contents(project, f"{name}/{child}")]


def _move_empty_folders(old: Path, new: Path) -> None:
    for folder, _, _ in os.walk(old, topdown=False):
        (new / Path(folder).relative_to(old)).mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            os.rmdir(folder)


def _refuse_relative_links(project: Path, names: Iterable[str]) -> None:
    """Refuse a relative link, unless its target moves with it."""
    for name in names:
        if not (project / name).is_symlink():
            continue
        target = os.readlink(project / name)
        reached = Path(os.path.normpath(Path(name).parent / target))
        if not os.path.isabs(target) and reached.parts[:1] != Path(name).parts[:1]:
            raise UsageError(f"{name} is a relative link, which a move would break. Make it absolute or a copy.")


def _refuse_clashes(project: Path, moves: dict[str, str]) -> None:
    taken: set[str] = set()
    clashes = []
    for old, new in moves.items():
        if new in taken or os.path.lexists(project / new):
            clashes.append(f"{old} and {new}")
        taken.add(new)
    if clashes:
        raise UsageError(f"Nothing was moved, because these clash: {listed(clashes)}. Keep one of each and try again.")


def _update_paths(data: bytes, moved: dict[str, str]) -> bytes:
    """Point the paths in a file at their new places. Its encoding and line ends stay."""
    names = []
    for old in moved:
        ending = "(?=/)" if old in _FOLDERS else r"(?![\w-]|\.\w)"
        names.append(re.escape(old) + ending)
    # A leading @ is also how an agent is told to read a file.
    pattern = rf"(?<![\w./\\@-])(@??)(?:\./)?({'|'.join(names)})"
    text = re.sub(pattern, lambda found: found[1] + moved[found[2]], decode_exactly(data))
    return encode_like(text, data)
