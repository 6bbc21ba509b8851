"""`ralph approve`"""

from __future__ import annotations

import click

from ralph_hooks.cli.common import chosen_loop, confirm, loop_option, say
from ralph_hooks.core import messages
from ralph_hooks.engine import approval


@click.command("approve")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@loop_option
def command(yes: bool, loop_id: str) -> None:
    """Accept the changes to tests that a blocked loop has shown.

    Only those changes are accepted, and the test guard stays on. No agent is called. If nothing else was left to do,
    the loop is done.
    """
    with chosen_loop(loop_id) as (store, loop):
        shown = approval.describe(loop)
        if not yes:
            say(shown)
            confirm("Approve these changes?")
        say(messages.ending(approval.approve(store, loop)))
