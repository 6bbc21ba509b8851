"""Finding the store, the project and the loop that a person means."""

from __future__ import annotations

import os
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.store import database
from ralph_hooks.store.store import Store
from ralph_hooks.system import home


def homes() -> list[Path]:
    """List every state folder in use. A sandboxed host may have fallen back to another than the terminal's."""
    usual = home.writable_home()
    others = [folder for folder in home.candidates() if folder != usual and _has_usable_store(folder)]
    return [usual, *others]


def _has_usable_store(folder: Path) -> bool:
    return os.path.isfile(folder / database.FILE) and home.is_ours(folder) and os.access(folder, os.W_OK)


def locate(folder: Path, loop_id: str = "") -> tuple[Store, Path]:
    """Open the store that has the loop meant, and find the nearest folder from here upwards that has had a loop."""
    stores = [Store(path) for path in homes()]
    project = _nearest_project(stores, folder.resolve())
    chosen = _store_with(stores, project, loop_id)
    for store in stores:
        if store is not chosen:
            store.close()
    return chosen, project


def _nearest_project(stores: list[Store], folder: Path) -> Path:
    for candidate in (folder, *folder.parents):
        if any(store.loops(candidate, 1) for store in stores):
            return candidate
        if (candidate / ".git").exists() or (candidate / ".ralph").is_dir():
            break  # the top of a project, so what is above it is another
    return folder


def _store_with(stores: list[Store], project: Path, loop_id: str) -> Store:
    """Choose the store that has the named loop, or else the project's newest, or else the usual one."""
    for store in stores:
        if loop_id and store.find(loop_id):
            return store

    def newest_start(store: Store) -> float:
        return max((loop.created for loop in store.loops(project, 1)), default=-1)

    return max(stores, key=newest_start)


def choose(store: Store, project: Path, loop_id: str = "") -> Loop:
    """Return the named loop, or else the project's newest."""
    if loop_id:
        if loop := store.find(loop_id):
            return loop
        raise UsageError(f"There is no loop '{one_line(loop_id, 40)}'. See `ralph status --all` or /ralph:status.")
    if loops := store.loops(project, 1):
        return loops[0]
    raise UsageError(f"No loop has run in {project}. Start one with `ralph run` or /ralph:loop.")
