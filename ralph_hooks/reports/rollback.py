"""What `ralph rollback` and /ralph:rollback do and say."""

from __future__ import annotations

import math
import re
from pathlib import Path

from ralph_hooks.core.commands import typed_in
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import listed, plural
from ralph_hooks.engine import history, workplace
from ralph_hooks.reports.labels import moment
from ralph_hooks.store import Store
from ralph_hooks.workspace.git import Git, top_level


def loop_named_by(snapshot: str) -> str:
    """Return the id of the loop, if a snapshot is named by its backup branch."""
    backup_branch = re.fullmatch(r"ralph-backup-(\w+)-\w+", snapshot)
    return backup_branch[1] if backup_branch else ""


def choices(store: Store, loop: Loop, place: str) -> str:
    """List the snapshots that a loop can be rolled back to."""
    lines = [f"Snapshots of loop {loop.id}; go back to one with `{typed_in(place, 'rollback N')}`:"]
    for snapshot in history.snapshots_of(store, loop):
        lines.append(f"  {snapshot.name:>4}  {moment(snapshot.at)}  {snapshot.why}")
    return "\n".join(lines)


def carry_out(store: Store, loop: Loop, target: history.Snapshot, place: str) -> str:
    """Roll back, and say what was restored and how to undo that. If some files could not be, that is an error."""
    on_branch = workplace.rolls_back_branch(store, loop, target.name)
    failure = ""
    try:
        restored, undo = history.rollback(store, loop, target)
    except history.PartlyRolledBack as error:
        failure = str(error)
        restored = error.result
        undo = error.undo

    lines = [f"Restored {plural(len(restored.changed), 'file')} to snapshot {target.name} ({target.why})."]
    if on_branch and restored.changed:
        lines[0] += f" That is a new commit on branch {loop.branch}; your checkout is as it was."
    if restored.changed:
        lines.append(f"  {listed(restored.changed, 10)}")
    if restored.changed and not on_branch:
        lines += _about_commits(loop, target)
    if restored.left:
        lines.append(f"Unprotected, so left as they are: {listed(restored.left, 20)}")
    if restored.spared:
        lines.append(f"Left in place, as they were ignored when the loop started: {listed(restored.spared, 20)}")
    lines += loop.losses
    lines.append(f"To undo this: {typed_in(place, f'rollback {undo} --loop {loop.id}')}")
    if failure:
        raise RalphError("\n".join([failure, *lines]))
    return "\n".join(lines)


def _about_commits(loop: Loop, target: history.Snapshot) -> list[str]:
    """Point out the commits since a snapshot, since a push would still publish the work that was undone."""
    project = Path(loop.project)
    if not top_level(project):
        return []
    since = f"--max-age={math.ceil(target.at)}"
    count = int(Git(project).run("rev-list", "--count", since, "HEAD", "--", ".").output or 0)
    if not count:
        return []
    return [f"A rollback restores only files, so your branch still has the {plural(count, 'commit')} made since then."]
