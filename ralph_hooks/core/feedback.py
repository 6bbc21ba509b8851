"""What the agent is told about its last turn."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import check_text, claims
from ralph_hooks.core.evidence import Verdict
from ralph_hooks.core.model import Fault, Loop, Result
from ralph_hooks.core.proof import MOST_REPAIRS
from ralph_hooks.core.text import listed, one_line, shorten

_MOST_TICKS_SHOWN = 3
_MOST_NOTES_SHOWN = 5
_MOST_FILES_NAMED = 8
_NEAR_MISS = (
    "Your last reply came close to the promise, but did not count. It counts only in the exact form given "
    "above, on a line of its own, outside code and quotations."
)


def refusal(verdict: Verdict) -> str:
    """Say why a claim was refused, as a clause. Blank if none was."""
    if verdict.done or verdict.awaits_approval or not verdict.claimed:
        return ""
    if verdict.open_tasks:
        return f"required tasks are open: {listed([task.label for task in verdict.open_tasks])}"
    return verdict.failures[0].summary


def summary(changed: Sequence[str], result: Result) -> str:
    """Say what an iteration changed and how it ended, for the fresh context that follows it."""
    files = listed(list(changed), _MOST_FILES_NAMED) or "nothing"
    return f"The last iteration changed {files}. Its result: {result}."


def for_send_back(loop: Loop, verdict: Verdict) -> tuple[str, ...]:
    if verdict.send_back[0].send_back != "repair":
        return tuple(finding.feedback for finding in verdict.send_back)
    attempt = f"attempt {loop.repairs + 1} of {MOST_REPAIRS}"
    lead = f"You broke a check that passed before. Repair it now ({attempt}), or this iteration is reverted."
    return (lead, *check_text.failures([finding.check for finding in verdict.breakages if finding.check]))


def for_next_iteration(loop: Loop, verdict: Verdict, fault: Fault | None, notes: Sequence[str]) -> tuple[str, ...]:
    """`notes` say what Ralph did to the files."""
    said = [*_about_the_work(verdict), *_about_the_reply(loop, verdict)]
    if fault:
        said.append(f"Your last iteration was cut short: {one_line(fault.text, 300)}")
    said += [one_line(note, 300) for note in notes[:_MOST_NOTES_SHOWN]]
    return tuple(said)


def _about_the_work(verdict: Verdict) -> list[str]:
    said = []
    if why := refusal(verdict):
        said.append(f"Your claim of done was refused: {why}.")
    if verdict.reverted and verdict.breakages and (broken := verdict.breakages[0].check):
        said.append(f"Your last iteration was reverted, because it broke a check: {check_text.failure(broken)}")
    if verdict.ticks:
        for task, finding in verdict.ticks.refused[:_MOST_TICKS_SHOWN]:
            why = shorten(finding.feedback, check_text.OUTPUT_SHOWN // 2)
            said.append(f"Your tick on {one_line(task.label)} was taken back: {why}")
    for failure in verdict.failures:
        is_about_ticks = failure.task_id or failure.breaks
        if failure.feedback and not is_about_ticks:
            said.append(failure.feedback)
    return said


def _about_the_reply(loop: Loop, verdict: Verdict) -> list[str]:
    signals = verdict.signals
    said = []
    if signals.near_miss:
        said.append(_NEAR_MISS)
    if signals.failing and verdict.ticks and not verdict.open_tasks:
        said.append("You reported failing tests, so the work is not done. Make them pass.")
    if signals.exit_signal and not claims.says_done(loop, signals):
        said.append("You signalled exit. Check the work once more, and signal it again if all is really done.")
    return said
