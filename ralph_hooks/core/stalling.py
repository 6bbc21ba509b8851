"""What an iteration means for the circuit breaker: was it progress, and did the same failure come again?"""

from __future__ import annotations

from ralph_hooks.core import (
    breaker,
    claims,
    feedback,
)
from ralph_hooks.core.evidence import JudgedTurn, Verdict
from ralph_hooks.core.model import Breaker, Loop
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.text import one_line


def update_breaker(loop: Loop, judged: JudgedTurn) -> Breaker:
    turn = judged.turn
    settings = loop.settings
    achieved = _achieved_something(loop, judged.verdict)

    only_tested = judged.verdict.ticks is not None and judged.verdict.signals.testing and not achieved
    testing = loop.breaker.testing + 1 if only_tested else 0
    keeps_only_testing = bool(settings.test_loop_limit) and testing >= settings.test_loop_limit
    progress = (judged.novel or judged.verdict.finished_a_task) and not keeps_only_testing
    if settings.measure:
        progress = judged.verdict.is_gain
    denials = loop.breaker.denials + 1 if turn.denied and not progress else 0

    counted = loop.breaker._replace(testing=testing, denials=denials)
    counted = breaker.count_iteration(counted, settings, progress=progress, reply_size=len(turn.reply), now=judged.now)
    if counted.state == "open" and turn.fault:
        counted = counted._replace(reason=f"{counted.reason} ({one_line(turn.fault.text)})")
    failure = _failure_to_count(loop, judged, progress, achieved)
    return breaker.count_failure(counted, settings, failure.text, failure.summary, judged.now)


def _achieved_something(loop: Loop, verdict: Verdict) -> bool:
    failed_before = {check.command for check in loop.checks if not check.passed}
    fixed_a_check = any(check.passed and check.command in failed_before for check in verdict.checks)
    return fixed_a_check or verdict.finished_a_task


class _Failure(NamedTuple):
    text: str = ""
    summary: str = ""


def _failure_to_count(loop: Loop, judged: JudgedTurn, progress: bool, achieved: bool) -> _Failure:
    """Find what opens the breaker if it keeps coming: the agent's error, or a false claim."""
    verdict = judged.verdict
    fault = judged.turn.fault
    if fault and not (fault.kind == "timeout" and progress):
        return _Failure(fault.text, fault.text)
    if loop.settings.measure:
        return _Failure()  # attempts that gain nothing have their own count
    refusal = feedback.refusal(verdict)
    if refusal and claims.says_done(loop, verdict.signals) and loop.settings.stall_after and not achieved:
        outputs = [check.output for check in verdict.checks if not check.passed]
        return _Failure("\n".join([refusal, *outputs]), refusal)
    return _Failure()
