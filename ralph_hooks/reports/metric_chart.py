"""A loop's number, attempt by attempt, as the monitor and the report chart it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ralph_hooks.core.model import Loop
from ralph_hooks.reports.history import Row

Kind = Literal["baseline", "kept", "reverted", "unmeasured"]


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
