"""A project's breaker across runs. It is that of the project's latest run, so it is stored only once."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks import engine
from ralph_hooks.core import breaker
from ralph_hooks.core.errors import BreakerOpen
from ralph_hooks.core.model import Breaker, Event
from ralph_hooks.core.rules import Step, breaker_events
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import duration
from ralph_hooks.store import Store


def current(store: Store, project: Path) -> Breaker:
    return next((loop.breaker for loop in store.runs(project)), Breaker())


def transitions(store: Store, project: Path) -> list[Event]:
    events = (event for loop in reversed(store.runs(project)) for event in store.events(loop.id).values())
    return [event for event in events if event.kind == "breaker"]


def _set(store: Store, project: Path, new: Breaker) -> None:
    for run in store.runs(project)[:1]:
        engine.update(store, run.id, lambda loop: Step(loop._replace(breaker=new), breaker_events(loop.breaker, new)))


def reset(store: Store, project: Path) -> None:
    _set(store, project, Breaker(reason="Reset as asked"))


def admit(store: Store, project: Path, settings: Settings, now: float) -> Breaker:
    """The breaker that a new run starts with."""
    last = current(store, project)
    if last.state != "open":
        return Breaker()
    if settings.auto_reset_circuit:
        reset(store, project)
        return Breaker()
    if 0 <= now - last.opened_at < settings.cooldown:
        left = duration(last.opened_at + settings.cooldown - now)
        raise BreakerOpen(
            f"The circuit breaker is open. {last.reason}. Mend the cause, then run `ralph resume` or "
            f"`ralph --reset-circuit`, or wait {left} for the cool-down."
        )
    return breaker.retried(last, settings)
