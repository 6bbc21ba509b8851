"""The report as `ralph report` prints it and /ralph:report shows it."""

from __future__ import annotations

from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.reports import changes, labels, lines, metric_chart
from ralph_hooks.reports.digest import (
    PROOF_HEADING,
    Digest,
    Size,
    attempts,
    effort,
    gather,
    omissions,
    tasks_heading,
)
from ralph_hooks.reports.history import COLUMNS, MARKED, NUMERIC
from ralph_hooks.reports.labels import COLOURS, Label
from ralph_hooks.reports.lines import Line, Piece
from ralph_hooks.reports.report_notes import Note
from ralph_hooks.store import Store

SIZE = Size(rows=20, items=20, opened=0, diff=0, output=1500, total=0)
_OUTPUT_LINES = 10  # of a failed check


def show(store: Store, loop: Loop, place: str) -> list[Line]:
    """Nothing is wrapped here, so that a command in a long sentence can be copied whole."""
    digest = gather(store, loop, SIZE, place)
    sections = {
        "Needs a person": _notes(digest.needs, "warn"),
        PROOF_HEADING: [lines.marked(Label(name, "good")) for name in digest.proof],
        "The reviewer": [lines.line(text) for text in messages.review(digest.loop)],
        "The number": metric_chart.draw(digest.loop, digest.rows),
        "Attempts": lines.table([[lines.line(n, "dim"), lines.sentence(text)] for n, text in attempts(digest)], [0]),
        "The agent's summary": lines.block(digest.summary) if digest.summary else [],
        f"Changes: {digest.files_total}": changes.file_table(digest.files),
        "Checks, as they last ran": _checks(digest),
        tasks_heading(digest.loop): _tasks(digest),
        "Workers": _workers(digest),
        "Test files": _notes(digest.test_notes, "plain"),
        "Refused or sent back": _notes(digest.refused, "bad"),
        "Iterations": _iterations(digest),
        "Next": lines.table([[lines.line(name), lines.line(command, "bold")] for name, command in digest.commands]),
    }
    shown = _opening(digest)
    for title, body in sections.items():
        if body:
            shown += [lines.line(), lines.line(title, "bold"), *lines.indented(body)]
    if digest.left_out:
        shown += [lines.line(), lines.line(omissions(digest), "dim")]
    return shown


def _opening(digest: Digest) -> list[Line]:
    loop = digest.loop
    verdict = labels.verdict(loop)
    badge = Piece(f" {verdict.text.upper()} ", f"bold reverse {COLOURS[verdict.tone]}")
    state = " " if loop.state == "done" else f" ({loop.state}) "
    return [
        [badge, Piece(state), *lines.sentence(labels.why(loop))],
        lines.line(),
        lines.line(labels.headline(loop), "bold"),
        lines.line(digest.about, "dim"),
        lines.line(" · ".join(f"{name} {value}" for name, value in digest.totals)),
    ]


def _notes(notes: list[Note], tone: labels.Tone) -> list[Line]:
    shown = []
    for note in notes:
        label = f"{note.label}: " if note.label else ""
        shown.append(lines.marked(Label(label, tone)) + lines.sentence(note.text))
        if note.detail:
            shown += lines.indented(lines.block(note.detail, "dim"))
    return shown


def _checks(digest: Digest) -> list[Line]:
    shown = []
    for check in digest.checks:
        result = labels.check(check)
        command = Label(one_line(check.command, 300), result.tone)
        shown.append([*lines.marked(command), Piece(f"  {result.text}", "dim")])
        if check.output and not check.passed:
            shown += lines.indented(lines.block(check.output, "dim")[-_OUTPUT_LINES:])
    return shown


def _tasks(digest: Digest) -> list[Line]:
    return [lines.marked(labels.task(digest.loop, task)) for task in digest.done + digest.to_do]


def _workers(digest: Digest) -> list[Line]:
    rows = [
        [lines.marked(labels.state(worker)), lines.line(labels.headline(worker, 40)), lines.line(effort(worker), "dim")]
        for worker in digest.workers
    ]
    return lines.table(rows)


def _iterations(digest: Digest) -> list[Line]:
    """Make the table of iterations, without the columns that are empty."""
    rows = [entry.row.cells() for entry in digest.entries]
    if not rows:
        return []
    columns = [name for name in COLUMNS if any(row[name].text not in ("", labels.NOTHING) for row in rows)]
    table = [[lines.line(name, "dim") for name in columns]]
    table += [[_cell(name, row[name]) for name in columns] for row in rows]
    return lines.table(table, numeric=[index for index, name in enumerate(columns) if name in NUMERIC])


def _cell(column: str, label: Label) -> Line:
    if column in MARKED:
        return lines.marked(label)
    return lines.line(one_line(label.text, 40))
