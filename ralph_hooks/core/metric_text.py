"""A loop's number in words, for a person and for the agent."""

from __future__ import annotations

from ralph_hooks.core import lifecycle, noise, numbers
from ralph_hooks.core.metric_state import Attempt, Metric
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line, plural


def command(loop: Loop) -> str:
    return f"`{one_line(loop.settings.measure, 120)}`"


def value(metric: Metric, number: float) -> str:
    return f"{numbers.show(number)} {metric.unit}".rstrip()


def change(metric: Metric, attempt: Attempt) -> str:
    """Give a gain's two numbers, as a commit's subject begins."""
    assert attempt.value is not None
    return f"{numbers.show(attempt.best_before)} -> {value(metric, attempt.value)}"


def progress(loop: Loop, metric: Metric) -> str:
    """Say how far the number has come, as a clause."""
    if metric.best == metric.baseline:
        return f"{command(loop)} gives {value(metric, metric.best)}"
    return f"{command(loop)} went from {value(metric, metric.baseline)} to {value(metric, metric.best)}"


def _target(loop: Loop, metric: Metric) -> str:
    assert loop.settings.target is not None
    return f"the target of {value(metric, loop.settings.target)}"


def target_reached(loop: Loop, metric: Metric) -> str:
    clause = f"{progress(loop, metric)}, which meets {_target(loop, metric)}"
    if not metric.gains:
        return f"{clause} without any work of the agent's"
    if not loop.settings.verify:
        return f"{clause} (there is no --verify check, so nothing else was tried)"
    return clause


def target_missed(loop: Loop, metric: Metric) -> str:
    return f"the best value is {value(metric, metric.best)}, which misses {_target(loop, metric)}"


def at_start(loop: Loop, metric: Metric) -> str:
    """Show the value and the line that it came from, so that a wrong number is noticed at once."""
    if loop.epoch and loop.finished:
        return f"The value to beat is {value(metric, metric.best)}."
    said = f'The baseline is {value(metric, metric.baseline)}, the last number in "{metric.line}"'
    if not metric.is_noisy:
        return f"{said}, and the same in {noise.RUNS} runs."
    spread = f"{numbers.show(min(metric.values))} to {value(metric, max(metric.values))}"
    return (
        f"The baseline is {value(metric, metric.baseline)}, the median of {noise.RUNS} runs from {spread}. "
        f'The first was the last number in "{metric.line}".'
    )


def outcome(metric: Metric, attempt: Attempt) -> str:
    """Sum an attempt up in a word and its value."""
    word = "kept" if attempt.kept else "reverted"
    if attempt.value is not None:
        return f"{word} {value(metric, attempt.value)}"
    return word if attempt.snapshot else "no progress"


def event(attempt: Attempt) -> str:
    if attempt.kept:
        return f"Kept, as {attempt.why}."
    if attempt.snapshot:
        return f"Reverted, as {attempt.why}. Snapshot {attempt.snapshot} has the attempt."
    return f"No gain, as {attempt.why}."


def cut_short(snapshot: str) -> str:
    return f"The attempt that was cut short is reverted. Snapshot {snapshot} has the files as they were then."


def summary(loop: Loop, metric: Metric) -> list[str]:
    """Give the lines about the number for a status. The ending of a loop that is done has said most of it."""
    lines = []
    if loop.state != "done":
        kept = f"{metric.gains:,} of {plural(loop.finished, 'attempt')} kept"
        lines += [f"{progress(loop, metric)}, with {kept}.", *metric.remarks]
    if metric.set_aside:
        lines.append(cut_short(metric.set_aside))
    if not (loop.active or loop.settled or loop.state == "done"):
        resume = lifecycle.resume_command(loop)
        lines.append(f"The files may hold an attempt that was never measured. `{resume}` reverts it first.")
    return lines


def for_agent(loop: Loop, metric: Metric) -> str:
    """Tell a fresh context what to beat, and what has been tried."""
    direction = "lower" if loop.settings.minimize else "higher"
    lines = [
        f"Make the last number that {command(loop)} prints {direction}. "
        f"The best so far is {value(metric, metric.best)}, and it began at {value(metric, metric.baseline)}."
    ]
    if loop.settings.target is not None:
        lines.append(f"The loop ends by itself at {_target(loop, metric)}.")
    if metric.is_noisy:
        lines.append("The number varies from run to run, so only a clear gain counts.")
    lines += [
        "Try one idea, and begin your last reply with one sentence that says what you tried. Ralph then measures it. "
        "It keeps a gain that breaks no check or test, and reverts anything else, so the files are the best so far.",
        "Do not commit, do not change the measure's script or settings, and do not silence what it counts.",
    ]
    if metric.attempts:
        lines += ["", "Recent attempts. Do not repeat one that was reverted.", "| # | Result | Why | What was tried |"]
        lines += ["|---|---|---|---|", *(_row(metric, attempt) for attempt in metric.attempts)]
    return "\n".join(lines)


def _row(metric: Metric, attempt: Attempt) -> str:
    cells = (str(attempt.iteration), outcome(metric, attempt), one_line(attempt.why, 200), attempt.idea)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
