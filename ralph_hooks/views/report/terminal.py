"""The report as a summary in the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ralph_hooks.core.text import one_line, visible
from ralph_hooks.views import labels, styled
from ralph_hooks.views.labels import Label
from ralph_hooks.views.report.digest import Digest, Note, Size, effort, omissions

SIZE = Size(rows=20, items=20, opened=0, diff=0, output=1500, total=0)


def show(digest: Digest) -> None:
    console, loop = Console(), digest.loop
    state = "" if loop.state == "done" else f"({loop.state}) "
    # Sentences are left for the terminal to wrap, so that a command in one can be copied whole.
    verdict = Text.assemble(styled.badge(labels.verdict(loop)), " ", state, styled.sentence(labels.why(loop)))
    totals = " · ".join(f"{name} {value}" for name, value in digest.totals)
    for text in (verdict, Text(), Text(labels.headline(loop), "bold"), Text(digest.about, "dim"), Text(totals)):
        console.print(text, soft_wrap=True)
    for title, parts in _sections(digest):
        if parts:
            console.print(Text(f"\n{title}", "bold"), Padding(Group(*parts), (0, 0, 0, 2), expand=False))
    if digest.commands:
        console.print(Text("\nNext", "bold"))
    for name, command in digest.commands:
        console.print(Text.assemble(f"  {name:<7} ", (command, "bold")), soft_wrap=True)
    if digest.left_out:
        console.print(Text(), styled.sentence(omissions(digest)), sep="\n", style="dim", soft_wrap=True)


def _sections(digest: Digest) -> Iterator[tuple[str, list[RenderableType]]]:
    yield "Needs a person", [_note(note, "warn") for note in digest.needs]
    checks: list[RenderableType] = []
    for check in digest.checks:
        checks.append(styled.check(check))
        if check.output and not check.passed:
            checks.append(_quoted("\n".join(check.output.split("\n")[-10:])))
    yield "Checks, as they last ran", checks
    tasks = [Label(one_line(task.label), "good") for task in digest.done]
    tasks += [Label(one_line(task.label)) for task in digest.to_do]
    yield "Tasks", [styled.marked(task) for task in tasks]
    workers = Table.grid(padding=(0, 2))
    for worker in digest.workers:
        workers.add_row(styled.marked(labels.state(worker)), Text(labels.headline(worker)), Text(effort(worker), "dim"))
    yield "Workers", [workers] if digest.workers else []
    yield "Refused claims", [_note(note, "bad") for note in digest.refused]
    yield "Iterations", [_iterations(digest)] if digest.entries else []


def _quoted(text: str) -> Padding:
    return Padding(Text(visible(text), "dim"), (0, 0, 0, 2), expand=False)


def _note(note: Note, tone: labels.Tone) -> Group:
    label = f"{note.label}: " if note.label else ""
    text = Text.assemble(styled.marked(Label(label, tone)), styled.sentence(note.text))
    return Group(text, _quoted(note.detail)) if note.detail else Group(text)


def _iterations(digest: Digest) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    rows = [styled.cells(entry.row) for entry in digest.entries]
    used = [n for n in range(len(styled.COLUMNS)) if any(row[n].plain not in ("", labels.NOTHING) for row in rows)]
    for name in (styled.COLUMNS[n] for n in used):
        table.add_column(name, justify="right" if name in styled.NUMERIC else "left", no_wrap=name != "Task")
    for row in rows:
        table.add_row(*(row[n] for n in used))
    return table
