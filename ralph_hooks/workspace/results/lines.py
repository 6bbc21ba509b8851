"""Turns a check's output, which arrives in pieces of any size, into plain lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

_LONGEST_LINE = 1 << 14  # bytes; the start of a longer line is dropped, since a runner's verdict comes at the end
_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)|\x0f")


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


class Lines:
    def __init__(self, readers: Sequence[Callable[[str], None]]) -> None:
        self._readers = readers
        self._partial = b""

    def feed(self, data: bytes) -> None:
        lines = (self._partial + data).split(b"\n")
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
