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
from ralph_hooks.setup.project import beads, outline
from ralph_hooks.setup.project.documents import Document
from ralph_hooks.setup.project.work import Work

# JSON with both signs is meant as a task list. Requirements, too, may have a key called "tasks".
_SIGNS = r'"(userStories|tasks)"\s*:|^\s*\[', r'"(passes|dependsOn|dependencies)"\s*:'


def work_of(document: Document, tasks: Sequence[Task], how: str, goal: str = "") -> Work:
    return Work(tasks, {document.name: document.text}, f"{document.name} ({how})", goal, document.notices)


def as_task_list(document: Document, optional_sections: Sequence[str]) -> Work | None:
    """None for a document that is no task list. One that is, but has a mistake, is an error."""
    if Path(document.name).suffix.lower() == ".jsonl":
        return work_of(document, beads.tasks(beads.parse(document.text, document.name)), "a beads export")
    if _json(document) is not None:
        certain = all(re.search(sign, document.text) for sign in _SIGNS)
    else:
        certain = outline.is_checklist(document.text)
    try:
        plan = plans.read(document.text.encode(), document.name, optional_sections)
    except UsageError:
        if certain:
            raise
        return None
    return work_of(document, plan.tasks, "already a task list") if certain or plan.format != "markdown" else None


def from_outline(document: Document, optional_sections: Sequence[str]) -> Work:
    value = _json(document)
    tasks = outline.tasks(document.text if value is None else outline.from_json(value), optional_sections)
    if not tasks:
        raise UsageError(
            f"{document.name} has no list or section to make tasks from. Give it a list of requirements, or let an "
            "agent write the plan with `ralph import FILE`."
        )
    return work_of(document, tasks, "its headings and lists")


def _json(document: Document) -> Any:
    """The document's value if it is JSON, or None."""
    try:
        value = json.loads(document.text)
    except (ValueError, RecursionError) as error:
        if Path(document.name).suffix.lower() == ".json":
            raise UsageError(f"{document.name} is damaged: it is not valid JSON ({error}). Mend it first.") from None
        return None
    return value if isinstance(value, (dict, list)) else None
