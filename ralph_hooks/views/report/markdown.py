"""The report as Markdown, sized for the body of a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ralph_hooks.core.model import Check
from ralph_hooks.core.text import backticks, code_span, one_line, plural, visible
from ralph_hooks.views import labels, styled
from ralph_hooks.views.report.digest import Digest, Entry, Note, Size, effort, omissions

SIZE = Size(rows=50, items=30, opened=20, diff=6000, output=1500, total=25_000)
LIMIT = 65_000  # GitHub refuses a longer body


def render(digest: Digest) -> str:
    """If it is too long even so, whole blocks go from the end, so that no fence is left open."""
    blocks, ending = list(_body(digest)), [_sentence(omissions(digest))] if digest.left_out else []
    room = LIMIT - sum(map(len, ending)) - 200
    for count, block in enumerate(blocks):
        if (room := room - len(block) - 2) < 0:
            ending.append(f"This report was cut here, {plural(len(blocks) - count, 'part')} before its end.")
            del blocks[count:]
            break
    return "\n\n".join([*blocks, *ending]) + "\n"


def _body(digest: Digest) -> Iterator[str]:
    loop = digest.loop
    yield f"# {labels.verdict(loop).text}" + ("" if loop.state == "done" else f" ({loop.state})")
    yield _sentence(labels.why(loop))
    yield f"**Task:** {_text(labels.headline(loop))}"
    yield _text(digest.about)
    yield _table([name for name, _ in digest.totals], [[value for _, value in digest.totals]])
    tasks = [f"- [{'x' if task.done else ' '}] {_text(one_line(task.label))}" for task in digest.done + digest.to_do]
    workers = [[labels.headline(worker, 80), labels.state(worker).text, effort(worker)] for worker in digest.workers]
    rows = [[one_line(cell.plain, 80) for cell in styled.cells(entry.row)] for entry in digest.entries]
    sections = {
        "Needs a person": [block for note in digest.needs for block in _note(note)],
        "Checks, as they last ran": list(_checks(digest.checks)),
        "Tasks": ["\n".join(tasks)] if tasks else [],
        "Workers": [_table(["Task", "State", "Spent"], workers)] if workers else [],
        "Refused claims": [block for note in digest.refused for block in _note(note)],
        "Next": [f"- {name}: {code_span(command)}" for name, command in digest.commands],
        "Iterations": [_table(styled.COLUMNS, rows), *(_entry(x) for x in digest.entries if x.opened)] if rows else [],
    }
    for title, blocks in sections.items():
        if blocks:
            yield f"## {title}"
            yield from blocks


def _text(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]<>|&~$#!]|^[-+=]|(?<=\d)[.)](?= |$)", r"\\\g<0>", " ".join(visible(text).split()))
    # A forge acts on @name, "fixes #1" and addresses even when they are escaped. A word joiner hides them.
    return re.sub(r"[@#](?=\w)|:(?=//)|\bwww(?=\.)", r"\g<0>&#8288;", text)


def _sentence(text: str) -> str:
    def plain(piece: str) -> str:
        return f"{' ' * piece[:1].isspace()}{_text(piece)}{' ' * piece[-1:].isspace()}"

    return "".join(code_span(piece) if command else plain(piece) for piece, command in labels.spans(visible(text)))


def _fenced(text: str, language: str = "text") -> str:
    return f"{backticks(text, 3)}{language}\n{visible(text).rstrip()}\n{backticks(text, 3)}"


def _table(names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [names, ["---"] * len(names), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _note(note: Note) -> Iterator[str]:
    yield f"- **{_text(note.label)}:** {_sentence(note.text)}" if note.label else f"- {_sentence(note.text)}"
    if note.detail:
        yield _fenced(note.detail)


def _checks(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        said = labels.check(check)
        yield f"{said.mark} {code_span(one_line(check.command, 300))} {said.text}"
        if check.output and not check.passed:
            yield _fenced(check.output)


def _entry(entry: Entry) -> str:
    parts = [f"<details><summary>Iteration {entry.row.number}</summary>", *_checks(entry.checks)]
    parts += [_fenced(entry.diff, "diff") if entry.diff else "", _sentence(entry.missing)]
    parts += ["The agent's reply:", _fenced(entry.reply)] if entry.reply else []
    return "\n\n".join([*filter(None, parts), "</details>"])
