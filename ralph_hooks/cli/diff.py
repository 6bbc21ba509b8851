"""`ralph diff`"""

from __future__ import annotations

import sys
from pathlib import Path

import click

from ralph_hooks.cli.common import chosen_loop, loop_option, say
from ralph_hooks.core.errors import UsageError
from ralph_hooks.views.history import History
from ralph_hooks.workspace.snapshots import Snapshots

_LARGEST = 20_000_000
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("diff")
@click.argument("number", metavar="[N]", type=click.IntRange(min=1), required=False)
@loop_option
def command(number: int | None, loop_id: str) -> None:
    """Show what iteration N changed, or the whole loop."""
    with chosen_loop(loop_id) as (store, loop):
        before, after = loop.base, loop.tree
        if not before:
            raise UsageError(f"Loop {loop.id} has no snapshots; `ralph logs` says why.")
        if number:
            row = History(store, loop).row(number)
            loop, before, after = row.loop, row.iteration.before, row.iteration.after
        text = Snapshots(store.home, Path(loop.project)).diff(before, after, _LARGEST)
    if not text or not sys.stdout.isatty():
        say(text.removesuffix("\n") or "No file changed.")
        return
    for line in text.removesuffix("\n").split("\n"):
        say(line.removesuffix("\r"), fg=_COLOURS.get(line[:1]))
