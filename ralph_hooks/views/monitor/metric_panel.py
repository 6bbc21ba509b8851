"""The monitor's chart of a loop's number, with a column for each of the latest attempts."""

from __future__ import annotations

from rich.console import Group

from ralph_hooks.core import metric_text, numbers
from ralph_hooks.core.model import Loop
from ralph_hooks.reports import metric_chart
from ralph_hooks.views import styled
from ralph_hooks.views.monitor.feed import Feed

TALLEST = 14  # lines of the panel


def title(loop: Loop) -> str:
    if not loop.metric:
        return "Measuring the baseline"
    said = f"Best {metric_text.value(loop.metric, loop.metric.best)}"
    if loop.settings.target is not None:
        return f"{said}, target {numbers.show(loop.settings.target)}"
    return f"{said}, from {numbers.show(loop.metric.baseline)}"


def draw(feed: Feed, width: int, height: int) -> Group:
    lines = metric_chart.draw(feed.loop, feed.past.rows, width, height)
    return Group(*(styled.line(*line) for line in lines))
