"""The flags of frankbria/ralph-claude-code that do something else instead of running."""

from __future__ import annotations

from typing import Any

import click

from ralph_hooks.cli.common import F, project_store, say
from ralph_hooks.core.errors import UsageError

_FLAGS = {
    "status": "Print status.json, and exit.",
    "circuit-status": "Show the circuit breaker and its history, and exit.",
    "reset-circuit": "Close the circuit breaker, and exit.",
    "reset-session": "Forget the conversation that --continue resumes, and exit.",
}
_LIST = "\0list"


def options(function: F) -> F:
    text = "Go back to a snapshot, or list them, and exit."
    function = click.option("--rollback", is_flag=False, flag_value=_LIST, metavar="[NAME]", help=text)(function)
    for name, text in reversed(_FLAGS.items()):
        function = click.option(*(["-s"] if name == "status" else []), f"--{name}", is_flag=True, help=text)(function)
    return function


def carry_out(given: dict[str, Any]) -> bool:
    """Takes these flags out of `given`, and returns whether there was one."""
    chosen, rollback = [name for name in _FLAGS if given.pop(name.replace("-", "_"))], given.pop("rollback")
    if rollback:
        from ralph_hooks.cli.rollback import roll_back

        roll_back("" if rollback == _LIST else rollback, "", yes=True)
    for name in chosen:
        _carry_out(name)
    return bool(chosen or rollback)


def _carry_out(name: str) -> None:
    from ralph_hooks.runner import circuit, files, sessions
    from ralph_hooks.views.status import moment

    with project_store() as (store, project):
        if name == "status":
            run = next(iter(store.runs(project)), None)
            if not run:
                raise UsageError("Nothing has run here yet, so there is no status.json. Start with `ralph run`.")
            say(files.status_json(store, run))  # from the store, which knows if the runner has died
        elif name == "circuit-status":
            breaker = circuit.current(store, project)
            say(f"The circuit breaker is {breaker.state}.{f' {breaker.reason}.' if breaker.reason else ''}")
            for event in circuit.transitions(store, project)[-20:]:
                say(f"  {moment(event.at)}  {event.text}")
        elif name == "reset-circuit":
            circuit.reset(store, project)
            say("The circuit breaker is closed.")
        else:
            sessions.reset(store, project, "reset as asked")
            say("The next --continue starts a new conversation.")
