"""Loops that work in the same folder. They may, unless one of them rewrites files."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.core import lifecycle
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store


def neighbours(store: Store, loop: Loop) -> list[Loop]:
    """List the other active loops that work on any of the same files."""
    return [other for other in store.active() if other.id != loop.id and _overlap(loop, other)]


def _overlap(one: Loop, other: Loop) -> bool:
    if one.origin or other.origin:
        return False  # a worktree has one loop, even where it lies inside another's folder
    here = Path(one.project)
    there = Path(other.project)
    return here == there or there in here.parents or here in there.parents


def rewriting_option(loop: Loop) -> str:
    """Name the option for which a loop needs its folder to itself, if there is one."""
    for name in ("strict", "commit", "clean", "review", "minimize", "maximize"):
        if getattr(loop.settings, name):
            return f"--{name}"
    return ""


def require_alone(store: Store, loop: Loop, what: str) -> None:
    if others := neighbours(store, loop):
        raise UsageError(
            f"{what} needs the folder to itself, but loop {others[0].id} is running there. "
            f"Wait for it, or run `{lifecycle.command(loop, 'cancel')} {others[0].id}`."
        )


def require_room(store: Store, loop: Loop) -> None:
    """Refuse a loop that would share a folder which it, or the loop already there, needs to itself."""
    if option := rewriting_option(loop):
        require_alone(store, loop, option)
    for other in neighbours(store, loop):
        if option := rewriting_option(other):
            raise UsageError(
                f"Loop {other.id} needs this folder to itself for {option}. "
                f"Wait for it, or run `{lifecycle.command(loop, 'cancel')} {other.id}`."
            )
