"""What the rules decide. A driver does as the decision says, and decides nothing itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Union

from ralph_hooks.core import prompt
from ralph_hooks.core.model import Ending, Event, Loop, Result, State, TurnRole
from ralph_hooks.core.named_tuple import NamedTuple

Context = Literal["cleared", "kept"]


class Continue(NamedTuple):
    """Give the agent this prompt."""

    role: TurnRole
    prompt: str
    context: Context


class Wait(NamedTuple):
    until: float
    why: str


class End(NamedTuple):
    state: State
    ending: Ending


Decision = Union[Continue, Wait, End]


def decision_for(loop: Loop) -> Decision:
    """Read the decision off the loop. It is stored there, so that it also holds after a wait or a crash."""
    if loop.state == "waiting":
        return Wait(loop.wake_at, loop.reason)
    if not loop.active:
        return End(loop.state, loop.ending)
    context: Context = "kept" if loop.turn_role == "send-back" else "cleared"
    return Continue(loop.turn_role, prompt.build(loop), context)


class Step(NamedTuple):
    """A loop after some change, with what there is to tell about it."""

    loop: Loop
    events: tuple[Event, ...] = ()
    result: Result = ""  # of the iteration that has just ended; blank if none has
    is_stale: bool = False  # the loop had moved on without this turn, so its driver has nothing to send

    def preceded_by(self, events: Sequence[Event]) -> Step:
        return self._replace(events=(*events, *self.events))

    @property
    def decision(self) -> Decision:
        return decision_for(self.loop)
