"""Finding the boxes of a Markdown file, and the lines that belong to each, in one pass.

This follows CommonMark, but forgives odd bullets and indentation: a task that is missed is work called done.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ralph_hooks.plans.markdown import boxes, lines
from ralph_hooks.plans.markdown.lines import COMMENT_END, RawLine
from ralph_hooks.plans.markdown.parts import Box, Heading, Item, Line, LineKind

_LABEL = r"(\*\*|__)[^*_]{1,100}\1:?|.{1,100}:"  # a line that introduces the list after it


class _OpenBullet(NamedTuple):
    """A list item that later lines may be nested in."""

    indent: int
    quotes: int
    item: int | None  # its own index or, for a plain bullet, that of the nearest item around it
    plain: Line | None  # its line, if it has no box


class _Hidden(NamedTuple):
    """A fence or comment that has not ended yet."""

    closer: str
    line: int
    indent: int
    quotes: int


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = lines.tidy(text)
        self.headings: list[Heading] = []
        self.items: list[Item] = []
        self.other_lines: list[Line] = []  # visible lines that are no task, wherever they stand
        self.indented_lines: list[Line] = []  # those that were taken for an indented example
        self.nested_fences: list[Line] = []  # those that open inside a fence of as many backticks or tildes
        self.unclosed_line: int | None = None  # where a fence or comment starts that hides boxes to the end

        self._open: list[_OpenBullet] = []
        self._heading_items: dict[int, int] = {}  # level: item, for the headings with a box that we are under
        self._loose: list[Line] = []  # where text outside any task's list item goes
        self._label = ""
        self._columns: list[str] = []  # of the table that we are in
        self._hidden: _Hidden | None = None
        self._hides_box = False
        self._paragraph: Line | None = None  # the last line, if it was text outside any list
        self._after_blank = False

    def scan(self) -> Iterator[int]:
        """Read the text, yielding the number of items so far, so that the caller can stop at too many."""
        for raw in lines.split(self.text):
            if self._hidden and self._read_hidden(self._hidden, raw):
                continue
            if raw.is_blank:
                self._columns = []
            else:
                self._read(raw)
                yield len(self.items)
            self._after_blank = raw.is_blank
        if self._hidden and self._hides_box:
            self.unclosed_line = self._hidden.line

    def _read_hidden(self, hidden: _Hidden, raw: RawLine) -> bool:
        """Read a line of a fence or comment. Returns False if the line shows that the fence was left open."""
        kind: LineKind
        if hidden.closer == COMMENT_END:
            kind = "comment"
            is_last = COMMENT_END in raw.whole
        elif raw.quotes < hidden.quotes or (raw.bullet and self._open and raw.indent <= self._open[-1].indent):
            self._hidden = None
            return False
        else:
            is_last = _closes_fence(raw, hidden)
            kind = "fence" if is_last else "code"
            if raw.fence == hidden.closer and raw.indent < hidden.indent + 4 and not is_last:
                self.nested_fences.append(self._line(raw, kind))
        if raw.bullet and boxes.in_bullet(raw.text, 0):
            self._hides_box = True
        if is_last:
            self._hidden = None
        text = raw.whole[: hidden.indent].lstrip(lines.MARGIN) + raw.whole[hidden.indent :]
        if not self._open or hidden.indent > self._open[-1].indent:
            self._keep(self._line(raw, kind)._replace(indent=hidden.indent, text=text))
        return True

    def _read(self, raw: RawLine) -> None:
        paragraph = self._paragraph
        if paragraph and self._after_blank and raw.indent >= paragraph.indent + 4 and raw.whole.startswith("    "):
            self._keep(self._line(raw, "code"))  # an indented example
            self.indented_lines.append(self._line(raw, "bullet" if raw.bullet else "text"))
            return
        self._paragraph = None
        if paragraph and not self._after_blank and _is_underline(raw):
            self._loose.pop()
            self._add_heading(paragraph._replace(end=raw.end), 1 if raw.text[0] == "=" else 2, paragraph.text)
            return
        kind = self._kind(raw)
        depth = self._depth(raw)
        if depth < len(self._open) and self._continues_list(raw, kind):
            self._keep_unindented(self._line(raw, kind))
            return
        del self._open[depth:]
        line = self._line(raw, kind)
        if kind == "bullet":
            self._read_bullet(raw, line)
        elif kind == "row":
            self._read_row(raw, line)
        elif raw.heading_level:
            self._read_heading(raw, line)
        else:
            self._read_text(raw, line)

    def _kind(self, raw: RawLine) -> LineKind:
        """Say what a line is, and begin a fence or comment if it opens one."""
        kind: LineKind = "text"
        closer = ""
        if raw.text.startswith("<!--"):
            kind = "comment"
            closer = "" if COMMENT_END in raw.text else COMMENT_END
        elif closer := raw.fence:
            kind = "fence"
        elif raw.text.startswith("|") or ("|" in raw.text and (self._columns or _is_table_rule(raw.text))):
            kind = "row"
        if closer:
            self._hidden = _Hidden(closer, raw.number, raw.indent + len(raw.bullet), raw.quotes)
            self._hides_box = False
        return "bullet" if raw.bullet else kind

    def _depth(self, raw: RawLine) -> int:
        """Count the open list items that a line is inside. Their indentation rises, so halving finds it."""
        low = 0
        high = len(self._open) if raw.margin else 0
        least_step = 2 if raw.bullet else 1  # a bullet that is one space off is a sloppy sibling
        while low < high:
            middle = (low + high) // 2
            bullet = self._open[middle]
            column = raw.indent if raw.quotes == bullet.quotes else raw.margin.rfind(">")
            if raw.quotes >= bullet.quotes and column >= bullet.indent + least_step:
                low = middle + 1
            else:
                high = middle
        return low

    def _continues_list(self, raw: RawLine, kind: LineKind) -> bool:
        """Unindented text or a comment in the middle of a list does not end it."""
        return kind in ("text", "comment") and not (raw.heading_level or raw.is_rule or self._after_blank)

    def _line(self, raw: RawLine, kind: LineKind) -> Line:
        is_direct = not self._open or self._open[-1].plain is None
        return Line(raw.number, raw.start, raw.end, raw.indent, raw.text, kind, is_direct)

    def _read_bullet(self, raw: RawLine, line: Line) -> None:
        box = boxes.in_bullet(raw.text, raw.text_start)
        if not box:
            self._keep(line)
            self._open.append(_OpenBullet(raw.indent, raw.quotes, self._enclosing_item(), line))
            return
        is_outermost = self._enclosing_item() is None
        if is_outermost:
            self._take_label()
        item = self._add_item("bullet", line, box)
        self._open.append(_OpenBullet(raw.indent, raw.quotes, len(self.items) - 1, None))
        if is_outermost:
            self._loose = item.below

    def _take_label(self) -> None:
        """Take the last loose line for the list that starts here, if it introduces that list."""
        if not self._loose:
            return
        last = self._loose[-1]
        if self._open and last is self._open[-1].plain:
            self._loose.pop()
        elif last.kind == "text" and re.fullmatch(_LABEL, last.text):
            self._label = self._loose.pop().text

    def _read_row(self, raw: RawLine, line: Line) -> None:
        if _is_table_rule(raw.text) and self.other_lines:
            self._columns = [cell[0].strip("*_ \t") for cell in boxes.cells(self.other_lines[-1].text)]
        found = boxes.in_row(raw.text, raw.text_start, self._columns)
        for box in found:
            self._add_item("row", line, box)
        if not found:
            self._keep(line)

    def _read_heading(self, raw: RawLine, line: Line) -> None:
        level = raw.heading_level
        box = boxes.in_heading(raw.text[level:].rstrip("# \t"), raw.text_start + level)
        if self._open and not box:
            self._keep(line)
            return
        self._open.clear()
        self._add_heading(line, level, box.title if box else raw.text[level:].strip("# \t"))
        if box:
            self._loose = self._add_item("heading", line, box).body
            self._heading_items[level] = len(self.items) - 1

    def _read_text(self, raw: RawLine, line: Line) -> None:
        if raw.is_rule and not self._open:
            self._loose = []  # what follows a rule belongs to nothing above it
            return
        self._keep(line)
        if line.kind == "text" and not self._open:
            self._paragraph = line

    def _add_heading(self, line: Line, level: int, text: str) -> None:
        self._heading_items = {above: item for above, item in self._heading_items.items() if above < level}
        self._label = ""
        self._loose = []
        self.headings.append(Heading(line, level, text, self._loose))

    def _add_item(self, form: Literal["bullet", "heading", "row"], line: Line, box: Box) -> Item:
        parent = self._enclosing_item()
        label = self._label if parent is None else ""
        if self._open and self._open[-1].plain:
            label = self._open[-1].plain.text
        if parent is None and self._heading_items:
            parent = self._heading_items[max(self._heading_items)]
        heading = len(self.headings) - 1 if self.headings else None
        self.items.append(Item(form, line, box, parent, heading, label, [], []))
        return self.items[-1]

    def _enclosing_item(self) -> int | None:
        return self._open[-1].item if self._open else None

    def _keep(self, line: Line) -> None:
        item = self._enclosing_item()
        self._add_line(line, self._loose if item is None else self.items[item].body)

    def _keep_unindented(self, line: Line) -> None:
        item = self._enclosing_item()
        self._add_line(line, self._loose if item is None else self.items[item].below)

    def _add_line(self, line: Line, place: list[Line]) -> None:
        place.append(line)
        if line.kind in ("bullet", "text", "row"):
            self.other_lines.append(line)


def _closes_fence(raw: RawLine, fence: _Hidden) -> bool:
    if raw.bullet or raw.quotes != fence.quotes or raw.indent >= fence.indent + 4:
        return False
    return raw.text.startswith(fence.closer) and not raw.text.strip(fence.closer[0])


def _is_underline(raw: RawLine) -> bool:
    """Say whether a line makes a heading of the text above it."""
    return raw.is_rule and raw.text[0] in "-=" and " " not in raw.text


def _is_table_rule(text: str) -> bool:
    return "-" in text and not text.strip("|-: \t")
