"""Where a Markdown task's text lies, and where it goes when it is put back."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from ralph_hooks.plans.document import Edit
from ralph_hooks.plans.markdown.parts import Heading, Item

_LINE_END = re.compile(r"\r\n?|\n")
_BLANK = re.compile(r"[\s>]*")


class Layout(NamedTuple):
    """One version of a plan."""

    text: str
    items: Sequence[Item]
    parents: Sequence[int | None]
    headings: Sequence[Heading]


def spans(text: str, item: Item) -> list[tuple[int, int]]:
    """Return where a task's own lines are, with the blank ones between them."""
    found = [(item.line.start, item.line.end)]
    for line in item.body:
        start, end = found[-1]
        if _BLANK.fullmatch(text, end, line.start):
            found[-1] = (start, line.end)
        else:
            found.append((line.start, line.end))
    return found


def edits(new: Layout, old: Layout, lost: Sequence[int], new_index: Mapping[int, int]) -> list[Edit]:
    """Put each lost task above its sub-tasks, or else beside a sibling, or else under its parent or heading."""
    # These map old tasks to positions in the new text.
    starts = _starts(new, old, new_index)
    new_ends = _ends(new)
    ends = {index: new_ends[moved] for index, moved in new_index.items()}

    before = _nearest_siblings(old, range(len(old.items)), new_index)
    after = _nearest_siblings(old, reversed(range(len(old.items))), starts)
    section_ends, lost_headings = _sections(new, old)
    insertions: dict[int, Edit] = {}  # by line, since a table row may hold several tasks
    for index in lost:
        item = old.items[index]
        parent = old.parents[index]
        text = "".join(old.text[start:end] for start, end in spans(old.text, item)).rstrip("\r\n") + "\n"
        if item.form == "heading":
            lost_headings.pop(item.heading, "")  # it comes back as this task
        if index in starts:
            position = starts[index]
        elif index in before:
            position = ends[before[index]]
        elif index in after:
            position = starts[after[index]]
        elif parent in ends and item.form != "heading":
            position = ends[parent]
        else:
            position = section_ends[item.heading]
            text = lost_headings.pop(item.heading, "") + text
        ends[index] = position
        insertions.setdefault(item.line.number, Edit(position, position, text))
    return _with_line_ends(list(insertions.values()), new.text, old.text)


def _ends(layout: Layout) -> list[int]:
    """Return where each task ends, with its sub-tasks."""
    ends = []
    for item in layout.items:
        below = [line for line in item.below if line.kind != "comment"]
        ends.append(max(line.end for line in (item.line, *item.body, *below)))
    for index, parent in reversed(list(enumerate(layout.parents))):
        if parent is not None:
            ends[parent] = max(ends[parent], ends[index])
    return ends


def _starts(new: Layout, old: Layout, new_index: Mapping[int, int]) -> dict[int, int]:
    """Return where each old task starts now. A lost one starts where its first remaining sub-task does."""
    starts = {index: new.items[moved].line.start for index, moved in new_index.items()}
    for index, parent in reversed(list(enumerate(old.parents))):
        if index in starts and parent is not None and parent not in new_index:
            starts[parent] = starts[index]
    return starts


def _nearest_siblings(old: Layout, order: Iterable[int], present: Container[int]) -> dict[int, int]:
    """For each task, find the last one before it in this order that has its parent and heading and is still there."""
    last: dict[tuple[int | None, int | None], int] = {}
    found = {}
    for index in order:
        group = (old.parents[index], old.items[index].heading)
        if group in last:
            found[index] = last[group]
        if index in present:
            last[group] = index
    return found


def _sections(new: Layout, old: Layout) -> tuple[dict[int | None, int], dict[int | None, str]]:
    """Return where the tasks of each old heading go, and the headings that must be put back with them."""
    present: dict[str, list[int]] = {}
    for index, heading in enumerate(new.headings):
        present.setdefault(heading.text, []).append(index)
    starts = [*(heading.line.start for heading in new.headings), len(new.text)]
    ends: dict[int | None, int] = {None: _last_line_end(new.text, 0, starts[0])}
    lost: dict[int | None, str] = {}
    next_start = len(new.text)
    for index, heading in reversed(list(enumerate(old.headings))):
        if present.get(heading.text):
            found = present[heading.text].pop()
            ends[index] = _last_line_end(new.text, starts[found], starts[found + 1])
            next_start = starts[found]
        else:
            ends[index] = next_start
            lost[index] = f"{'#' * heading.level} {heading.text}\n"
    return ends, lost


def _last_line_end(text: str, start: int, end: int) -> int:
    """Find the start of the blank lines that end a section."""
    found = _LINE_END.search(text, start + len(text[start:end].rstrip()), end)
    return found.end() if found else end


def _with_line_ends(insertions: list[Edit], new_text: str, old_text: str) -> list[Edit]:
    """Give the insertions the file's own line ends, and end its last line if one goes after that."""
    size = len(new_text)
    if not new_text.endswith(("\r", "\n")) and any(edit.start == size for edit in insertions):
        insertions = [Edit(size, size, "\n"), *insertions]
    first = _LINE_END.search(new_text) or _LINE_END.search(old_text)
    line_end = first[0] if first else "\n"
    return [edit._replace(text=_LINE_END.sub(line_end, edit.text)) for edit in insertions]
