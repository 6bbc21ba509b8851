"""Keeping what a rollback does not cover when a loop starts, and saying at its end what has been lost."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import lifecycle
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import listed, one_line
from ralph_hooks.workspace.rescue import files, history, inventory, keeping, losses
from ralph_hooks.workspace.rescue.files import LostFile
from ralph_hooks.workspace.rescue.history import LostRef
from ralph_hooks.workspace.rescue.inventory import STASH, Inventory, Ref
from ralph_hooks.workspace.rescue.losses import Losses
from ralph_hooks.workspace.snapshots import Snapshots, Watcher

REPOSITORY = "the git repository"
_MOST_NAMED = 10


class Review(NamedTuple):
    """What has become of the things that were kept."""

    sentences: tuple[str, ...] = ()  # for the ending and the report; none if all is well
    lost: Sequence[str] = ()  # `Losses.keys`


def keep(
    snapshots: Snapshots, loop_id: str, tree: str, watcher: Watcher, lost_by_agent: Collection[str] | None = None
) -> str:
    """Take an inventory just after the snapshot `tree`. Returns a warning if more is left out than before.

    If the loop has one already, what has been lost of that is carried over. `lost_by_agent` is from the review when the
    agent last stopped: whatever has gone since, a person removed. Without it, every loss is carried over.
    """
    with snapshots.exclusive():
        old = inventory.load(snapshots, loop_id)
        new = keeping.take_inventory(snapshots, tree, loop_id, watcher)
        if old and old.top == new.top:
            lost = losses.find(old)
            if lost_by_agent is not None:
                lost = lost.only(lost_by_agent)
            if not snapshots.kept_tree(loop_id, inventory.COPIES):  # they were dropped for their age
                lost = Losses()
            new = losses.carry_over(old, lost, new)
        elif old:  # the repository round the project is gone, and only the old inventory can bring it back
            return ""
        new.save(snapshots, loop_id)
    left_out = [f"{name} ({why})" for name, why in new.left_out.items() if not old or name not in old.left_out]
    if not left_out:
        return ""
    return f"Ralph keeps no copy of {listed(left_out, _MOST_NAMED)}, so a rescue could not bring that back."


def excuse_checks(snapshots: Snapshots, loop_id: str) -> None:
    """Note the ignored files that have changed since the inventory. Only the checks have run, so they write these."""
    kept = inventory.load(snapshots, loop_id)
    if not kept:
        return
    changed = {each.file.path for each in files.find_lost(kept) if each.file.kind == "ignored" and not each.is_missing}
    if changed:
        kept._replace(written_by_checks=sorted(changed)).save(snapshots, loop_id)


def review(snapshots: Snapshots, loop: Loop, lost_by_agent: Collection[str] | None = None) -> Review:
    """Compare the loop's inventory with what is there now. `lost_by_agent` is as for `keep`."""
    kept = inventory.load(snapshots, loop.id)
    if not kept:
        return Review()
    lost = losses.find(kept)
    if lost_by_agent is not None:
        lost = lost.only(lost_by_agent)
    unexpected = [each for each in lost.files if not each.is_expected]
    rescuable = lost._replace(files=[each for each in unexpected if each.file.blob])
    beyond_rescue = Losses(files=[each for each in unexpected if not each.file.blob])

    sentences = []
    rescue = lifecycle.command(loop, "rescue")
    if loop.settings.branch and lost.refs and not lost.repository:
        # The user is free to work in the checkout meanwhile, and git does not record which worktree changed a ref.
        refs = listed([_describe_ref(each) for each in lost.refs], _MOST_NAMED)
        sentences.append(
            f"You or the agent changed these during the loop: {refs}. If it was not you, `{rescue}` brings them back."
        )
        rescuable = rescuable._replace(refs=())
    if names := describe(rescuable, kept, snapshots.project):
        sentences.append(f"Lost during the loop: {listed(names, _MOST_NAMED)}. `{rescue}` brings that back.")
    if names := describe(beyond_rescue, kept, snapshots.project):
        sentences.append(f"Lost during the loop, and Ralph has no copy: {listed(names, _MOST_NAMED)}.")
    if outside := files.changed_outside(kept, snapshots.project):
        names = [name_path(path, kept, snapshots.project) for path in outside]
        sentences.append(f"Changed outside the loop's folder, where no rollback reaches: {listed(names, _MOST_NAMED)}.")
    return Review(tuple(sentences), lost.keys())


def ignored_at_start(snapshots: Snapshots, loop_id: str) -> files.IgnoredAtStart:
    kept = inventory.load(snapshots, loop_id)
    return files.IgnoredAtStart(snapshots.project, kept.ignored if kept else ())


def describe(lost: Losses, kept: Inventory, project: Path) -> list[str]:
    """Name each loss, with what happened to it."""
    names = [_describe_ref(each) for each in lost.refs]
    if lost.repository:
        names = [f"{REPOSITORY} (deleted, with its branches and stashes)"]
    return names + [_describe_file(each, kept, project) for each in lost.files]


def _describe_ref(lost: LostRef) -> str:
    if lost.now:
        return f"{name_ref(lost.ref)} (reset or rewritten)"
    if lost.ref.name == "HEAD":
        return f"{name_ref(lost.ref)} (on no branch)"
    return f"{name_ref(lost.ref)} (deleted)"


def _describe_file(lost: LostFile, kept: Inventory, project: Path) -> str:
    what = "deleted" if lost.is_missing else "changed"
    return f"{name_path(lost.file.path, kept, project)} ({lost.file.kind}, {what})"


def name_ref(ref: Ref) -> str:
    if ref.name == STASH:
        return f'stash "{one_line(ref.message, 60)}"'
    if ref.name == "HEAD":
        return f"commit {ref.id[:7]}"
    kind = "tag" if ref.is_tag else "branch"
    return f"{kind} {history.short_name(ref.name)}"


def name_path(path: str, kept: Inventory, project: Path) -> str:
    """Turn a path from the repository's top into one from the project, where the user is."""
    relative = posixpath.relpath(f"/{path}", "/" + files.prefix_of(project, Path(kept.top)))
    return f"{relative}/" if path.endswith("/") else relative
