"""`ralph status`"""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click

from ralph_hooks import engine
from ralph_hooks.cli.common import json_option, project_store, say
from ralph_hooks.core.model import Loop
from ralph_hooks.engine import branch_commits
from ralph_hooks.reports.status import summary
from ralph_hooks.store import Store, lookup
from ralph_hooks.views import output, status

_SHOWN = 10


class _Found(NamedTuple):
    store: Store
    loop: Loop
    workers: list[Loop]


@click.command("status")
@click.option("--all", "everywhere", is_flag=True, help="Every project's loops, and not only the latest.")
@json_option
def command(everywhere: bool, as_json: bool) -> None:
    """Show this project's loops, newest first."""
    with project_store() as (store, project), ExitStack() as opened:
        if recovered := engine.recover(store, project):
            say(recovered, err=True)
        for loop in store.loops(project, 1):
            branch_commits.catch_up_on_judged_work(store, loop)
        limit = -1 if everywhere or as_json else _SHOWN + 1
        stores = [opened.enter_context(Store(home)) for home in lookup.homes()]
        found = _find_loops(stores, None if everywhere else project, limit)
        if as_json:
            click.echo(output.Status.of((each.loop, each.workers) for each in found).as_json())
            return
        _print_loops(found, everywhere)
        for line in status.conversation(store, project):
            say(line)


def _find_loops(stores: list[Store], project: Path | None, limit: int) -> list[_Found]:
    """Read the loops of one project, or of all, from every store, newest first."""
    found = []
    for store in stores:
        for loop in store.loops(project, limit):
            workers = store.workers(loop.id) if loop.settings.parallel else []
            found.append(_Found(store, loop, workers))
    if len(stores) > 1:  # one store's own order holds even if the clock has jumped
        found.sort(key=lambda each: -each.loop.created)
    return found


def _print_loops(found: list[_Found], everywhere: bool) -> None:
    if not found:
        say("No loop has run here. Start one with `ralph run` or /ralph:loop.")
    shown = found if everywhere else found[:_SHOWN]
    for store, loop, workers in shown:
        say(summary(store, loop))
        if everywhere:
            say(f"  in {loop.user_folder}")
        if loop.branch:
            say(f"  on branch {loop.branch}")
        for line in status.workers(workers):
            say(line)
    if len(shown) < len(found):
        say("Older loops are listed by `ralph status --all`.")
