"""The flags of frankbria/ralph-claude-code that set nothing. Most do something else instead of running."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from ralph_hooks.cli.common import F, project_store, say
from ralph_hooks.cli.rollback import roll_back
from ralph_hooks.core.errors import UsageError
from ralph_hooks.reports.labels import moment
from ralph_hooks.runner import circuit, files, sessions
from ralph_hooks.store import Store

_LIST = "\0list"  # the value of a bare --rollback; no argument can hold a NUL

_OPTIONS = (
    click.option(
        "--show-tool-args", is_flag=True, expose_value=False, help="Changes nothing: --live always shows them."
    ),
    click.option("-s", "--status", is_flag=True, help="Print status.json, and exit."),
    click.option("--circuit-status", is_flag=True, help="Show the circuit breaker and its history, and exit."),
    click.option("--reset-circuit", is_flag=True, help="Close the circuit breaker, and exit."),
    click.option("--reset-session", is_flag=True, help="Forget the conversation that --continue resumes, and exit."),
    click.option(
        "--rollback",
        is_flag=False,
        flag_value=_LIST,
        metavar="[NAME]",
        help="Go back to a snapshot, or list them, and exit.",
    ),
)


def options(function: F) -> F:
    """Add these flags to a command."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def carry_out(given: dict[str, Any]) -> bool:
    """Take these flags out of `given`, do what they ask, and return whether there was one."""
    actions = {
        "status": _print_status,
        "circuit_status": _print_circuit,
        "reset_circuit": _reset_circuit,
        "reset_session": _reset_session,
    }
    chosen = [action for name, action in actions.items() if given.pop(name)]
    snapshot = given.pop("rollback")
    if snapshot:
        roll_back("" if snapshot == _LIST else snapshot, loop_id="", yes=True)
    for action in chosen:
        with project_store() as (store, project):
            action(store, project)
    return bool(chosen or snapshot)


def _print_status(store: Store, project: Path) -> None:
    run = next(iter(store.runs(project)), None)
    if not run:
        raise UsageError("Nothing has run here yet, so there is no status.json. Start with `ralph run`.")
    say(files.status_json(store, run))  # from the store, which knows if the runner has died


def _print_circuit(store: Store, project: Path) -> None:
    breaker = circuit.current(store, project)
    reason = f" {breaker.reason}." if breaker.reason else ""
    say(f"The circuit breaker is {breaker.state}.{reason}")
    for event in circuit.transitions(store, project)[-20:]:
        say(f"  {moment(event.at)}  {event.text}")


def _reset_circuit(store: Store, project: Path) -> None:
    circuit.reset(store, project)
    say("The circuit breaker is closed.")


def _reset_session(store: Store, project: Path) -> None:
    sessions.reset(store, project, "reset as asked")
    say("The next --continue starts a new conversation.")
