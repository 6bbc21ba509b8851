"""From a document to tasks, where that takes no model."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.setup.project import beads, outline, yaml_lists
from ralph_hooks.setup.project.documents import Document
from ralph_hooks.setup.project.work import Work

# JSON with both signs is meant as a task list. Requirements, too, may have a key called "tasks".
_LIST_SIGN = r'"(userStories|stories|features|tasks)"\s*:|^\s*\['
_FIELD_SIGN = r'"(passes|completed|done|dependsOn|dependencies)"\s*:'
_LEAST_SHARE_OF_BOXES = 1 / 3  # a document that merely has a few boxes to tick is no task list


def work_of(document: Document, tasks: Sequence[Task], how: str, goal: str = "", notices: Sequence[str] = ()) -> Work:
    origin = f"{document.name} ({how})"
    return Work(tasks, {document.name: document.text}, origin, goal, (*document.notices, *notices))


def as_task_list(document: Document, optional_sections: Sequence[str]) -> Work | None:
    """Take the tasks of a document that is a task list, or return None. A list with a mistake is an error."""
    if Path(document.name).suffix.lower() == ".jsonl":
        chosen = beads.choose(beads.parse(document.text, document.name))
        return work_of(document, chosen.tasks, "a beads export", notices=chosen.notices)
    text = _as_json_if_yaml(document)
    is_json = _json_value(text, document.name) is not None
    try:
        plan = plans.read(text.encode(), document.name, optional_sections, document.tag)
    except UsageError:
        is_meant_as_list = _has_signs_of_list(text) if is_json else _is_checklist(text)
        if is_meant_as_list:
            raise
        return None
    sections = plans.boxless_sections(plan)
    if plan.format == "markdown" and not _is_checklist(text, apart_from=sections):
        return None
    notices = [*plan.notices, *plans.unread_apart_from_sections(plan)]
    return work_of(document, _with_sections(plan.tasks, sections), "already a task list", notices=notices)


def from_outline(document: Document, optional_sections: Sequence[str]) -> Work:
    """Make tasks from a document's headings and lists."""
    value = _json_value(_as_json_if_yaml(document), document.name)
    text = document.text if value is None else outline.from_json(value)
    tasks = outline.tasks(text, optional_sections)
    if not tasks:
        raise UsageError(
            f"{document.name} has no list or section to make tasks from. Give it a list of requirements, or let an "
            "agent write the plan with `ralph import FILE`."
        )
    return work_of(document, tasks, "its headings and lists")


def _with_sections(tasks: Sequence[Task], sections: Sequence[Task]) -> Sequence[Task]:
    """Add sections that hold no box as tasks, each before the next outermost task, with its priority and phase."""
    waiting = list(sections)
    merged: list[Task] = []
    for task in tasks:
        while waiting and waiting[0].line < task.line and not task.parent:
            merged.append(waiting.pop(0)._replace(priority=task.priority, phase=task.phase))
        merged.append(task)
    last_priority = max(task.priority for task in tasks)
    merged += [section._replace(priority=last_priority, phase=tasks[-1].phase) for section in waiting]
    return tuple(merged)


def _is_checklist(text: str, apart_from: Sequence[Task] = ()) -> bool:
    lines = outline.content_lines(text)
    boxes = sum(bool(re.match(r" *(?:\S{1,5} +)?\[[ xX~-]?\](?!\()|\|.*\[[ xX]\]", line)) for line in lines)
    in_sections = {line.strip() for section in apart_from for line in section.detail.splitlines()}
    unindented = sum(not line.startswith(" ") and line not in in_sections for line in lines)
    return boxes >= max(1, unindented) * _LEAST_SHARE_OF_BOXES


def _has_signs_of_list(text: str) -> bool:
    return bool(re.search(_LIST_SIGN, text) and re.search(_FIELD_SIGN, text))


def _as_json_if_yaml(document: Document) -> str:
    if Path(document.name).suffix.lower() in (".yaml", ".yml"):
        return yaml_lists.to_json(document.text, document.name)
    return document.text


def _json_value(text: str, name: str) -> Any:
    """Return the text's value if it is a JSON object or list, or else None."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if Path(name).suffix.lower() == ".json":
            raise UsageError(f"{name} is damaged: it is not valid JSON ({error}). Fix it first.") from None
        return None
    return value if isinstance(value, (dict, list)) else None
