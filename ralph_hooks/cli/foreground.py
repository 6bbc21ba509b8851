"""What `ralph run` and `ralph resume` share: showing a run in this terminal until it ends."""

from __future__ import annotations

from collections.abc import Callable

import click

from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.store import Store
from ralph_hooks.views import console, notify

notify_url_option = click.option(
    "--notify-url", "urls", metavar="URL", multiple=True, help="Also send notices to this Apprise URL. Repeatable."
)


def run_in_foreground(
    store: Store, settings: Settings, as_json: bool, urls: tuple[str, ...], run: Callable[[console.Console], Loop]
) -> int:
    """Call `run` with a console to report to, show the ending, and return the exit code."""
    notifier = None
    if settings.notify or urls:
        notifier = notify.Notifier(urls)
    display = console.Console(settings.live, as_json, notifier)
    with display.shown():
        loop = run(display)
    return display.finish(loop, store.workers(loop.id))
