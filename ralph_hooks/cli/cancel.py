"""`ralph cancel`"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import click

from ralph_hooks import engine
from ralph_hooks.cli.common import chosen_loop, loop_argument, say
from ralph_hooks.core.lifecycle import resume_command
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.runner import run
from ralph_hooks.store import Store


@click.command("cancel")
@loop_argument
def command(loop_id: str) -> None:
    """End a loop now.

    A run's agent is ended at once. In a host, the agent finishes its turn, and no other follows.
    """
    with chosen_loop(loop_id, active=True) as (store, before):
        loop = engine.cancel(store, before.id)
        if loop.driver == RUNNER and before.active:
            _wait_for_runner(store, loop)
        say(f"Loop {loop.id} is cancelled. Carry on with `{resume_command(loop)}`.")


def _wait_for_runner(store: Store, loop: Loop) -> None:
    """Wait until the runner has left, so that the next command finds the agent gone and the snapshot taken."""
    timeout = 0 if loop.parent else 30
    with suppress(TimeoutError), run.checkout_lock(store, Path(loop.project)).acquire(timeout=timeout):
        pass
