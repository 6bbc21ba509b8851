"""The parts of a Markdown file that the scanner finds. Positions count characters from the start of the text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

LineKind = Literal["bullet", "text", "row", "fence", "code", "comment"]
_DEEPEST_INDENT = 16


class Line(NamedTuple):
    number: int
    start: int
    end: int  # after its line break
    indent: int
    text: str  # without indentation and bullet
    kind: LineKind
    is_direct: bool  # False: it is nested in a plain bullet, one with no box


class Heading(NamedTuple):
    line: Line
    level: int
    text: str  # without a box
    intro: list[Line]  # what stands between it and its first task


class Box(NamedTuple):
    """A checkbox, with what is written beside it."""

    start: int  # of the mark between the brackets
    end: int
    title: str
    is_starred: bool = False  # Kiro's sign of an optional task
    cells: Sequence[tuple[str, str]] = ()  # in a table, the row's other cells, each with its column's name


class Item(NamedTuple):
    """A list item, heading or table row that has a box."""

    form: Literal["bullet", "heading", "row"]
    line: Line
    box: Box
    parent: int | None  # the index of the item that it is nested in
    heading: int | None  # the index of the nearest heading, which may be the item itself
    label: str  # the plain bullet that it is nested in, or a line such as "**Backend:**" above its list
    body: list[Line]  # the lines that are nested in it, without those of nested items
    below: list[Line]  # the unindented lines that follow it, up to the next task or heading


def as_text(lines: Sequence[Line]) -> str:
    """Return lines as they would be written at the left margin, without comments."""
    shown = [line for line in lines if line.kind != "comment"]
    margin = min((line.indent for line in shown), default=0)
    written = []
    for line in shown:
        indent = " " * min(line.indent - margin, _DEEPEST_INDENT)
        bullet = "- " if line.kind == "bullet" else ""
        written.append(indent + bullet + line.text)
    return "\n".join(written)
