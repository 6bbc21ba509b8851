"""A loop's snapshots after the fact: listing them, rolling back to one, and letting old ones go."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import lifecycle, messages
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import known_plan, revert, safekeeping, workplace
from ralph_hooks.engine.checkout import Checkout, backup_branch
from ralph_hooks.engine.control import update
from ralph_hooks.engine.recovery import end_survivors, recover
from ralph_hooks.engine.sharing import require_alone
from ralph_hooks.store import Store, notes
from ralph_hooks.system.files import remove_tree
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.rescue import inventory
from ralph_hooks.workspace.restore import PartlyRestored, Restored, restore
from ralph_hooks.workspace.snapshots import Snapshots

KEPT_LOOPS = 20
KEPT_DAYS = 30


class Snapshot(NamedTuple):
    name: str
    tree: str
    at: float
    why: str


class PartlyRolledBack(PartlyRestored):
    def __init__(self, result: Restored, undo: str) -> None:
        super().__init__(result)
        self.undo = undo


def snapshots_of(store: Store, loop: Loop) -> list[Snapshot]:
    """List the snapshots that are still there, oldest first."""
    snapshots = Checkout(store, loop).snapshots
    kept = set(snapshots.kept(loop.id))
    # A start can be killed after it has kept its snapshot and before the store knows.
    found = [Snapshot("0", loop.base or snapshots.kept_tree(loop.id, "0"), loop.created, "before the loop")]
    for done in store.iterations(loop.id, 1):
        why = f"after iteration {done.number}: {messages.result(done)}"
        found.append(Snapshot(str(done.number), done.after, done.ended, why))
    found += [Snapshot(*save) for save in notes.SAVES.read(store, loop.id)]
    return sorted((snapshot for snapshot in found if snapshot.name in kept), key=lambda snapshot: snapshot.at)


def find(store: Store, loop: Loop, name: str) -> Snapshot:
    for snapshot in snapshots_of(store, loop):
        if name in (snapshot.name, backup_branch(loop.id, snapshot.name)):
            return snapshot
    listing = lifecycle.command(loop, "rollback")
    raise UsageError(f"Loop {loop.id} has no snapshot '{one_line(name, 40)}'. `{listing}` lists its snapshots.")


def require_stopped(store: Store, loop: Loop) -> None:
    if loop.active:
        cancel = lifecycle.command(loop, "cancel")
        raise UsageError(f"Loop {loop.id} is still {loop.state}. Run `{cancel}` first, or wait for it to end.")
    require_alone(store, loop, "A rollback")


def rollback(store: Store, loop: Loop, target: Snapshot) -> tuple[Restored, str]:
    """Put the files back. Returns what was restored, and the name of the snapshot that undoes it.

    If some files cannot be changed, the others still are, and PartlyRolledBack is raised.
    """
    require_stopped(store, loop)
    with workplace.opened(store, loop, workplace.rolls_back_branch(store, loop, target.name)) as place:
        try:
            return _roll_back_files(store, place, target)
        finally:
            place.commit(f"Roll back to snapshot {target.name} of loop {loop.id}")


def _roll_back_files(store: Store, place: workplace.Workplace, target: Snapshot) -> tuple[Restored, str]:
    loop = place.loop
    checkout = Checkout(store, loop)
    undo: list[str] = []
    checkout.project.mkdir(parents=True, exist_ok=True)
    with checkout.snapshots.exclusive(10):
        require_stopped(store, store.find(loop.id) or loop)
    if loop.state == "paused":
        end_survivors(store, loop)
    recover(store, checkout.project, timeout=10)
    why = f"before the rollback to {target.name}"
    ignored = safekeeping.ignored_at_start(checkout.snapshots, loop.id)

    def save(tree: str) -> None:
        undo.append(checkout.save(tree, why))
        place.note_snapshot(store, undo[0])

    try:
        result = restore(checkout.snapshots, target.tree, save, spare=ignored.includes)
    except PartlyRestored as error:
        result = error.result
    if loop.metric:  # or a resume would take these files for an attempt that was cut short
        update(store, loop.id, lambda now: now._replace(settled=True))
    undoes_revert = not result.failed and revert.undo_records(store, loop, target.name)
    if loop.settings.plan in result.changed and not undoes_revert:
        known_plan.accept_rollback(store, loop)
    store.log(loop, [Event("rollback", f"Rolled back to snapshot {target.name}; snapshot {undo[0]} undoes that.")])
    if result.failed:
        raise PartlyRolledBack(result, undo[0])
    return result, undo[0]


def apply_retention(store: Store, project: Path) -> None:
    """Let go of old loops' iterations. A first snapshot, or one of the user's own files, may be the only copy."""
    snapshots = Snapshots(store.home, project)
    loops = store.loops(project, KEPT_LOOPS * 2)
    if any(loop.active for loop in loops):
        return
    released = False
    for loop in _old_loops(loops):
        if names := [name for name in snapshots.kept(loop.id) if _is_dispensable(loop, name)]:
            snapshots.release(loop.id, names)
            released = True
        for worker in store.workers(loop.id):
            if not Path(worker.project).exists():  # its task has landed
                released |= _release_all(store, worker)
                remove_tree(Snapshots(store.home, Path(worker.project)).folder)
    if released:
        with suppress(RalphError):  # disk space is no reason not to start
            snapshots.collect_garbage()


def _release_all(store: Store, loop: Loop) -> bool:
    """Let go of every snapshot of a loop, and say if it had any."""
    snapshots = Snapshots(store.home, Path(loop.project))
    names = snapshots.kept(loop.id)
    snapshots.release(loop.id, names)
    return bool(names)


def _is_dispensable(loop: Loop, name: str) -> bool:
    if name == inventory.COPIES:
        return loop.settled and not loop.losses  # one that never settled was not searched for losses
    return name.isdigit() and name != "0"


def _old_loops(newest_first: list[Loop]) -> list[Loop]:
    """The latest loop is never old."""
    cut_off = time.time() - KEPT_DAYS * 86400
    return [loop for loop in newest_first[1:KEPT_LOOPS] if loop.updated < cut_off] + newest_first[KEPT_LOOPS:]


def prune(store: Store, loops: list[Loop]) -> None:
    """Forget ended loops, with every snapshot of theirs."""
    projects = set()
    for loop in loops:
        with store.transaction():
            if (now := store.find(loop.id)) is None or now.active:
                continue
            family = [loop, *store.workers(loop.id)]
            for member in family:
                store.delete(member.id)
        remove_tree(layout.private_output_root(store.home, loop))
        for member in family:
            _release_all(store, member)
            snapshots = Snapshots(store.home, Path(member.project))
            (snapshots.folder / f"progress-{member.id}.md").unlink(missing_ok=True)
            if member.parent and not snapshots.project.exists():
                remove_tree(snapshots.folder)
        projects.add(Path(loop.user_folder))  # whose repository its worktrees share
    for project in projects - {Path(loop.user_folder) for loop in store.active()}:
        recover(store, project)
        _free_disk_space(Snapshots(store.home, project))


def _free_disk_space(snapshots: Snapshots) -> None:
    if not snapshots.repository.exists():
        return
    with snapshots.exclusive():
        if any(path.is_file() for path in (snapshots.repository / "refs").rglob("*")):
            snapshots.collect_garbage()
        else:
            remove_tree(snapshots.repository)
