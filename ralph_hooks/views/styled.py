"""Loops as Rich text, for the monitor. Only `Text` leaves here: Rich reads a `str` as markup."""

from __future__ import annotations

import math

from rich.text import Text

from ralph_hooks.core.model import Check
from ralph_hooks.core.text import one_line, visible
from ralph_hooks.reports import labels
from ralph_hooks.reports.history import MARKED, NUMERIC, Row
from ralph_hooks.reports.labels import COLOURS, Label

_DIFF = {"file": "bold", "hunk": "cyan", "added": "green", "removed": "red", "same": ""}


def line(*parts: str | Text | tuple[str, str]) -> Text:
    """Text that is cut at the edge instead of wrapping."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def badge(label: Label) -> Text:
    style = "black on yellow" if label.tone == "warn" else f"bold reverse {COLOURS[label.tone]}"
    return Text.assemble((f" {label.text.upper()} ", style))


def marked(label: Label) -> Text:
    """Put a label after its mark. Only the mark is coloured, since yellow words are unreadable on some backgrounds."""
    return line((label.mark, COLOURS[label.tone]), " ", label.text)


def bar(share: float, width: int, colour: str) -> Text:
    """Draw a gauge that is full only when the whole is reached, and empty only at nothing."""
    filled = width
    if share < 1:
        filled = min(math.ceil(share * width), width - 1)
    return Text.assemble(("━" * filled, colour), ("─" * (width - filled), "dim"))


def sentence(text: str) -> Text:
    """Show a sentence with its commands in bold."""
    styled = Text()
    for span in labels.spans(visible(text)):
        if span.is_command:
            styled.append(f"`{span.text}`", "bold")
        else:
            styled.append(span.text)
    return styled


def diff(text: str) -> Text:
    return Text("\n").join(Text(run.text, _DIFF[run.kind]) for run in labels.diff_runs(text))


def check(result: Check) -> Text:
    label = labels.check(result)
    command = marked(Label(one_line(result.command, 300), label.tone))
    return Text.assemble(command, (f"  {label.text}", "dim"))


def cells(row: Row) -> list[Text]:
    """Make a row's cells, one for each of COLUMNS."""
    return [_cell(column, label) for column, label in row.cells().items()]


def _cell(column: str, label: Label) -> Text:
    if column in MARKED:
        return marked(label)
    if column in NUMERIC:
        return Text(label.text, justify="right")
    cell = line(label.text)
    if column == "Changes":
        cell.highlight_regex(r"\+\d+", "green")
        cell.highlight_regex(r"-\d+", "red")
    return cell
