"""Lines of text with styles. A terminal shows the styles, and a host shows only the text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ralph_hooks.core.text import visible
from ralph_hooks.reports import labels
from ralph_hooks.reports.labels import COLOURS, Label


class Piece(NamedTuple):
    text: str
    style: str = ""  # words, of which each is bold, dim, reverse or the name of a colour


Line = list[Piece]


def line(text: str = "", style: str = "") -> Line:
    return [Piece(text, style)]


def indented(lines: Iterable[Line]) -> list[Line]:
    return [[Piece("  "), *each] for each in lines]


def block(text: str, style: str = "") -> list[Line]:
    """Split a text of several lines."""
    return [line(each, style) for each in visible(text).split("\n")]


def marked(label: Label) -> Line:
    """Put a label after its mark. Only the mark is coloured, since yellow words are unreadable on some backgrounds."""
    return [Piece(label.mark, COLOURS[label.tone]), Piece(f" {label.text}")]


def sentence(text: str) -> Line:
    """Show a sentence with its commands in bold."""
    return [Piece(f"`{span.text}`", "bold") if span.is_command else Piece(span.text) for span in labels.spans(text)]


def table(rows: Sequence[Sequence[Line]], numeric: Sequence[int] = ()) -> list[Line]:
    """Line cells up in columns. Those whose indexes are in `numeric` go to the right."""
    widths = [max(_length(cell) for cell in column) for column in zip(*rows)]
    lines = []
    for row in rows:
        pieces: Line = []
        for index, cell in enumerate(row):
            padding = Piece(" " * (widths[index] - _length(cell)))
            pieces += [padding, *cell] if index in numeric else [*cell, padding]
            pieces.append(Piece("  "))
        while pieces and not pieces[-1].text.strip():
            pieces.pop()
        lines.append(pieces)
    return lines


def plain(lines: Iterable[Line]) -> str:
    """Join lines without their styles."""
    return visible("\n".join("".join(piece.text for piece in each) for each in lines))


def _length(cell: Line) -> int:
    return sum(len(piece.text) for piece in cell)
