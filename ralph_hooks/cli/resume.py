"""`ralph resume`"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from ralph_hooks.cli.common import (
    chosen_loop,
    json_option,
    loop_argument,
)
from ralph_hooks.cli.foreground import Showing, carry_out, detach_option, notify_url_option
from ralph_hooks.cli.help_groups import GroupedCommand
from ralph_hooks.cli.options import given_settings, setting_options
from ralph_hooks.core.settings import SETTINGS
from ralph_hooks.publishing import pull_request
from ralph_hooks.runner import run


@click.command("resume", cls=GroupedCommand)
@loop_argument
@setting_options((setting for setting in SETTINGS.values() if setting.resumable), defaults=False)
@notify_url_option
@detach_option
@json_option
def command(loop_id: str, urls: tuple[str, ...], detach: bool, as_json: bool, **options: Any) -> int:
    """Carry on a paused or ended loop, here in the terminal.

    Counters and budgets carry on, so a new limit is a total. A loop that began in a host goes on as a run.

    \b
        ralph resume --max-iterations 20
    """
    changes = given_settings(options)
    with chosen_loop(loop_id) as (store, loop):
        settings = loop.settings.updated(**changes)
        pull_request.require_ready(Path(loop.user_folder), settings)
        return carry_out(store, settings, Showing(as_json, urls, detach), partial(run.resume, store, loop, changes))
