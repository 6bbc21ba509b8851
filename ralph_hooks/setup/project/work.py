"""The work that a project starts with, from whichever source."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ralph_hooks.core.tasks import Task

SOURCES = {
    "prd": "a requirements document or task list",
    "github": "open GitHub issues",
    "beads": "unfinished beads",
    "none": "I will write them myself",
}


class Work(NamedTuple):
    tasks: Sequence[Task]
    specs: dict[str, str]  # the source's whole text, by file name
    origin: str  # for the user: "3 tasks from ..."
    goal: str = ""
    notices: Sequence[str] = ()
