"""The monitor's chart of a loop's number, with a column for each of the latest attempts."""

from __future__ import annotations

from rich.console import Group
from rich.text import Text

from ralph_hooks.core import metric_text, numbers
from ralph_hooks.core.model import Loop
from ralph_hooks.reports import metric_chart
from ralph_hooks.reports.metric_chart import MetricChart, Point
from ralph_hooks.views import styled
from ralph_hooks.views.monitor.feed import Feed

TALLEST = 14  # lines of the panel
_WIDEST_COLUMN = 3
_MARKS = {"baseline": ("○", ""), "kept": ("●", "green"), "reverted": ("✗", "red"), "unmeasured": ("?", "yellow")}


def title(loop: Loop) -> str:
    if not loop.metric:
        return "Measuring the baseline"
    said = f"Best {metric_text.value(loop.metric, loop.metric.best)}"
    if loop.settings.target is not None:
        return f"{said}, target {numbers.show(loop.settings.target)}"
    return f"{said}, from {numbers.show(loop.metric.baseline)}"


def draw(feed: Feed, width: int, height: int) -> Group:
    # With so few lines, a value near the target would look as if it had reached it.
    chart = metric_chart.of(feed.loop, feed.past.rows, target=None)
    if not chart:
        return Group()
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
        line = styled.line((f"{labels.get(level, ''):>{margin}} │", "dim"))
        for point in points:
            line.append(_cell(chart, point, level, levels, column))
        lines.append(line)
    legend = styled.line(_MARKS["kept"], " kept ", _MARKS["reverted"], " reverted ", _MARKS["unmeasured"], " no value")
    return Group(*lines, legend)


def _level(chart: MetricChart, value: float, levels: int) -> int:
    return round(chart.height(value) * (levels - 1))


def _cell(chart: MetricChart, point: Point, level: int, levels: int, width: int) -> Text:
    """Draw a point's mark, on a faint line that follows the best value."""
    filler = "─" if level == _level(chart, point.best, levels) else " "
    if level != _level(chart, point.value, levels):
        return Text(filler * width, "dim")
    mark, colour = _MARKS[point.kind]
    if chart.is_off_scale(point.value):
        mark = "↑" if point.value > chart.high else "↓"
    return Text.assemble((mark, colour), (filler * (width - 1), "dim"))
