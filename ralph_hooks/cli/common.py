"""What several commands share: printing, asking, and finding the project and its loop."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import visible
from ralph_hooks.engine import branch_commits, trust
from ralph_hooks.reports import lines
from ralph_hooks.store import Store, lookup

F = TypeVar("F", bound=Callable[..., Any])

loop_argument = click.argument("loop_id", metavar="[LOOP]", required=False, default="")
loop_option = click.option("--loop", "loop_id", metavar="ID", default="", help="By default, the project's latest.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print text as text: whatever a terminal would obey is spelt out."""
    text = visible(text)
    if any(style.values()) and not os.environ.get("NO_COLOR"):
        text = click.style(text, **style)
    click.echo(text, err=err)


def print_lines(shown: Iterable[lines.Line]) -> None:
    """Print styled lines. Only a terminal gets the styles."""
    if os.environ.get("NO_COLOR") or not sys.stdout.isatty():
        click.echo(lines.plain(shown))
        return
    for line in shown:
        click.echo("".join(_styled(piece) for piece in line))


def _styled(piece: lines.Piece) -> str:
    style: dict[str, Any] = {}
    for word in piece.style.split():
        if word in ("bold", "dim", "reverse"):
            style[word] = True
        else:
            style["fg"] = word
    text = visible(piece.text)
    return click.style(text, **style) if style else text


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def confirm(question: str) -> None:
    """Ask a question, and end the command unless the answer is yes."""
    if not at_terminal():
        raise UsageError(f"{question} There is no terminal to ask at, so add --yes.")
    click.confirm(visible(question), abort=True)


def ask_approval(items: list[str]) -> bool:
    """At a terminal, ask about the commands and permissions in a project's files."""
    if not at_terminal():
        return False
    say(f"This project's files ask for these commands or permissions:\n{trust.listing(items)}")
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
        running = []
        if active and not loop_id:
            running = [loop for loop in store.active() if loop.user_folder == str(project) and not loop.parent]
        loop = running[0] if running else lookup.choose(store, project, loop_id)
        branch_commits.catch_up_on_judged_work(store, loop)
        yield store, loop
