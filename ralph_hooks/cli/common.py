"""What several commands share: finding the project and its loop, and options made from the settings."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import SETTINGS, Setting
from ralph_hooks.core.text import visible
from ralph_hooks.store import Store, lookup

F = TypeVar("F", bound=Callable[..., Any])

loop_argument = click.argument("loop_id", metavar="[LOOP]", required=False, default="")
loop_option = click.option("--loop", "loop_id", metavar="ID", default="", help="By default, the project's latest.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print text as text: whatever a terminal would obey is spelt out."""
    text = visible(text)
    click.echo(click.style(text, **style) if style and not os.environ.get("NO_COLOR") else text, err=err)


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def confirm(question: str) -> None:
    """Goes on only after a yes."""
    if not at_terminal():
        raise UsageError(f"{question} There is no terminal to ask at, so add --yes.")
    click.confirm(visible(question), abort=True)


def ask_approval(items: list[str]) -> bool:
    """At a terminal, ask about the commands and permissions in a project's files."""
    from ralph_hooks.engine.trust import listing

    if not at_terminal():
        return False
    say(f"This project's files ask for these commands or permissions:\n{listing(items)}")
    return click.confirm("Approve them?")


@contextmanager
def project_store() -> Iterator[tuple[Store, Path]]:
    """The store and the project that this folder belongs to."""
    store, project = lookup.locate(Path.cwd())
    with store:
        yield store, project


@contextmanager
def chosen_loop(loop_id: str = "", active: bool = False) -> Iterator[tuple[Store, Loop]]:
    """The loop with this id, or the project's latest. With `active`, one that is running comes first."""
    store, project = lookup.locate(Path.cwd(), loop_id)
    with store:
        running = [loop for loop in store.active() if loop.project == str(project)] if active and not loop_id else []
        yield store, running[0] if running else lookup.choose(store, project, loop_id)


def setting_options(settings: Iterable[Setting[Any]], defaults: bool = True) -> Callable[[F], F]:
    """Add an option for each setting. Read them back with `given_settings`."""

    def decorate(function: F) -> F:
        for setting in reversed([setting for setting in settings if setting.option]):
            default = setting.default if setting.run_default is None else setting.run_default
            text = setting.help + (f"  [default: {setting.kind.show(default)}]" if default and defaults else "")
            names = [f"{setting.option}/{setting.negation}" if setting.negation else setting.option, setting.short]
            shape: dict[str, Any] = (
                {"is_flag": True} if setting.is_switch else {"metavar": setting.kind.metavar, "multiple": True}
            )
            function = click.option(*filter(None, names), setting.name, help=text, **shape)(function)
        return function

    return decorate


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    context, given = click.get_current_context(), {}
    for name, typed in options.items():
        if context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        setting = SETTINGS[name]
        values = [typed] if setting.is_switch else [setting.parse(text) for text in typed]
        given[name] = [item for value in values for item in value] if isinstance(values[0], list) else values[-1]
    return given
