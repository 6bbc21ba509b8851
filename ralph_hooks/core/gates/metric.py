"""Did the number improve? Only --minimize or --maximize names one, by the command that prints it: the measure.

Each iteration is then an attempt. It is kept if it beats the best so far and no gate finds anything broken, and any
other is reverted. So an iteration always begins with the best files, and `Loop.tree` is their snapshot.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ralph_hooks.core import check_text, claims, metric_text, noise, numbers
from ralph_hooks.core.evidence import Files, Finding, Need, Proof, Verdict
from ralph_hooks.core.gates import commit, old_tests
from ralph_hooks.core.metric_state import Attempt, Measurement, Metric
from ralph_hooks.core.model import CANNOT_START, Check, Loop
from ralph_hooks.core.text import listed

NAME = "metric"
_OUTPUT_SHOWN = 1000


class _Failed(Exception):
    """A run of the measure gave no value."""

    def __init__(self, why: str, run: Check) -> None:
        self.why = why
        self.output = check_text.fenced(run.output, _OUTPUT_SHOWN)


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    if not loop.settings.measure:
        return [Finding(NAME, "waived", proof.tree, "there is no number to improve")]
    try:
        standing = _standing(loop, proof)
    except _Failed as failed:
        if loop.metric and proof.occasion == "turn":
            return [_finding(loop, proof, _without_a_value_to_beat(loop, loop.metric, failed))]
        obstacle = f"{metric_text.command(loop)} {failed.why}. It must print its value last.{failed.output}"
        return [Finding(NAME, "failed", proof.tree, "there is no number", obstacle=obstacle)]
    if proof.occasion != "turn":
        return [_finding(loop, proof, Measurement(standing))]
    try:
        return [_finding(loop, proof, _judge_attempt(loop, proof, verdict, standing))]
    except _Failed as failed:
        attempt = Attempt(best_before=standing.best, why=f"the measure {failed.why}")
        finding = _finding(loop, proof, Measurement(standing, attempt))
        return [finding._replace(feedback=f"After your last attempt, {attempt.why}.{failed.output}")]


def _standing(loop: Loop, proof: Proof) -> Metric:
    """Give the value to beat. It is measured again if a person has changed the best files."""
    known = loop.metric
    if not known:
        return _baseline(loop, proof)
    count = len(known.values)
    if proof.occasion == "start" and proof.tree != known.tree:
        return known._replace(values=_measure(loop, proof, known, count))
    if proof.occasion == "turn" and loop.tree != known.tree:
        return known._replace(values=_measure(loop, proof, known, count, "old"))
    return known


def _without_a_value_to_beat(loop: Loop, known: Metric, failed: _Failed) -> Measurement:
    attempt = Attempt(best_before=known.best, why="there is no value to compare it with")
    obstacle = f"After a person's edits to the best files, {metric_text.command(loop)} {failed.why}, so fix that"
    return Measurement(known, attempt, obstacle=obstacle)


def _baseline(loop: Loop, proof: Proof) -> Metric:
    [run] = proof.require(Need("measure", loop.settings.measure))  # one alone, so that a mistake is told at once
    first = _read(run)
    metric = Metric(line=first.line, unit=first.unit, values=(first.value,))
    values = (first.value, *_measure(loop, proof, metric, noise.RUNS - 1))
    if noise.varies(values):
        metric = metric._replace(values=values)
    return metric._replace(baseline=metric.best, other_output=_other_output(run)[-_OUTPUT_SHOWN:])


def _measure(loop: Loop, proof: Proof, metric: Metric, count: int, files: Files = "present") -> tuple[float, ...]:
    """Run the measure on the present files, or on the best ones, which are the "old"."""
    base = loop.tree if files == "old" else ""
    need = Need("measure", loop.settings.measure, files, base, times=count)
    runs = proof.require(need)
    values = []
    for run in runs:
        reading = _read(run)
        if not run.passed and _is_about_something_else(reading.line, metric.line):
            raise _Failed(f"failed with exit code {run.code}, and did not print its usual line", run)
        values.append(numbers.in_unit(reading, metric.unit))
    if _may_have_counted_nothing(loop, metric, runs[-1]):
        [run] = proof.require(need._replace(times=1, again=True))  # a crash comes again, and a build's news does not
        if _may_have_counted_nothing(loop, metric, run):
            raise _Failed("printed 0 after an unexpected message, so a command in its pipe may have failed", run)
    return tuple(values)


def _may_have_counted_nothing(loop: Loop, metric: Metric, run: Check) -> bool:
    """`mypy | grep -c error` prints 0 if mypy cannot run, too. Only mypy's complaint, which misses the pipe, tells."""
    if "|" not in loop.settings.minimize or _read(run).line != "0":
        return False
    return not _words(_other_output(run)[-_OUTPUT_SHOWN:]) <= _words(metric.other_output)


def _other_output(run: Check) -> str:
    return run.output.rstrip().rpartition("\n")[0]


def _read(run: Check) -> numbers.Reading:
    if run.code is None:
        raise _Failed("took longer than --verify-timeout", run)
    if run.code in CANNOT_START:  # the shell's complaint may well have a number in it
        raise _Failed(f"could not be started (exit code {run.code})", run)
    try:
        return numbers.read(run.output)
    except numbers.NoNumber as error:
        raise _Failed(str(error), run) from None


def _is_about_something_else(line: str, usual: str) -> bool:
    """Tell the line number in a crash's message from a linter's count, which also comes with a failure."""
    return bool(_words(line)) and _words(line).isdisjoint(_words(usual))


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d_]{3,}", text.lower())}


