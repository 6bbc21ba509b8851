"""`ralph run`"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from ralph_hooks import engine
from ralph_hooks.cli import obstacles, shortcuts
from ralph_hooks.cli.common import json_option, say
from ralph_hooks.cli.foreground import Showing, carry_out, detach_option, notify_url_option
from ralph_hooks.cli.help_groups import GroupedCommand
from ralph_hooks.cli.options import Typed, given_settings, read_typed, setting_options
from ralph_hooks.core.errors import RalphError, StoreError, UsageError
from ralph_hooks.core.model import RUNNER
from ralph_hooks.core.settings import SETTINGS
from ralph_hooks.publishing import pull_request
from ralph_hooks.runner import run
from ralph_hooks.store import Store
from ralph_hooks.views import dry_run as preview


@click.command("run", cls=GroupedCommand)
@click.argument("words", metavar="[TASK]", nargs=-1)
@setting_options(SETTINGS.values())
@notify_url_option
@click.option("--dry-run", is_flag=True, help="Show the settings, the command and the prompt, and call nothing.")
@click.option("-m", "--monitor", is_flag=True, help="Run in the background, and open the monitor.")
@detach_option
@json_option
@shortcuts.options
def command(
    words: tuple[str, ...],
    urls: tuple[str, ...],
    dry_run: bool,
    monitor: bool,
    detach: bool,
    as_json: bool,
    **options: Any,
) -> int:
    """Loop an agent on TASK, unattended, until it is done.

    With no TASK, it takes .ralph/PROMPT.md and .ralph/fix_plan.md. Options outrank the environment, which outranks
    .ralphrc.

    \b
        ralph run "make the tests pass" --verify auto --until 07:00
        ralph run --plan tasks.md --verify "npm test" --parallel 4

    Exit codes: 0 done, 1 failed, 2 bad usage, 3 exhausted, 4 stalled, 5 blocked, 6 paused, 130 cancelled.
    """
    if shortcuts.carry_out(options):
        return 0
    if len(words) > 1:
        raise UsageError(f"The task came as {len(words)} arguments. Put it in quotes, and so any value with a space.")
    task = "".join(words)
    with Store() as store:
        if dry_run:
            draft = engine.draft(Path.cwd(), task, given_settings(options), RUNNER)
            if as_json:
                click.echo(preview.as_json(store, draft))
            else:
                say(preview.as_text(store, draft))
            return 0
        return _start(store, task, read_typed(options), Showing(as_json, urls, detach, monitor))


def _start(store: Store, task: str, typed: Typed, showing: Showing) -> int:
    draft = None
    try:
        if typed.mistakes:
            raise typed.mistakes[0]
        draft = engine.draft(Path.cwd(), task, typed.values, RUNNER)
        pull_request.require_ready(Path.cwd(), draft.loop.settings)
        return carry_out(store, draft.loop.settings, showing, partial(run.start, store, draft))
    except RalphError as error:
        if isinstance(error, StoreError) or (draft and store.find(draft.loop.id)):
            raise  # the loop did start, or nothing more can be asked
        raise obstacles.with_the_rest(error, store, Path.cwd(), task, typed) from None
