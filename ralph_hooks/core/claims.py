"""When the agent has claimed that the work is done. Whether the claim holds is for the gates."""

from __future__ import annotations

from ralph_hooks.core.evidence import Proof, Ticks
from ralph_hooks.core.model import Loop, Turn
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import required


def says_done(loop: Loop, signals: Signals) -> bool:
    """Whether the reply says so. A status block needs evidence besides: checks, a plan, or saying it again."""
    if signals.promised:
        return True
    if not signals.exit_signal:
        return False
    if loop.settings.verify or loop.settings.plan:
        return True
    return loop.exit_signals + 1 >= loop.settings.done_signals


def carried_over(loop: Loop, turn: Turn, signals: Signals) -> Signals:
    """Let a claim stand through a send-back, unless the agent takes it back or its turn was cut short."""
    takes_it_back = signals.blocked or signals.failing or signals.exit_signal is False
    if loop.claim_stands and not takes_it_back and not turn.fault:
        return signals._replace(promised=True, near_miss=False)
    return signals


def is_claimed(loop: Loop, proof: Proof, ticks: Ticks | None) -> bool:
    """Whether there is a claim to judge, in words or by a plan with no required task left."""
    signals = proof.signals
    if signals.blocked or signals.failing or proof.occasion == "landing":
        return False
    if proof.occasion == "start" and loop.epoch:
        return False  # a person who resumes a loop wants the agent to go on
    if ticks and not required(ticks.tasks):
        # An explicit EXIT_SIGNAL: false buys one more iteration.
        return signals.exit_signal is not False or loop.plan.grace_used or loop.role == "worker"
    return says_done(loop, signals)
