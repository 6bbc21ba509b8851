"""What the private repository stores beside the files. Releases share these, so the field names must stay."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.system.files import read_if_present, write_atomic

# The name of the entry that holds a snapshot's `Notes`. It is in every tree, and never on the disk.
NOTES = ".ralph-snapshot"


class Notes(NamedTuple):
    """What git does not record about one snapshot."""

    # The permissions of each file that has neither 644 nor 755.
    modes: Mapping[str, int]
    # What was on the disk and could not be held, with why. A restore never touches these paths.
    unprotected: Mapping[str, str]

    @classmethod
    def parse(cls, content: bytes) -> Notes:
        stored = json.loads(content)
        return cls(stored["modes"], stored["unprotected"])

    def dump(self) -> bytes:
        """Return the same bytes for the same notes, so that the same files give the same tree."""
        return json.dumps(self._asdict(), sort_keys=True).encode()


class Memory(NamedTuple):
    """What the last snapshot leaves in memory.json, so that the next looks only at what has changed."""

    # The last snapshot.
    tree: str = ""
    # The stamp of the private index just after it. If the index has another, `tree` and `forced` are out of date.
    index: Sequence[int] | None = None  # type: ignore[assignment]
    # The number of entries in the private index.
    count: int = 0  # type: ignore[assignment]
    # The files that are in the private index because a caller named them, whatever the ignore rules say.
    forced: Sequence[str] = ()
    # The files that the user's git tracks although a rule ignores them. Snapshots hold them too.
    tracked: Sequence[str] = ()
    # The stamps of the user's index and top .gitignore when `tracked` was listed.
    user_index: Sequence[int] | None = None
    # The files that had only just changed, with their modes. Git's clock counts seconds, so it may miss their chmod.
    fresh: Mapping[str, int] = {}
    # The last snapshot's notes.
    modes: Mapping[str, int] = {}
    unprotected: Mapping[str, str] = {}

    @classmethod
    def load(cls, file: Path) -> Memory:
        """Read the file. One that is missing or damaged gives an empty memory."""
        try:
            stored = json.loads(read_if_present(file) or b"{}")
        except ValueError:
            return cls()
        return cls(**{name: stored[name] for name in cls._fields if name in stored})

    def save(self, file: Path) -> None:
        write_atomic(file, json.dumps(self._asdict()).encode())


def stamp(file: Path) -> list[int]:
    """Return numbers that change whenever a file is rewritten. A missing file has none."""
    try:
        info = file.stat()
    except OSError:
        return []
    return [info.st_mtime_ns, info.st_size, info.st_ino]
