"""What happens after a turn. The hosts and `ralph run` carry out these decisions, and make none of their own.

An iteration is one or more turns, and each turn ends in one of four ways:

1. It was interrupted, by a usage limit for example. There is nothing to judge: see `interruptions.py`.
2. The judge (`proof.py`) sends the agent back. The iteration goes on, in the same context.
3. The judge asks for a review. The reviewer has a turn, and then the agent's is judged again: see `review_turn.py`.
4. The iteration is over. It is counted, the circuit breaker and the plan are brought up to date, and the first of
   these that applies decides what comes next:

   - the work is done;
   - something needs a person;
   - a limit is reached;
   - the breaker is open;
   - the agent crashed, so the loop waits a little;
   - the next iteration begins.

The first three use no iteration, so each is bounded by a count or a budget of its own.
"""

from __future__ import annotations

from ralph_hooks.core import (
    attempts,
    breaker,
    claims,
    denials,
    endings,
    feedback,
    finishing,
    grades,
    lifecycle,
    limits,
    metric_text,
    planning,
    review_turn,
    reviews,
    stalling,
)
from ralph_hooks.core.evidence import OLD_TESTS, REVIEW, JudgedTurn, Verdict
from ralph_hooks.core.gates import checks
from ralph_hooks.core.interruptions import LONGEST_BACKOFF
from ralph_hooks.core.model import Event, Fault, Loop, Pending, Result, Turn
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import listed, one_line


def decide(loop: Loop, judged: JudgedTurn) -> Step:
    loop = lifecycle.add_spending(loop, judged.turn, judged.now)
    if not loop.active:
        return Step(loop)
    if judged.verdict.send_back:
        return _send_back(reviews.with_held_turn(loop, None), judged)
    if judged.verdict.review_request:
        # Now, since only this turn can be the answer to a question about them.
        loop = finishing.record_expectations(loop, judged.verdict, _reason_given(loop, judged.turn))
        return review_turn.hold(loop, judged.turn, judged.verdict, judged.tree, judged.now)
    return _end_iteration(loop, judged)


def _send_back(loop: Loop, judged: JudgedTurn) -> Step:
    verdict = judged.verdict
    kinds = tuple(finding.send_back for finding in verdict.send_back)
    before = loop
    loop = lifecycle.with_flaky(loop, verdict.flaky_tests())
    loop = loop._replace(turn_role="send-back", feedback=feedback.for_send_back(loop, verdict))
    if "repair" in kinds:
        loop = loop._replace(repairs=loop.repairs + 1, claim_stands=False)
        broken = listed([f"`{finding.check.command}`" for finding in verdict.send_back if finding.check])
        text = f"Sent back to repair {broken}."
    else:
        loop = loop._replace(sent_back=(*loop.sent_back, *kinds), claim_stands=claims.says_done(loop, verdict.signals))
        text = f"Sent back once to explain or to fix, as {' and '.join(each.summary for each in verdict.send_back)}."
    events = (*_flaky_events(before, loop), Event("refused", text, loop.finished + 1))
    return Step(limits.enforce_budgets(loop, judged.now), events)


def _end_iteration(before: Loop, judged: JudgedTurn) -> Step:
    verdict = judged.verdict
    fault = judged.turn.fault
    loop = _take_in_findings(_count_iteration(before, verdict), verdict, _reason_given(before, judged.turn))._replace(
        last_iteration=feedback.summary(judged.changed, _result(judged)),
        breaker=stalling.update_breaker(before, judged),
        feedback=feedback.for_next_iteration(before, verdict, fault, judged.notes),
    )
    if verdict.measurement:
        loop = attempts.record(loop, verdict, judged.tree, judged.turn.reply)
    events = _events(judged) + _flaky_events(before, loop)
    if verdict.ticks:
        # An agent that cannot run is no fault of the task's.
        agent_failed = fault is not None and fault.kind == "error"
        advanced = planning.advance(loop, verdict, agent_failed)
        loop = _note_task_start(before, advanced.loop, verdict, judged.tree)
        events += advanced.events

    if judged.turn.denied or loop.missing_tools:
        loop = denials.after_iteration(loop, judged.turn, gave_up=bool(verdict.signals.blocked))
    loop = _after_iteration(loop, judged)
    # A wait or a stall names the agent's error itself.
    if fault and fault.kind == "error" and loop.state not in ("waiting", "stalled"):
        events.append(Event("warning", f"{_crash(fault)}."))
    events += breaker.events(before.breaker, loop.breaker)
    return Step(loop, tuple(events), _result(judged))


