"""A plan as JSON for the store. Releases share it, so keys are only ever added, and unknown ones are ignored."""

from __future__ import annotations

import binascii
import zlib
from collections.abc import Sequence
from typing import Any

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.plans.plan import NO_PINS, Plan, assemble, document_of, pin


def dump(plan: Plan) -> dict[str, Any]:
    # Many tasks share a heading, so each part of a context is stored once, and tasks refer to it by number.
    parts = dict.fromkeys(part for task in plan.tasks for part in task.context)
    numbers = {part: number for number, part in enumerate(parts)}
    return {
        "name": plan.name,
        "format": plan.format,
        "data": binascii.b2a_base64(zlib.compress(plan.data, 1), newline=False).decode(),
        "tasks": [_dump_task(task, numbers) for task in plan.tasks],
        "optional_sections": list(plan.optional_sections),
        "contexts": list(parts),
        "tag": plan.tag,
        "unread": list(plan.unread),
        "notices": list(plan.notices),
    }


def restore(value: dict[str, Any]) -> Plan:
    plan = Plan(
        name=value["name"],
        data=zlib.decompress(binascii.a2b_base64(value["data"])),
        format=value["format"],
        tasks=tuple(_restore_task(fields, value.get("contexts", ())) for fields in value["tasks"]),
        optional_sections=tuple(value["optional_sections"]),
        tag=value.get("tag", ""),
        unread=tuple(value.get("unread", ())),
        notices=tuple(value.get("notices", ())),
    )
    return plan if "contexts" in value else _upgrade(plan)


def _dump_task(task: Task, context_numbers: dict[str, int]) -> dict[str, Any]:
    defaults = {**Task._field_defaults, "title": task.id}
    fields: dict[str, Any] = {}
    for name, value in zip(Task._fields, task):
        if value != defaults.get(name):
            fields[name] = list(value) if isinstance(value, tuple) else value
    if task.context:
        fields["context_parts"] = [context_numbers[part] for part in task.context]
        del fields["context"]
    return fields


def _restore_task(stored: dict[str, Any], contexts: Sequence[str]) -> Task:
    fields: dict[str, Any] = {"title": stored["id"]}
    for name, value in stored.items():
        if name in Task._fields:
            fields[name] = tuple(value) if isinstance(value, list) else value
    fields["context"] = tuple(contexts[number] for number in stored.get("context_parts", ()))
    return Task(**fields)


def _upgrade(plan: Plan) -> Plan:
    """Read a plan that an earlier release stored again, since that release may have missed or misnamed tasks."""
    known = {task.title: task for task in plan.tasks} | {task.id: task for task in plan.tasks}
    try:
        document = document_of(plan)
        tasks = []
        for task in document.tasks:
            earlier = known.get(task.id) or known.get(task.title)
            if earlier:
                task = task._replace(optional=earlier.optional, cancelled=earlier.cancelled)
            tasks.append(pin(task, earlier or NO_PINS))
        return assemble(plan, document, tasks, may_lapse=())
    except UsageError:
        return plan
