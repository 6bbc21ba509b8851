"""`ralph status`"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks import engine
from ralph_hooks.cli.common import json_option, project_store, say
from ralph_hooks.engine import branch_commits
from ralph_hooks.reports.status import summary
from ralph_hooks.store import Store, lookup
from ralph_hooks.views import output, status

_SHOWN = 10


@click.command("status")
@click.option("--all", "everywhere", is_flag=True, help="Every project's loops, and not only the latest.")
@json_option
def command(everywhere: bool, as_json: bool) -> None:
    """Show this project's loops, newest first."""
    with project_store() as (store, project):
        if recovered := engine.recover(store, project):
            say(recovered, err=True)
        for loop in store.loops(project, 1):
            if loop.settings.branch and loop.state == "done":
                branch_commits.catch_up(store, loop)
        limit = -1 if everywhere or as_json else _SHOWN + 1
        found = _find_loops(None if everywhere else project, limit)
        if as_json:
            click.echo(output.Status.of(found).as_json())
            return
        _print_loops(store, found, everywhere)
        for line in status.conversation(store, project):
            say(line)


def _find_loops(project: Path | None, limit: int) -> list[status.LoopAndWorkers]:
    """Read the loops of one project, or of all, from every store, newest first."""
    homes = lookup.homes()
    found = []
    for home in homes:
        with Store(home) as store:
            for loop in store.loops(project, limit):
                workers = store.workers(loop.id) if loop.settings.parallel else []
                found.append(status.LoopAndWorkers(loop, workers))
    if len(homes) > 1:  # one store's own order holds even if the clock has jumped
        found.sort(key=lambda each: -each.loop.created)
    return found


def _print_loops(store: Store, found: list[status.LoopAndWorkers], everywhere: bool) -> None:
    if not found:
        say("No loop has run here. Start one with `ralph run` or /ralph:loop.")
    shown = found if everywhere else found[:_SHOWN]
    for loop, workers in shown:
        say(summary(store, loop))
        if everywhere:
            say(f"  in {loop.user_folder}")
        if loop.branch:
            say(f"  on branch {loop.branch}")
        for line in status.workers(workers):
            say(line)
    if len(shown) < len(found):
        say("Older loops are listed by `ralph status --all`.")