def _events(judged: JudgedTurn) -> list[Event]:
    events = []
    for finding in judged.verdict.findings:
        if finding.notice:
            events.append(Event("warning" if finding.measurement else "tests", finding.notice))
    measurement = judged.verdict.measurement
    if measurement and measurement.attempt:
        events.insert(0, Event("metric", metric_text.event(measurement.attempt)))
    if refusal := feedback.refusal(judged.verdict):
        events.append(Event("refused", f"Claim refused: {refusal}."))
    if judged.turn.denied:
        events.append(Event("warning", f"The agent was denied: {listed(judged.turn.denied)}."))
    return events


def _take_in_findings(loop: Loop, verdict: Verdict, reason: str = "") -> Loop:
    """Remember what later verdicts and the ending need. `reason` is the agent's for any changed expectations."""
    if not (verdict.ticks or verdict.checks):
        return loop
    loop = lifecycle.with_flaky(grades.record(loop, verdict), verdict.flaky_tests())
    guard = verdict.failure_of(OLD_TESTS)
    if guard and not verdict.claimed:  # it has taken back a tick, and may get the task parked
        loop = loop._replace(pending=Pending(guard.to_approve))
    elif loop.pending:
        loop = loop._replace(pending=finishing.with_later_changes(loop.pending, verdict))
    return finishing.record_expectations(loop, verdict, reason)


def _reason_given(loop: Loop, turn: Turn) -> str:
    if loop.turn_role != "send-back" or "expectations" not in loop.sent_back:
        return ""
    return turn.reply.replace(f"<promise>{loop.settings.completion_promise}</promise>", "")


def _flaky_events(before: Loop, after: Loop) -> list[Event]:
    if new := [test for test in after.flaky if test not in before.flaky]:
        return [Event("warning", f"Flaky, as they passed and failed on the same files: {listed(new, 10)}.")]
    return []


def _note_task_start(before: Loop, loop: Loop, verdict: Verdict, tree: str) -> Loop:
    """When the work moves on to another task, its proof and its guard start from the files as they are now."""
    was_parked = len(loop.plan.parked) > len(before.plan.parked)
    if loop.role != "plain" or not (verdict.finished_a_task or was_parked):
        return loop
    if verdict.claimed and verdict.failure_of(OLD_TESTS):
        return loop  # the last task's changes to the tests are still in dispute
    if not was_parked and not loop.plan.parked:
        loop = loop._replace(pending=None)
    return loop._replace(task_base=tree, sent_back=())


def _crash(fault: Fault) -> str:
    return f"The agent failed ({one_line(fault.text)})"


def _count_iteration(loop: Loop, verdict: Verdict) -> Loop:
    if verdict.claimed and verdict.failure_of(OLD_TESTS):
        loop = loop._replace(guard_refusals=loop.guard_refusals + 1)
    if not loop.settings.plan:  # the next claim is another one, while a task stays the same
        loop = loop._replace(sent_back=())
    loop = reviews.after_iteration(loop)
    return checks.with_green(loop, verdict.checks)._replace(
        finished=loop.finished + 1,
        booked=(loop.seconds, loop.tokens, loop.cost_usd or 0),
        checks=verdict.checks,
        steering=loop.queued_steering,
        queued_steering=(),
        turn_role="work",
        claim_stands=False,
        repairs=0,
        extra_turns=0,
        long_waits=0,
        exit_signals=loop.exit_signals + 1 if verdict.signals.exit_signal else 0,
    )


