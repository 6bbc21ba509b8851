"""Keeping a bounded part of output that has no bound."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

LOG_START = 2_000_000
LOG_END = 2_000_000
_LEAST_ROOM = 100_000
_SMALL_BLOCK = 4096


class Tail:
    """The last `size` bytes of a stream."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.total = 0  # of the whole stream
        self._blocks: deque[bytearray] = deque()
        self._held = 0

    def add(self, data: bytes) -> None:
        if self._blocks and len(self._blocks[-1]) < _SMALL_BLOCK:  # so that a trickle does not cost an object a byte
            self._blocks[-1] += data
        else:
            self._blocks.append(bytearray(data))
        self.total += len(data)
        self._held += len(data)
        while self._held - len(self._blocks[0]) >= self.size:
            self._held -= len(self._blocks.popleft())

    def data(self) -> bytes:
        return b"".join(self._blocks)[-self.size :]

    def text(self) -> str:
        """Decode what is kept. A cut is marked, so that the rest of a line cannot pass for a whole one."""
        text = self.data().decode(errors="replace").replace("\r\n", "\n")
        return f"[…] {text}" if self.total > self.size else text


class Log:
    """Appends the start of a call's output as it comes, and the end on leaving. It never raises."""

    def __init__(self, path: Path | None) -> None:
        self._file: BinaryIO | None = None
        self._room = LOG_START
        if path:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                self._file = path.open("ab", buffering=0)
                # An iteration may take many calls, and they share one log.
                self._room = max(LOG_START - self._file.tell(), _LEAST_ROOM)
        self._end = Tail(min(self._room, LOG_END))

    def __enter__(self) -> Log:
        return self

    def __exit__(self, *error: object) -> None:
        left_out = self._end.total - self._end.size
        if left_out > 0:
            self._append(f"\n[… {left_out:,} bytes left out …]\n".encode())
        self._append(self._end.data())
        if self._file:
            with suppress(OSError):
                self._file.close()

    def write(self, data: bytes) -> None:
        start = data[: self._room]
        rest = data[self._room :]
        self._room -= len(start)
        self._append(start)
        if rest and self._file:
            self._end.add(rest)

    def _append(self, data: bytes) -> None:
        if data and self._file:
            with suppress(OSError):
                self._file.write(data)
