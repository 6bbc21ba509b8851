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
    """Every state folder in use. A sandboxed host may have fallen back to another than the terminal's."""
    usual = home.writable_home()
    others = (folder for folder in home.candidates() if folder != usual and os.path.isfile(folder / database.FILE))
    return [usual, *(folder for folder in others if home.is_ours(folder) and os.access(folder, os.W_OK))]


def locate(folder: Path, loop_id: str = "") -> tuple[Store, Path]:
    """The store with the loop meant, and the nearest folder from here upwards that has had a loop."""
    stores, folder = [Store(path) for path in homes()], folder.resolve()
    chosen, project = stores[0], folder
    for candidate in (folder, *folder.parents):
        if latest := [(loop.created, n) for n, store in enumerate(stores) for loop in store.loops(candidate, 1)]:
            chosen, project = stores[max(latest)[1]], candidate
            break
        if (candidate / ".git").exists() or (candidate / ".ralph").is_dir():
            break
    chosen = next((store for store in stores if loop_id and store.find(loop_id)), chosen)
    for store in stores:
        if store is not chosen:
            store.close()
    return chosen, project


def choose(store: Store, project: Path, loop_id: str = "") -> Loop:
    if loop_id:
        if loop := store.find(loop_id):
            return loop
        raise UsageError(f"There is no loop '{one_line(loop_id, 40)}'. `ralph status --all` lists the loops.")
    if loops := store.loops(project, 1):
        return loops[0]
    raise UsageError(f"No loop has run in {project}. Start one with `ralph run` or /ralph:loop.")
