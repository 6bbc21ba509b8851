"""Swapping old files in for a while, with a journal so that the new ones come back even after a crash."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ralph_hooks.system.digest import sha1
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.system.processes import end_tree
from ralph_hooks.workspace.restore import restore
from ralph_hooks.workspace.snapshots import Snapshots


def journal_of(snapshots: Snapshots) -> Path:
    return snapshots.folder / "swap.json"


@contextmanager
def swapped(
    snapshots: Snapshots, loop_id: str, mark: str, base: str, paths: Sequence[str], contents: Mapping[str, bytes]
) -> Iterator[None]:
    """Inside, `paths` are as `base` has them, and the files in `contents` hold that content."""
    journal: dict[str, Any] = {"loop": loop_id, "mark": mark, "paths": [*paths, *contents], "base": base}

    def note(**fields: object) -> None:
        journal.update(fields)
        write_atomic(journal_of(snapshots), json.dumps(journal).encode())

    def save(tree: str) -> None:
        snapshots.keep(loop_id, "guard", tree)
        note(tree=tree, written=[_digest(content) for content in contents.values()])

    with snapshots.exclusive():
        try:
            restore(snapshots, base, save, set(paths))
            for path, content in contents.items():
                write_atomic(snapshots.project / path, content)
            note(swapped=snapshots.take())
            yield
        finally:
            if "tree" in journal:
                try:
                    note(swapped="")
                finally:
                    restore(snapshots, journal["tree"], lambda tree: None, set(journal["paths"]))
                journal_of(snapshots).unlink()


def recover(snapshots: Snapshots) -> tuple[str, str, list[str]] | None:
    """Undo a swap whose process died. Returns its loop, its snapshot and the files left as they have been edited."""
    with snapshots.exclusive():
        content = read_if_present(journal_of(snapshots))
        if content is None:
            return None
        journal = json.loads(content)
        end_tree(0, journal["mark"])
        paths, loop_id = set(journal["paths"]), journal["loop"]
        edited = _edited(snapshots, journal, snapshots.take(paths))
        # From here on, a second crash must not take our own half-done work for the user's.
        write_atomic(journal_of(snapshots), json.dumps({**journal, "swapped": "", "paths": [*paths - edited]}).encode())
        name = f"rescued-{time.time_ns()}"
        restore(snapshots, journal["tree"], lambda tree: snapshots.keep(loop_id, name, tree), paths - edited)
        journal_of(snapshots).unlink()
        return loop_id, journal["tree"], sorted(edited)


def _edited(snapshots: Snapshots, journal: Mapping[str, Any], now: str) -> set[str]:
    """The swapped files that somebody else has changed since the crash."""
    changed = set(journal["paths"]).intersection(
        snapshots.differences(journal["tree"], now),
        snapshots.differences(journal.get("swapped") or journal["base"], now),
    )
    if journal.get("swapped"):
        return changed

    def is_ours(path: str) -> bool:
        """The crash came while files were being written, so one may be missing or cut short."""
        content = snapshots.read(now, path) or b""
        versions = (snapshots.read(journal[name], path) or b"" for name in ("tree", "base"))
        return _digest(content) in journal["written"] or any(version.startswith(content) for version in versions)

    return {path for path in changed if not is_ours(path)}


def _digest(content: bytes) -> str:
    return sha1(content).hexdigest()
