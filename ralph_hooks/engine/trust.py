"""The one-time approval of commands and permissions that come from a project's files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import visible
from ralph_hooks.store import Store

Ask = Callable[[list[str]], bool]
_MOST_LISTED = 30


def _key(item: str) -> str:
    import hashlib  # slow to import, and only a start needs it

    return f"trust:{hashlib.sha256(item.encode(errors='backslashreplace')).hexdigest()}"


def plan_checks(commands: Iterable[str]) -> list[str]:
    return [f"plan check: {command}" for command in commands if command]


def approve(store: Store, project: Path, items: Sequence[str]) -> None:
    with store.transaction():
        for item in items:
            store.set_note(project.resolve(), _key(item), True)


def unapproved(store: Store, project: Path, items: Sequence[str]) -> list[str]:
    project = project.resolve()
    return [item for item in dict.fromkeys(items) if not store.note(project, _key(item))]


def listing(items: Sequence[str]) -> str:
    lines = [visible(item).replace("\n", "\\n") for item in items[:_MOST_LISTED]]
    more = [f"... and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return "\n".join(f"  {line}" for line in (*lines, *more))


def require(store: Store, project: Path, items: Sequence[str], trusted: bool, ask: Ask | None) -> None:
    if not (new := unapproved(store, project, items)):
        return
    if not (trusted or (ask and ask(new))):
        raise UsageError(
            f"This project's files ask for commands or permissions that you have not approved:\n{listing(new)}\n"
            "Read them, then add --trust to approve them once."
        )
    approve(store, project, new)
