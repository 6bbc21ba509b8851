"""Loops as Rich text, for the monitor and the terminal. Only `Text` leaves here: Rich reads a `str` as markup."""

from __future__ import annotations

from rich.text import Text

from ralph_hooks.core.model import Check
from ralph_hooks.core.text import duration, one_line, visible
from ralph_hooks.views import labels
from ralph_hooks.views.history import Row
from ralph_hooks.views.labels import COLOURS, Said

COLUMNS = ("#", "Outcome", "Changes", "Checks", "Tokens", "Time", "Task")
NUMERIC = ("#", "Tokens", "Time")
_DIFF = {"file": "bold", "hunk": "cyan", "added": "green", "removed": "red", "same": ""}


def line(*parts: str | Text | tuple[str, str]) -> Text:
    """Text that is cut at the edge instead of wrapping."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def badge(said: Said) -> Text:
    style = "black on yellow" if said.tone == "warn" else f"bold reverse {COLOURS[said.tone]}"
    return Text.assemble((f" {said.text.upper()} ", style))


def marked(said: Said) -> Text:
    """Only the mark is coloured, since yellow words cannot be read on every background."""
    return line((said.mark, COLOURS[said.tone]), " ", said.text)


def sentence(text: str) -> Text:
    pieces = labels.spans(visible(text))
    return Text.assemble(*((f"`{piece}`", "bold") if command else piece for piece, command in pieces))


def diff(text: str) -> Text:
    return Text("\n").join(Text(run, _DIFF[kind]) for kind, run in labels.diff_runs(text))


def check(result: Check) -> Text:
    said = labels.check(result)
    return Text.assemble(marked(said._replace(text=one_line(result.command, 300))), (f"  {said.text}", "dim"))


def cells(row: Row) -> list[Text]:
    """One for each of COLUMNS."""
    iteration = row.iteration
    changes = line(labels.changes(iteration))
    changes.highlight_regex(r"\+\d+", "green")
    changes.highlight_regex(r"-\d+", "red")
    spent = (labels.tokens(iteration.tokens), duration(round(iteration.seconds, 1)) if row.number else labels.NOTHING)
    return [
        Text(str(row.number), justify="right"),
        marked(labels.outcome(iteration)),
        changes,
        marked(labels.checks(iteration.checks)),
        *(Text(text, justify="right") for text in spent),
        line(row.task),
    ]
