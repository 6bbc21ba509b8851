"""What each part of the monitor shows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Group
from rich.table import Table
from rich.text import Text

from ralph_hooks.core import messages
from ralph_hooks.core.lifecycle import add_time
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import duration, one_line, plural, visible
from ralph_hooks.views import labels, styled
from ralph_hooks.views.history import Row
from ralph_hooks.views.labels import Said, Tone
from ralph_hooks.views.monitor.feed import Feed
from ralph_hooks.views.styled import line


def header(loop: Loop, now: float) -> Group:
    state, top = labels.state(loop), Table.grid(expand=True, padding=(0, 1))
    top.add_column(no_wrap=True)
    top.add_column(justify="right", ratio=1)
    about = f"{loop.id} · {labels.where(loop)} · {one_line(Path(loop.project).name, 40)}"
    top.add_row(line(styled.badge(state), " ", messages.position(loop)), line((about, "dim")))
    parts = [line((labels.headline(loop), "bold"))]
    if loop.state == "waiting":
        left = duration(max(0, math.ceil(loop.wake_at - now)))
        parts.append(Text.assemble((f"Goes on in {left}", "bold"), f", at {labels.clock(loop.wake_at)}. "))
        parts[-1].append(visible(loop.reason))
    elif not loop.active or loop.pause_requested:
        parts.append(styled.sentence(labels.why(loop)))
    return Group(top, *parts)


def bar(share: float, width: int, colour: str) -> Text:
    """Full only when the whole is reached, and empty only at nothing."""
    full = width if share >= 1 else min(math.ceil(share * width), width - 1)
    return Text.assemble(("━" * full, colour), ("─" * (width - full), "dim"))


def plan(feed: Feed, width: int, height: int) -> Group:
    loop = feed.loop
    if not feed.tasks:
        checks = [styled.check(check) for check in loop.checks]
        none = "Not run yet." if loop.settings.verify else "There is no --verify check, so done can only be claimed."
        return Group(*checks or [Text(none, "dim")])
    count = f" {loop.plan.done:,} of {loop.plan.total:,}"
    progress = line(bar(loop.plan.done / max(loop.plan.total, 1), max(width - len(count), 1), "green"), count)
    now, parked, done, ahead = _tasks(feed)
    room = max(height - 1, 1)
    if len(now) + len(parked) + len(done) + len(ahead) <= room:
        return Group(progress, *(_task(*task, width) for task in (*done, *now, *parked, *ahead)))
    # What is under way comes first, then what needs a person; the last finished task shows where it stands.
    room = max(room - 1, 1)
    shown = [*now, *parked, *ahead][: max(room - bool(done), len(now) + len(parked))][:room]
    shown = [*done[max(len(done) - (room - len(shown)), 0) :], *shown]
    rest = len(now) + len(parked) + len(done) + len(ahead) - len(shown)
    return Group(progress, *(_task(*task, width) for task in shown), line((f"  and {rest:,} more", "dim")))


def _tasks(feed: Feed) -> tuple[list[tuple[Said, str]], ...]:
    """Those under way, parked, done and ahead, each with a remark."""
    loop, workers = feed.loop, {worker.plan.focus: worker for worker in feed.past.workers}
    current = loop.plan.current.id if loop.plan.current and not loop.settings.parallel else ""
    groups: tuple[list[tuple[Said, str]], ...] = ([], [], [], [])
    now, parked, done, ahead = groups
    for task in feed.tasks:
        if task.done:
            done.append((Said(task.label, "good"), ""))
        elif task.id in loop.plan.parked:
            parked.append((Said(task.label, "warn"), "parked"))
        elif worker := workers.get(task.id):
            doing = {"running": f"iteration {worker.iteration}", "done": "to merge"}.get(worker.state, worker.state)
            doing = f"waits until {labels.clock(worker.wake_at)}" if worker.state == "waiting" else doing
            now.append((Said(task.label, "busy" if worker.state == "done" else labels.state(worker).tone), doing))
        elif task.id == current:
            now.append((Said(task.label, "busy"), ""))
        elif not task.cancelled:
            ahead.append((Said(task.label), "optional" if task.optional else ""))
    return groups


def _task(task: Said, remark: str, width: int) -> Text:
    text = styled.marked(task._replace(text=one_line(task.text)))
    text.stylize("bold" if task.tone == "busy" else "", 2)
    if remark:
        text.truncate(max(width - len(remark) - 1, 1), overflow="ellipsis", pad=True)
        text.append(f" {remark}", "dim")
    return text


def limits(feed: Feed, now: float) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(style="dim", no_wrap=True)
    table.add_column(ratio=1, no_wrap=True)
    table.add_column()
    for name, used, limit, share in _budgets(feed, now):
        gauge = bar(share, 8, "red" if share >= 1 else "yellow" if share >= 0.8 else "blue") if limit else Text()
        table.add_row(Text(name), line(used, (f" of {limit}" if limit else "", "dim")), gauge)
    breaker = feed.loop.breaker
    tone: Tone = "good" if breaker.state == "closed" else "bad" if breaker.state == "open" else "warn"
    idle = Text(f"{breaker.idle} idle" if breaker.idle else "", "dim")
    table.add_row(Text("Breaker"), styled.marked(Said(one_line(breaker.state), tone)), idle)
    return table


def _budgets(feed: Feed, now: float) -> Iterator[tuple[str, str, str, float]]:
    loop, settings, usage = add_time(feed.loop, now), feed.loop.settings, feed.usage
    budgets: list[tuple[str, float, float, Callable[[float], str]]] = [
        ("Iterations", loop.finished, settings.max_iterations, "{:,}".format),
        ("Time", int(loop.seconds), settings.max_time, duration),
    ]
    if loop.tokens or settings.max_tokens:
        budgets.append(("Tokens", loop.tokens, settings.max_tokens, labels.amount))
    if loop.cost_usd is not None or settings.max_cost:
        budgets.append(("Cost", loop.cost_usd or 0, settings.max_cost, labels.money))
    if usage and settings.calls:
        budgets.append(("Calls/hour", usage.calls, settings.calls, "{:,}".format))
    if usage and settings.hourly_tokens:
        budgets.append(("Tokens/hour", usage.tokens, settings.hourly_tokens, labels.amount))
    for name, used, limit, show in budgets:
        yield name, show(used), show(limit) if limit else "", used / (limit or 1)
    if loop.deadline:
        yield "Until", labels.clock(loop.deadline), "", 0
    if loop.waited >= 1:
        yield "Waited", duration(int(loop.waited)), "", 0


def output(feed: Feed) -> Text:
    text = Text(visible(feed.output.rstrip("\n")))
    text.highlight_regex(r"(?m)^(\[[^]\n]*\] )?> .*", "dim")  # tool calls, so that the agent's words stand out
    return text


def events(feed: Feed) -> Text:
    shown = []
    for loop, event in feed.past.events[-100:]:
        source = f"{labels.headline(loop, 30)}: " if loop.parent else ""
        said = labels.event(event)
        said, text = said._replace(text=source), styled.sentence(said.text)
        shown.append(Text.assemble((f"{labels.clock(event.at)} ", "dim"), styled.marked(said), text))
    return Text("\n").join(shown) if shown else Text("Nothing yet.", "dim")


def story(feed: Feed) -> Text:
    """The ending in full, as the header has room for only its start, and then the events."""
    loop = feed.loop
    detail = styled.diff(loop.detail) if loop.detail.startswith("diff ") else Text(visible(loop.detail))
    return Text("\n\n").join(part for part in (styled.sentence(labels.reason(loop)), detail, events(feed)) if part)


def iteration(row: Row, diff: str, missing: str) -> Text:
    done = row.iteration
    spent = messages.spent(done.tokens, done.cost_usd, round(done.seconds, 1))
    parts = [Text.assemble(styled.marked(labels.outcome(done)), (f"  {spent}" if row.number else "", "dim"))]
    parts += [Text(row.task)] if row.task else []
    for check in done.checks:
        parts.append(styled.check(check))
        if check.output and not check.passed:
            parts.append(Text(visible(check.output.strip("\n")), "dim"))
    if row.number:
        parts += [Text(f"\nChanges: {messages.changes(done)}", "bold"), styled.sentence(missing), styled.diff(diff)]
    if done.reply:
        parts += [Text("\nThe agent's reply", "bold"), Text(visible(done.reply))]
    return Text("\n").join(part for part in parts if part)


def choice(loop: Loop) -> list[Text]:
    facts = (Text(fact, "dim") for fact in (loop.id, plural(loop.finished, "iteration")))
    return [styled.marked(labels.state(loop)), *facts, Text(labels.headline(loop, 60))]
