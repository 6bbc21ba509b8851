"""A checkout is the folder that a loop works in: the user's own, or a worktree."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ralph_hooks.core import limits
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import listed
from ralph_hooks.engine import secret_files
from ralph_hooks.store import Store, notes
from ralph_hooks.system.processes import never_stop
from ralph_hooks.workspace import commits, confinement, layout
from ralph_hooks.workspace.checks import Interrupted, Shell
from ralph_hooks.workspace.git import GitError
from ralph_hooks.workspace.snapshots import Snapshots, Watcher

SNAPSHOT_GRACE = 1.5  # seconds that a snapshot may go on for once --max-time is spent


class OutOfTime(Interrupted):
    pass


class _Deadline(Watcher):
    def __init__(self, seconds: float) -> None:
        self.give_up = time.monotonic() + seconds

    def tick(self) -> None:
        if time.monotonic() >= self.give_up:
            raise OutOfTime


def mark_of(loop: Loop) -> str:
    """Give the mark that the loop's agents and checks carry, so that survivors of a crash can be found."""
    return f"{loop.id}{round(loop.created * 1000):x}"


def payer_of(store: Store, loop: Loop) -> Loop:
    """Give the loop whose budgets this one spends: a worker's lead, or else itself."""
    if loop.role == "worker":
        return store.find(loop.parent) or loop
    return loop


def sandbox_of(loop: Loop) -> confinement.Sandbox | None:
    if not loop.settings.confine:
        return None
    return confinement.Sandbox(loop.settings, Path(loop.project), loop.origin)


def shell_of(loop: Loop, should_stop: Callable[[], bool]) -> Shell:
    shell = Shell(Path(loop.project), loop.settings.verify_timeout, mark_of(loop), should_stop)
    shell.origin = loop.origin
    shell.sandbox = sandbox_of(loop)
    return shell


def backup_branch(loop_id: str, name: object) -> str:
    return f"ralph-backup-{loop_id}-{name}"


class Checkout:
    """Runs a loop's commands in its folder, takes and keeps its snapshots, and collects what there is to tell."""

    def __init__(self, store: Store, loop: Loop, should_stop: Callable[[], bool] = never_stop) -> None:
        settings = loop.settings
        self.store = store
        self.loop = loop
        self.project = Path(loop.project)
        self.events: list[Event] = []
        self._should_stop = should_stop

        # The files that steer a loop are held in snapshots even where git ignores them.
        named = (settings.prompt, settings.plan, RC_FILE, layout.PROMPT)
        self.steering_files = [name for name in named if name and not Path(name).is_absolute()]
        self.snapshots = Snapshots(store.home, self.project, self.steering_files)
        self.shell = shell_of(loop, self.is_stopped)
        if self.shell.sandbox:
            self.shell.sandbox.warn = partial(self.tell, "warning")

    @classmethod
    def of_worktree(cls, store: Store, loop: Loop, project: Path, should_stop: Callable[[], bool]) -> Checkout:
        """Make a checkout for the loop's commands in a worktree of its repository."""
        return cls(store, loop._replace(project=str(project), origin=loop.user_folder), should_stop)

    def is_stopped(self) -> bool:
        """Whether the loop has been interrupted, ended or resumed elsewhere, or has run out of time."""
        if self._should_stop():
            return True
        now = self.store.find(self.loop.id)
        if not now or not now.active or now.epoch != self.loop.epoch:
            return True
        return limits.allowance(payer_of(self.store, now), time.time()).seconds == 0

    def tell(self, kind: str, text: str) -> None:
        self.events.append(Event(kind, text))

    def take(self) -> str:
        """Take a snapshot. Blank for a loop that has to do without."""
        return self.snapshots.take() if self.loop.base else ""

    def take_in_time(self) -> str:
        """Take a snapshot that may be long, as of what an agent has written. Raises OutOfTime past --max-time."""
        payer = payer_of(self.store, self.loop)
        if not self.loop.base or not payer.settings.max_time:
            return self.take()
        seconds_left = limits.allowance(payer, time.time()).seconds
        return self.snapshots.take(watcher=_Deadline(seconds_left + SNAPSHOT_GRACE))

    def keep(self, name: object, tree: str) -> None:
        """Keep the snapshot of an iteration, and with --backup as a branch too."""
        if not tree:
            return
        self.snapshots.keep(self.loop.id, name, tree)
        if not self.loop.settings.backup:
            return
        try:
            is_secret = secret_files.recogniser(self.snapshots, self.loop.id)
            commits.backup(self.snapshots, tree, backup_branch(self.loop.id, name), is_secret)
        except GitError as error:
            self.tell("warning", f"Snapshot {name} is kept, but not as a branch: {error}")

    def save(self, tree: str, why: str) -> str:
        """Keep a snapshot that is no iteration's. Returns the name that `ralph rollback` takes for it."""
        if not tree:
            return ""
        with self.store.transaction():
            saves = notes.SAVES.read(self.store, self.loop.id)
            name = f"s{len(saves) + 1}"
            self.snapshots.keep(self.loop.id, name, tree)
            notes.SAVES.write(self.store, self.loop.id, [*saves, notes.Save(name, tree, time.time(), why)])
        return name

    def warn_of_unprotected(self) -> None:
        """Name the files that the last snapshot had to leave out, each of them once."""
        unprotected = self.snapshots.unprotected
        known = notes.WARNED_UNPROTECTED.read(self.store, self.loop.id)
        if new := sorted(unprotected.keys() - set(known)):
            names = listed([f"{path} ({unprotected[path]})" for path in new], 10)
            self.tell("warning", f"Unprotected, as no snapshot can hold them: {names}.")
            notes.WARNED_UNPROTECTED.write(self.store, self.loop.id, [*known, *new])
