"""What the agent is told about its last iteration."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.evidence import MOST_REPAIRS, Evidence, broken, failing, says_done
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.tasks import required
from ralph_hooks.core.text import duration, listed, one_line, shorten

OUTPUT_SHOWN = 4000  # characters, shared by the checks that failed
_MOST_SHOWN = 3


def verdict(check: Check) -> str:
    name = f"`{one_line(check.command)}`"
    if check.code is None:
        return f"{name} timed out after {duration(check.seconds)}"
    return f"{name} passes" if check.passed else f"{name} fails with exit code {check.code}"


def _fenced(output: str, limit: int) -> str:
    output = shorten(output.strip("\n"), limit).replace("````", "``` ")
    return f"\n````\n{output}\n````" if output.strip() else ""


def failure(check: Check, limit: int = OUTPUT_SHOWN) -> str:
    return f"{verdict(check)}.{_fenced(check.output, limit)}"


def failures(checks: Sequence[Check]) -> list[str]:
    failed = [check for check in checks if not check.passed][:_MOST_SHOWN]
    return [f"The check {failure(check, OUTPUT_SHOWN // len(failed))}" for check in failed]


def refusal(loop: Loop, evidence: Evidence) -> str:
    """Why a claim does not hold."""
    if evidence.ticks and (left := required(evidence.ticks.tasks)):
        return f"required tasks are open: {listed([task.label for task in left])}"
    if failed := failing(loop, evidence.checks):
        return verdict(failed[0])
    if evidence.guard and evidence.guard.obstacle:
        return f"the changes to {listed(evidence.guard.files)} could not be checked"
    if evidence.guard:
        return f"the checks pass only with the changes to {listed(evidence.guard.files)}"
    return "the commit was refused" if evidence.commit_refusal else "the checks did not run"


def repair(loop: Loop, evidence: Evidence) -> tuple[str, ...]:
    attempt = f"attempt {loop.repairs + 1} of {MOST_REPAIRS}"
    lead = f"You broke a check that passed before. Repair it now ({attempt}), or this iteration is reverted."
    return (lead, *failures(broken(loop, evidence.checks)))


def notes(loop: Loop, evidence: Evidence, refused: str) -> tuple[str, ...]:
    signals, fault, guard = evidence.signals, evidence.turn.fault, evidence.guard
    said = [f"Your claim of done was refused: {refused}."] if refused else []
    if guard and guard.failure:
        said.append(
            f"With those files as they were at the start, {failure(guard.failure)}\nPut them back and fix the code. "
            "If they really must change, say why and claim done again, and a person will review it."
        )
    if evidence.reverted:
        said.append(f"Your last iteration was reverted, because it broke a check: {failure(evidence.reverted[0])}")
    for task, why in evidence.ticks.refused[:_MOST_SHOWN] if evidence.ticks else ():
        said.append(f"Your tick on {one_line(task.label)} was taken back: {shorten(why, OUTPUT_SHOWN // 2)}")
    if evidence.commit_refusal:
        said.append(f"The commit was refused; fix the cause.{_fenced(evidence.commit_refusal, OUTPUT_SHOWN // 2)}")
    if signals.near_miss:
        said.append(
            "Your last reply came close to the promise, but did not count. It counts only in the exact form given "
            "above, on a line of its own, outside code and quotations."
        )
    if signals.failing and evidence.ticks and not required(evidence.ticks.tasks):
        said.append("You reported failing tests, so the work is not done. Make them pass.")
    if signals.exit_signal and not says_done(loop, signals):
        said.append("You signalled exit. Check the work once more, and signal it again if all is really done.")
    if fault:
        said.append(f"Your last iteration was cut short: {one_line(fault.text, 300)}")
    return (*said, *(one_line(note, 300) for note in evidence.notes[:5]))
