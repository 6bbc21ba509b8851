"""`ralph stats`"""

from __future__ import annotations

import time

import click

from ralph_hooks.cli.common import json_option, project_store, say
from ralph_hooks.store import Store, lookup
from ralph_hooks.views import stats


@click.command("stats")
@click.option("--all", "everywhere", is_flag=True, help="Count the loops of every project.")
@json_option
def command(everywhere: bool, as_json: bool) -> None:
    """Total the project's loops: endings, tokens, cost and time."""
    with project_store() as (_, project):
        loops = []
        for home in lookup.homes():
            with Store(home) as store:
                loops += store.loops(None if everywhere else project)
    totals = stats.total(loops, time.time())
    if as_json:
        say(totals.model_dump_json(indent=2))
    elif loops:
        say(stats.describe(totals))
    elif everywhere:
        say("No loop has run yet.")
    else:
        say(f"No loop has run in {project}. Add --all for every project.")
