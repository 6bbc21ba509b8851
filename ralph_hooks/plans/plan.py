"""Reading a plan, and the two changes that Ralph makes on purpose: a mark and a drop."""

from __future__ import annotations

import gc
import json
import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import decode_exactly, encode_like, encoding_notices, one_line
from ralph_hooks.plans import json_lists, remarks
from ralph_hooks.plans.document import Document, Edit, splice
from ralph_hooks.plans.graph import link
from ralph_hooks.plans.json_document import Json
from ralph_hooks.plans.jsontext import JsonText
from ralph_hooks.plans.markdown.document import Markdown

MOST_BYTES = 10 * 1024 * 1024
USUAL_SECTIONS = tuple(Settings().optional_sections)
NO_PINS = Task("", "")
_SHAPES = (
    'Ralph reads a Markdown checklist ("- [ ] task"), and JSON lists of objects with a title and a done mark, such as '
    'prd.json ({"userStories": [...]}), feature_list.json and Taskmaster\'s tasks.json. `ralph import FILE` makes a '
    "plan from a YAML list or from prose."
)


class Plan(NamedTuple):
    name: str  # for messages
    data: bytes  # the file's exact bytes
    format: str  # markdown, spec-kit, kiro, prd, feature-list, taskmaster or json
    tasks: tuple[Task, ...]  # during a loop, pinned fields may differ from what `data` says
    optional_sections: tuple[str, ...]
    tag: str = ""  # the Taskmaster tag that is read
    unread: tuple[str, ...] = ()  # sentences on what looks like open work but is no task
    notices: tuple[str, ...] = ()  # other sentences on how the file was read


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A long plan is many small objects that all stay, and looking for garbage among them takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def read(data: bytes, name: str, optional_sections: Sequence[str] = USUAL_SECTIONS, tag: str = "") -> Plan:
    """Read a plan for the first time. `tag` is Taskmaster's current tag, if it is known."""
    document = parse(data, name, tuple(optional_sections), tag)
    document.refuse_mistakes()
    plan = Plan(name, data, document.format, (), tuple(optional_sections), document.tag)
    return assemble(plan, document, document.tasks, may_lapse=document.ids)


def reread(plan: Plan, data: bytes) -> Plan:
    """Read another version of a plan's file as it is written, with nothing pinned or put back."""
    document = document_of(plan, data)
    optional = {task.id for task in plan.tasks if task.optional}
    return assemble(plan._replace(data=data), document, document.tasks, may_lapse=optional)


def refuse_mistakes(plan: Plan) -> None:
    """Refuse a plan with a field that cannot be understood, which `reread` and `follow` let pass."""
    document_of(plan).refuse_mistakes()


def assemble(plan: Plan, document: Document, tasks: Sequence[Task], may_lapse: Container[str]) -> Plan:
    """Give a plan the tasks of its document, tied together.

    An open sub-task of a finished parent lapses, which makes it optional, but only if its id is in `may_lapse`:
    otherwise an agent could skip sub-tasks by ticking their parent.
    """
    tasks = list(tasks)
    found = list(document.remarks)
    under_done: set[int] = set()
    for index, entry in enumerate(document.entries):
        task = tasks[index]
        if entry.parent is not None and (tasks[entry.parent].done or entry.parent in under_done):
            under_done.add(index)
            if task.id in may_lapse and not (task.done or task.cancelled or document.tasks[index].optional):
                tasks[index] = task._replace(optional=True)
                found.append(remarks.Remark(remarks.Kind.DONE_PARENT, task.line, task.label))
    file = os.path.basename(plan.name)
    return plan._replace(
        format=document.format,
        tasks=link(document, tasks),
        unread=tuple(remarks.about_unread_work(file, found)),
        notices=(*encoding_notices(file, plan.data), *remarks.about_reading(file, found)),
    )


def boxless_sections(plan: Plan) -> list[Task]:
    """Make a task of each section that is named like work but holds no box."""
    found = [remark for remark in document_of(plan).remarks if remark.kind is remarks.Kind.BOXLESS_SECTION]
    return [Task(remark.subject, remark.subject, detail=remark.text, line=remark.line) for remark in found]


def unread_apart_from_sections(plan: Plan) -> list[str]:
    """Say what else in the file looks like open work but is no task."""
    found = [remark for remark in document_of(plan).remarks if remark.kind is not remarks.Kind.BOXLESS_SECTION]
    return remarks.about_unread_work(os.path.basename(plan.name), found)


def mark(plan: Plan, ids: Iterable[str], done: bool) -> Plan:
    """Tick or clear tasks. No other byte changes."""
    wanted = set(ids)
    if not wanted:
        return plan
    document = document_of(plan)
    indexes = [_index(document, name) for name in wanted]
    edits = [document.edit_to_mark(index, done) for index in indexes if document.tasks[index].done != done]
    data = apply(plan.data, document, edits)
    tasks = list(plan.tasks)
    for index, task in enumerate(tasks):
        if task.id in wanted:
            tasks[index] = task._replace(done=done, cancelled=task.cancelled and not done)
    if any("\n" in edit.text for edit in edits):  # a JSON task had no mark, so a line was added
        lines = {task.id: task.line for task in document_of(plan, data).tasks}
        tasks = [task._replace(line=lines.get(task.id, 0)) for task in tasks]
    return plan._replace(data=data, tasks=tuple(tasks))


