"""`ralph logs`"""

from __future__ import annotations

import click

from ralph_hooks.cli.common import chosen_loop, loop_option
from ralph_hooks.core.text import visible
from ralph_hooks.views import logs


@click.command("logs")
@click.argument("number", metavar="[N]", type=click.IntRange(0), required=False)
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the loop, or iteration N, ends.")
@loop_option
def command(number: int | None, follow: bool, loop_id: str) -> None:
    """Print a loop's events and replies, or iteration N in full.

    \b
        ralph logs -f
        ralph logs 3
    """
    with chosen_loop(loop_id) as (store, loop):
        if number is None:
            pieces = logs.whole_loop(store, loop, follow)
        else:
            pieces = logs.one_iteration(store, loop, number, follow)
        for piece in pieces:
            click.echo(visible(piece), nl=False)
