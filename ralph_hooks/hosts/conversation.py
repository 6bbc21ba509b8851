"""A host's conversation and its loop: everything that is the same in Gemini CLI and Claude Code.

A host's adapter turns each event into calls on `Conversation`, and the `Reply` into the host's own words.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from ralph_hooks import engine
from ralph_hooks.core import interruptions, lifecycle, messages, mid_turn
from ralph_hooks.core.model import Loop, State, Turn
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.step import Continue, Step
from ralph_hooks.core.text import one_line, visible
from ralph_hooks.hosts import markers, transcripts
from ralph_hooks.store import Store
from ralph_hooks.system import processes

Output = dict[str, Any]  # a hook's answer, as the host reads it

# The loop's last prompt is still in the history, and the model would otherwise carry on with it.
LOOP_ENDED_NOTE = "The Ralph loop in this conversation has ended. Leave its task, and do only what this message asks."
NOBODY_TO_ASK = (
    "This is a Ralph loop, so nobody is watching to answer a question or approve a plan. Decide for yourself and say "
    "what you assumed. If you cannot go on without a person, end your reply with <blocked>your question</blocked>."
)
IN_PLAN_MODE = "The host is in plan mode, in which the agent cannot change files, so leave that mode (Shift+Tab)"
ONLY_READS = "This turn is a review, which only reads. Give your verdict without changing anything."
_EVENTS_SHOWN = ("start", "resume", "warning", "refused", "tests", "task", "parked", "metric")
_MOST_EVENTS_SHOWN = 20


class NextTurn(NamedTuple):
    """A turn that the host is to start."""

    loop: Loop
    prompt: str
    clear: bool = True  # whether the context is cleared first


class Reply(NamedTuple):
    """What a hook says, before it is put in a host's words."""

    lines: tuple[str, ...] = ()  # for the user
    refuse: bool = False  # the prompt or request is not to reach the model
    next_turn: NextTurn | None = None
    ended: Loop | None = None  # a loop whose ending the lines announce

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
        if self.marker.read().get("ended"):
            return None
        return self._marked_loop()

    def ended_loop(self) -> Loop | None:
        """Find the loop that `keep_quiet` was called for."""
        if not self.marker.read().get("ended"):
            return None
        return self._marked_loop()

    def keep_quiet(self, loop: Loop) -> None:
        """Remember an ended loop until the user's next prompt, so that its agent can be kept from waking."""
        self.arm(loop, ended=True)

    def arm(self, loop: Loop, **content: Any) -> None:
        """Have the launcher start Python for this conversation's events. `content` is for the next one to read."""
        if loop.settings.review:
            content["review"] = True  # the launcher looks for it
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

    def admit_request(self, loop: Loop) -> Reply:
        """Let the turn make its next request, unless the loop has ended. The turn's end then announces that."""
        loop = self._change(loop, mid_turn.admit_request)
        if loop.active:
            return Reply()
        return Reply(("Ralph is ending this turn.",), refuse=True)

    def admit_wake_up(self, loop: Loop) -> Reply:
        """Let something other than the user start a turn, such as a job's notice or the reset of a usage limit."""
        if loop.wake_at:
            loop = self._change(loop, mid_turn.admit_continuation)
        else:
            loop = self._change(loop, mid_turn.admit_request)
        if loop.active:
            return Reply()
        return self._settle_and_announce(loop)._replace(refuse=True)

    def wait_for_reset(self, loop: Loop, reset_at: float, error: str) -> Reply:
        loop = self._change(loop, lambda current, now: mid_turn.wait_for_reset(current, reset_at, error, now))
        if not loop.active:
            return self._settle_and_announce(loop)
        return Reply(("Ralph: the loop waits for the usage limit to reset, and then carries on.",))

    def wait_for_person(self, loop: Loop, question: str) -> None:
        self._change(loop, lambda current, now: mid_turn.wait_for_person(current, one_line(question), now))

    def refuse_question(self, loop: Loop, is_in_plan_mode: bool) -> str:
        """Return what to tell an agent that wants to ask the user something, in place of showing the question."""
        if is_in_plan_mode:  # only a person can leave it
            engine.stop(self.store, loop.id, "paused", IN_PLAN_MODE)
            return "Ralph has paused the loop."
        return NOBODY_TO_ASK

    def supersede(self, loop: Loop) -> Reply:
        return self.stop(loop, "superseded", "You moved on to another prompt")

    def end_turn(self, loop: Loop, turn: Turn) -> Reply:
        """Have the turn judged."""
        if loop.state == "waiting":
            loop = self._change(loop, mid_turn.carry_on)
        if not loop.active:
            return self._settle_and_announce(loop)
        return self._reply_to(engine.end_iteration(self.store, loop, turn))

    def extra_turn(self, loop: Loop) -> Reply:
        """Count a turn that was no iteration's end. If the loop may go on, the iteration starts again afresh."""
        if loop.state == "waiting":
            self._change(loop, mid_turn.carry_on)
        step = engine.update(self.store, loop.id, lambda now: interruptions.extra_turn(now, time.time()))
        if not step.loop.active:
            return self._settle_and_announce(step.loop)
        reply = self._reply_to(step)
        if not reply.next_turn:
            return reply
        return reply._replace(next_turn=reply.next_turn._replace(clear=True))

    def stop(self, loop: Loop, state: State, cause: str) -> Reply:
        return self._settle_and_announce(engine.stop(self.store, loop.id, state, cause))

    def announce_end(self, loop: Loop) -> Reply:
        self.marker.remove()
        return Reply((messages.ending(loop),), ended=loop)

    def _settle_and_announce(self, loop: Loop) -> Reply:
        """Snapshot the work of an iteration that was cut short, and announce the ending."""
        return self.announce_end(engine.settle(self.store, loop))

    def _change(self, loop: Loop, rule: Callable[[Loop, float], Loop]) -> Loop:
        """Apply a rule to the stored loop, at the present time."""
        return engine.update(self.store, loop.id, lambda current: rule(current, time.time())).loop

    def _marked_loop(self) -> Loop | None:
        if not self.marker.path:
            return None
        loop = self.store.find(self.marker.read().get("loop", ""))
        if loop and loop.owner and loop.owner == self.owner.name:
            return loop
        self.marker.remove()
        return None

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
