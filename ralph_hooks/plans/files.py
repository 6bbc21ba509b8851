"""Loading a plan from the disk. The rest of this package is pure."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.plans.plan import USUAL_SECTIONS, Plan, read, refuse_huge


def load(path: Path, optional_sections: Sequence[str] = USUAL_SECTIONS) -> Plan:
    return read(contents(path), str(path), optional_sections, current_tag(path))


def contents(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UsageError(f"There is no plan file at {path}. Write one, or name another with --plan.")
        refuse_huge(path.stat().st_size, str(path))
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"The plan {path} cannot be read: {error.strerror}.") from None


def current_tag(plan: Path) -> str:
    """Return the tag that Taskmaster is working on, if this is a plan in .taskmaster/tasks/."""
    folder = plan.resolve().parent.parent
    state = folder / "state.json"
    if folder.name != ".taskmaster" or not state.is_file():
        return ""
    try:
        return str(json.loads(state.read_bytes()).get("currentTag") or "")
    except (OSError, ValueError, AttributeError, RecursionError):
        raise UsageError(f"{state} cannot be read, so the current tag is not known. Fix it or delete it.") from None
