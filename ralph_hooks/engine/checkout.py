"""One loop's tools for its project folder."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import listed
from ralph_hooks.store import Store
from ralph_hooks.system.processes import end_tree, pid_of
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.git import GitError
from ralph_hooks.workspace.guard import swap
from ralph_hooks.workspace.snapshots import FolderBusy, Snapshots


def mark_of(loop: Loop) -> str:
    """What the loop's agents and checks carry in their environment, so that survivors of a crash can be found."""
    return f"{loop.id}{round(loop.created * 1000):x}"


def end_survivors(store: Store, loop: Loop) -> None:
    """End the agents and checks that outlived a stopped loop's owner, and never a stranger that got their pid."""
    for each in (loop, *store.workers(loop.id)):
        end_tree(pid_of(each.scratch.agent_process), mark_of(each))


def backup_branch(loop_id: str, name: object) -> str:
    return f"ralph-backup-{loop_id}-{name}"


def neighbours(store: Store, loop: Loop) -> list[Loop]:
    """The other active loops that work on any of the same files."""
    here = Path(loop.project)
    return [
        other
        for other in store.active()
        if other.id != loop.id
        and not (other.parent or loop.parent)
        and ((there := Path(other.project)) == here or there in here.parents or here in there.parents)
    ]


def require_alone(store: Store, loop: Loop, what: str) -> None:
    if others := neighbours(store, loop):
        raise UsageError(
            f"{what} needs the folder to itself, but loop {others[0].id} is running there. "
            f"Wait for it, or run `ralph cancel {others[0].id}`."
        )


class Checkout:
    def __init__(self, store: Store, loop: Loop, should_stop: Callable[[], bool] = bool) -> None:
        self.store, self.loop, self.project, settings = store, loop, Path(loop.project), loop.settings
        # The files that steer a loop, which are held even where git ignores them.
        named = (settings.prompt, settings.plan, RC_FILE, layout.PROMPT)
        self.steering_files = [name for name in named if name and not Path(name).is_absolute()]
        self.snapshots = Snapshots(store.home, self.project, self.steering_files)
        self.shell = Shell(self.project, settings.verify_timeout, mark_of(loop), lambda: should_stop() or self._over())
        self.shell.origin = loop.origin
        self.events: list[Event] = []

    def _over(self) -> bool:
        now = self.store.find(self.loop.id)
        return not now or not now.active or now.epoch != self.loop.epoch

    def tell(self, kind: str, text: str) -> None:
        self.events.append(Event(kind, text))

    def take(self) -> str:
        """A snapshot, or blank for a loop that has to do without."""
        return self.snapshots.take() if self.loop.base else ""

    def keep(self, name: object, tree: str) -> None:
        if not tree:
            return
        self.snapshots.keep(self.loop.id, name, tree)
        if self.loop.settings.backup:
            from ralph_hooks.workspace import commits

            try:
                commits.backup(self.snapshots, tree, backup_branch(self.loop.id, name))
            except GitError as error:
                self.tell("warning", f"Snapshot {name} is kept, but not as a branch: {error}")

    def save(self, tree: str, why: str) -> str:
        """Keep a snapshot that is no iteration's, under a name that `ralph rollback` takes."""
        if not tree:
            return ""
        with self.store.transaction():
            saves = self.store.note(self.loop.id, "saves") or []
            name = f"s{len(saves) + 1}"
            self.snapshots.keep(self.loop.id, name, tree)
            self.store.set_note(
                self.loop.id, "saves", [*saves, {"name": name, "tree": tree, "at": time.time(), "why": why}]
            )
        return name

    def warn_of_unprotected(self) -> None:
        known = self.store.note(self.loop.id, "unprotected") or []
        if new := sorted(self.snapshots.unprotected.keys() - set(known)):
            names = listed([f"{path} ({self.snapshots.unprotected[path]})" for path in new], 10)
            self.tell("warning", f"Unprotected, as no snapshot can hold them: {names}.")
            self.store.set_note(self.loop.id, "unprotected", [*known, *new])


def recover(store: Store, project: Path, patience: float = 0) -> str:
    """Put back the agent's tests if the guard's second run died with the old ones in place. Says what it did."""
    snapshots = Snapshots(store.home, project)
    if not swap.journal_of(snapshots).exists() or not project.is_dir():
        return ""
    try:
        with snapshots.exclusive(patience):
            recovered = swap.recover(snapshots)
    except FolderBusy:  # the second run is still under way
        return ""
    if not recovered:
        return ""
    loop_id, tree, edited = recovered
    said = "The test guard was interrupted; the files that it had set aside are back."
    if loop := store.find(loop_id):
        if edited:
            name = Checkout(store, loop).save(tree, "before the test guard was interrupted")
            said += f" {listed(edited)} changed since and stayed; snapshot {name} has the agent's version."
        store.log(loop, [Event("warning", said)])
    return said
