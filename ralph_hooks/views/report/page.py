"""The report as one HTML page, which has no script and loads nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from ralph_hooks.core import messages, text
from ralph_hooks.views import labels
from ralph_hooks.views.history import Row
from ralph_hooks.views.report.digest import Digest, Size, effort, omissions

SIZE = Size(rows=300, items=200, opened=100, diff=100_000, output=6000, total=1_000_000)
_COLUMNS = 40


class Column(NamedTuple):
    label: str
    passing: float | None  # the share of the checks that pass
    value: float
    height: float  # as a share of the highest


class Chart(NamedTuple):
    measure: str
    peak: str
    span: int  # iterations in a column
    columns: list[Column]


def chart(rows: Sequence[Row]) -> Chart | None:
    """Checks and tokens by iteration; time stands in where the agent reports no tokens."""
    rows = [row for row in rows if row.number]
    if len(rows) < 2:
        return None
    by_tokens, span = any(row.iteration.tokens for row in rows), -(-len(rows) // _COLUMNS)
    columns = []
    for start in range(0, len(rows), span):
        group = rows[start : start + span]
        results = [check.passed for row in group for check in row.iteration.checks]
        value = sum(row.iteration.tokens if by_tokens else row.iteration.seconds for row in group) / len(group)
        label = f"{group[0].number}–{group[-1].number}" if len(group) > 1 else str(group[0].number)
        columns.append(Column(label, sum(results) / len(results) if results else None, value, 0))
    peak = max(column.value for column in columns)
    columns = [column._replace(height=column.value / (peak or 1)) for column in columns]
    if by_tokens:
        return Chart("Tokens", labels.amount(peak), span, columns)
    return Chart("Time", text.duration(peak), span, columns)


def _shown(value: object) -> object:
    return text.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def render(digest: Digest) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        digest._asdict(),
        chart=chart(digest.rows),
        omissions=omissions(digest),
        effort=effort,
        labels=labels,
        messages=messages,
        text=text,
    )
