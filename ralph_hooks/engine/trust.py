"""The one-time approval of commands and permissions that come from a project's files."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import visible
from ralph_hooks.store import Store, notes

Ask = Callable[[list[str]], bool]
_MOST_LISTED = 30


def _note(item: str) -> notes.Note[bool]:
    return notes.TRUSTED.of(hashlib.sha256(item.encode(errors="backslashreplace")).hexdigest())


def plan_checks(commands: Iterable[str]) -> list[str]:
    return [f"plan check: {command}" for command in commands if command]


def approve(store: Store, project: Path, items: Sequence[str]) -> None:
    with store.transaction():
        for item in items:
            _note(item).write(store, project.resolve(), True)


def unapproved(store: Store, project: Path, items: Sequence[str]) -> list[str]:
    project = project.resolve()
    return [item for item in dict.fromkeys(items) if not _note(item).read(store, project)]


def listing(items: Sequence[str]) -> str:
    lines = [visible(item).replace("\n", "\\n") for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"... and {len(items) - _MOST_LISTED} more")
    return "\n".join(f"  {line}" for line in lines)


def require(store: Store, project: Path, items: Sequence[str], trusted: bool, ask: Ask | None) -> None:
    """Refuse what is not approved yet, unless --trust is given or the user agrees when asked."""
    new = unapproved(store, project, items)
    if not new:
        return
    if not trusted and not (ask and ask(new)):
        raise UsageError(
            f"This project's files ask for commands or permissions that you have not approved:\n{listing(new)}\n"
            "Read them, then add --trust to approve them once."
        )
    approve(store, project, new)
