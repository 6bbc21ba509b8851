"""`ralph monitor`"""

from __future__ import annotations

import os
import time
from pathlib import Path

import click

from ralph_hooks.cli.common import at_terminal, chosen_loop, loop_argument, project_store, say
from ralph_hooks.core import lifecycle
from ralph_hooks.reports import status
from ralph_hooks.views import monitor


@click.command("monitor")
@loop_argument
def command(loop_id: str) -> None:
    """Watch a loop live, and pause, steer or cancel it.

    Quitting leaves the loop running. Without a terminal, the status is printed once.
    """
    if not at_terminal() or os.environ.get("TERM") == "dumb":
        with chosen_loop(loop_id) as (store, loop):
            for each in (loop, *store.workers(loop.id)):
                say(status.summary(store, lifecycle.add_time(each, time.time())))
        return
    if loop_id:
        with chosen_loop(loop_id) as (store, loop):
            project = Path(loop.user_folder)
    else:
        with project_store() as (store, project):
            pass  # with no loop yet, the monitor waits for one
    monitor.show(store.home, project, loop_id)
