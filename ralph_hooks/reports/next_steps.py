"""The commands that a report offers at its end."""

from __future__ import annotations

from typing import NamedTuple

from ralph_hooks.core import agents
from ralph_hooks.core.commands import TERMINAL, typed_in
from ralph_hooks.core.model import Loop
from ralph_hooks.reports import labels


class NextStep(NamedTuple):
    name: str
    command: str


def offer(loop: Loop, place: str) -> list[NextStep]:
    """List what a person may want to do next."""
    if loop.role == "worker":
        return [NextStep("The whole run", typed_in(place, f"report {loop.parent}"))]
    steps = []
    if loop.active and place == TERMINAL:
        steps.append(NextStep("Watch", f"ralph monitor {loop.id}"))
    if loop.pending and not loop.active:
        steps.append(NextStep("Approve", typed_in(place, f"approve --loop {loop.id}")))
    if not loop.active and loop.state != "done":
        steps.append(NextStep(_resume_heading(loop, place), labels.resume(loop)))
    if loop.base:
        steps.append(NextStep("Review", typed_in(place, f"diff --loop {loop.id}")))
    if loop.branch and not loop.active and place == TERMINAL:
        steps.append(NextStep("Publish", f"ralph pr {loop.id}"))
    if loop.base and not loop.active:
        steps.append(NextStep("Undo", typed_in(place, f"rollback 0 --loop {loop.id}")))
    return steps


def _resume_heading(loop: Loop, place: str) -> str:
    """A loop is resumed where it ran, which need not be where its report is read."""
    if loop.driver == place:
        return "Resume"
    if loop.driver == TERMINAL:
        return "Resume in a terminal"
    return f"Resume in {agents.title_of(loop.driver)}"