def drop(plan: Plan, id: str) -> Plan:
    """Remove a task with its sub-tasks, and other tasks' references to them."""
    old = document_of(plan)
    gone = {_index(old, id)}
    for index, entry in enumerate(old.entries):
        if entry.parent in gone:
            gone.add(index)
    kept = [index for index in range(len(old.tasks)) if index not in gone]
    if not kept:
        raise UsageError(f"'{one_line(id, 60)}' is all that {plan.name} holds. Add another task, or delete the file.")
    data = apply(plan.data, old, old.edits_to_remove(gone))
    new = document_of(plan, data)
    if [task.done for task in new.tasks] != [old.tasks[index].done for index in kept]:
        raise old.error(old.where(min(gone)), "removing this task would change how others read. Edit the file.")
    new_index = {index: position for position, index in enumerate(kept)}

    # Repeated titles are numbered anew, so references to tasks that stay may need to change too.
    def redirect(position: int, reference: str) -> list[str] | None:
        meant = old.find(kept[position], reference)
        if meant in gone:
            return []
        if meant is None or new.find(position, reference) == new_index[meant]:
            return None
        return [new.tasks[new_index[meant]].id]

    data = redirect_references(data, new, redirect)
    final = document_of(plan, data)
    pins = pins_of(plan, old)
    tasks = [
        pin(task, pins[index])._replace(optional=pins[index].optional, cancelled=pins[index].cancelled)
        for task, index in zip(final.tasks, kept)
    ]
    return assemble(plan._replace(data=data), final, tasks, may_lapse={task.id for task in tasks if task.optional})


@lru_cache(maxsize=2)  # an iteration follows and then marks the same bytes
def parse(data: bytes, name: str, optional_sections: tuple[str, ...], tag: str) -> Document:
    refuse_huge(len(data), name)
    text = decode_exactly(data)
    problem = ""
    if text.lstrip("\ufeff \t\r\n").startswith(("{", "[", "//", "/*", "```json")):
        try:
            return _parse_json(JsonText(text), name, tag)
        except json.JSONDecodeError as error:
            problem = f"{name}, line {error.lineno}: this is not valid JSON ({error.msg}, column {error.colno})."
        except RecursionError:
            problem = f"{name} is nested too deeply to be a task list."
    # Markdown may begin with a link or a template's braces.
    document = Markdown(text, name, optional_sections)
    if document.tasks:
        return document
    if document.has_boxes:
        raise UsageError(f"{name} has no tasks, only placeholders such as 'None'. Add at least one.")
    unread = remarks.about_unread_work(os.path.basename(name), document.remarks)
    if unread or not problem:
        problem = " ".join([f"{name}: no task list found.", *unread, _SHAPES])
    raise UsageError(problem)


def _parse_json(source: JsonText, name: str, tag: str) -> Document:
    found = json_lists.find(source.value, name, tag)
    if not found:
        raise UsageError(f"{name}: no task list found. {_SHAPES}")
    document = Json(source, name, found)
    if not document.tasks:
        where = f" under the tag '{one_line(found.tag, 60)}'" if found.tag else ""
        raise UsageError(f"{name} has no tasks{where}. Add at least one.")
    return document


def document_of(plan: Plan, data: bytes | None = None) -> Document:
    """Parse a plan's text, or another version of it."""
    return parse(plan.data if data is None else data, plan.name, tuple(plan.optional_sections), plan.tag)


def apply(data: bytes, document: Document, edits: Iterable[Edit]) -> bytes:
    """Edit a document, and return it encoded as `data` was."""
    text = splice(document.text, edits)
    try:
        return encode_like(text, data)
    except UnicodeError:  # text that is put back may not fit the code page that the file has been saved in since
        return text.encode(errors="replace")


def redirect_references(data: bytes, document: Document, redirect: Callable[[int, str], Sequence[str] | None]) -> bytes:
    """Rewrite every task's references. `redirect` is given the task's index and one reference."""
    edits = []
    for index in range(len(document.tasks)):
        edits += document.edits_to_redirect(index, partial(redirect, index))
    return apply(data, document, edits) if edits else data


def pins_of(plan: Plan, document: Document) -> list[Task]:
    """Return the plan's tasks in the order of its document. One that another release did not see has no check."""
    known = {task.id: task for task in plan.tasks}
    return [known.get(task.id) or pin(task, NO_PINS) for task in document.tasks]


def pin(task: Task, known: Task) -> Task:
    """Give a task the check, agent and model that the loop started with, whatever the file now says."""
    return task._replace(check=known.check, agent=known.agent, model=known.model)


def _index(document: Document, name: str) -> int:
    if name not in document.ids:
        raise UsageError(f"{document.name} has no task '{one_line(name, 60)}'. `ralph tasks` lists them.")
    return document.ids[name]


def refuse_huge(size: int, name: str) -> None:
    if size > MOST_BYTES:
        raise UsageError(f"{name} is larger than {MOST_BYTES >> 20} MB. Split it into smaller plans.")
