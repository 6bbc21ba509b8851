"""Moving the old flat layout into .ralph/."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import decode_exactly, encode_like, listed
from ralph_hooks.setup.project.changes import Changes
from ralph_hooks.setup.project.templates import GUIDE, SPECS
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import layout

_FOLDERS = {"specs": SPECS, "logs": layout.LOGS}
_FILES = {"@AGENT.md": GUIDE, "@fix_plan.md": layout.PLAN, "fix_plan.md": layout.PLAN, "PROMPT.md": layout.PROMPT}


def is_flat(project: Path) -> bool:
    """Folders called specs and logs are no sign by themselves: many projects have them."""
    return any((project / name).is_file() for name in _FILES)


def migrate(project: Path) -> tuple[dict[str, str], str]:
    """What went where, and the folder of the backup."""
    if not is_flat(project):
        return {}, ""
    # The files come last, so that a migration that was killed is taken up again.
    found = {old: new for old, new in _FOLDERS.items() if (project / old).is_dir()}
    found |= {old: new for old, new in _FILES.items() if (project / old).is_file()}
    moves = {name: new + name[len(old) :] for old, new in found.items() for name in _contents(project, old)}
    _check(project, moves)
    with Changes(project) as changes:
        changes.ignore_run_files()
        for old, new in moves.items():
            changes.move(old, new)
        for name in (layout.PROMPT, GUIDE, RC_FILE):
            data = read_if_present(project / name) or b""
            if (mended := _mend(data, found)) != data:
                changes.write(name, mended)
    for old in found.keys() & _FOLDERS.keys():
        for folder, _, _ in os.walk(project / old, topdown=False):
            (project / found[old] / Path(folder).relative_to(project / old)).mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                os.rmdir(folder)
    return found, changes.backup


def _contents(project: Path, name: str) -> list[str]:
    path = project / name
    if path.is_symlink() or not path.is_dir():
        return [name]
    return [inner for child in sorted(os.listdir(path)) for inner in _contents(project, f"{name}/{child}")]


def _check(project: Path, moves: dict[str, str]) -> None:
    taken: set[str] = set()
    clashes = []
    for old, new in moves.items():
        if new in taken or os.path.lexists(project / new):
            clashes.append(f"{old} and {new}")
        taken.add(new)
        if (project / old).is_symlink() and not os.path.isabs(target := os.readlink(project / old)):
            top, reached = Path(old).parts[0], Path(os.path.normpath(Path(old).parent / target))
            if reached.parts[:1] != (top,):
                raise UsageError(f"{old} is a relative link, which a move would break. Make it absolute or a copy.")
    if clashes:
        raise UsageError(f"Nothing was moved, because these clash: {listed(clashes)}. Keep one of each and try again.")


def _mend(data: bytes, moved: dict[str, str]) -> bytes:
    """Point the paths in a file at their new places. Its encoding and line ends stay."""
    olds = "|".join(re.escape(old) + ("(?=/)" if old in _FOLDERS else r"(?![\w-]|\.\w)") for old in moved)
    # A leading @ is also how an agent is told to read a file.
    pattern = rf"(?<![\w./\\@-])(@??)(?:\./)?({olds})"
    return encode_like(re.sub(pattern, lambda found: found[1] + moved[found[2]], decode_exactly(data)), data)
