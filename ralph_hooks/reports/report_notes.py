"""The notes of a report: what needs a person, what the test guard saw, and which claims were refused."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ralph_hooks.core import finishing
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line, shorten
from ralph_hooks.reports import labels
from ralph_hooks.reports.history import History

_NOTED_EVENTS = {"rollback": "Rollback", "warning": "Warning"}  # kind: label
_LONGEST_NOTE = 600
# The guard says this at every tick and claim, each time with the files that have changed by then.
_CHANGED = "The agent changed "
_ABOUT_CHANGED_FILES = rf"{_CHANGED}(?P<files>.+?)(?P<outcome>\. The checks were run .*|, as allowed\.|\.)"


class Note(NamedTuple):
    label: str
    text: str
    detail: str = ""
    is_diff: bool = False  # the detail is


def needs(past: History, tasks: Sequence[Task], longest_detail: int) -> list[Note]:
    """List what needs a person."""
    loop = past.loop
    notes = [Note("Warning", sentence) for sentence in (*loop.plan.unread, *loop.losses)]
    detail = shorten(loop.detail, longest_detail)
    if loop.ending.detail_kind == "parked":
        detail = ""  # each parked task has its own note
    is_diff = loop.ending.detail_kind == "diff"
    if loop.state == "blocked" and (detail or not loop.plan.parked):
        notes.append(Note("Blocked", labels.reason(loop), detail, is_diff))
    elif detail and loop.state == "done":
        notes.append(Note("To review", "The work is done, with these remarks:", detail))
    elif detail:
        notes.append(Note("Ending", f"The loop ended as {loop.state}, with this note:", detail, is_diff))

    if loop.expectations and not loop.work_is_finished:  # the ending of finished work lists them itself
        notes.append(Note("To review", "The agent has changed what tests expect:", finishing.remarks(loop)))

    task_labels = {task.id: task.label for task in tasks}
    for task_id, why in loop.plan.parked.items():
        notes.append(Note("Parked", f"{one_line(task_labels.get(task_id, task_id))} ({one_line(why, 600)})"))

    for kind, label in _NOTED_EVENTS.items():
        notes += [Note(label, text) for text in _texts(past, kind) if text not in detail]
    return notes


def about_tests(past: History) -> list[Note]:
    """List what the test guard saw. Changed files with the same outcome share one note."""
    files_by_outcome: dict[str, list[str]] = {}
    others = []
    for text in _texts(past, "tests"):
        found = re.fullmatch(_ABOUT_CHANGED_FILES, text)
        is_cut = text.endswith("…") or re.search(r" and \d+ more\b", text)
        if found and not is_cut:
            files_by_outcome.setdefault(found["outcome"], []).extend(found["files"].split(", "))
        else:
            others.append(text)
    merged = [f"{_CHANGED}{', '.join(dict.fromkeys(files))}{outcome}" for outcome, files in files_by_outcome.items()]
    return [Note("", text) for text in (*merged, *others)]


def refusals(past: History) -> list[Note]:
    return [
        Note(past.source(loop, event), one_line(event.text, 300))
        for loop, event in past.events
        if event.kind == "refused"
    ]


def _texts(past: History, kind: str) -> list[str]:
    """List the texts of one kind of event, without repeats."""
    return list(dict.fromkeys(one_line(event.text, _LONGEST_NOTE) for _, event in past.events if event.kind == kind))
