"""A host's conversation and its loop: everything that is the same in Gemini CLI and Claude Code.

A host's adapter turns each event into calls on `Conversation`, and the `Reply` into the host's own words.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks import engine
from ralph_hooks.core import interruptions, lifecycle, messages
from ralph_hooks.core.model import Loop, State, Turn
from ralph_hooks.core.step import Continue, Step
from ralph_hooks.core.text import visible
from ralph_hooks.hosts import markers, transcripts
from ralph_hooks.store import Store
from ralph_hooks.system import processes

Output = dict[str, Any]  # a hook's answer, as the host reads it

# The loop's last prompt is still in the history, and the model would otherwise carry on with it.
LOOP_ENDED_NOTE = "The Ralph loop in this conversation has ended. Leave its task, and do only what this message asks."
_EVENTS_SHOWN = ("start", "resume", "warning", "refused", "tests", "task", "parked")
_MOST_EVENTS_SHOWN = 20


class NextTurn(NamedTuple):
    """A turn that the host is to start."""

    loop: Loop
    prompt: str
    clear: bool = True  # whether the context is cleared first


class Reply(NamedTuple):
    """What a hook says, before it is put in a host's words."""

    lines: tuple[str, ...] = ()  # for the user
    refuse: bool = False  # the prompt is not to reach the model
    next_turn: NextTurn | None = None
    loop_ended: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def preceded_by(self, *lines: str) -> Reply:
        return self._replace(lines=(*lines, *self.lines))

    def as_notice(self) -> Output:
        """Return the output that shows the lines to the user, which both hosts take in the same form."""
        if not self.lines:
            return {}
        return {"systemMessage": self.text}


class Conversation:
    def __init__(self, host: str, key: str, pid: int, project: Path, reports_cost: bool = False) -> None:
        """`key` names the conversation in a way that survives a cleared context. `pid` is the host's."""
        self.project = project.resolve()
        self.marker = markers.Marker(host, key)
        process = processes.identity(pid)
        self.owner = engine.Owner(host, _owner_name(host, key, pid, process), process, reports_cost)

    @cached_property
    def store(self) -> Store:
        return Store(self.marker.home)

    def close(self) -> None:
        if "store" in vars(self):  # it was opened
            self.store.close()

    def loop(self) -> Loop | None:
        """Find the loop that this conversation has not yet seen end."""
        if not self.marker.path:
            return None
        loop = self.store.find(self.marker.read().get("loop", ""))
        if loop and loop.owner and loop.owner == self.owner.name:
            return loop
        self.marker.remove()
        return None

    def arm(self, loop: Loop, **content: Any) -> None:
        """Have the launcher start Python for this conversation's events. `content` is for the next one to read."""
        self.marker.write(self.store.home, loop=loop.id, **content)

    def remember(self, loop: Loop, **scratch: Any) -> Loop:
        """Store new values in the loop's scratch."""
        changed = loop._replace(scratch=loop.scratch._replace(**scratch))
        if changed != loop:
            engine.update(self.store, loop.id, lambda now: now._replace(scratch=now.scratch._replace(**scratch)))
        return changed

    def charge(self, loop: Loop, spent: Turn) -> Loop:
        """Record spending. That is done before the checks run, since the hook may be killed during one."""
        if not (spent.tokens or spent.cost_usd):
            return loop
        return engine.update(self.store, loop.id, lambda now: lifecycle.add_spending(now, spent, time.time())).loop

    def charge_transcripts(
        self, loop: Loop, files: list[Path], needle: bytes, usage_in: Callable[[transcripts.Record], transcripts.Usage]
    ) -> Loop:
        """Record the tokens in the transcripts' new lines. The cursors move in the same transaction."""

        def add_new_tokens(now: Loop) -> Loop:
            exact = bool(now.settings.max_tokens)
            count = transcripts.count_tokens(files, now.scratch.cursors, needle, usage_in, exact)
            now = lifecycle.add_spending(now, Turn(tokens=count.tokens), time.time())
            return now._replace(scratch=now.scratch._replace(cursors=count.cursors))

        return engine.update(self.store, loop.id, add_new_tokens).loop

    def begin(self, step: Step) -> Reply:
        """Take on a loop that has just been started or resumed."""
        reply = self._reply_to(step)
        if not reply.next_turn:
            return reply._replace(refuse=True)
        markers.sweep(self.store.home, self._has_owner)
        self.arm(step.loop)
        return Reply(_news(step), next_turn=reply.next_turn)

    def admit_own_prompt(self, loop: Loop) -> Reply:
        """Let the loop's next prompt in, unless a cancel has come since it was decided."""
        if loop.active:
            return Reply()
        return self.announce_end(loop)._replace(refuse=True)

    def supersede(self, loop: Loop) -> Reply:
        return self.stop(loop, "superseded", "You moved on to another prompt")

    def end_turn(self, loop: Loop, turn: Turn) -> Reply:
        """Have the turn judged."""
        if not loop.active:
            return self.announce_end(engine.settle(self.store, loop))
        return self._reply_to(engine.end_iteration(self.store, loop, turn))

    def extra_turn(self, loop: Loop) -> Reply:
        """Count a turn that was no iteration's end. If the loop may go on, the iteration starts again afresh."""
        step = engine.update(self.store, loop.id, lambda now: interruptions.extra_turn(now, time.time()))
        reply = self._reply_to(step)
        if not reply.next_turn:
            return reply
        return reply._replace(next_turn=reply.next_turn._replace(clear=True))

    def stop(self, loop: Loop, state: State, cause: str) -> Reply:
        stopped = engine.stop(self.store, loop.id, state, cause)
        return self.announce_end(engine.settle(self.store, stopped))

    def announce_end(self, loop: Loop) -> Reply:
        self.marker.remove()
        return Reply((messages.ending(loop),), loop_ended=True)

    def _reply_to(self, step: Step) -> Reply:
        loop = step.loop
        if not loop.active:
            return self.announce_end(loop).preceded_by(*_news(step))
        decision = step.decision
        if step.is_stale or not isinstance(decision, Continue):
            return Reply()
        next_turn = NextTurn(loop, decision.prompt, clear=decision.context == "cleared")
        return Reply((*_news(step), f"Ralph: {messages.begins(loop)}"), next_turn=next_turn)

    def _has_owner(self, loop_id: str) -> bool:
        loop = self.store.find(loop_id)
        return loop is not None and (loop.active or bool(processes.pid_of(loop.process)))


def _owner_name(host: str, key: str, pid: int, process: str) -> str:
    if not key:
        return ""
    if key == str(pid):  # a pid is used again, and a process's identity is not
        return f"{host}:{process}"
    return f"{host}:{key}"


def _news(step: Step) -> tuple[str, ...]:
    shown = [event for event in step.events if event.kind in _EVENTS_SHOWN]
    return tuple(f"Ralph: {visible(event.text)}" for event in shown[:_MOST_EVENTS_SHOWN])
