"""`ralph rollback`"""

from __future__ import annotations

import click

from ralph_hooks.cli.common import chosen_loop, confirm, loop_option, say
from ralph_hooks.core.commands import TERMINAL
from ralph_hooks.engine import history, workplace
from ralph_hooks.reports import rollback


@click.command("rollback")
@click.argument("name", metavar="[N]", required=False, default="")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@loop_option
def command(name: str, yes: bool, loop_id: str) -> None:
    """Put the files back as they were after iteration N (0: before the loop).

    With no N, list the choices. The files are snapshotted first, so a rollback can be undone. Git's commits, branches
    and index are left alone. If the loop's work is on a branch, the rollback is a new commit there.
    """
    roll_back(name, loop_id, yes)


def roll_back(name: str, loop_id: str, yes: bool) -> None:
    with chosen_loop(rollback.loop_named_by(name) or loop_id) as (store, loop):
        if not name:
            say(rollback.choices(store, loop, TERMINAL))
            return
        target = history.find(store, loop, name)
        history.require_stopped(store, loop)
        if not yes:
            where = f"in {loop.project}"
            if workplace.rolls_back_branch(store, loop, target.name):
                where = f"on branch {loop.branch}"
            confirm(f"Put the files {where} back as they were {target.why}?")
        say(rollback.carry_out(store, loop, target, TERMINAL))
