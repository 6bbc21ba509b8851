"""The monitor's table of budgets, and the state of the circuit breaker."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rich.table import Table
from rich.text import Text

from ralph_hooks.core.lifecycle import add_time
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import duration, one_line
from ralph_hooks.reports import labels
from ralph_hooks.reports.labels import Label, Tone
from ralph_hooks.views import styled
from ralph_hooks.views.monitor.feed import Feed

_BREAKER_TONES: dict[str, Tone] = {"closed": "good", "open": "bad"}


class _Budget(NamedTuple):
    name: str
    used: float
    limit: float  # 0: there is none
    show: Callable[[float], str] = "{:,}".format


def draw(feed: Feed, now: float) -> Table:
    loop = add_time(feed.loop, now)
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(style="dim", no_wrap=True)
    table.add_column(ratio=1, no_wrap=True)
    table.add_column()
    for budget in _budgets(loop, feed):
        table.add_row(*_cells(budget))
    if loop.deadline:
        table.add_row(Text("Until"), styled.line(labels.clock(loop.deadline)))
    if loop.waited >= 1:
        table.add_row(Text("Waited"), styled.line(duration(int(loop.waited))))

    breaker = loop.breaker
    state = Label(one_line(breaker.state), _BREAKER_TONES.get(breaker.state, "warn"))
    idle = f"{breaker.idle} idle" if breaker.idle else ""
    table.add_row(Text("Breaker"), styled.marked(state), Text(idle, "dim"))
    return table


def _budgets(loop: Loop, feed: Feed) -> Iterator[_Budget]:
    settings = loop.settings
    yield _Budget("Iterations", loop.finished, settings.max_iterations)
    yield _Budget("Time", int(loop.seconds), settings.max_time, duration)
    if loop.tokens or settings.max_tokens:
        yield _Budget("Tokens", loop.tokens, settings.max_tokens, labels.amount)
    if loop.cost_usd is not None or settings.max_cost:
        yield _Budget("Cost", loop.cost_usd or 0, settings.max_cost, labels.money)
    if feed.usage and settings.calls:
        yield _Budget("Calls/hour", feed.usage.calls, settings.calls)
    if feed.usage and settings.hourly_tokens:
        yield _Budget("Tokens/hour", feed.usage.tokens, settings.hourly_tokens, labels.amount)


def _cells(budget: _Budget) -> list[Text]:
    used = budget.show(budget.used)
    if not budget.limit:
        return [Text(budget.name), styled.line(used)]
    share = budget.used / budget.limit
    amounts = styled.line(used, (f" of {budget.show(budget.limit)}", "dim"))
    return [Text(budget.name), amounts, styled.bar(share, 8, _colour(share))]


def _colour(share: float) -> str:
    if share >= 1:
        return "red"
    if share >= 0.8:
        return "yellow"
    return "blue"
