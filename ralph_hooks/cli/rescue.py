"""`ralph rescue`"""

from __future__ import annotations

import sys

import click

from ralph_hooks.cli.common import chosen_loop, confirm, loop_option, say
from ralph_hooks.engine import rescue


@click.command("rescue")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@loop_option
def command(yes: bool, loop_id: str) -> None:
    """Bring back what a loop destroyed and a rollback does not cover.

    That is branches, commits, stashes, ignored files, and uncommitted work in the rest of the repository. What is
    missing, or was reset to its committed state, goes back in its place. Anything else goes beside the present version.
    """
    with chosen_loop(loop_id) as (store, loop):
        losses = rescue.preview(store, loop)
        if losses.is_complete or not yes:
            _show(losses)
        if losses.is_complete:
            return
        if not yes:
            confirm("Bring that back?")
        report = rescue.rescue(store, loop)
    _show(report)
    if not report.is_complete:
        sys.exit(1)


def _show(report: rescue.Report) -> None:
    for line in report.lines:
        say(line)
