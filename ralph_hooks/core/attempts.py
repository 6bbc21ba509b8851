"""The course of a loop with a number to improve: its settings, its record of attempts, and how it ends."""

from __future__ import annotations

from ralph_hooks.core import finishing, limits, metric_text, noise, titles
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import CHECKS, Verdict
from ralph_hooks.core.grades import Graded
from ralph_hooks.core.metric_state import Metric
from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import one_line, plural

STALL_AFTER = 10  # unless --stall-after is given; most experiments fail
MOST_REMEMBERED = 15  # attempts, for the prompt
_LONGEST_IDEA = 160


def require_usable(settings: Settings) -> None:
    """Refuse settings that cannot go with a number, or without one."""
    if not settings.measure:
        if settings.target is not None:
            raise UsageError(
                "--target needs a number to aim at. Add --minimize CMD or --maximize CMD, "
                "or quote the whole task if --target is part of it."
            )
        return
    if settings.minimize and settings.maximize:
        raise UsageError("A loop improves one number. Give --minimize or --maximize, and not both.")
    option = "--minimize" if settings.minimize else "--maximize"
    if settings.parallel:
        raise UsageError(f"{option} judges one attempt at a time, so it cannot go with --parallel. Leave one out.")
    if settings.plan:
        raise UsageError(
            f"{option} reverts whatever is no gain, so it cannot go with a plan ({one_line(settings.plan)}). "
            "Type the task, and leave --plan out."
        )
    if settings.review:
        raise UsageError(f"{option} lets the number decide, so it cannot go with --review. Give --no-review.")
    if settings.require_proof and settings.target is None:
        raise UsageError(f"With {option}, only a reached target is a proof. Add --target, or drop --require-proof.")


def record(loop: Loop, verdict: Verdict, tree: str, reply: str = "") -> Loop:
    """Remember a measurement. `tree` is the snapshot of the files, once the attempt is kept or reverted."""
    measurement = verdict.measurement
    assert measurement
    metric = measurement.outcome._replace(set_aside="")
    if not measurement.obstacle:  # or else the value is not that of these files, and a resume must measure them
        metric = metric._replace(tree=tree)
    if not verdict.reverted:
        metric = metric._replace(checks_pass=not verdict.failure_of(CHECKS))
    if measurement.attempt:
        attempt = measurement.attempt._replace(iteration=loop.finished, idea=_idea(reply))
        metric = metric._replace(attempts=(*metric.attempts, attempt)[-MOST_REMEMBERED:])
    return loop._replace(metric=metric)


def _idea(reply: str) -> str:
    return titles.of_reply(reply, _LONGEST_IDEA) or one_line(titles.summary(reply), _LONGEST_IDEA)


def conclude(loop: Loop) -> Loop:
    """Call a loop with no target done, if it has run its course and kept a gain. The files must be the best ones."""
    metric = loop.metric
    if not metric or loop.settings.target is not None or not _has_gained(loop, metric):
        return loop
    why_it_ended = _natural_end(loop)
    if not why_it_ended:
        return loop
    gained = f"{metric_text.progress(loop, metric)} in {plural(metric.gains, 'gain')}"
    if loop.settings.verify:
        graded = Graded("unbroken", f"{gained}, and nothing that passed before fails. {why_it_ended}")
    else:
        graded = Graded("claimed", f"{gained}, but there is no check that the code still works. {why_it_ended}")
    return finishing.finish_after_all(loop, graded, metric.remarks)


def _has_gained(loop: Loop, metric: Metric) -> bool:
    is_better = noise.is_better(metric.best, metric.baseline, lower_is_better=bool(loop.settings.minimize))
    return bool(metric.gains) and is_better and metric.checks_pass


def _natural_end(loop: Loop) -> str:
    """Name the limit or the lack of gains that ended a loop. Blank if a person or a failing agent did."""
    if loop.state == "exhausted":
        limit = limits.reached(loop, loop.updated)
        return limit.cause if limit else loop.ending.cause
    if loop.state == "stalled" and loop.breaker.state == "open" and not loop.ending.detail_kind:
        return f"The last {plural(loop.breaker.idle, 'attempt')} gained nothing"
    return ""
