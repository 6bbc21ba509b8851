"""`ralph rescue`: bringing back what a loop destroyed and a rollback does not cover."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import lifecycle
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.text import one_line, plural
from ralph_hooks.engine import safekeeping
from ralph_hooks.engine.control import note_losses
from ralph_hooks.engine.recovery import end_survivors
from ralph_hooks.engine.sharing import require_alone
from ralph_hooks.store import Store
from ralph_hooks.workspace.git import GitError
from ralph_hooks.workspace.rescue import files, history, inventory, losses, revival
from ralph_hooks.workspace.rescue.files import LostFile
from ralph_hooks.workspace.rescue.history import LostRef
from ralph_hooks.workspace.rescue.inventory import History, Inventory, user_git
from ralph_hooks.workspace.snapshots import Snapshots

_MOST_LINES = 30  # under one heading


class Report(NamedTuple):
    """What to tell the user, line by line."""

    lines: list[str]
    is_complete: bool  # nothing is lost, or no longer


def preview(store: Store, loop: Loop) -> Report:
    """List what has been lost, and change no file."""
    snapshots = Snapshots(store.home, Path(loop.project))
    kept = _require_inventory(store, loop, snapshots)
    lost = losses.find(kept)
    names = safekeeping.describe(lost, kept, snapshots.project)
    if not names:
        note_losses(store, loop)  # a person may have put it back, or a rescue that was killed at its very end
        return Report([f"Nothing that Ralph kept for loop {loop.id} has been lost."], True)
    return Report(_section(f"Lost since loop {loop.id} started:", names), False)


def rescue(store: Store, loop: Loop) -> Report:
    """Bring back all that can be. Whatever is there now stays, unless git has the very same content."""
    snapshots = Snapshots(store.home, Path(loop.project))
    with snapshots.exclusive(10):
        kept = _require_inventory(store, store.find(loop.id) or loop, snapshots)
        if loop.state == "paused":
            end_survivors(store, loop)
        attempt = _Rescue(snapshots, kept)
        attempt.run()
    note_losses(store, loop)
    count = len(attempt.restored) + len(attempt.restored_tags) + len(attempt.beside)
    store.log(loop, [Event("rescue", f"Rescued {plural(count, 'item')}.")])
    lines = [
        *_section("Brought back:", attempt.restored + attempt.restored_tags),
        *_section("Put beside the present version:", attempt.beside),
        *_section("Could not bring back:", attempt.failed),
    ]
    if count:
        rollback = lifecycle.command(loop, "rollback 0")
        lines.append(f"A rescue leaves the project's other files alone. `{rollback}` restores those.")
    return Report(lines, not attempt.failed)


def _require_inventory(store: Store, loop: Loop, snapshots: Snapshots) -> Inventory:
    if loop.active:
        cancel = lifecycle.command(loop, "cancel")
        raise UsageError(f"Loop {loop.id} is still {loop.state}. Run `{cancel}` first, or wait for it to end.")
    require_alone(store, loop, "A rescue")
    kept = inventory.load(snapshots, loop.id)
    if not kept or not snapshots.kept_tree(loop.id, inventory.COPIES):
        raise UsageError(
            f"Ralph has no copies of ignored files or branches for loop {loop.id}. "
            f"`{lifecycle.command(loop, 'rollback')}` lists the snapshots that it has."
        )
    return kept


def _section(heading: str, items: Sequence[str]) -> list[str]:
    if not items:
        return []
    lines = [heading, *(f"  {one_line(item, 400)}" for item in items[:_MOST_LINES])]
    if len(items) > _MOST_LINES:
        lines.append(f"  and {len(items) - _MOST_LINES:,} more")
    return lines


class _Rescue:
    def __init__(self, snapshots: Snapshots, kept: Inventory) -> None:
        self.snapshots = snapshots
        self.kept = kept
        self.top = Path(kept.top)
        self.git = user_git(self.top)
        self.restored: list[str] = []
        self.restored_tags: list[str] = []  # listed last, as there may be hundreds
        self.beside: list[str] = []
        self.failed: list[str] = []

    def run(self) -> None:
        for folder in {self.top, *((self.top / file.path).parent for file in self.kept.files)}:
            revival.remove_drafts(folder)
        # Git comes first: only it can tell which files were reset to their committed state.
        if self.kept.history:
            try:
                self._rescue_history(self.kept.history)
            except (GitError, OSError) as error:
                self.failed.append(f"{safekeeping.REPOSITORY}: {error}")
        self._rescue_files()

    def _rescue_history(self, state: History) -> None:
        if not history.is_repository(self.git):
            settings = [file for file in self.kept.files if file.kind == "git"]
            revival.recreate_repository(self.git, state, settings, self.snapshots)
            self.restored.append(safekeeping.REPOSITORY)
        lost_refs = history.find_lost(self.git, state)
        if not lost_refs:
            return
        if locks := revival.lock_files(self.git, lost_refs):
            names = ", ".join(map(str, locks[:_MOST_LINES]))  # whole, as they are to be deleted
            raise UsageError(f"Git has left a lock: {names}. If no git command is running, delete that and try again.")
        present = revival.bring_commits(self.git, state, {lost.ref.id for lost in lost_refs}, self.snapshots)
        revival.rebuild_index(self.git, state, present)
        for lost in lost_refs:
            if lost.ref.id in present:
                self._rescue_ref(lost)
            else:
                self.failed.append(f"{safekeeping.name_ref(lost.ref)}: {self._why_commits_are_missing()}")
        for path in revival.broken_submodules(self.git):
            self.failed.append(
                f"the history of the submodule {path}: it was not kept. "
                "Move that folder aside, and run `git submodule update --init`"
            )

    def _why_commits_are_missing(self) -> str:
        if reason := self.kept.left_out.get(history.UNPUSHED):
            return f"its commits were not kept ({reason})"
        return "it builds on commits that only a remote has. Once `git fetch` works, try the rescue again"

    def _rescue_ref(self, lost: LostRef) -> None:
        name = safekeeping.name_ref(lost.ref)
        try:
            place = revival.put_back(self.git, lost)
        except GitError as error:
            self.failed.append(f"{name}: {error}")
            return
        if place != lost.ref.name:
            self.beside.append(f"{name}, as {history.short_name(place)}")
        elif lost.ref.is_tag:
            self.restored_tags.append(name)
        else:
            self.restored.append(name)

    def _rescue_files(self) -> None:
        lost_files = files.find_lost(self.kept)
        reset = files.reset_to_commit(self.kept)
        for lost in lost_files:
            self._rescue_file(lost, reset)
            reset.discard(lost.file.path)  # an older version must not replace it in turn

    def _rescue_file(self, lost: LostFile, reset: set[str]) -> None:
        file = lost.file
        name = safekeeping.name_path(file.path, self.kept, self.snapshots.project)
        if not file.blob:
            self.failed.append(f"{name}: it was not kept ({self.kept.left_out.get(file.path, 'left out')})")
            return
        if os.path.lexists(self.top / file.path) and file.path not in reset and history.is_repository(self.git):
            revival.ignore_rescued_files(self.git)  # first, as the copy may hold a secret
        try:
            place = files.put_back(self.snapshots, self.top, file, reset)
        except OSError as error:
            self.failed.append(f"{name}: {error.strerror}")
            return
        if place == file.path:
            self.restored.append(name)
            return
        self.beside.append(f"{name}, as {safekeeping.name_path(place, self.kept, self.snapshots.project)}")
