"""Reads the records that the probes in `probes/` write, for pytest, unittest, jest, vitest and `node --test`.

Each run of a runner writes one file, with a JSON object on each line. It has the five fields of `Record`.
A later record about a test replaces an earlier one.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.results import Outcome
from ralph_hooks.workspace.results.tally import UNFINISHED, Tally

_OUTCOMES: dict[str, Outcome] = {"started": "failed", "passed": "passed", "failed": "failed", "skipped": "skipped"}


class Record(NamedTuple):
    runner: str
    event: str  # "runner", "load_error", or a key of `_OUTCOMES`
    file: str  # absolute, or "" if it is not known
    name: str  # within the file
    message: str


def read(folder: Path, tally: Tally) -> None:
    for path in sorted(folder.glob("*.jsonl"), key=os.path.getmtime):
        _read_run(path, tally)


def _read_run(path: Path, tally: Tally) -> None:
    latest: dict[tuple[str, str], Record] = {}
    files: dict[str, str] = {}
    for record in _records(path):
        tally.add_runner(record.runner)
        if record.file not in files:
            files[record.file] = tally.relative(record.file)
        if record.event == "load_error":
            name = files[record.file] or record.name or os.path.basename(record.file)
            tally.add_load_error(name, record.message)
        elif record.event in _OUTCOMES:
            latest[record.file, record.name] = record

    for record in latest.values():
        file = files[record.file]
        parts = [file or os.path.basename(record.file), record.name]
        message = UNFINISHED if record.event == "started" else record.message
        tally.add_test("::".join(filter(None, parts)), _OUTCOMES[record.event], message, file)


def _records(path: Path) -> Iterator[Record]:
    with path.open("rb") as lines:
        for line in lines:
            try:
                record = Record(**json.loads(line))
            except (ValueError, TypeError):  # the runner was killed in the middle of a line
                continue
            if all(isinstance(field, str) for field in record):
                yield record
