"""YAML as JSON, so that the reader of JSON task lists serves for both."""

from __future__ import annotations

import json

import yaml

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import one_line


class _Loader(yaml.SafeLoader):
    """Keeps decimals and dates as they are written: the id 1.10 is not 1.1."""


def _as_written(loader: _Loader, node: yaml.Node) -> str:
    return str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:float", _as_written)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _as_written)


def to_json(text: str, name: str) -> str:
    parts = []
    size = 0
    try:
        value = yaml.load(text, _Loader)
        # Aliases can make a small file huge, so it is measured as it is written out.
        for part in json.JSONEncoder(ensure_ascii=False, default=str).iterencode(value):
            parts.append(part)
            size += len(part)
            if size > plans.MOST_BYTES:
                raise UsageError(f"{name} holds more than {plans.MOST_BYTES >> 20} MB. Split it up.")
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        problem = one_line(str(error).replace('"<unicode string>", ', ""), 300)
        raise UsageError(f"{name} is damaged: it is not valid YAML ({problem}). Fix it first.") from None
    return "".join(parts).encode(errors="replace").decode()  # YAML can spell half a surrogate pair
