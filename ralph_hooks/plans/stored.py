"""A plan as JSON for the store. Releases share it, so keys are only ever added, and unknown ones are ignored."""

from __future__ import annotations

import binascii
import zlib
from typing import Any

from ralph_hooks.core.tasks import Task
from ralph_hooks.plans.plan import Plan


def dump(plan: Plan) -> dict[str, Any]:
    return {
        "name": plan.name,
        "format": plan.format,
        "data": binascii.b2a_base64(zlib.compress(plan.data, 1), newline=False).decode(),
        "tasks": [_dump_task(task) for task in plan.tasks],
        "optional_sections": list(plan.optional_sections),
    }


def restore(value: dict[str, Any]) -> Plan:
    data = zlib.decompress(binascii.a2b_base64(value["data"]))
    tasks = tuple(_restore_task(fields) for fields in value["tasks"])
    return Plan(value["name"], data, value["format"], tasks, tuple(value["optional_sections"]))


def _dump_task(task: Task) -> dict[str, Any]:
    defaults = {**Task._field_defaults, "title": task.id}
    fields = zip(Task._fields, task)
    return {name: list(x) if isinstance(x, tuple) else x for name, x in fields if x != defaults.get(name)}


def _restore_task(fields: dict[str, Any]) -> Task:
    known: dict[str, Any] = {
        name: tuple(x) if isinstance(x, list) else x for name, x in fields.items() if name in Task._fields
    }
    return Task(**{"title": known["id"], **known})
