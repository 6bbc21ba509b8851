"""Makes the JSON Schemas of the usual JSON plans from the table of fields that the reader uses."""

from typing import Any

from ralph_hooks.plans import json_fields as fields
from ralph_hooks.plans.document import MOST_TASKS

_TASK = {"$ref": "#/$defs/task"}
_LIST = {"type": "array", "minItems": 1, "maxItems": MOST_TASKS, "items": _TASK}


def _holding(key: str, inner: Any) -> dict[str, Any]:
    return {"type": "object", "required": [key], "properties": {key: inner}}


_TAGS = {"type": "object", "minProperties": 1, "additionalProperties": {"properties": {"tasks": {"items": _TASK}}}}
SHAPES: dict[str, dict[str, Any]] = {
    "prd": {"title": "prd.json", **_holding("userStories", _LIST)},
    "feature-list": {"title": "feature_list.json", "anyOf": [_LIST, _holding("features", _LIST)]},
    "taskmaster": {
        "title": "Taskmaster tasks.json",
        "if": _holding("tasks", {"type": "array"}),
        "then": _holding("tasks", _LIST),
        "else": _TAGS,
    },
}


def schema(format: str) -> dict[str, Any]:
    """Make the schema of prd, feature-list or taskmaster."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **SHAPES[format], "$defs": {"task": _task()}}


def _task() -> dict[str, Any]:
    properties = {field.key: _property(field) for field in fields.FIELDS}
    properties[fields.ID.key]["maxLength"] = fields.LONGEST_ID
    properties[fields.SUBTASKS.key]["items"] = {"if": {"type": "object"}, "then": _TASK}
    not_blank = {"type": "string", "pattern": r"\S"}
    return {
        "description": "Other keys are allowed. They are kept, and shown to the agent.",
        "type": "object",
        "properties": properties,
        "anyOf": [_holding(key, not_blank) for key in (fields.TITLE.key, *fields.TITLE.other_keys)],
    }


def _property(field: fields.Field) -> dict[str, Any]:
    description = field.meaning
    if field.other_keys:
        description += f" Also read from: {', '.join(field.other_keys)}."
    described: dict[str, Any] = {"description": description, "type": [*field.kind.types, "null"]}
    if field.kind.item_types:
        described["items"] = {"type": list(field.kind.item_types)}
    return described
