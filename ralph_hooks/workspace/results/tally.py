"""Gathers what all the readers find in one run of a check, and gives the tests their ids."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ralph_hooks.core.results import Outcome, TestResults
from ralph_hooks.core.text import one_line, shorten, visible
from ralph_hooks.workspace.results.lines import without_colour

UNFINISHED = "It began and never finished."
MESSAGE_LIMIT = 1200  # characters
_MOST_MESSAGES = 200
_ID_LIMIT = 2000
_WORST_FIRST = ("failed", "passed", "skipped")


class Tally:
    def __init__(self, project: Path) -> None:
        self.project = Path(os.path.realpath(project))
        self.named = True
        self._spellings = sorted({str(project), str(self.project)}, key=len, reverse=True)
        self._runners: list[str] = []
        self._outcomes: dict[str, Outcome] = {}
        self._messages: dict[str, str] = {}
        self._load_errors: dict[str, None] = {}
        self._files: dict[str, str] = {}

    def add_runner(self, runner: str) -> None:
        if runner not in self._runners:
            self._runners.append(runner)

    def add_test(self, name: str, outcome: Outcome, message: str = "", file: str = "") -> None:
        """Add a result. A test that runs twice, as on two versions of Python, keeps the worse one."""
        test = self._id(name)
        earlier = self._outcomes.get(test, outcome)
        self._outcomes[test] = min(earlier, outcome, key=_WORST_FIRST.index)
        if outcome == "failed":
            self._add_message(test, message)
        if file:
            self._files[test] = file

    def add_load_error(self, name: str, message: str) -> None:
        name = self._id(name)
        self._load_errors[name] = None
        self._add_message(name, message)

    def relative(self, file: str | Path) -> str:
        """Return a file's path from the project, or "" if it is elsewhere."""
        if not file or "\0" in str(file):
            return ""
        path = self.project / file
        try:
            # The last part is not resolved, so that a linked test file keeps its own name.
            return Path(os.path.realpath(path.parent), path.name).relative_to(self.project).as_posix()
        except (ValueError, OSError):
            return ""

    def results(self) -> TestResults:
        return TestResults(
            runners=tuple(self._runners),
            outcomes=self._outcomes,
            messages=self._messages,
            load_errors=tuple(self._load_errors),
            files=self._files,
            named=self.named,
        )

    def _id(self, name: str) -> str:
        """Take out what differs between runs and worktrees. A test's parameters can hold a path or an address."""
        name = re.sub(r" at 0x[0-9a-fA-F]+", "", self._without_project(name))
        if len(name) > _ID_LIMIT:
            name = f"{name[: _ID_LIMIT // 2]}…{name[-_ID_LIMIT // 2 :]}"
        return visible(name).replace("\n", "\\n")

    def _add_message(self, name: str, message: str) -> None:
        text = self._without_project(without_colour(message)).strip()
        if not text or name in self._messages:
            return
        if len(self._messages) < _MOST_MESSAGES:
            self._messages[name] = shorten(visible(text), MESSAGE_LIMIT)
        else:
            self._messages[name] = one_line(text)[:200]

    def _without_project(self, text: str) -> str:
        for project in self._spellings:
            for spelling in (project, ascii(project)[1:-1]):  # pytest escapes what is not ASCII
                text = text.replace(spelling + os.sep, "").replace(spelling, ".")
        return text
