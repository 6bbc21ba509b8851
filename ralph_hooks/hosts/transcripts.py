"""Reading a host's JSONL transcript: from the end or from where we left off, passing over bad lines."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

Record = dict[str, Any]
_BLOCK = 1 << 16
_LONGEST_LINE = 8 << 20
# How much of one file is read for its token counts, unless a budget depends on every one of them.
_QUICK_BYTES, _QUICK_LINES = 4 << 20, 1000


def _record(line: bytes) -> Record | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(line), dict):
            return value
    return None


def _lines_backwards(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    at, pieces, size = end, list[bytes](), 0
    while at > start:
        step = min(_BLOCK, at - start)
        at = file.seek(at - step)
        first, *rest = file.read(step).split(b"\n")
        if rest:
            yield b"".join([rest.pop(), *reversed(pieces)]) if size <= _LONGEST_LINE else b""
            yield from reversed(rest)
            pieces, size = [], 0
        size += len(first)
        if size <= _LONGEST_LINE:
            pieces.append(first)
    yield b"".join(reversed(pieces)) if size <= _LONGEST_LINE else b""


def backwards(path: str, start: int = 0, needle: bytes = b"", quick: bool = False, end: int = 0) -> Iterator[Record]:
    """The records that hold `needle`, newest first, back to an offset. None if the file cannot be read."""
    if not os.path.isfile(path):
        return
    with suppress(OSError), open(path, "rb") as file:
        end = end or size_of(path)
        for count, line in enumerate(_lines_backwards(file, max(start, end - _QUICK_BYTES) if quick else start, end)):
            if quick and count > _QUICK_LINES:
                return
            if needle in line and (record := _record(line)):
                yield record


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except (OSError, ValueError):
        return 0


def _end_of_whole_lines(path: str) -> int:
    """The host may be half way through a line. A cursor inside it would lose that line's tokens."""
    size = size_of(path)
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return size - len(next(_lines_backwards(file, max(0, size - _LONGEST_LINE), size)))
    return size


def text_of(content: object) -> str:
    """A message's content is a string, or a list of parts."""
    if isinstance(content, list):
        parts = (part.get("text") for part in content if isinstance(part, dict) and not part.get("thought"))
        return "".join(text for text in parts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def total(usage: object, names: Iterable[str]) -> int:
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int) and count > 0)


class Count(NamedTuple):
    tokens: int
    cursors: dict[str, list[Any]]  # for each file, how far it was read, and the last message counted in it


def count_tokens(
    files: Iterable[Path],
    cursors: Mapping[str, list[Any]],
    needle: bytes,
    usage: Callable[[Record], tuple[str, int]],
    exact: bool,
) -> Count:
    """The tokens written since the cursors. Both hosts write a message more than once, so each id counts once."""
    tokens, moved = 0, {}
    for path in map(str, files):
        (start, last), size = cursors.get(path, (0, "")), _end_of_whole_lines(path)
        start, last = (start, last) if start <= size else (0, "")
        messages: dict[str, int] = {}
        for record in backwards(path, start, needle, quick=not exact, end=size) if size > start else ():
            name, count = usage(record)
            if count and name != last:
                messages.setdefault(name or str(len(messages)), count)
        tokens += sum(messages.values())
        moved[path] = [size, next(iter(messages), last)]
    return Count(tokens, moved)


def cursors_at_end(files: Iterable[Path]) -> dict[str, list[Any]]:
    return {path: [_end_of_whole_lines(path), ""] for path in map(str, files)}
