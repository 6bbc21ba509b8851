"""`ralph rollback`"""

from __future__ import annotations

import re

import click

from ralph_hooks.cli.common import chosen_loop, confirm, loop_option, say
from ralph_hooks.core.text import listed, plural
from ralph_hooks.engine import history
from ralph_hooks.views.labels import moment


@click.command("rollback")
@click.argument("name", metavar="[N]", required=False, default="")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@loop_option
def command(name: str, yes: bool, loop_id: str) -> None:
    """Put the files back as they were after iteration N (0: before the loop).

    With no N, list the choices. The files are snapshotted first, so a rollback can be undone. Git's commits, branches
    and index are left alone.
    """
    roll_back(name, loop_id, yes)


def roll_back(name: str, loop_id: str, yes: bool) -> None:
    if backup_branch := re.fullmatch(r"ralph-backup-(\w+)-\w+", name):
        loop_id = backup_branch[1]
    with chosen_loop(loop_id) as (store, loop):
        if not name:
            say(f"Snapshots of loop {loop.id}; go back to one with `ralph rollback N`:")
            for snapshot in history.snapshots_of(store, loop):
                say(f"  {snapshot.name:>4}  {moment(snapshot.at)}  {snapshot.why}")
            return
        target = history.find(store, loop, name)
        history.require_stopped(store, loop)
        if not yes:
            confirm(f"Put the files in {loop.project} back as they were {target.why}?")
        restored, undo = history.rollback(store, loop, target)
        say(f"Restored {plural(len(restored.changed), 'file')} to snapshot {target.name} ({target.why}).")
        if restored.changed:
            say(f"  {listed(restored.changed, 10)}")
        if restored.left:
            say(f"Unprotected, so left as they are: {listed(restored.left, 20)}")
        say(f"To undo this: ralph rollback {undo} --loop {loop.id}")
