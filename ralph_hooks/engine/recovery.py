"""Clearing up after a process that was killed."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.text import listed
from ralph_hooks.engine.checkout import Checkout, mark_of
from ralph_hooks.store import Store
from ralph_hooks.system.home import CONFINED_JOURNAL, project_folder
from ralph_hooks.system.processes import end_tree, pid_of
from ralph_hooks.workspace import confinement
from ralph_hooks.workspace.guard import swap
from ralph_hooks.workspace.snapshots import FolderBusy, Snapshots


def end_survivors(store: Store, loop: Loop) -> None:
    """End the agents and checks that outlived a stopped loop's owner, and never a stranger that got their pid."""
    for each in (loop, *store.workers(loop.id)):
        end_tree(pid_of(each.scratch.agent_process), mark_of(each))
        _recover_confined(store, Path(each.project))


def recover(store: Store, project: Path, timeout: float = 0) -> str:
    """Finish what a process was doing in a project when it died. Returns what there is to say."""
    return f"{_recover_confined(store, project)} {_recover_swap(store, project, timeout)}".strip()


def _recover_confined(store: Store, project: Path) -> str:
    state = project_folder(store.home, project)
    if not (state / CONFINED_JOURNAL).exists():
        return ""
    said = confinement.recover(state)
    if said:
        for loop in store.loops(project, 1):
            store.log(loop, [Event("warning", said)])
    return said


def _recover_swap(store: Store, project: Path, timeout: float) -> str:
    """Put the agent's files back, if older ones were swapped in."""
    snapshots = Snapshots(store.home, project)
    if not snapshots.swap_journal.exists() or not project.is_dir():
        return ""
    try:
        with snapshots.exclusive(timeout):
            recovered = swap.recover(snapshots)
    except FolderBusy:  # the swap is still under way
        return ""
    if not recovered:
        return ""

    said = "A run on older files was interrupted; the files that it had set aside are back."
    loop = store.find(recovered.loop_id)
    if not loop:
        return said
    if recovered.edited:
        name = Checkout(store, loop).save(recovered.tree, "before a run on older files was interrupted")
        said += f" {listed(recovered.edited)} changed since and stayed; snapshot {name} has the agent's version."
    store.log(loop, [Event("warning", said)])
    return said
