"""The lines that tell a person how a loop is going. Hosts and the terminal show the same ones."""

from __future__ import annotations

from ralph_hooks.core import titles
from ralph_hooks.core.model import RUNNER, Iteration, Loop
from ralph_hooks.core.settings import SETTINGS
from ralph_hooks.core.text import duration, listed, one_line, plural, visible


def options(loop: Loop) -> str:
    """The settings in force, as options, so that a flag that was meant as text is noticed."""
    settings, shown = loop.settings, []
    for name, setting in SETTINGS.items():
        value = getattr(settings, name)
        if not setting.option or (name not in settings.values and name != "max_iterations"):
            continue
        if setting.is_switch:
            shown.append(setting.option if value else setting.negation)
            continue
        for text in value if isinstance(value, list) else [setting.kind.show(value)] if value != "" else []:
            text = one_line(text, 120)
            shown.append(f'{setting.option} "{text}"' if " " in text else f"{setting.option} {text}")
    if not settings.completion_promise:
        shown.append("(no promise, so only a limit ends it)")
    elif not settings.verify:
        shown.append("(no --verify check)")
    return " ".join(filter(None, shown))


def started(loop: Loop) -> str:
    verb = "resumed" if loop.epoch else "started"
    line = f"Loop {loop.id} {verb} with {options(loop)}"
    settings = loop.settings
    if not loop.origin and loop.role == "plain" and (settings.strict or settings.commit or settings.clean):
        line += ". Leave the folder alone while the agent works: Ralph would take your changes for the agent's."
    return line


def position(loop: Loop) -> str:
    limit = loop.settings.max_iterations
    return f"iteration {loop.iteration}{f' of {limit}' if limit else ''}"


def begins(loop: Loop) -> str:
    task = f": {one_line(loop.plan.current.label, 80)}" if loop.plan.current else ""
    return f"{position(loop)}{f', repair {loop.repairs}' if loop.repairs else ''}{task}"


def checks(iteration: Iteration) -> str:
    failed = sum(not check.passed for check in iteration.checks)
    if not iteration.checks:
        return "no check"
    return f"{failed} of {plural(len(iteration.checks), 'check')} failing" if failed else "checks pass"


def changes(iteration: Iteration) -> str:
    files = iteration.files
    return f"{plural(files, 'file')} +{iteration.added} -{iteration.removed}" if files else "no change"


def result(iteration: Iteration) -> str:
    return f"{iteration.outcome}; {changes(iteration)}; {checks(iteration)}"


def secrets_left_out(paths: list[str]) -> str:
    return f"Not committed, as it looks like a secret: {listed(paths)}."


def spent(tokens: int, cost: float | None, seconds: float) -> str:
    parts = [duration(seconds), plural(tokens, "token") if tokens else "", "" if cost is None else f"${cost:.2f}"]
    return ", ".join(filter(None, parts))


def ending(loop: Loop) -> str:
    line = f"Ralph: {loop.state} after {plural(loop.finished, 'iteration')}. {loop.reason}"
    parts = (line, loop.detail.rstrip(), *loop.losses)
    return visible("\n".join(part for part in parts if part))


def status(loop: Loop) -> str:
    plan = f", {loop.plan.done} of {plural(loop.plan.total, 'task')} done" if loop.settings.plan else ""
    where = "ralph run" if loop.driver == RUNNER else loop.driver
    return visible(
        f"{loop.id}  {loop.state}, {position(loop)}{plan} ({where}; {spent(loop.tokens, loop.cost_usd, loop.seconds)})"
        f"\n  {titles.of_loop(loop)}\n  {loop.reason}".rstrip()
    )
