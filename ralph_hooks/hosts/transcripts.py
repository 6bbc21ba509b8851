"""Reads the JSON Lines files in which agents record a conversation. The hooks and the runner both use it.

A transcript may be huge, and its writer may be half way through a line. So it is read in pieces, from its end or
from where the last reading stopped. Lines that are broken or too long are passed over, and a file that cannot be
read has no records.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from ralph_hooks.core.named_tuple import NamedTuple

Record = dict[str, Any]
Cursors = Mapping[str, list[Any]]  # for each file: how far it was read, and the id of the last message counted

_BLOCK_SIZE = 1 << 16
_LONGEST_LINE = 8 << 20
# How far back a quick reading goes.
_QUICK_BYTES = 4 << 20
_QUICK_LINES = 1000
_COARSEST_FILE_TIME = 2  # seconds


class Usage(NamedTuple):
    """The tokens that one record says its message used."""

    message_id: str
    tokens: int


class Count(NamedTuple):
    tokens: int
    cursors: dict[str, list[Any]]


def backwards(path: str, start: int = 0, needle: bytes = b"", quick: bool = False, end: int = 0) -> Iterator[Record]:
    """Yield the records between two offsets, newest first. Only lines that contain `needle` are parsed."""
    if not os.path.isfile(path):
        return
    end = end or size_of(path)
    most_lines = None
    if quick:
        start = max(start, end - _QUICK_BYTES)
        most_lines = _QUICK_LINES + 1  # the first is the blank after the last newline
    with suppress(OSError), open(path, "rb") as file:
        yield from _records(islice(_lines_backwards(file, start, end), most_lines), needle)


def forwards(path: str, start: int, end: int) -> Iterator[Record]:
    """Yield the records between two offsets, oldest first."""
    if not os.path.isfile(path):
        return
    with suppress(OSError), open(path, "rb") as file:
        yield from _records(_lines_forwards(file, start, end))


class Follower:
    """Follows transcripts while an agent writes them."""

    def __init__(self) -> None:
        self.began = time.time()
        self._offsets: dict[Path, int] = {}

    def news(self, paths: Iterable[Path]) -> Iterator[Record]:
        """Yield the records not yet seen, from those files that have changed since the following began."""
        with suppress(OSError):
            for path in paths:
                status = path.stat()
                start = self._offsets.get(path, 0)
                if status.st_size > start and status.st_mtime >= self.began - _COARSEST_FILE_TIME:
                    end = _end_of_whole_lines(str(path))
                    self._offsets[path] = end
                    yield from forwards(str(path), start, end)


def count_tokens(
    files: Iterable[Path], cursors: Cursors, needle: bytes, usage_in: Callable[[Record], Usage], exact: bool
) -> Count:
    """Count the tokens written since the cursors. Both hosts write a message more than once, so each id counts once."""
    tokens = 0
    moved = {}
    for path in map(str, files):
        start, last_id = cursors.get(path, (0, ""))
        end = _end_of_whole_lines(path)
        if start > end:  # the file was replaced by a shorter one
            start = 0
            last_id = ""
        newest_first: dict[str, int] = {}
        if start < end:
            for record in backwards(path, start, needle, quick=not exact, end=end):
                message_id, used = usage_in(record)
                if used and message_id != last_id:
                    newest_first.setdefault(message_id or str(len(newest_first)), used)
        tokens += sum(newest_first.values())
        moved[path] = [end, next(iter(newest_first), last_id)]
    return Count(tokens, moved)


def cursors_at_end(files: Iterable[Path]) -> dict[str, list[Any]]:
    """Make cursors that leave out everything written so far."""
    return {path: [_end_of_whole_lines(path), ""] for path in map(str, files)}


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except (OSError, ValueError):
        return 0


def text_of(content: object) -> str:
    """Return a message's text, without its thoughts. The content is a string or a list of parts."""
    if isinstance(content, str):
        return content
    texts = [part.get("text") for part in objects_in(content) if not part.get("thought")]
    return "".join(text for text in texts if isinstance(text, str))


def objects_in(value: object) -> list[Record]:
    """Return the objects in what should be a list of them."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def total(usage: object, names: Iterable[str]) -> int:
    """Add up the named counts in what should be an object of them."""
    if not isinstance(usage, dict):
        return 0
    counts = [usage.get(name) for name in names]
    return sum(count for count in counts if isinstance(count, int) and count > 0)


def _records(lines: Iterable[bytes], needle: bytes = b"") -> Iterator[Record]:
    for line in lines:
        if needle not in line:
            continue
        try:
            value = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            yield value


def _lines_forwards(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    is_line_start = True
    while file.tell() < end and (piece := file.readline(_LONGEST_LINE)):
        is_line_end = piece.endswith(b"\n")
        if is_line_start and is_line_end:
            yield piece
        is_line_start = is_line_end


def _lines_backwards(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    """Yield each line, last first. A line that is too long comes as a blank one."""
    position = end
    line = _LineFromItsEnd()
    while position > start:
        size = min(_BLOCK_SIZE, position - start)
        position = file.seek(position - size)
        first_piece, *later_pieces = file.read(size).split(b"\n")
        if later_pieces:
            line.prepend(later_pieces.pop())
            yield line.whole()
            yield from reversed(later_pieces)
            line = _LineFromItsEnd()
        line.prepend(first_piece)
    yield line.whole()


class _LineFromItsEnd:
    """Collects a line that spans several blocks, and stops keeping it once it is too long."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._size = 0

    def prepend(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size <= _LONGEST_LINE:
            self._pieces.append(piece)

    def whole(self) -> bytes:
        if self._size > _LONGEST_LINE:
            return b""
        return b"".join(reversed(self._pieces))


def _end_of_whole_lines(path: str) -> int:
    """Find the offset after the last newline. A cursor inside an unfinished line would lose that line."""
    size = size_of(path)
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            unfinished = next(_lines_backwards(file, max(0, size - _LONGEST_LINE), size))
            return size - len(unfinished)
    return size
