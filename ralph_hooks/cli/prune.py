"""`ralph prune`"""

from __future__ import annotations

import time
from collections import Counter
from pathlib import Path

import click

from ralph_hooks.cli.common import confirm, project_store, say
from ralph_hooks.core import values
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import plural
from ralph_hooks.engine import branch_commits, history
from ralph_hooks.runner import parallel
from ralph_hooks.store import Store


@click.command("prune")
@click.option("--keep", metavar="N", type=click.IntRange(min=0), default=1, show_default=True,
              help="Keep each project's N latest loops.")  # fmt: skip
@click.option(
    "--older-than", metavar="D", default="0", help="Only loops that ended at least this long ago, such as 30d."
)
@click.option("--all", "everywhere", is_flag=True, help="In every project, not only this one.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def command(keep: int, older_than: str, everywhere: bool, yes: bool) -> None:
    """Free disk space: forget ended loops, with all their snapshots.

    This is the only thing that removes a loop's first snapshot, which may be the only copy of uncommitted work.
    """
    try:
        cutoff = time.time() - values.DURATION.parse(older_than)
    except ValueError as error:
        raise UsageError(f"--older-than: '{older_than}' {error}.") from None

    with project_store() as (store, project):
        loops = store.loops(None if everywhere else project)
        old = _old_loops(loops, keep, cutoff)
        if not old:
            hint = "; --keep 0 takes the latest loop too" if loops and keep else ""
            say(f"Nothing to prune{hint}.")
            return
        for loop in old:
            if loop.losses:
                say(f"Loop {loop.id} may hold the only copy of lost work. `ralph rescue --loop {loop.id}` lists it.")
        if not yes:
            confirm(f"Forget {plural(len(old), 'loop')} and their snapshots, for good?")
        for loop in old:
            if not _remove_worktrees(store, store.find(loop.id) or loop, old):
                old = [each for each in old if each.id != loop.id]  # so that a later prune can finish the job
        history.prune(store, old)
        say(f"Pruned {plural(len(old), 'loop')}.")


def _remove_worktrees(store: Store, loop: Loop, going: list[Loop]) -> bool:
    """Remove the worktrees that no other loop needs, and say if they have all gone."""
    for name in parallel.forget(store.home, loop):
        say(f"Kept branch {name}, as its work is not merged.")
    left = parallel.worktrees_left(store.home, loop)

    going_ids = {each.id for each in going}
    staying = [each for each in store.loops(Path(loop.user_folder)) if each.id not in going_ids]
    is_last_on_branch = loop.settings.branch and all(each.project != loop.project for each in staying)
    if is_last_on_branch and not left and (worktree := branch_commits.remove_worktree(store, loop)):
        left.append(worktree)
    for worktree in left:
        say(
            f"Kept loop {loop.id} and its worktree {worktree}, which has files that Ralph could not commit. "
            "Move or delete those, and prune again."
        )
    return not left


def _old_loops(newest_first: list[Loop], keep: int, cutoff: float) -> list[Loop]:
    """Pick the loops that ended before the cutoff, apart from each project's latest `keep`."""
    seen: Counter[str] = Counter()
    old = []
    for loop in newest_first:
        seen[loop.user_folder] += 1
        if seen[loop.user_folder] > keep and not loop.active and loop.updated <= cutoff:
            old.append(loop)
    return old
