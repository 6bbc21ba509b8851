"""What `ralph diff` and /ralph:diff show: the changes of a loop, of one iteration or of one task."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Change, Loop
from ralph_hooks.core.text import one_line, plural
from ralph_hooks.engine import secret_files, work
from ralph_hooks.reports import lines
from ralph_hooks.reports.history import History
from ralph_hooks.reports.lines import Line, Piece
from ralph_hooks.store import Store
from ralph_hooks.workspace.snapshots import Snapshots

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}  # by the first character of a diff's line


class Request(NamedTuple):
    """Which changes to show, and how."""

    iteration: int = 0  # 0: the whole loop
    task: str = ""
    paths: tuple[str, ...] = ()  # as they were typed
    stat: bool = False


def read_request(arguments: Sequence[str], after_dashes: Sequence[str], task: str, stat: bool) -> Request:
    """Read `[N] [PATH...] [-- PATH...]`. As in git, a path that looks like a number goes after the dashes."""
    paths = [*arguments, *after_dashes]
    iteration = 0
    if arguments and arguments[0].isdecimal():
        iteration = int(paths.pop(0))
        if not iteration:
            raise UsageError("Iterations count from 1. Leave the number out for the whole loop.")
    if iteration and task:
        raise UsageError("There is both an iteration's number and --task. Give only one.")
    return Request(iteration, task, tuple(paths), stat)


def show(store: Store, loop: Loop, request: Request, folder: Path, limit: int) -> list[Line]:
    """Show the changes, in about `limit` bytes at most. Paths start from `folder`."""
    spans = _spans(store, loop, request)
    paths = [_in_project(loop, folder, typed) for typed in request.paths]
    for path in paths:
        _require_known(store.home, [work.of_loop(store, loop), *spans], path)
    if "." in paths:
        paths = []

    if request.stat:
        shown = stat([change for change in files(store.home, spans) if _is_under(change.path, paths)])
    else:
        shown = [line for span in spans for line in _patch(store.home, loop, span, paths, limit // len(spans))]
    if request.iteration and loop.metric and History(store, loop).row(request.iteration).reverted_tree:
        shown.insert(0, lines.line(f"[Attempt {request.iteration} was reverted, so these changes were not kept]"))
    return shown or [lines.line("No file changed.")]


def caveat(loop: Loop) -> str:
    """Say what a diff of this loop leaves out, if anything."""
    return "The loop has not ended, so its iteration under way is not shown." if loop.active else ""


def files(home: Path, spans: Sequence[work.Span]) -> list[Change]:
    """List the changed files. One that changed in several spans is listed once, with the sum of its lines."""
    found: dict[str, Change] = {}
    for span in spans:
        for change in Snapshots(home, span.project).changes(span.before, span.after):
            if earlier := found.get(change.path):
                status = change.status if change.status == "D" else earlier.status
                change = Change(change.path, status, earlier.added + change.added, earlier.removed + change.removed)
            found[change.path] = change
    return [found[path] for path in sorted(found)]


def stat(changes: Sequence[Change]) -> list[Line]:
    """List files with their counts of lines, and the total."""
    if not changes:
        return []
    return [*file_table(changes), lines.line(total(changes), "bold")]


def file_table(changes: Sequence[Change]) -> list[Line]:
    rows = [
        [
            lines.line(change.status),
            lines.line(f"+{change.added}", "green"),
            lines.line(f"-{change.removed}", "red"),
            lines.line(change.path.replace("\n", "\\n")),
        ]
        for change in changes
    ]
    return lines.table(rows, numeric=(1, 2))


def total(changes: Sequence[Change]) -> str:
    added = sum(change.added for change in changes)
    removed = sum(change.removed for change in changes)
    return f"{plural(len(changes), 'file')} +{added} -{removed}"


def _spans(store: Store, loop: Loop, request: Request) -> list[work.Span]:
    if not loop.base:
        raise UsageError(f"Loop {loop.id} has no snapshots, and so no diff. Its report says why.")
    if request.task:
        return work.of_task(store, loop, work.find_task(store, loop, request.task))
    if request.iteration:
        row = History(store, loop).row(request.iteration)
        return [work.Span(Path(row.loop.project), row.iteration.before, row.written_tree)]
    return [work.of_loop(store, loop)]


def _in_project(loop: Loop, folder: Path, typed: str) -> str:
    """Turn a typed path into one from the top of the project, which is how snapshots name it."""
    path = Path(os.path.abspath(folder.resolve() / typed))
    tops = [Path(top) for top in (loop.project, loop.origin) if top]
    for top in tops:
        if path.is_relative_to(top):
            return path.relative_to(top).as_posix()
    raise UsageError(f"{one_line(str(path))} is outside the loop's project, {tops[-1]}. Name a path inside it.")


def _require_known(home: Path, spans: Sequence[work.Span], path: str) -> None:
    """Refuse a path that no snapshot has, so that a typing mistake does not read as "No file changed"."""
    if path == ".":
        return
    for span in spans:
        snapshots = Snapshots(home, span.project)
        for tree in (span.after, span.before):
            if any(_is_under(held, [path]) for held in snapshots.paths(tree)):
                return
    raise UsageError(f"The loop's snapshots have no file or folder '{one_line(path)}'. --stat lists what changed.")


def _is_under(path: str, chosen: Sequence[str]) -> bool:
    return not chosen or any(path == each or path.startswith(f"{each}/") for each in chosen)


def _patch(home: Path, loop: Loop, span: work.Span, paths: Sequence[str], limit: int) -> list[Line]:
    snapshots = Snapshots(home, span.project)
    is_secret = secret_files.recogniser(snapshots, loop.id)
    text = snapshots.diff(span.before, span.after, limit, paths, is_secret)
    shown = []
    if paths:  # a diff of every file names the secrets itself
        for path in snapshots.differences(span.before, span.after):
            if is_secret(path) and _is_under(path, paths):
                shown.append(lines.line(f"[{path} changed; it looks like a secret, so it is not shown]"))
    if text:
        for line in text.removesuffix("\n").split("\n"):
            shown.append([Piece(line.removesuffix("\r"), _COLOURS.get(line[:1], ""))])
    return shown
