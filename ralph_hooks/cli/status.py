from __future__ import annotations

import click

from ralph_hooks.cli.common import json_option, project_store, say
from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store, lookup

_SHOWN = 10


@click.command("status")
@click.option("--all", "everywhere", is_flag=True, help="Every project's loops, and not only the latest.")
@json_option
def command(everywhere: bool, as_json: bool) -> None:
    """Show this project's loops, newest first."""
    from ralph_hooks import engine
    from ralph_hooks.views import status

    with project_store() as (store, project):
        if recovered := engine.recover(store, project):
            say(recovered, err=True)
        limit = -1 if everywhere or as_json else _SHOWN + 1
        found: list[tuple[Loop, list[Loop]]] = []
        for home in (homes := lookup.homes()):
            with Store(home) as each:
                loops = each.loops(None if everywhere else project, limit)
                found += [(loop, each.workers(loop.id) if loop.settings.parallel else []) for loop in loops]
        if len(homes) > 1:  # one store's own order holds even if the clock has jumped
            found.sort(key=lambda pair: -pair[0].created)
        if as_json:
            from ralph_hooks.views.output import Status

            click.echo(Status.of(found).as_json())
            return
        if not found:
            say("No loop has run here. Start one with `ralph run` or /ralph:loop.")
        for loop, workers in found if everywhere else found[:_SHOWN]:
            say(messages.status(loop) + (f"\n  in {loop.project}" if everywhere else ""))
            for line in status.workers(workers):
                say(line)
        if len(found) > _SHOWN and not everywhere:
            say("Older loops are listed by `ralph status --all`.")
        for line in status.conversation(store, project):
            say(line)
