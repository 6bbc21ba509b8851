"""The lines that tell a person how a loop is going. Hosts and the terminal show the same ones."""

from __future__ import annotations

from typing import Any

from ralph_hooks.core import grades, metric_text, review_text, reviews, titles
from ralph_hooks.core.model import RUNNER, Iteration, Loop
from ralph_hooks.core.settings import SETTINGS, Setting
from ralph_hooks.core.text import duration, listed, one_line, plural, visible

_MOST_FINDINGS_SHOWN = 20


def options(loop: Loop) -> str:
    """Show the settings in force as options, so that a flag that was meant as text is noticed."""
    settings = loop.settings
    shown = []
    for name, setting in SETTINGS.items():
        if setting.option and (name in settings.values or name == "max_iterations"):
            shown += _as_options(setting, getattr(settings, name))
    if not settings.completion_promise:
        shown.append("(no promise, so only a limit ends it)")
    elif not settings.verify:
        shown.append("(no --verify check)")
    return " ".join(filter(None, shown))


def _as_options(setting: Setting[Any], value: Any) -> list[str]:
    if setting.is_switch:
        return [setting.option if value else setting.negation]
    if value == "":
        return []
    texts = value if isinstance(value, list) else [setting.kind.show(value)]
    return [f"{setting.option} {_quoted(one_line(text, 120))}" for text in texts]


def _quoted(text: str) -> str:
    escaped = text.replace('"', '\\"')
    return f'"{escaped}"' if " " in text or '"' in text else text


def started(loop: Loop) -> str:
    verb = "resumed" if loop.epoch else "started"
    line = f"Loop {loop.id} {verb} with {options(loop)}"
    settings = loop.settings
    if loop.metric:
        line = f"{line}. {metric_text.at_start(loop, loop.metric).rstrip('.')}"
    rewrites_files = settings.strict or settings.commit or settings.clean or settings.measure
    if not loop.origin and loop.role == "plain" and rewrites_files:
        line += ". Leave the folder alone while the agent works: Ralph would take your changes for the agent's."
    if loop.failing_at_start and not loop.epoch:
        line = f"{line.rstrip('.')}. Already failing: {listed(loop.failing_at_start, 10)}."
    return line


def position(loop: Loop) -> str:
    limit = loop.settings.max_iterations
    if limit:
        return f"iteration {loop.iteration} of {limit}"
    return f"iteration {loop.iteration}"


def begins(loop: Loop) -> str:
    """Name the turn that is about to begin."""
    line = position(loop)
    if loop.turn_role == "review" and loop.reviewing.held_turn:
        return f"{line}, review of {one_line(loop.reviewing.held_turn.question.subject, 80)}"
    if loop.repairs:
        line += f", repair {loop.repairs}"
    elif loop.turn_role == "send-back":
        line += ", sent back"
    if loop.plan.current:
        line += f": {one_line(loop.plan.current.label, 80)}"
    return line


def checks(iteration: Iteration) -> str:
    failed = sum(not check.passed for check in iteration.checks)
    if not iteration.checks:
        return "no --verify check"  # a task's own check may have run
    return f"{failed} of {plural(len(iteration.checks), 'check')} failing" if failed else "checks pass"


def changes(iteration: Iteration) -> str:
    files = iteration.files
    return f"{plural(files, 'file')} +{iteration.added} -{iteration.removed}" if files else "no change"


def result(iteration: Iteration) -> str:
    if iteration.was_set_aside:
        return iteration.outcome
    return f"{iteration.outcome}; {changes(iteration)}; {checks(iteration)}"


def secrets_left_out(paths: list[str]) -> str:
    return f"Not committed, as it looks like a secret: {listed(paths)}."


def spent(tokens: int, cost: float | None, seconds: float) -> str:
    parts = [duration(seconds), plural(tokens, "token") if tokens else "", "" if cost is None else f"${cost:.2f}"]
    return ", ".join(filter(None, parts))


def ending(loop: Loop) -> str:
    """Say how a loop ended. One that is done leads with its grade."""
    line = f"Ralph: {loop.state} after {plural(loop.finished, 'iteration')}."
    if loop.ending.label:
        line = f"{loop.ending.sentence}\n{line}"
    else:
        line += f" {loop.reason}"
    reviewed = [text for text in review(loop) if text not in loop.detail]  # which may list the findings itself
    parts = [
        line,
        *task_grades(loop),
        *_about_the_number(loop),
        *reviewed,
        loop.detail.rstrip(),
        *loop.plan.unread,
        *loop.losses,
    ]
    if not loop.work_is_finished:  # otherwise the detail has them, with the agent's reasons
        parts += changed_expectations(loop)
    return visible("\n".join(part for part in parts if part))


def _about_the_number(loop: Loop) -> list[str]:
    return metric_text.summary(loop, loop.metric) if loop.metric else []


def task_grades(loop: Loop) -> list[str]:
    """Count the grades of a plan's finished tasks, unless the loop is done, when its own grade does that."""
    if not loop.plan.grades or loop.state == "done":
        return []
    return [f"Finished tasks: {grades.of_tasks_counted(loop)}."]


def review(loop: Loop) -> list[str]:
    """Give a line on where the reviews stand, and one for each finding. A loop without --review has none."""
    standing = review_standing(loop)
    if not standing:
        return []
    findings = review_text.findings(loop)
    lines = [f"Review: {standing}", *(f"- {finding}" for finding in findings[:_MOST_FINDINGS_SHOWN])]
    if len(findings) > _MOST_FINDINGS_SHOWN:
        lines.append(f"- and {len(findings) - _MOST_FINDINGS_SHOWN} more")
    return lines


def review_standing(loop: Loop) -> str:
    """Give the reviewer's verdict, and what the reviews have spent."""
    known = loop.reviewing
    verdict = reviews.verdict_of(loop)
    if not known.verdicts and not loop.settings.review:
        return ""
    text: str = verdict or "no verdict"
    if known.accepted_tasks and not verdict:
        text = f"no verdict on {len(reviews.unreviewed_tasks(loop))} of {len(loop.plan.grades)} finished tasks"
    if loop.active and loop.turn_role == "review":
        text = "under way"
    if not known.verdicts and not known.seconds:
        return text
    return f"{text} ({plural(known.verdicts, 'verdict')}; {spent(known.tokens, known.cost_usd, known.seconds)})"


def changed_expectations(loop: Loop) -> list[str]:
    if not loop.expectations:
        return []
    return [f"Changed expectations: {listed([each.test for each in loop.expectations])}."]


def status(loop: Loop) -> str:
    """Sum a loop up in a few lines, its grade first."""
    facts = [loop.state, position(loop)]
    if loop.ending.label:
        facts.insert(0, loop.ending.label)
    if loop.settings.plan:
        facts.append(f"{loop.plan.done} of {plural(loop.plan.total, 'task')} done")
    where = "ralph run" if loop.driver == RUNNER else loop.driver
    lines = [
        f"{loop.id}  {', '.join(facts)} ({where}; {spent(loop.tokens, loop.cost_usd, loop.seconds)})",
        titles.of_loop(loop),
        loop.ending.sentence if loop.ending.label else loop.reason,
    ]
    lines += [*task_grades(loop), *_about_the_number(loop), *review(loop), *changed_expectations(loop), *loop.losses]
    return visible("\n  ".join(line for line in lines if line))
