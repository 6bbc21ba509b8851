"""Reading a plan, and the two changes that Ralph makes on purpose: a mark and a drop."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import decode_exactly, encode_like, one_line
from ralph_hooks.plans.document import Document, Edit, spliced
from ralph_hooks.plans.graph import linked
from ralph_hooks.plans.json_formats import SHAPES, Json
from ralph_hooks.plans.jsontext import JsonText
from ralph_hooks.plans.markdown import Markdown

MOST_BYTES = 10 * 1024 * 1024
USUAL_SECTIONS = tuple(Settings().optional_sections)


class Plan(NamedTuple):
    name: str  # for messages
    data: bytes  # the file's exact bytes
    format: str  # markdown, spec-kit, kiro, prd, feature-list or taskmaster
    tasks: tuple[Task, ...]  # after `follow`, pinned fields may differ from what `data` says
    optional_sections: tuple[str, ...]


def read(data: bytes, name: str, optional_sections: Sequence[str] = USUAL_SECTIONS) -> Plan:
    document = parse(data, name, tuple(optional_sections))
    return Plan(name, data, document.format, linked(document, document.tasks), tuple(optional_sections))


def load(path: Path, optional_sections: Sequence[str] = USUAL_SECTIONS) -> Plan:
    return read(contents(path), str(path), optional_sections)


def contents(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UsageError(f"There is no plan file at {path}. Name one with --plan, or make one with `ralph init`.")
        _refuse_huge(path.stat().st_size, str(path))
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"The plan {path} cannot be read: {error.strerror}.") from None


def mark(plan: Plan, ids: Iterable[str], done: bool) -> Plan:
    """Tick or clear tasks. No other byte changes."""
    wanted = set(ids)
    if not wanted:
        return plan
    document = reopened(plan)
    indexes = [_index(document, name) for name in wanted]
    edits = [document.marking(index, done) for index in indexes if document.tasks[index].done != done]
    tasks = (x._replace(done=done, cancelled=x.cancelled and not done) if x.id in wanted else x for x in plan.tasks)
    return plan._replace(data=edited(plan.data, document, edits), tasks=tuple(tasks))


def drop(plan: Plan, id: str) -> Plan:
    """Remove a task with its sub-tasks, and other tasks' references to them."""
    old = reopened(plan)
    gone = {_index(old, id)}
    for index, entry in enumerate(old.entries):
        if entry.parent in gone:
            gone.add(index)
    kept = [index for index in range(len(old.tasks)) if index not in gone]
    if not kept:
        raise UsageError(f"'{one_line(id, 60)}' is all that {plan.name} holds. Add another task, or delete the file.")
    data = edited(plan.data, old, old.cutting(gone))
    new, now = reopened(plan, data), {index: place for place, index in enumerate(kept)}
    if [task.done for task in new.tasks] != [old.tasks[index].done for index in kept]:
        raise old.error(old.where(min(gone)), "removing this task would change how others read. Edit the file.")

    # Repeated titles are numbered anew, so references to tasks that stay may need mending too.
    def change(place: int, reference: str) -> list[str] | None:
        meant = old.find(kept[place], reference)
        if meant is None or (meant in now and new.find(place, reference) == now[meant]):
            return None
        return [new.tasks[now[meant]].id] if meant in now else []

    data, new = mended(plan, data, new, change)
    pins = pins_of(plan, old)
    tasks = [
        pinned(task, pins[index])._replace(optional=pins[index].optional, cancelled=pins[index].cancelled)
        for task, index in zip(new.tasks, kept)
    ]
    return plan._replace(data=data, format=new.format, tasks=linked(new, tasks))


@lru_cache(maxsize=2)  # an iteration follows and then marks the same bytes
def parse(data: bytes, name: str, optional_sections: tuple[str, ...]) -> Document:
    _refuse_huge(len(data), name)
    text, problem = decode_exactly(data), f"{name}: no task list found. {SHAPES}"
    if text.lstrip("\ufeff \t\r\n").startswith(("{", "[", "//", "/*", "```json")):
        try:
            document: Document = Json(JsonText(text), name)
        except json.JSONDecodeError as error:
            problem = f"{name}, line {error.lineno}: this is not valid JSON ({error.msg}, column {error.colno})."
        except RecursionError:
            problem = f"{name} is nested too deeply to be a task list."
        else:
            if not document.tasks:
                raise UsageError(f"{name} has no tasks. Add at least one.")
            return document
    # Markdown may begin with a link or a template's braces.
    document = Markdown(text, name, optional_sections)
    if not document.tasks:
        raise UsageError(problem)
    return document


def reopened(plan: Plan, data: bytes | None = None) -> Document:
    return parse(plan.data if data is None else data, plan.name, tuple(plan.optional_sections))


def edited(data: bytes, document: Document, edits: Iterable[Edit]) -> bytes:
    text = spliced(document.text, edits)
    try:
        return encode_like(text, data)
    except UnicodeError:  # text that is put back may not fit the code page that the file has been saved in since
        return text.encode()


def mended(
    plan: Plan, data: bytes, document: Document, change: Callable[[int, str], Sequence[str] | None]
) -> tuple[bytes, Document]:
    edits = [edit for index in range(len(document.tasks)) for edit in document.mending(index, partial(change, index))]
    if not edits:
        return data, document
    data = edited(data, document, edits)
    return data, reopened(plan, data)


def pins_of(plan: Plan, document: Document) -> list[Task]:
    """The plan's tasks in the order of its document. One that another release did not see has no check."""
    known = {task.id: task for task in plan.tasks}
    return [known.get(task.id) or pinned(task, Task("", "")) for task in document.tasks]


def pinned(task: Task, known: Task) -> Task:
    if (task.check, task.agent, task.model) == (known.check, known.agent, known.model):
        return task
    return task._replace(check=known.check, agent=known.agent, model=known.model)


def _index(document: Document, name: str) -> int:
    if name not in document.ids:
        raise UsageError(f"{document.name} has no task '{one_line(name, 60)}'. `ralph tasks` lists them.")
    return document.ids[name]


def _refuse_huge(size: int, name: str) -> None:
    if size > MOST_BYTES:
        raise UsageError(f"{name} is larger than {MOST_BYTES >> 20} MB. Split it into smaller plans.")
