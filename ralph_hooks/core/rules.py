"""What happens after a turn. Both drivers carry out these decisions and make none of their own.

An iteration is one or more turns. A turn that met a usage limit, waited for a job or is sent back for repair
uses no iteration, and each such turn is bounded by a count or a budget. Any other turn is judged by `decide`:
done comes first, then whatever needs a person, then the limits, and last the breaker.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from ralph_hooks.core import breaker, feedback, lifecycle, planning
from ralph_hooks.core.evidence import Evidence, Guard, broken, claims, needs_repair, proves_done, says_done
from ralph_hooks.core.lifecycle import ended, enforce_limits, resume_command, stopped
from ralph_hooks.core.model import RUNNER, Breaker, Event, Fault, Loop, Turn
from ralph_hooks.core.text import listed, one_line, plural

MOST_EXTRA_TURNS = 10
LIMIT_WAIT = 3600  # when a usage limit names no reset
LONGEST_BACKOFF = 600


class Step(NamedTuple):
    """The loop's state says whether to go on, wait or end."""

    loop: Loop
    events: tuple[Event, ...] = ()
    outcome: str = ""  # blank when no iteration was used
    context: Literal["cleared", "kept", "stale"] = "cleared"  # stale: the loop had moved on without this turn


def interrupts(loop: Loop, turn: Turn) -> bool:
    """Whether a turn's fault means that there is no iteration to judge."""
    return turn.fault is not None and (loop.driver != RUNNER or turn.fault.kind not in ("error", "timeout"))


def interrupted(loop: Loop, turn: Turn, now: float) -> Step:
    assert turn.fault
    loop, (kind, text, retry_at) = lifecycle.add_spending(loop, turn, now), turn.fault
    summary = one_line(text, 300).rstrip(".")
    if loop.driver != RUNNER:  # a host cannot be told to try again later
        return Step(stopped(loop, "paused", summary))
    if kind == "account":
        return Step(
            stopped(loop, "blocked", f"The agent cannot work until you mend its login, balance or set-up ({summary})")
        )
    if kind == "limit":
        until, why = max(retry_at or now + LIMIT_WAIT, now + 1), f"The agent is at its usage limit ({summary})"
    else:
        before = loop.breaker
        loop = loop._replace(breaker=breaker.after_failure(before, loop.settings, text, text, now))
        if loop.breaker.state == "open":
            return Step(stopped(loop, "stalled", loop.breaker.reason, text), breaker_events(before, loop.breaker))
        # Counted apart from the breaker, since passing errors may each read differently.
        loop = loop._replace(extra_turns=loop.extra_turns + 1)
        until = max(retry_at, now + min(2 * 4 ** min(loop.extra_turns - 1, 9), LONGEST_BACKOFF))
        why = f"The agent met a passing error ({summary})"
    return Step(lifecycle.waiting(loop, until, why))


def extra_turn(loop: Loop, now: float) -> Step:
    """A turn that does not end the iteration, as when the agent is waiting for a job."""
    loop = lifecycle.add_time(loop, now)._replace(extra_turns=loop.extra_turns + 1)
    if loop.extra_turns > MOST_EXTRA_TURNS * 2:
        return Step(stopped(loop, "paused", "The host keeps ending turns without taking the next prompt"))
    return Step(_mid_iteration(loop, now), context="kept")


def _mid_iteration(loop: Loop, now: float) -> Loop:
    """Budgets apply to every turn, but a pause lets the iteration finish."""
    return enforce_limits(loop, now) if lifecycle.limit_reached(loop, now) else loop


def decide(loop: Loop, evidence: Evidence) -> Step:
    before, now = loop, evidence.now
    loop = lifecycle.add_spending(loop, evidence.turn, now)
    if not loop.active:
        return Step(loop)
    if needs_repair(loop, evidence.checks) and not evidence.reverted:
        loop = loop._replace(repairs=loop.repairs + 1, feedback=feedback.repair(loop, evidence))
        event = Event("refused", f"Sent back to repair {_names(loop, evidence)}.", loop.finished + 1)
        return Step(_mid_iteration(loop, now), (event,), context="kept")

    done = proves_done(loop, evidence)
    refusal = feedback.refusal(loop, evidence) if claims(loop, evidence) and not done else ""
    loop = _counted(loop, evidence)
    loop = loop._replace(
        breaker=_judged_breaker(before, evidence, refusal), feedback=feedback.notes(before, evidence, refusal)
    )
    events = [Event("refused", f"Claim refused: {refusal}.")] if refusal else []
    if evidence.turn.denied:
        events.append(Event("warning", f"The agent was denied: {listed(evidence.turn.denied)}."))
    if evidence.ticks:
        loop = planning.advance(loop, evidence, events)

    loop = finish(loop, evidence) if done else _go_on(loop, evidence)
    fault = evidence.turn.fault
    if fault and fault.kind == "error" and one_line(fault.text) not in loop.reason:
        events.append(Event("warning", f"{_failed(fault)}."))
    return Step(loop, (*events, *breaker_events(before.breaker, loop.breaker)), _outcome(loop, evidence, refusal))


def breaker_events(before: Breaker, after: Breaker) -> tuple[Event, ...]:
    text = f"Breaker {before.state} -> {after.state}: {after.reason or 'The count starts afresh'}."
    return (Event("breaker", text),) if before.state != after.state else ()


def _names(loop: Loop, evidence: Evidence) -> str:
    return listed([f"`{check.command}`" for check in broken(loop, evidence.checks)])


def _failed(fault: Fault) -> str:
    return f"The agent failed ({one_line(fault.text)})"


