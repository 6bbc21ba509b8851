"""Runs a check and learns each test's result, without changing the command or what it does.

Results come from three places:
- pytest, unittest, jest, vitest and `node --test` get a probe through the environment, which writes records to a file;
- `go test` and `cargo test` are read from the check's output;
- any other runner can write JUnit XML.
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.core.model import Check
from ralph_hooks.core.results import TestResults
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.results import environment, junit, records
from ralph_hooks.workspace.results.cargo import CargoReader
from ralph_hooks.workspace.results.go import GoReader
from ralph_hooks.workspace.results.lines import Lines
from ralph_hooks.workspace.results.tally import Tally


def run(shell: Shell, command: str, junit_globs: Sequence[str]) -> tuple[Check, TestResults]:
    """Run a check. Of the JUnit files that match, only those that it writes are read."""
    tally = Tally(shell.project)
    go = GoReader(tally)
    cargo = CargoReader(tally)
    lines = Lines([go.read, cargo.read], go.FIRST_SIGNS + cargo.FIRST_SIGNS)
    patterns = junit_globs or junit.usual_patterns(command)
    old_reports = junit.find(shell.project, patterns)

    with tempfile.TemporaryDirectory(prefix="ralph-results-") as name:
        folder = Path(name)
        variables = environment.prepare(folder, shell.project, command, shell.environment())
        check = shell.run(command, variables, lines.feed, writes=[folder])
        records.read(folder, tally)

    lines.finish()
    go.finish()
    cargo.finish()
    for path, stamp in junit.find(shell.project, patterns).items():
        if old_reports.get(path) != stamp:
            junit.read(path, tally)
    return check, tally.results()
