"""Where a Markdown task's text lies, and where it goes when it is put back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ralph_hooks.plans.document import Edit
from ralph_hooks.plans.scanner import Item

if TYPE_CHECKING:
    from ralph_hooks.plans.markdown import Markdown


def spans(text: str, item: Item) -> list[tuple[int, int]]:
    """A task's own lines, with the blank ones between them."""
    found = [(item.line.start, item.line.end)]
    blank = re.compile(r"[\s>]*")
    for line in item.body:
        if blank.fullmatch(text, found[-1][1], line.start):
            found[-1] = (found[-1][0], line.end)
        else:
            found.append((line.start, line.end))
    return found


def restoring(new: Markdown, old: Markdown, lost: Sequence[int], now: Mapping[int, int]) -> list[Edit]:
    """Each task goes above its sub-tasks, or else beside a sibling, or else under its parent or heading."""
    ends = [(item.body[-1] if item.body else item.line).end for item in new.items]
    for index, entry in reversed(list(enumerate(new.entries))):
        if entry.parent >= 0:
            ends[entry.parent] = max(ends[entry.parent], ends[index])
    starts = {index: new.items[place].line.start for index, place in now.items()}
    for index, entry in reversed(list(enumerate(old.entries))):
        if index in starts and entry.parent >= 0 and entry.parent not in now:
            starts[entry.parent] = starts[index]
    before = _siblings(old, range(len(old.items)), now)
    after = _siblings(old, reversed(range(len(old.items))), starts)
    under, missing = _headings(new, old)

    places, edits = {index: ends[place] for index, place in now.items()}, []
    for index in lost:
        item, parent = old.items[index], old.entries[index].parent
        text = "".join(old.text[start:end] for start, end in spans(old.text, item)).rstrip("\r\n") + "\n"
        if index in starts:
            place = starts[index]
        elif index in before:
            place = places[before[index]]
        elif index in after:
            place = starts[after[index]]
        elif parent in places:
            place = places[parent]
        else:
            place, text = under[item.heading], missing.pop(item.heading, "") + text
        places[index] = place
        edits.append(Edit(place, place, text))

    if new.text[-1] not in "\r\n" and any(edit.start == len(new.text) for edit in edits):
        edits.insert(0, Edit(len(new.text), len(new.text), "\n"))
    line_end = re.search(r"\r\n?|\n", new.text + old.text + "\n")
    assert line_end
    return [edit._replace(text=re.sub(r"\r\n?|\n", line_end[0], edit.text)) for edit in edits]


def _siblings(old: Markdown, order: Iterable[int], present: Mapping[int, int]) -> dict[int, int]:
    """For each task, the last one before it in this order that has its parent and heading and is still there."""
    last: dict[tuple[int, int], int] = {}
    found = {}
    for index in order:
        group = (old.entries[index].parent, old.items[index].heading)
        if group in last:
            found[index] = last[group]
        if index in present:
            last[group] = index
    return found


def _headings(new: Markdown, old: Markdown) -> tuple[dict[int, int], dict[int, str]]:
    """Where the tasks of each old heading go, and the text of the headings that must be put back with them."""
    present: dict[str, list[int]] = {}
    for index, heading in enumerate(new.headings):
        present.setdefault(heading.text, []).append(index)
    starts = [*(heading.start for heading in new.headings), len(new.text)]
    under, missing, following = {-1: _last_line_end(new.text, 0, starts[0])}, {}, len(new.text)
    for index, heading in reversed(list(enumerate(old.headings))):
        if present.get(heading.text):
            found = present[heading.text].pop()
            under[index], following = _last_line_end(new.text, starts[found], starts[found + 1]), starts[found]
        else:
            under[index], missing[index] = following, f"{'#' * heading.level} {heading.text}\n"
    return under, missing


def _last_line_end(text: str, start: int, end: int) -> int:
    """The start of the blank lines that end a section."""
    found = re.compile(r"\r\n?|\n").search(text, start + len(text[start:end].rstrip()), end)
    return found.end() if found else end
