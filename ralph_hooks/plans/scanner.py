"""Finding the checkboxes of a Markdown file, and the lines that belong to each, in one pass.

This follows CommonMark, but forgives odd bullets and indentation: a task that is missed is work called done.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = r"([^\r\n]*)(?:\r\n?|\n|\Z)"
_BULLET = r"(?:[-*+•◦▪‣·–—]|\d{1,9}[.)])"
_BULLETS = rf"(?:{_BULLET}(?:\s+|$|(?=\[.?\]))){{1,9}}"
_BOX = r"\[( ?[xX✓✔✅☑]\ufe0f? ?|\s{0,3}|[-~/!?>.])\](?![(\[:])(\\?\*(?=\s))?\s*(?=\S)"
_FENCE = r"(`{3,})[^`]*$|(~{3,})"
_FRONT_MATTER = r"---[ \t]*(?:\r\n?|\n)(?=[^\s#])(?s:.*?)[\r\n](?:---|\.\.\.)[ \t]*(?=[\r\n]|\Z)"
_COLOUR = r"(?m)^(?:\x1b\[[0-9;]*m){1,9}"
_LEAD = " \t\u3000\u200b\ufeff>"


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


class Line(NamedTuple):
    start: int
    end: int  # after its line break
    indent: int
    text: str  # without indentation and bullet
    kind: str  # bullet, text, fence, code or comment
    direct: bool  # False: it belongs to one of the task's plain bullets


class Item(NamedTuple):
    """A line with a checkbox."""

    line: Line
    box: tuple[int, int]  # the span between the brackets
    starred: bool
    parent: int  # the index of the item that it is nested in, or -1
    heading: int  # the index of the heading above it, or -1
    bullet: str  # the plain bullet that it is nested in
    body: list[Line]  # without those of nested items


class _Open(NamedTuple):
    """A list item that later lines may belong to."""

    indent: int
    quotes: int
    item: int  # its own index, or that of the nearest item around a plain bullet
    plain: str | None


_TOP = _Open(0, 0, -1, "")


class _Hidden(NamedTuple):
    """A fence or comment that has not ended yet."""

    closer: str
    start: int
    indent: int
    quotes: int


class Scanner:
    def __init__(self, text: str) -> None:
        # What pasting leaves behind is replaced by as many characters, so that positions hold.
        text = re.sub(_COLOUR, lambda found: "\u200b" * len(found[0]), text) if "\x1b" in text else text
        self.text = re.sub("[\0\ud800-\udfff]", "\ufffd", text.replace("\xa0", " "))
        self.headings: list[Heading] = []
        self.unclosed: int | None = None  # where a fence or comment starts that hides checkboxes to the end
        self._items: list[Item] = []
        self._open: list[_Open] = []
        self._hidden: _Hidden | None = None
        self._hides_box = False
        self._prose: Line | None = None  # the paragraph line, outside any list, that came last
        self._after_blank = False
        self._bullets, self._box, self._fence = re.compile(_BULLETS), re.compile(_BOX), re.compile(_FENCE)

    def items(self) -> Iterator[Item]:
        """Each item's body is complete only once the iterator has ended."""
        start = len(self.text) - len(self.text.lstrip("\ufeff"))
        front = re.compile(_FRONT_MATTER).match(self.text, start)
        for found in re.compile(_LINE).finditer(self.text, front.end() if front else start):
            rest = found[1].lstrip(_LEAD)
            lead = found[1][: len(found[1]) - len(rest)].replace("\u200b", "").expandtabs(4)
            rest = rest.rstrip()
            if self._hidden and self._stays_hidden(self._hidden, found, lead, rest):
                continue
            if rest and (item := self._line(found, lead, rest)):
                yield item
            self._after_blank = not rest
        if self._hidden and self._hides_box:
            self.unclosed = self._hidden.start

    def _stays_hidden(self, hidden: _Hidden, found: re.Match[str], lead: str, rest: str) -> bool:
        bullet, quotes = self._bullets.match(rest), lead.count(">")
        if hidden.closer == "-->":
            kind, ends = "comment", "-->" in found[1]
        else:
            next_item = bullet and self._open and len(lead) <= self._open[-1].indent
            if next_item or quotes < hidden.quotes:
                self._hidden = None
                return False
            ends = rest.startswith(hidden.closer) and not rest.strip(hidden.closer[0])
            ends = ends and quotes == hidden.quotes and len(lead) < hidden.indent + 4
            kind = "fence" if ends else "code"
        self._hides_box |= bool(bullet and self._box.match(rest, bullet.end()))
        if ends:
            self._hidden = None
        if self._open and hidden.indent > self._open[-1].indent:
            raw = found[1]
            text = raw[: hidden.indent].lstrip(_LEAD) + raw[hidden.indent :]
            self._keep(Line(found.start(), found.end(), hidden.indent, text, kind, self._open[-1].plain is None))
        return True

    def _line(self, found: re.Match[str], lead: str, rest: str) -> Item | None:
        (start, end), indent, quotes, prose = found.span(), len(lead), lead.count(">"), self._prose
        if prose and self._after_blank and indent >= prose.indent + 4 and found[1].startswith("    "):
            return None  # an indented example
        self._prose = None
        rule = rest[0] in "-=*_" and not rest.strip(rest[0] + " \t")
        if rule and prose and rest[0] in "-=" and not self._after_blank and " " not in rest:
            self.headings.append(Heading(prose.start, end, 1 if rest[0] == "=" else 2, prose.text))
            return None
        bullet = None if rule else self._bullets.match(rest)
        width = bullet.end() if bullet else 0
        hides = self._hides(rest[width:], start, indent + width, quotes) if rest[width : width + 1] in "<`~" else ""
        level = 0 if bullet else len(rest) - len(rest.lstrip("#"))
        heading = 0 < level <= 6 and not rest[level : level + 1].strip()
        inside = self._depth(lead, quotes, bool(bullet))
        # Unindented text or a comment in the middle of a list does not end it.
        if inside < len(self._open) and not (bullet or heading or rule or hides == "fence" or self._after_blank):
            return None
        del self._open[inside:]
        above = self._open[-1] if self._open else _TOP
        box = self._box.match(rest, width) if bullet else None
        kind = "bullet" if bullet else hides or "text"
        line = Line(start, end, indent, rest[box.end() if box else width :], kind, above.plain is None)
        if box:
            offset = start + len(found[1]) - len(found[1].lstrip(_LEAD))
            span = (offset + box.start(1), offset + box.end(1))
            self._open.append(_Open(indent, quotes, len(self._items), None))
            self._items.append(
                Item(line, span, bool(box[2]), above.item, len(self.headings) - 1, above.plain or "", [])
            )
            return self._items[-1]
        if self._open:
            self._keep(line)
        elif heading:
            self.headings.append(Heading(start, end, level, rest[level:].strip("# \t")))
        elif kind == "text" and not rule:
            self._prose = line
        if bullet:
            self._open.append(_Open(indent, quotes, above.item, line.text))
        return None

    def _hides(self, rest: str, start: int, indent: int, quotes: int) -> str:
        """Begin a fence or comment if the line opens one, and say which."""
        if rest.startswith("<!--"):
            kind, closer = "comment", "" if "-->" in rest else "-->"
        elif fence := self._fence.match(rest):
            kind, closer = "fence", fence[1] or fence[2]
        else:
            return ""
        if closer:
            self._hidden, self._hides_box = _Hidden(closer, start, indent, quotes), False
        return kind

    def _depth(self, lead: str, quotes: int, bullet: bool) -> int:
        """How many of the open list items a line is inside. Their indentation rises, so halving finds it."""
        low, high = 0, len(self._open) if lead else 0
        while low < high:
            middle = (low + high) // 2
            item = self._open[middle]
            column = len(lead) if quotes == item.quotes else lead.rfind(">")
            if quotes >= item.quotes and column > item.indent + bullet:
                low = middle + 1
            else:
                high = middle
        return low

    def _keep(self, line: Line) -> None:
        if self._open[-1].item >= 0:
            self._items[self._open[-1].item].body.append(line)