def _counted(loop: Loop, evidence: Evidence) -> Loop:
    passing = [check.command for check in evidence.checks if check.passed]
    return loop._replace(
        finished=loop.finished + 1,
        booked=(loop.seconds, loop.tokens, loop.cost_usd or 0),
        checks=evidence.checks,
        green=tuple(dict.fromkeys([*loop.green, *passing])),
        steering=loop.queued_steering,
        queued_steering=(),
        repairs=0,
        extra_turns=0,
        guard_refusals=loop.guard_refusals + (evidence.guard is not None),
        exit_signals=loop.exit_signals + 1 if evidence.signals.exit_signal else 0,
    )


def _judged_breaker(loop: Loop, evidence: Evidence, refusal: str) -> Breaker:
    settings, turn, ticks = loop.settings, evidence.turn, evidence.ticks
    failed_before = {check.command for check in loop.checks if not check.passed}
    achieved = bool(ticks and ticks.stood) or any(c.passed and c.command in failed_before for c in evidence.checks)
    testing = loop.breaker.testing + 1 if ticks and evidence.signals.testing and not achieved else 0
    progress = (evidence.novel or bool(ticks and ticks.stood)) and not 0 < settings.test_loop_limit <= testing

    judged = breaker.after_iteration(
        loop.breaker._replace(testing=testing, denials=loop.breaker.denials + 1 if turn.denied and not progress else 0),
        settings,
        progress=progress,
        reply_size=len(turn.reply),
        now=evidence.now,
    )
    failure = summary = ""
    if turn.fault and not (turn.fault.kind == "timeout" and progress):
        failure = summary = turn.fault.text
    elif refusal and says_done(loop, evidence.signals) and settings.stall_after and not achieved:
        failure, summary = "\n".join([refusal, *(c.output for c in evidence.checks if not c.passed)]), refusal
    if judged.state == "open" and turn.fault:
        judged = judged._replace(reason=f"{judged.reason} ({one_line(turn.fault.text)})")
    return breaker.after_failure(judged, settings, failure, summary, evidence.now)


def finish(loop: Loop, evidence: Evidence) -> Loop:
    tasks = evidence.ticks.tasks if evidence.ticks else ()
    own = [task for task in tasks if task.done and task.check]
    verified = bool(evidence.checks or own) and all(check.passed for check in evidence.checks)
    if verified:
        reason = "Verified: every check passes"
        unchecked = sum(task.done for task in tasks) - len(own)
        if loop.passed_before and (unchecked or not own):
            reason += f", though {'the --verify checks' if own else 'they'} already passed before the loop"
        elif unchecked and not evidence.checks:
            reason += f", though no check covers {plural(unchecked, 'task')}"
    else:
        reason = "The agent claims done, but it is not verified, as " + (
            "a check that failed before still fails" if evidence.checks else "there is no --verify check"
        )
    left = [task.label for task in tasks if task.optional and not task.done]
    detail = f"Optional tasks left undone: {listed(left, 20)}." if left else ""
    loop = loop._replace(verified=verified, feedback=(), breaker=Breaker())
    return ended(loop, "done", f"{reason}; review the work with `ralph diff`.", detail)


def for_review(loop: Loop, guard: Guard) -> Loop:
    """The ending for a pass that depends on changed tests."""
    reason = (
        f"The checks pass only with the agent's changes to {listed(guard.files)}; review the diff, and if "
        f"the changes are right, run `{resume_command(loop)} --allow-test-changes`."
    )
    return ended(loop, "blocked", reason, guard.diff)


def _go_on(loop: Loop, evidence: Evidence) -> Loop:
    guard, turn, resume = evidence.guard, evidence.turn, resume_command(loop)
    if guard and guard.obstacle:
        cause = f"The tests changed ({listed(guard.files)}) and cannot be checked while {guard.obstacle}"
        return stopped(loop, "blocked", cause, guard.diff)
    if guard and loop.guard_refusals > 1:
        return for_review(loop, guard)
    if 0 < loop.settings.denial_limit <= loop.breaker.denials:
        reason = (
            f"The agent keeps being denied {listed(turn.denied)}; allow it with `{resume} --allowed-tools LIST`, "
            "or with ALLOWED_TOOLS in .ralphrc for later runs."
        )
        opened = loop.breaker._replace(state="open", reason="Repeated denials", opened_at=evidence.now)
        return ended(loop._replace(breaker=opened), "blocked", reason)
    if evidence.ticks and (stuck := planning.stuck(loop, evidence.ticks.tasks)):
        return stuck
    if (why := evidence.signals.blocked) and not (evidence.ticks and loop.plan.current):
        return stopped(loop, "blocked", f'The agent needs a person: "{one_line(why, 300)}"', why[300:] and why[:4000])
    if loop.breaker.state == "open" and not lifecycle.limit_reached(loop, evidence.now):
        return stopped(loop, "stalled", loop.breaker.reason, turn.fault.text if turn.fault else "")
    if turn.fault and turn.fault.kind == "error" and not evidence.novel:
        pause = min(2 ** min(max(loop.breaker.idle - 1, 0), 10), LONGEST_BACKOFF)
        return lifecycle.waiting(loop, evidence.now + pause, _failed(turn.fault))
    return enforce_limits(loop, evidence.now)


def _outcome(loop: Loop, evidence: Evidence, refusal: str) -> str:
    ticks, fault = evidence.ticks, evidence.turn.fault
    outcomes = (
        (loop.state == "done", "done"),
        (evidence.reverted, "reverted"),
        (refusal, "claim refused"),
        (evidence.signals.blocked, "blocked"),
        (fault, "timed out" if fault and fault.kind == "timeout" else "agent failed"),
        (ticks and ticks.refused, "tick refused"),
        (ticks and ticks.stood, f"{plural(len(ticks.stood), 'task')} done" if ticks else ""),
        (evidence.novel, "progress"),
    )
    return next((name for applies, name in outcomes if applies), "no progress")
