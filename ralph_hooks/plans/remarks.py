"""What a person should know about how a plan was read, above all what looks like work but is no task."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from ralph_hooks.core.text import one_line

_MOST_NAMED = 10  # of each kind


class Kind(Enum):
    """Each value is a sentence, to be filled with the file's name and the places."""

    STRAY_BOX = "Not worked on: boxes in {file} that are not in the form `- [ ] Title`: {places}."
    INDENTED_BOX = (
        "Not worked on: boxes in {file} that are indented like an example: {places}. "
        "Remove the indentation to make one a task."
    )
    NESTED_FENCE = (
        "Perhaps not worked on: tasks in {file} after a code fence that opens inside another, since text that follows "
        "it is taken for code: {places}. Give the outer fence one more backtick at each end."
    )
    PLACEHOLDER = (
        "Not worked on: boxes in {file} that begin by saying there is no task: {places}. Reword one to make it a task."
    )
    BOXLESS_SECTION = (
        "Not worked on: sections of {file} that hold no box: {places}. `ralph import` makes tasks of them."
    )
    OTHER_TAG = "Not worked on: other Taskmaster tags in {file}: {places}. Make one the current tag to work on it."
    OTHER_LIST = "Not worked on: other lists in {file} that have open items: {places}."
    DONE_PARENT = (
        "Not worked on: open sub-tasks in {file} of a task that is marked done: {places}. "
        "Reopen the parent to have them done."
    )
    NOT_A_CHECK = (
        "Read as text in {file}, and not run: {places}. To make one a check, write - verify: `COMMAND` under its task."
    )
    NOT_A_JSON_CHECK = (
        "Not run: checks in {file} that belong to no task: {places}. "
        "Put `verify` in a task that has a title and a done mark."
    )
    UNKNOWN_STATUS = "Read as open in {file}, since the status is not one that Ralph knows: {places}."
    MARKS_DISAGREE = "Read as done in {file}, though a second mark does not say so: {places}."
    UNKNOWN_PRIORITY = "Ignored in {file}, since it is not a number or critical, high, medium or low: {places}."
    UNKNOWN_DEPENDENCY = "Ignored in {file}, since no task has that id: {places}."


_UNREAD_WORK = (
    Kind.STRAY_BOX,
    Kind.INDENTED_BOX,
    Kind.NESTED_FENCE,
    Kind.PLACEHOLDER,
    Kind.BOXLESS_SECTION,
    Kind.OTHER_TAG,
    Kind.OTHER_LIST,
    Kind.DONE_PARENT,
)


class Remark(NamedTuple):
    kind: Kind
    line: int
    subject: str
    text: str = ""  # of a section


def about_unread_work(file: str, remarks: Sequence[Remark]) -> list[str]:
    """Return a sentence for each kind of work that the loop will leave undone."""
    return _sentences(file, [remark for remark in remarks if remark.kind in _UNREAD_WORK])


def about_reading(file: str, remarks: Sequence[Remark]) -> list[str]:
    """Return a sentence for each of the other kinds."""
    return _sentences(file, [remark for remark in remarks if remark.kind not in _UNREAD_WORK])


def _sentences(file: str, remarks: Sequence[Remark]) -> list[str]:
    sentences = []
    for kind in Kind:
        found = [remark for remark in remarks if remark.kind is kind]
        if not found:
            continue
        places = ", ".join(f"'{one_line(remark.subject, 50)}' (line {remark.line})" for remark in found[:_MOST_NAMED])
        if len(found) > _MOST_NAMED:
            places += f" and {len(found) - _MOST_NAMED:,} more"
        sentences.append(kind.value.format(file=one_line(file), places=places))
    return sentences