def _after_iteration(loop: Loop, judged: JudgedTurn) -> Loop:
    if judged.verdict.done or judged.verdict.awaits_approval:
        return finishing.finish(loop, judged.verdict)
    loop = _after_unfinished(loop, judged)
    if loop.metric:
        loop = attempts.conclude(loop)
    if loop.missing_tools:  # so whatever fails, the agent was kept from fixing it
        return denials.with_way_out(loop, judged.now)
    if loop.state in ("stalled", "exhausted"):
        return endings.with_known_failures(loop)
    return loop


def _after_unfinished(loop: Loop, judged: JudgedTurn) -> Loop:
    fault = judged.turn.fault
    now = judged.now
    if blocked := _needs_a_person(loop, judged):
        return blocked
    if loop.breaker.state == "open" and not limits.reached(loop, now):
        return endings.stalled(loop, fault)
    if fault and fault.kind == "error" and not judged.novel:
        crashes_before = max(loop.breaker.idle - 1, 0)
        pause = min(2**crashes_before, LONGEST_BACKOFF)
        return limits.wait(loop, limits.Hold(now + pause, _crash(fault)))
    return limits.enforce(loop, now)


def _needs_a_person(loop: Loop, judged: JudgedTurn) -> Loop | None:
    verdict = judged.verdict
    guard = verdict.failure_of(OLD_TESTS)
    if guard and (guard.obstacle or loop.guard_refusals > 1):
        return finishing.refuse_test_changes(loop, verdict, guard)
    if verdict.measurement and verdict.measurement.obstacle:
        return lifecycle.stop(loop, "blocked", verdict.measurement.obstacle)
    rejection = verdict.failure_of(REVIEW)
    if rejection and rejection.obstacle and not rejection.task_id:
        return review_turn.out_of_rounds(loop, rejection)
    if loop.settings.denial_limit and loop.breaker.denials >= loop.settings.denial_limit:
        return endings.denied(loop, judged.turn.denied, judged.now)
    if verdict.ticks and (stuck := endings.no_task_ready(loop, verdict.ticks.tasks)):
        return stuck
    has_another_task = verdict.ticks is not None and loop.plan.current is not None
    if verdict.signals.blocked and not has_another_task:
        return endings.agent_blocked(loop, verdict.signals.blocked)
    return None


def _result(judged: JudgedTurn) -> Result:
    verdict = judged.verdict
    if verdict.done:
        return "done"
    if verdict.awaits_approval:
        return "blocked"
    if verdict.reverted:
        return "reverted"
    if verdict.is_gain:
        return "kept"
    return _result_of_ordinary_work(judged)


def _result_of_ordinary_work(judged: JudgedTurn) -> Result:
    verdict = judged.verdict
    fault = judged.turn.fault
    if verdict.claimed:
        return "claim refused"
    if verdict.signals.blocked:
        return "blocked"
    if fault:
        return "timed out" if fault.kind == "timeout" else "agent failed"
    if verdict.ticks and verdict.ticks.refused:
        return "tick refused"
    if verdict.finished_a_task:
        return "tasks done"
    return "progress" if judged.novel else "no progress"


def begin(loop: Loop, verdict: Verdict, now: float, tree: str = "") -> Step:
    """Decide what follows a start or a resume, once the checks have shown where the work stands in `tree`."""
    before = loop
    loop = checks.with_green(lifecycle.add_time(loop, now), verdict.checks)._replace(checks=verdict.checks)
    loop = _take_in_findings(loop, verdict)
    events = _flaky_events(before, loop)
    if not loop.finished and not loop.epoch:
        failing = [name for run in verdict.runs("") for name in (*run.results.load_errors, *run.tests("failed"))]
        loop = loop._replace(failing_at_start=tuple(failing[: lifecycle.MOST_TESTS_KEPT]))
    if verdict.ticks:
        advanced = planning.advance(loop, verdict)
        loop = _note_task_start(before, advanced.loop, verdict, tree)
        events += advanced.events
        if verdict.done:
            loop = finishing.finish(loop, verdict)
        loop = endings.no_task_ready(loop, verdict.ticks.tasks) or loop
    if verdict.measurement:
        loop = attempts.record(loop, verdict, tree)
        if verdict.done:
            loop = finishing.finish(loop, verdict)
    return Step(limits.wake(loop, now), tuple(events))
