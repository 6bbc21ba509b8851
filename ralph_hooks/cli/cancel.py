"""`ralph cancel`"""

from __future__ import annotations

import click

from ralph_hooks import engine
from ralph_hooks.cli.common import chosen_loop, loop_argument, say
from ralph_hooks.core.lifecycle import resume_command
from ralph_hooks.core.model import RUNNER
from ralph_hooks.engine import branch_commits
from ralph_hooks.runner import run


@click.command("cancel")
@loop_argument
def command(loop_id: str) -> None:
    """End a loop now.

    A run's agent is ended at once. In a host, the agent finishes its turn, and no other follows.
    """
    with chosen_loop(loop_id, active=True) as (store, before):
        loop = engine.cancel(store, before.id)
        if loop.driver == RUNNER and before.active:
            run.wait_until_stopped(store, loop)
        branch_commits.catch_up(store, loop)
        say(f"Loop {loop.id} is cancelled. Carry on with `{resume_command(loop)}`.")
