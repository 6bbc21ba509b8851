"""`ralph steer`"""

from __future__ import annotations

import click

from ralph_hooks import engine
from ralph_hooks.cli.common import chosen_loop, loop_option, say


@click.command("steer")
@click.argument("note")
@loop_option
def command(note: str, loop_id: str) -> None:
    """Add a note to the next iteration's prompt.

    \b
        ralph steer "use the parser in lib/, do not write a new one"
    """
    with chosen_loop(loop_id, active=True) as (store, loop):
        engine.steer(store, loop.id, note)
        if loop.active:
            say(f"The next iteration of loop {loop.id} gets the note.")
        else:
            say(f"The next iteration of loop {loop.id} gets the note, once it is resumed.")
