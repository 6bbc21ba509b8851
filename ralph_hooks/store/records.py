"""The core's records as JSON. Readers ignore what they do not know, since releases share one store."""

from __future__ import annotations

import json
from typing import Any, NamedTuple, TypeVar

from ralph_hooks.core.model import Breaker, Change, Check, PlanState
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task

R = TypeVar("R", bound=NamedTuple)
_NESTED: dict[str, Any] = {"checks": Check, "changes": Change, "breaker": Breaker, "plan": PlanState, "current": Task}


def pack(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.values
    if hasattr(value, "_asdict"):
        return {name: pack(field) for name, field in value._asdict().items()}
    return [pack(item) for item in value] if isinstance(value, tuple) else value


def unpack(record: type[R], data: dict[str, Any]) -> R:
    fields: dict[str, Any] = {name: _field(name, data[name]) for name in record._fields if name in data}
    return record(**fields)  # type: ignore[call-overload, no-any-return]


def load(record: type[R], text: object, identity: str) -> R | None:
    """None for a damaged row. `identity` is a field that every release writes."""
    try:
        data = json.loads(str(text))
        return unpack(record, data) if identity in data else None
    except (ValueError, TypeError):
        return None


def _field(name: str, value: Any) -> Any:
    if name == "settings":
        return Settings(value)
    if isinstance(value, list):
        return tuple(_field(name, item) for item in value)
    return unpack(_NESTED[name], value) if name in _NESTED and isinstance(value, dict) else value


def overlay(stored: dict[str, Any], packed: dict[str, Any]) -> dict[str, Any]:
    """Write our fields over the stored ones, and so keep those that a newer release added."""
    merged = {**stored, **packed}
    for name in _NESTED.keys() & stored.keys() & packed.keys():
        if name in ("breaker", "plan"):
            merged[name] = overlay(stored[name], packed[name])
        elif pack(_field(name, stored[name])) == packed[name]:  # still the same task, or the same run of the checks
            merged[name] = stored[name]
    return merged
