"""`ralph pause`"""

from __future__ import annotations

import click

from ralph_hooks import engine
from ralph_hooks.cli.common import chosen_loop, loop_argument, say


@click.command("pause")
@loop_argument
def command(loop_id: str) -> None:
    """Stop a loop after the iteration under way."""
    with chosen_loop(loop_id, active=True) as (store, loop):
        engine.pause(store, loop.id)
        say(f"Loop {loop.id} will pause after this iteration.")
