"""The report as one HTML page, which has no script and loads nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import mean
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from ralph_hooks.core import grades, messages, metric_text, text
from ralph_hooks.reports import labels, metric_chart
from ralph_hooks.reports.digest import PROOF_HEADING, Digest, Size, effort, omissions
from ralph_hooks.reports.history import Row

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
    """Chart checks and tokens by iteration. Time stands in where the agent reports no tokens."""
    rows = [row for row in rows if row.number]
    if len(rows) < 2:
        return None
    by_tokens = any(row.iteration.tokens for row in rows)
    span = math.ceil(len(rows) / _COLUMNS)
    columns = [_column(rows[start : start + span], by_tokens) for start in range(0, len(rows), span)]
    peak = max(column.value for column in columns)
    if peak:
        columns = [column._replace(height=column.value / peak) for column in columns]
    if by_tokens:
        return Chart("Tokens", labels.amount(peak), span, columns)
    return Chart("Time", text.duration(peak), span, columns)


def _column(rows: Sequence[Row], by_tokens: bool) -> Column:
    label = str(rows[0].number)
    if len(rows) > 1:
        label += f"–{rows[-1].number}"
    standing = [row.iteration for row in rows if not row.iteration.was_set_aside]
    results = [check.passed for iteration in standing for check in iteration.checks]
    passing = mean(results) if results else None
    value = mean(row.iteration.tokens if by_tokens else row.iteration.seconds for row in rows)
    return Column(label, passing, value, height=0)


def _make_visible(value: object) -> object:
    """Spell out control characters in whatever the template prints, apart from its own markup."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.visible(value)
    return value


def render(digest: Digest) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_make_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        digest._asdict(),
        chart=chart(digest.rows),
        metric_chart=metric_chart.of(digest.loop, digest.rows, digest.loop.settings.target),
        metric_text=metric_text,
        omissions=omissions(digest),
        effort=effort,
        proof_heading=PROOF_HEADING,
        grade_counts=grades.of_tasks_counted(digest.loop),
        labels=labels,
        messages=messages,
        text=text,
    )
