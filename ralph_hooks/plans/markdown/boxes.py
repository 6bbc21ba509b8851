"""Finding the box and the title in one line: a list item, a heading or a table row."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ralph_hooks.plans.markdown.parts import Box

_DONE_MARKS = ("x", "X", "✓", "✔", "✅", "☑")
_BRACKETS = r"\[(?P<mark> ?[xX✓✔✅☑]\ufe0f? ?|\s{0,3}|[-~/!?>.])\](?![(\[:])"
_LEADING_BOX = re.compile(rf"(?P<emphasis>\*\*|__|~~|){_BRACKETS}(?P<star>\\?\*(?=\s))?\s*(?=\S)")
# In a heading or a cell, "[]" is more likely a type, and a box inside code is an example.
_CODE_OR_BOX = re.compile(rf"`[^`]*`|(?<![\w\]])(?!\[\]){_BRACKETS}")
_CELL = re.compile(r"(?:\\.|[^|\\])+")
_TITLE_COLUMN = r"(?i)\b(task|title|job|item|feature|story|step|name|description|summary|what)s?\b"
_STATE = r"(?i)not started|to ?do|open|pending|planned|in progress|blocked|done|completed?|incomplete|yes|no"
_MOST_CELLS = 50


def is_done(mark: str) -> bool:
    return mark.strip(" \ufe0f") in _DONE_MARKS


def names_a_state(text: str) -> bool:
    """Say whether a text only says what a box means, as "Not started" does."""
    return bool(re.fullmatch(_STATE, text.strip("*_=:.-–— ")))


def in_bullet(text: str, offset: int) -> Box | None:
    """Find the box that a list item begins with. `text` follows the bullet, and starts at `offset` in the file."""
    found = _LEADING_BOX.match(text)
    if not found:
        return None
    title = text[found.end() :]
    if emphasis := found["emphasis"]:
        title = title.replace(emphasis, "", 1).strip() or title
    return Box(offset + found.start("mark"), offset + found.end("mark"), title, bool(found["star"]))


def in_heading(text: str, offset: int) -> Box | None:
    """Find a box anywhere in a heading. Its title is the rest."""
    box = _anywhere(text, offset)
    return box if box and box.title else None


def _anywhere(text: str, offset: int) -> Box | None:
    if "[" not in text:
        return None
    boxes = [found for found in _CODE_OR_BOX.finditer(text) if found["mark"] is not None]
    if len(boxes) != 1:
        return None
    found = boxes[0]
    before = text[: found.start()].strip().removeprefix("- ").removesuffix("-")
    title = f"{before} {text[found.end() :].strip()}".strip()
    return Box(offset + found.start("mark"), offset + found.end("mark"), title)


def cells(row: str) -> list[re.Match[str]]:
    return list(_CELL.finditer(row))[:_MOST_CELLS]


def in_row(row: str, offset: int, columns: Sequence[str]) -> list[Box]:
    """Find a table row's boxes. Where it has several, each is a task that is named after its column."""
    boxes: list[tuple[str, Box]] = []
    others: list[tuple[str, str]] = []
    for number, cell in enumerate(cells(row)):
        column = columns[number] if number < len(columns) else ""
        box = _anywhere(cell[0], offset + cell.start())
        if box and _starts_or_ends_cell(cell[0]):
            boxes.append((column, box))
        elif cell[0].strip():
            others.append((column, cell[0].strip()))
    title_cell = _title_cell(others)
    row_title = title_cell[1] if title_cell else ""
    found = []
    for column, box in boxes:
        if len(boxes) == 1 and _is_wordy(box.title) and not names_a_state(box.title):
            found.append(box._replace(cells=others))
        elif row_title and not names_a_state(row_title):  # or else the row is part of a legend
            title = row_title if len(boxes) == 1 else f"{row_title}: {column or box.title}"
            found.append(box._replace(title=title, cells=[cell for cell in others if cell is not title_cell]))
    return found


def _starts_or_ends_cell(cell: str) -> bool:
    bare = cell.strip("-*_ \t")
    return bare.startswith("[") or bare.endswith("]")


def _is_wordy(text: str) -> bool:
    """Say whether a text is more than a number or an id such as T-12."""
    return any(char.isalpha() for char in text) and not re.fullmatch(r"\W*[A-Za-z]{0,5}[-#]?\d[\w.-]*\W*", text[:40])


def _title_cell(others: Sequence[tuple[str, str]]) -> tuple[str, str] | None:
    """Choose the cell that names a row: the first with words in a column such as Task, or else in any column."""
    wordy = [cell for cell in others if _is_wordy(cell[1])]
    in_title_column = [cell for cell in wordy if re.search(_TITLE_COLUMN, cell[0])]
    return next(iter(in_title_column or wordy or others), None)
