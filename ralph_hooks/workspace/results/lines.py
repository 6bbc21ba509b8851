"""Turns a check's output, which arrives in pieces of any size, into plain lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

_LONGEST_LINE = 1 << 14  # bytes; the start of a longer line is dropped, since a runner's verdict comes at the end
_ALWAYS_READ = 1 << 20  # bytes
_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)|\x0f")


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


class Lines:
    def __init__(self, readers: Sequence[Callable[[str], None]], first_signs: Sequence[bytes] = ()) -> None:
        """Reading line by line is slow, so a flood is passed over until it has one of the readers' `first_signs`."""
        self._readers = readers
        self._awaited = first_signs
        self._size = 0
        self._partial = b""

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        data = self._partial + data
        if any(sign in data for sign in self._awaited):
            self._awaited = ()
        if self._awaited and self._size - len(data) > _ALWAYS_READ:
            self._partial = data.rpartition(b"\n")[2][-_LONGEST_LINE:]
            return
        lines = data.split(b"\n")
        self._partial = lines.pop()[-_LONGEST_LINE:]
        for line in lines:
            text = without_colour(line[-_LONGEST_LINE:].decode(errors="replace")).rstrip("\r")
            for read in self._readers:
                read(text)

    def finish(self) -> None:
        if self._partial:
            self.feed(b"\n")


class Excerpt:
    """The first lines that a test or a compiler printed."""

    def __init__(self) -> None:
        self.text = ""

    def add(self, line: str) -> None:
        if len(self.text) < 4000:
            self.text += line + "\n"
