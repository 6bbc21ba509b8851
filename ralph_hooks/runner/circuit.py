"""A project's circuit breaker across runs. It is that of the project's latest run, so it is stored only once."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks import engine
from ralph_hooks.core import breaker
from ralph_hooks.core.model import Breaker, Event, Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.step import Step
from ralph_hooks.store import Store


def current(store: Store, project: Path) -> Breaker:
    runs = store.runs(project)
    return runs[0].breaker if runs else Breaker()


def transitions(store: Store, project: Path) -> list[Event]:
    """List the breaker's changes of state, oldest first."""
    events = [event for loop in reversed(store.runs(project)) for event in store.events(loop.id).values()]
    return [event for event in events if event.kind == "breaker"]


def reset(store: Store, project: Path) -> None:
    closed = Breaker(reason="Reset as asked")

    def close(loop: Loop) -> Step:
        return Step(loop._replace(breaker=closed), breaker.events(loop.breaker, closed))

    if runs := store.runs(project):
        engine.update(store, runs[0].id, close)


def admit(store: Store, project: Path, settings: Settings, now: float) -> Breaker:
    """Give the breaker that a new run starts with. Raises BreakerOpen during the cool-down."""
    runs = store.runs(project)
    if not runs:
        return Breaker()
    admitted = breaker.for_new_run(runs[0], settings, now)
    if runs[0].breaker.state == "open" and settings.auto_reset_circuit:
        reset(store, project)
    return admitted
