"""A host conversation and its loop: what is the same in Gemini CLI and Claude Code."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks import engine
from ralph_hooks.core import lifecycle, messages, rules
from ralph_hooks.core.model import Loop, State, Turn
from ralph_hooks.core.rules import Step
from ralph_hooks.core.text import visible
from ralph_hooks.hosts import markers, transcripts
from ralph_hooks.store import Store
from ralph_hooks.system import processes

GHOST_NOTE = "The Ralph loop in this conversation has ended. Leave its task, and do only what this message asks."
_SHOWN = ("start", "resume", "warning", "refused", "tests", "task", "parked")


class Reply(NamedTuple):
    """What a hook says, before it is put in a host's words."""

    lines: tuple[str, ...] = ()  # for the user
    refuse: bool = False  # the prompt is not to reach the model
    loop: Loop | None = None  # the active loop whose iteration comes next
    clear: bool = True
    over: bool = False  # a loop has just ended

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


class Conversation:
    def __init__(self, host: str, key: str, pid: int, project: Path, reports_cost: bool = False) -> None:
        """`key` names the conversation in a way that survives a cleared context."""
        self.project, self.marker, process = project.resolve(), markers.Marker(host, key), processes.identity(pid)
        name = f"{host}:{process if key == str(pid) else key}" if key else ""
        self.owner = engine.Owner(host, name, process, reports_cost)

    @cached_property
    def store(self) -> Store:
        return Store(self.marker.home)

    def close(self) -> None:
        if "store" in vars(self):
            self.store.close()

    def loop(self) -> Loop | None:
        """The loop that this conversation has not yet seen end."""
        loop = self.store.find(self.marker.read().get("loop", "")) if self.marker.path else None
        if loop and loop.owner and loop.owner == self.owner.name:
            return loop
        self.marker.remove()
        return None

    def arm(self, loop: Loop, **content: Any) -> None:
        self.marker.write(self.store.home, loop=loop.id, **content)

    def remember(self, loop: Loop, **scratch: Any) -> Loop:
        changed = loop._replace(scratch=loop.scratch._replace(**scratch))
        if changed != loop:
            engine.update(self.store, loop.id, lambda now: now._replace(scratch=now.scratch._replace(**scratch)))
        return changed

    def began(self, step: Step) -> Reply:
        if not step.loop.active:
            return self._after(step)._replace(refuse=True)
        markers.sweep(self.store.home, self._has_owner)
        self.arm(step.loop)
        return Reply(_news(step), loop=step.loop)

    def _has_owner(self, loop_id: str) -> bool:
        loop = self.store.find(loop_id)
        return bool(loop and (loop.active or processes.pid_of(loop.process)))

    def over(self, loop: Loop) -> Reply:
        self.marker.remove()
        return Reply((messages.ending(loop),), over=True)

    def stop(self, loop: Loop, state: State, cause: str) -> Reply:
        return self.over(engine.settle(self.store, engine.stop(self.store, loop.id, state, cause)))

    def charge(self, loop: Loop, spent: Turn) -> Loop:
        """Spending is recorded before the checks run, since the hook may be killed during one."""
        if not (spent.tokens or spent.cost_usd):
            return loop
        return engine.update(self.store, loop.id, lambda now: lifecycle.add_spending(now, spent, time.time())).loop

    def charge_transcripts(
        self, loop: Loop, files: list[Path], needle: bytes, usage: Callable[[transcripts.Record], transcripts.Usage]
    ) -> Loop:
        """The cursors move in the transaction that charges the tokens, so that each line counts exactly once."""

        def charged(now: Loop) -> Loop:
            exact = bool(now.settings.max_tokens)
            count = transcripts.count_tokens(files, now.scratch.cursors, needle, usage, exact)
            now = lifecycle.add_spending(now, Turn(tokens=count.tokens), time.time())
            return now._replace(scratch=now.scratch._replace(cursors=count.cursors))

        return engine.update(self.store, loop.id, charged).loop

    def own_prompt(self, loop: Loop) -> Reply:
        """The next iteration is on its way in. A cancel may have come since it was decided."""
        return Reply() if loop.active else self.over(loop)._replace(refuse=True)

    def user_prompt(self, loop: Loop) -> Reply:
        return self.stop(loop, "superseded", "You moved on to another prompt")

    def end_turn(self, loop: Loop, turn: Turn) -> Reply:
        if not loop.active:
            return self.over(engine.settle(self.store, loop))
        return self._after(engine.end_iteration(self.store, loop, turn))

    def extra_turn(self, loop: Loop) -> Reply:
        """A turn that was no iteration's end. Its reply names the loop if that may go on."""
        step = engine.update(self.store, loop.id, lambda now: rules.extra_turn(now, time.time()))
        return self._after(step)._replace(clear=True)

    def _after(self, step: Step) -> Reply:
        loop = step.loop
        if not loop.active:
            return Reply((*_news(step), *self.over(loop).lines), over=True)
        if step.context == "stale":
            return Reply()
        return Reply((*_news(step), f"Ralph: {messages.begins(loop)}"), loop=loop, clear=step.context == "cleared")


def _news(step: Step) -> tuple[str, ...]:
    return tuple(f"Ralph: {visible(event.text)}" for event in step.events if event.kind in _SHOWN)[:20]
