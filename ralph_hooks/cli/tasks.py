"""`ralph tasks`: show, check and trim a plan."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from ralph_hooks import engine, plans
from ralph_hooks.cli.common import json_option, project_store, say
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.core.text import listed, one_line, plural
from ralph_hooks.engine import known_plan, work, workplace
from ralph_hooks.store import Store
from ralph_hooks.views import output
from ralph_hooks.workspace import layout

_DEEPEST_INDENT = 8
plan_option = click.option(
    "--plan",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"By default the latest loop's plan, or PLAN_FILE in .ralphrc, or {layout.PLAN}.",
)


class Chosen(NamedTuple):
    store: Store
    project: Path
    path: Path
    sections: Sequence[str]
    loop: Loop | None = None  # the latest, if this is its plan

    def load(self) -> plans.Plan:
        return plans.load(self.path, self.sections)

    def as_the_work_has_it(self) -> plans.Plan:
        """Read the plan. A parallel run's ticks reach the file only when its result is delivered."""
        loop = self.loop
        if loop and workplace.is_on_branch(loop) and (loop.role == "lead" or not self.path.exists()):
            return known_plan.load(self.store, loop)
        return self.load()


@contextmanager
def _chosen(given: Path | None, of_branch: bool = True) -> Iterator[Chosen]:
    """Choose the plan. If it is the latest loop's, it is read with that loop's settings, and from its branch."""
    group = click.get_current_context().parent
    if group and not given:
        given = group.params.get("plan")  # as in `ralph tasks --plan FILE check`
    with project_store() as (store, project):
        loop = next((loop for loop in store.loops(project, 1) if loop.settings.plan), None)
        if loop:
            used = project / loop.settings.plan
            if not given or os.path.realpath(given) == os.path.realpath(used):
                path = given or used
                if loop.settings.branch and of_branch:
                    path = Path(loop.project, loop.settings.plan)
                yield Chosen(store, project, path, loop.settings.optional_sections, loop)
                return
        settings = engine.configure(project, {}, False).settings
        path = given or project / (settings.plan or layout.PLAN)
        yield Chosen(store, project, path, settings.optional_sections)


@click.group("tasks", invoke_without_command=True)
@plan_option
@json_option
def command(plan: Path | None, as_json: bool) -> None:
    """Show a plan's tasks, and which is next.

    \b
        ralph tasks --plan prd.json
    """
    if name := click.get_current_context().invoked_subcommand:
        if as_json:
            raise UsageError(f"`ralph tasks {name}` has no --json. Its exit code gives the result.")
        return
    with _chosen(plan) as chosen:
        loaded = chosen.as_the_work_has_it()
    reasons = chosen.loop.plan.parked if chosen.loop else {}
    parked = {task.id: reasons[task.id] for task in loaded.tasks if task.id in reasons and not task.done}
    first = next(iter(ready(loaded.tasks, parked)), None)
    if as_json:
        click.echo(output.PlanStatus.of(loaded.format, loaded.tasks, parked, first).as_json())
    else:
        say("\n".join(_lines(loaded.tasks, parked)))
        say(f"\n{_summary(loaded.tasks, first)}")
        if chosen.loop and workplace.is_on_branch(chosen.loop):
            say(f"That is the plan on branch {chosen.loop.branch}.")
    _warn(loaded)


@command.command()
@plan_option
def check(plan: Path | None) -> None:
    """Check a plan, and name the line of each mistake."""
    with _chosen(plan, of_branch=False) as chosen:
        loaded = chosen.load()
    checks = sum(bool(task.check) for task in loaded.tasks)
    counts = f"{plural(len(loaded.tasks), 'task')}, {checks:,} with a check"
    say(f"{loaded.name} is a valid {loaded.format} plan: {counts}.")
    _warn(loaded)


@command.command()
@click.argument("name", metavar="ID")
@plan_option
def drop(name: str, plan: Path | None) -> None:
    """Remove a task and its sub-tasks, so that no loop puts them back.

    The start of the task's title will do for ID.
    """
    with _chosen(plan) as chosen:
        before = chosen.load()
        task = work.task_named(before.tasks, name, before.name)
        engine.drop_task(chosen.store, chosen.project, chosen.path.absolute(), task.id, chosen.sections)
        loop = chosen.loop
        where = before.name
        if loop and loop.settings.branch:
            where = f"{loop.settings.plan} on branch {loop.branch}"
            if not loop.active:
                workplace.commit_edits(chosen.store, loop, f"Drop the task {task.label}")
    parts = " and its sub-tasks" if any(other.parent == task.id for other in before.tasks) else ""
    say(f"Dropped '{one_line(task.label)}'{parts} from {where}.")


def _warn(plan: plans.Plan) -> None:
    for sentence in (*plan.notices, *plan.unread):
        say(sentence, err=True, fg="yellow")


def _lines(tasks: Sequence[Task], parked: Mapping[str, str]) -> Iterator[str]:
    by_id = {task.id: task for task in tasks}
    depths: dict[str, int] = {}
    for task in tasks:
        depths[task.id] = depths[task.parent] + 1 if task.parent else 0
        indent = "  " * min(depths[task.id], _DEEPEST_INDENT)
        mark = "x" if task.done else " "
        line = f"{indent}[{mark}] {_name(task)}"
        if notes := _notes(task, by_id, parked):
            line += f"  ({'; '.join(notes)})"
        yield line


def _name(task: Task) -> str:
    """Set a task's id apart from its title, since other commands take the id."""
    if task.label == task.id:
        return one_line(task.id)
    return one_line(f"{task.id}: {task.title}")


def _notes(task: Task, by_id: Mapping[str, Task], parked: Mapping[str, str]) -> list[str]:
    notes = []
    if task.cancelled:
        notes.append("cancelled")
    elif task.optional:
        notes.append("optional")
    # That a task waits for its own sub-tasks goes without saying.
    waits = [name for name in task.depends if not by_id[name].done and by_id[name].parent != task.id]
    if waits and not task.done:
        notes.append(f"after {listed(waits, 3)}")
    if task.check:
        notes.append(f"check: {one_line(task.check, 80)}")
    if task.id in parked:
        notes.append(f"parked: {one_line(parked[task.id])}")
    return notes


def _summary(tasks: Sequence[Task], first: Task | None) -> str:
    count = f"{sum(task.done for task in tasks):,} of {plural(len(tasks), 'task')} done."
    if first:
        return f"{count} Next: {_name(first)}"
    if required(tasks):
        return f"{count} No task is ready."
    return f"{count} No required task is open."