def _judge_attempt(loop: Loop, proof: Proof, verdict: Verdict, standing: Metric) -> Measurement:
    """Ask the cheap questions first, so that most attempts that fail cost one run of the measure, or none."""
    attempt = Attempt(best_before=standing.best)
    if why := _why_not_to_measure(loop, proof, verdict):
        return Measurement(standing, attempt._replace(why=why))

    values = _measure(loop, proof, standing, 1)
    # At the target, all that is left to gain is checks that pass.
    finishes = meets_target(loop, standing.best) and not verdict.failures
    if standing.is_noisy and (finishes or _is_better(loop, values[0], standing.best)):
        values += _measure(loop, proof, standing, noise.RUNS - 1)
    value = noise.median(values)
    shown = metric_text.value(standing, value)
    best = metric_text.value(standing, standing.best)

    is_worse_for_nothing = standing.checks_pass and _is_better(loop, standing.best, value)
    if finishes and meets_target(loop, value) and not is_worse_for_nothing:
        attempt = attempt._replace(kept=True, why=f"{shown} still meets the target, and the checks pass")
    elif not _is_better(loop, value, standing.best):
        attempt = attempt._replace(why=f"{shown} is no better than {best}")
    elif standing.is_noisy and not _is_confirmed(loop, proof, standing, values):
        attempt = attempt._replace(why=f"{shown} is within the noise of {best}")
    else:
        attempt = attempt._replace(kept=True, why=f"{shown} is better than {best}")
    remarks = proof.compare(loop.old_tree).remarks if attempt.kept else ()
    return Measurement(standing, attempt._replace(value=value), values, remarks)


def _why_not_to_measure(loop: Loop, proof: Proof, verdict: Verdict) -> str:
    if not proof.files_changed:
        return "nothing changed"
    if verdict.breakages:
        return verdict.breakages[0].summary
    if edited := proof.require(Need("find ruler edits", loop.settings.measure, base=loop.tree)):
        return (
            f"it changed {listed(edited, 3)}, which the measure depends on "
            f"(if that is the work itself, a person can free it with --protect '!{listed(edited[:1])}')"
        )
    return ""


def _is_confirmed(loop: Loop, proof: Proof, standing: Metric, values: Sequence[float]) -> bool:
    """The best files are measured again, since the machine may simply be less busy than it was."""
    lower_is_better = bool(loop.settings.minimize)
    if not noise.stands_out(values, standing.values, lower_is_better):
        return False
    return noise.stands_out(values, _measure(loop, proof, standing, noise.RUNS, "old"), lower_is_better)


def _is_better(loop: Loop, value: float, other: float) -> bool:
    return noise.is_better(value, other, lower_is_better=bool(loop.settings.minimize))


def meets_target(loop: Loop, value: float) -> bool:
    target = loop.settings.target
    return target is not None and not _is_better(loop, target, value)


def _is_promised(loop: Loop, proof: Proof) -> bool:
    """Without a target there is nothing to promise."""
    return loop.settings.target is not None and claims.says_done(loop, proof.signals)


def _finding(loop: Loop, proof: Proof, measurement: Measurement) -> Finding:
    """Its status says whether the target is reached. Whether the attempt is kept is in the measurement."""
    outcome = measurement.outcome
    finding = Finding(NAME, "waived", proof.tree, metric_text.progress(loop, outcome), measurement=measurement)
    if new_remarks := [remark for remark in outcome.remarks if remark not in measurement.standing.remarks]:
        finding = finding._replace(notice=" ".join(new_remarks))

    if measurement.obstacle:
        return finding
    is_lost = measurement.attempt is not None and not measurement.is_gain and proof.files_changed
    if meets_target(loop, outcome.best) and not is_lost:
        return finding._replace(
            status="passed",
            summary=metric_text.target_reached(loop, outcome),
            grade="proved" if outcome.gains else "claimed",
            caveat="\n".join(outcome.remarks),
        )
    if _is_promised(loop, proof):
        summary = metric_text.target_missed(loop, outcome)
        if meets_target(loop, outcome.best):
            summary = "the attempt was not kept"
        return finding._replace(status="failed", summary=summary)
    return finding


def is_claimed(findings: Sequence[Finding]) -> bool:
    """Reaching the target is a claim that needs no words. A promise before then is one too, and is refused."""
    return any(finding.measurement and finding.status != "waived" for finding in findings)


def undone(loop: Loop, proof: Proof, verdict: Verdict) -> Verdict | None:
    """Have an attempt reverted unless it is a gain that breaks nothing, and give the verdict on what is left."""
    measurement = verdict.measurement
    if not measurement or not measurement.attempt or not proof.files_changed:
        return None
    attempt = measurement.attempt
    said = [finding.feedback for finding in verdict.findings if finding.measurement and finding.feedback]
    if objection := _objection(loop, verdict):
        attempt = attempt._replace(kept=False, why=objection.summary)
        if objection.check:
            said.append(f"After your last attempt, {check_text.failure(objection.check)}")
        elif objection.gate == commit.NAME:
            said.append(objection.feedback)
    if attempt.kept:
        return None

    attempt = attempt._replace(snapshot=proof.require(Need("revert")) or "")
    finding = _finding(loop, proof, Measurement(measurement.standing, attempt, obstacle=measurement.obstacle))
    finding = finding._replace(feedback="\n\n".join(said), flaky=tuple(verdict.flaky_tests()))
    return Verdict(verdict.signals, (finding,), loop.checks, claimed=finding.failed, reverted=True)


def _objection(loop: Loop, verdict: Verdict) -> Finding | None:
    """Find what another gate has against the attempt. Nobody is there to approve a changed expectation."""
    for finding in verdict.findings:
        if finding.failed and (finding.breaks or finding.gate in (old_tests.NAME, commit.NAME)):
            return finding
        if finding.gate == old_tests.NAME and finding.tests and not loop.settings.flag_test_changes:
            return finding
    return None
