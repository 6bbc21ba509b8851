"""The monitor's list of tasks, cut to the room that it has. With no plan, it lists the checks."""

from __future__ import annotations

from typing import NamedTuple

from rich.console import Group
from rich.text import Text

from ralph_hooks.core.model import Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line
from ralph_hooks.reports import labels
from ralph_hooks.reports.labels import Label
from ralph_hooks.views import styled
from ralph_hooks.views.monitor.feed import Feed


class _Item(NamedTuple):
    label: Label
    remark: str = ""


class _Tasks(NamedTuple):
    done: list[_Item]
    under_way: list[_Item]
    parked: list[_Item]
    ahead: list[_Item]


def title(feed: Feed) -> str:
    if feed.past.workers:
        return "Workers"
    return "Plan" if feed.tasks else "Checks"


def draw(feed: Feed, width: int, height: int) -> Group:
    if not feed.tasks:
        return _checks(feed.loop)
    plan = feed.loop.plan
    count = f" {plan.done:,} of {plan.total:,}"
    bar = styled.bar(plan.done / max(plan.total, 1), max(width - len(count), 1), "green")
    progress = styled.line(bar, count)

    tasks = _sort_tasks(feed)
    everything = tasks.done + tasks.under_way + tasks.parked + tasks.ahead
    room = max(height - 1, 1)
    if len(everything) <= room:
        return Group(progress, *(_line(item, width) for item in everything))
    shown = _most_telling(tasks, max(room - 1, 1))
    rest = styled.line((f"  and {len(everything) - len(shown):,} more", "dim"))
    return Group(progress, *(_line(item, width) for item in shown), rest)


def _checks(loop: Loop) -> Group:
    if loop.checks:
        return Group(*(styled.check(check) for check in loop.checks))
    if loop.settings.verify:
        return Group(Text("Not run yet.", "dim"))
    return Group(Text("There is no --verify check, so done can only be claimed.", "dim"))


def _most_telling(tasks: _Tasks, room: int) -> list[_Item]:
    """Choose what is under way, then what needs a person, then the last finished task, then what lies ahead."""
    urgent = (tasks.under_way + tasks.parked)[:room]
    room -= len(urgent)
    kept_for_done = 1 if tasks.done else 0
    ahead = tasks.ahead[: max(room - kept_for_done, 0)]
    room -= len(ahead)
    done = tasks.done[-room:] if room else []
    return done + urgent + ahead


def _sort_tasks(feed: Feed) -> _Tasks:
    loop = feed.loop
    workers = {worker.plan.focus: worker for worker in feed.past.workers}
    current = None if loop.settings.parallel else loop.plan.current
    tasks = _Tasks([], [], [], [])
    for task in feed.tasks:
        if task.done:
            tasks.done.append(_finished(task, loop))
        elif task.id in loop.plan.parked:
            tasks.parked.append(_Item(Label(task.label, "warn"), "parked"))
        elif task.id in workers:
            tasks.under_way.append(_worked_on(task.label, workers[task.id]))
        elif current and task.id == current.id:
            tasks.under_way.append(_Item(Label(task.label, "busy")))
        elif not task.cancelled:
            tasks.ahead.append(_Item(Label(task.label), "optional" if task.optional else ""))
    return tasks


def _finished(task: Task, loop: Loop) -> _Item:
    if task.id not in loop.plan.grades:
        return _Item(Label(task.label, "good"))
    grade = labels.grade(loop.plan.grades[task.id])
    return _Item(Label(task.label, grade.tone), grade.text.lower())


def _worked_on(task: str, worker: Loop) -> _Item:
    if worker.state == "done":
        return _Item(Label(task, "busy"), "to merge")
    label = Label(task, labels.state(worker).tone)
    if worker.state == "running":
        return _Item(label, f"iteration {worker.iteration}")
    if worker.state == "waiting":
        return _Item(label, f"waits until {labels.clock(worker.wake_at)}")
    return _Item(label, worker.state)


def _line(item: _Item, width: int) -> Text:
    text = styled.marked(Label(one_line(item.label.text), item.label.tone))
    if item.label.tone == "busy":
        text.stylize("bold", start=2)  # after the mark
    if item.remark:
        text.truncate(max(width - len(item.remark) - 1, 1), overflow="ellipsis", pad=True)
        text.append(f" {item.remark}", "dim")
    return text
