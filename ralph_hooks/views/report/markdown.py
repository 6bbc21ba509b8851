"""The report as Markdown, short enough for a comment on a forge."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import messages
from ralph_hooks.core.model import Change, Check, Loop
from ralph_hooks.core.text import code_span, one_line, shorten
from ralph_hooks.reports import labels, lines, metric_chart
from ralph_hooks.reports.digest import (
    PROOF_HEADING,
    Digest,
    Entry,
    Size,
    attempts,
    effort,
    omissions,
    tasks_heading,
)
from ralph_hooks.reports.history import COLUMNS, MARKED, Row
from ralph_hooks.reports.report_notes import Note
from ralph_hooks.views.report import markup

SIZE = Size(rows=50, items=30, opened=20, diff=6000, output=1500, total=25_000)


def render(digest: Digest) -> str:
    commands = [f"- {name}: {code_span(command)}" for name, command in digest.commands]
    review = messages.review(digest.loop)
    blocks = [
        *_opening(digest),
        *markup.section("Needs a person", _notes(digest.needs)),
        *markup.section(PROOF_HEADING, markup.bullets(code_span(name) for name in digest.proof)),
        *markup.section("The reviewer", [markup.fenced("\n".join(review))] if review else []),
        *markup.section("The number", _number(digest)),
        *markup.section("The agent's summary", [markup.fenced(digest.summary)] if digest.summary else []),
        *markup.section(f"Changes: {digest.files_total}", file_list(digest.files)),
        *markup.section("Checks, as they last ran", _checks(digest.checks)),
        *markup.section(tasks_heading(digest.loop), _tasks(digest)),
        *markup.section("Workers", _workers(digest)),
        *markup.section("Test files", _notes(digest.test_notes)),
        *markup.section("Refused or sent back", _notes(digest.refused)),
        *markup.section("Next", commands),
        *markup.section("The task in full", _full_task(digest.loop)),
        *markup.section("Iterations", _iterations(digest)),
    ]
    return markup.document(blocks, footer=markup.sentence(omissions(digest)))


def _opening(digest: Digest) -> list[str]:
    loop = digest.loop
    heading = f"# {labels.verdict(loop).text}"
    if loop.state != "done":
        heading += f" ({loop.state})"
    names = [total.name for total in digest.totals]
    values = [total.value for total in digest.totals]
    return [
        heading,
        markup.sentence(labels.why(loop)),
        f"**Task:** {markup.text(labels.headline(loop))}",
        markup.text(digest.about),
        markup.table(names, [values]),
    ]


def _number(digest: Digest) -> list[str]:
    chart = metric_chart.draw(digest.loop, digest.rows)
    if not chart:
        return []
    tried = (f"**{number}** {markup.sentence(text)}" for number, text in attempts(digest))
    return [markup.fenced(lines.plain(chart)), *markup.bullets(tried)]


def _full_task(loop: Loop) -> list[str]:
    if loop.role == "worker" or loop.task.strip() in ("", labels.headline(loop)):
        return []
    return [markup.fenced(shorten(loop.task, SIZE.diff))]


def _notes(notes: Sequence[Note]) -> list[str]:
    blocks = []
    for note in notes:
        label = f"**{markup.text(note.label)}:** " if note.label else ""
        blocks.append(f"- {label}{markup.sentence(note.text)}")
        if note.detail:
            blocks.append(markup.fenced(note.detail))
    return blocks


def _checks(checks: Sequence[Check]) -> list[str]:
    blocks = []
    for check in checks:
        label = labels.check(check)
        blocks.append(f"{label.mark} {code_span(one_line(check.command, 300))} {label.text}")
        if check.output and not check.passed:
            blocks.append(markup.fenced(check.output))
    return blocks


def file_list(files: Sequence[Change]) -> list[str]:
    return markup.bullets(f"{code_span(one_line(file.path))} {labels.change(file)}" for file in files)


def _tasks(digest: Digest) -> list[str]:
    done = [f"[x] {markup.text(labels.task(digest.loop, task).text)}" for task in digest.done]
    to_do = [f"[ ] {markup.text(one_line(task.label))}" for task in digest.to_do]
    return markup.bullets(done + to_do)


def _workers(digest: Digest) -> list[str]:
    rows = [[labels.headline(worker, 80), labels.state(worker).text, effort(worker)] for worker in digest.workers]
    return [markup.table(["Task", "State", "Spent"], rows)] if rows else []


def _iterations(digest: Digest) -> list[str]:
    if not digest.entries:
        return []
    rows = [_cells(entry.row) for entry in digest.entries]
    details = [_details(entry) for entry in digest.entries if entry.opened]
    return [markup.table(COLUMNS, rows), *details]


def _cells(row: Row) -> list[str]:
    cells = []
    for column, label in row.cells().items():
        text = one_line(label.text, 80)
        cells.append(f"{label.mark} {text}" if column in MARKED else text)
    return cells


def _details(entry: Entry) -> str:
    parts = [f"<details><summary>Iteration {entry.row.number}</summary>", *_checks(entry.checks)]
    if entry.diff:
        parts.append(markup.fenced(entry.diff, "diff"))
    if entry.missing:
        parts.append(markup.sentence(entry.missing))
    if entry.reply:
        parts += ["The agent's reply:", markup.fenced(entry.reply)]
    parts.append("</details>")
    return "\n\n".join(parts)
