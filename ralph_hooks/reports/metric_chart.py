"""A loop's number, attempt by attempt, as the monitor and the report chart it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ralph_hooks.core import numbers
from ralph_hooks.core.model import Loop
from ralph_hooks.reports.history import Row
from ralph_hooks.reports.lines import Line, Piece

Kind = Literal["baseline", "kept", "reverted", "unmeasured"]
_WIDEST_COLUMN = 3
_MARKS = {
    "baseline": Piece("○"),
    "kept": Piece("●", "green"),
    "reverted": Piece("✗", "red"),
    "unmeasured": Piece("?", "yellow"),
}


class Point(NamedTuple):
    iteration: int
    kind: Kind
    value: float  # the best so far, for an attempt that has no value
    best: float  # once the attempt was kept or reverted


class MetricChart(NamedTuple):
    points: list[Point]
    low: float
    high: float
    target: float | None

    def height(self, value: float) -> float:
        """Place a value between 0 and 1. One that is off the scale stands at its edge."""
        if self.high == self.low:
            return 0.5
        return min(max((value - self.low) / (self.high - self.low), 0), 1)

    def is_off_scale(self, value: float) -> bool:
        return not self.low <= value <= self.high


def of(loop: Loop, rows: Sequence[Row], target: float | None) -> MetricChart | None:
    if not loop.metric:
        return None
    baseline = loop.metric.baseline
    points = [Point(0, "baseline", baseline, baseline)]
    for row in rows:
        attempt = row.iteration.attempt
        if not attempt:
            continue
        if attempt.value is None:
            points.append(Point(row.number, "unmeasured", attempt.best_before, attempt.best_before))
        elif attempt.kept:
            points.append(Point(row.number, "kept", attempt.value, attempt.value))
        else:
            points.append(Point(row.number, "reverted", attempt.value, attempt.best_before))
    shown = _values_in_scale(points, target)
    return MetricChart(points, min(shown), max(shown), target)


def _values_in_scale(points: Sequence[Point], target: float | None) -> list[float]:
    """One attempt that is far worse must not flatten all the gains."""
    values = [point.best for point in points]
    if target is not None:
        values.append(target)
    span = max(values) - min(values)
    lowest = min(values) - span
    highest = max(values) + span
    return values + [point.value for point in points if not span or lowest <= point.value <= highest]


def draw(loop: Loop, rows: Sequence[Row], width: int = 76, height: int = 9) -> list[Line]:
    """Draw the chart as text, with a column for each of the latest attempts."""
    # With so few lines, a value near the target would look as if it had reached it.
    chart = of(loop, rows, target=None)
    if not chart:
        return []
    levels = max(height - 1, 2)
    labels = {0: numbers.show(chart.low), levels - 1: numbers.show(chart.high)}
    if chart.low == chart.high:
        labels = {_level(chart, chart.low, levels): numbers.show(chart.low)}
    margin = max(map(len, labels.values()))
    room = max(width - margin - 2, 1)
    points = chart.points[-room:]
    column = min(room // len(points), _WIDEST_COLUMN)

    lines = []
    for level in reversed(range(levels)):
        line = [Piece(f"{labels.get(level, ''):>{margin}} │", "dim")]
        for point in points:
            line += _cell(chart, point, level, levels, column)
        lines.append(line)
    legend = [_MARKS["kept"], Piece(" kept "), _MARKS["reverted"], Piece(" reverted ")]
    return [*lines, [*legend, _MARKS["unmeasured"], Piece(" no value")]]


def _level(chart: MetricChart, value: float, levels: int) -> int:
    return round(chart.height(value) * (levels - 1))


def _cell(chart: MetricChart, point: Point, level: int, levels: int, width: int) -> Line:
    """Draw a point's mark, on a faint line that follows the best value."""
    filler = "─" if level == _level(chart, point.best, levels) else " "
    if level != _level(chart, point.value, levels):
        return [Piece(filler * width, "dim")]
    mark = _MARKS[point.kind]
    if chart.is_off_scale(point.value):
        mark = mark._replace(text="↑" if point.value > chart.high else "↓")
    return [mark, Piece(filler * (width - 1), "dim")]
