"""What `ralph run` and `ralph resume` share: showing a run in this terminal until it ends, or leaving it to run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import click

from ralph_hooks.cli import background, monitored
from ralph_hooks.cli.common import ask_approval, at_terminal, say
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.publishing import pull_request
from ralph_hooks.store import Store
from ralph_hooks.system import awake
from ralph_hooks.system.processes import pid_of
from ralph_hooks.views import console, notify

if TYPE_CHECKING:
    from ralph_hooks.engine.trust import Ask
    from ralph_hooks.runner.display import Display

notify_url_option = click.option(
    "--notify-url", "urls", metavar="URL", multiple=True, help="Also send notices to this Apprise URL. Repeatable."
)
detach_option = click.option(
    "--detach/--no-detach",
    envvar="RALPH_DETACH",
    help="Return once the run has started, and let it outlive the terminal.",
)


class Showing(NamedTuple):
    """How the user wants to follow a run."""

    as_json: bool
    urls: tuple[str, ...]
    detach: bool
    monitor: bool = False


def carry_out(store: Store, settings: Settings, showing: Showing, run: Callable[[Display, Ask | None], Loop]) -> int:
    """Call `run` with a display to report to and a way to ask, here or in the background. Returns the exit code."""
    ask: Ask | None = None if showing.as_json else ask_approval
    parents_folder = background.parents_folder()
    if not parents_folder:
        if showing.monitor and at_terminal():
            return monitored.run(store)
        if showing.monitor:
            say("There is no terminal for the monitor, so the run goes on without it.", err=True)
        if showing.detach:
            return _detach(store, showing, ask)

    notifier = None
    if settings.notify or showing.urls:
        notifier = notify.Notifier(showing.urls)
    display = console.Console(settings.live, showing.as_json, notifier)
    with display.shown(), awake.kept_awake():
        if parents_folder:
            child = background.Child(parents_folder, display)
            loop = run(child, child.ask)
        else:
            loop = run(display, ask)
    if loop.settings.pr and loop.state != "cancelled":
        return _finish_with_pull_request(store, loop, display)
    return display.finish(loop, store.workers(loop.id))


def _finish_with_pull_request(store: Store, loop: Loop, display: console.Console) -> int:
    """A failure is logged too, since nobody may be watching. It leaves the loop as it is."""
    url = ""
    try:
        url, sentence = pull_request.publish(store, loop)
        event = Event("pull-request", sentence)
    except RalphError as error:
        event = Event("warning", f"--pr failed. {error}")
    store.log(loop, [event])
    display.event(loop, event, event.text)
    return display.finish(loop, store.workers(loop.id), console.Publication(url, event.text))


def _detach(store: Store, showing: Showing, ask: Ask | None) -> int:
    result = background.launch(store, ask)
    if isinstance(result, background.NotStarted):
        return result.exit_code
    loop = result.loop
    display = console.Console(False, showing.as_json, None)
    for event in result.events:
        display.event(loop, event, event.text)
    if not loop.active:
        return display.finish(loop, store.workers(loop.id))
    text = (
        f"Loop {loop.id} goes on in the background (pid {pid_of(loop.process)}), so you may close this terminal. "
        "Watch it with `ralph monitor` or `ralph logs -f`; end it with `ralph cancel`."
    )
    display.event(loop, Event("detach", text), text)
    return 0
