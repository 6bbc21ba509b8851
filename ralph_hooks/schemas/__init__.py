"""The published JSON Schemas of the JSON plan formats. The hook path does not use them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib import resources
from typing import Any

from ralph_hooks.core.text import one_line


def schema(format: str) -> Any:
    """`format` is prd, feature-list or taskmaster."""
    return json.loads((resources.files(__name__) / f"{format}.schema.json").read_bytes())


def mistakes(format: str, value: Any) -> Iterator[str]:
    """Each way in which a value breaks its schema, with the path."""
    from jsonschema import Draft202012Validator

    for error in Draft202012Validator(schema(format)).iter_errors(value):
        # The message opens with the value, which may be the whole plan.
        shown = repr(error.instance)
        yield f"{one_line(error.json_path)}: {one_line(error.message.replace(shown, one_line(shown, 40), 1))}"
