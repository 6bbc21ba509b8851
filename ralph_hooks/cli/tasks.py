"""`ralph tasks`: show, check and trim a plan."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from ralph_hooks.cli.common import json_option, project_store, say
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.core.text import decode, listed, one_line, plural
from ralph_hooks.store import Store
from ralph_hooks.workspace import layout

if TYPE_CHECKING:
    from ralph_hooks.plans import Plan

MOST_MISTAKES = 50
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
    parked: Mapping[str, str]

    def load(self) -> Plan:
        from ralph_hooks import plans

        return plans.load(self.path, self.sections)


@contextmanager
def _chosen(given: Path | None) -> Iterator[Chosen]:
    from ralph_hooks import engine

    parent = click.get_current_context().parent
    given = given or (parent.params.get("plan") if parent else None)
    with project_store() as (store, project):
        loop = next((loop for loop in store.loops(project, 1) if loop.settings.plan), None)
        if loop:
            used = project / loop.settings.plan
            if not given or os.path.realpath(given) == os.path.realpath(used):
                yield Chosen(store, project, given or used, loop.settings.optional_sections, loop.plan.parked)
                return
        settings = engine.configure(project, {}, False).settings
        yield Chosen(store, project, given or project / (settings.plan or layout.PLAN), settings.optional_sections, {})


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
        loaded = chosen.load()
    parked = {task.id: chosen.parked[task.id] for task in loaded.tasks if task.id in chosen.parked and not task.done}
    first = next(iter(ready(loaded.tasks, parked)), None)
    if as_json:
        from ralph_hooks.views.output import PlanStatus

        click.echo(PlanStatus.of(loaded.format, loaded.tasks, parked, first).as_json())
    else:
        say("\n".join(_lines(loaded.tasks, parked, first)))


@command.command()
@plan_option
def check(plan: Path | None) -> None:
    """Check a plan, and name the line or path of each mistake."""
    from ralph_hooks import plans, schemas
    from ralph_hooks.plans.json_formats import shape

    with _chosen(plan) as chosen:
        data, name = plans.contents(chosen.path), str(chosen.path)
    try:
        value = json.loads(decode(data))
        mistakes = list(islice(schemas.mistakes(shape(value, name)[0], value), MOST_MISTAKES + 1))
    except (ValueError, RecursionError):
        mistakes = []  # reading it says whether it is Markdown or broken JSON
    if mistakes:
        lines = mistakes[:MOST_MISTAKES] + ["and more"] * (len(mistakes) > MOST_MISTAKES)
        raise UsageError("\n  ".join([f"{name} does not fit its schema:", *lines]))
    loaded = plans.read(data, name, chosen.sections)
    checks = sum(bool(task.check) for task in loaded.tasks)
    say(f"{name} is a valid {loaded.format} plan: {plural(len(loaded.tasks), 'task')}, {checks:,} with a check.")


@command.command()
@click.argument("name", metavar="ID")
@plan_option
def drop(name: str, plan: Path | None) -> None:
    """Remove a task and its sub-tasks, so that no loop puts them back.

    The start of the task's title will do for ID.
    """
    from ralph_hooks import engine

    with _chosen(plan) as chosen:
        before = chosen.load()
        task = _named(before, name)
        engine.drop_task(chosen.store, chosen.project, chosen.path.absolute(), task.id, chosen.sections)
    parts = " and its sub-tasks" if any(other.parent == task.id for other in before.tasks) else ""
    say(f"Dropped '{one_line(task.label)}'{parts} from {before.name}.")


def _named(plan: Plan, name: str) -> Task:
    start = name.strip().casefold()
    found = (
        [task for task in plan.tasks if task.id == name]
        or [task for task in plan.tasks if start in (task.id.casefold(), task.title.casefold())]
        or [task for task in plan.tasks if start and task.title.casefold().startswith(start)]
    )
    if not found:
        raise UsageError(f"{plan.name} has no task '{one_line(name, 60)}'. `ralph tasks` lists them.")
    if len(found) > 1:
        raise UsageError(f"'{one_line(name, 60)}' could be {listed([task.id for task in found])}. Give one of these.")
    return found[0]


def _lines(tasks: Sequence[Task], parked: Mapping[str, str], first: Task | None) -> Iterator[str]:
    done, depths = {task.id for task in tasks if task.done}, {"": -1}
    parents = {task.id: task.parent for task in tasks}
    for task in tasks:
        depths[task.id] = depths[task.parent] + 1
        waits = [name for name in task.depends if name not in done and parents[name] != task.id and not task.done]
        notes = [
            "cancelled" if task.cancelled else "optional" if task.optional else "",
            f"after {listed(waits, 3)}" if waits else "",
            f"check: {one_line(task.check, 80)}" if task.check else "",
            f"parked: {one_line(parked[task.id])}" if task.id in parked else "",
        ]
        label = one_line(task.label)
        remark = f"  ({'; '.join(filter(None, notes))})" if any(notes) else ""
        yield f"{'  ' * min(depths[task.id], 8)}[{'x' if task.done else ' '}] {label}{remark}"
    left = "No task is ready." if required(tasks) else "No required task is open."
    yield f"\n{len(done):,} of {plural(len(tasks), 'task')} done. {f'Next: {one_line(first.label)}' if first else left}"
