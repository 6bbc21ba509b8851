"""Storing what a loop remembers of each test. A loop without checks stores nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ralph_hooks.core.evidence import CHECKS, Need, Proof, Verdict
from ralph_hooks.core.model import Check
from ralph_hooks.core.results import TestResults
from ralph_hooks.core.runs import Baseline, Run, TestRecord
from ralph_hooks.store import Store
from ralph_hooks.store.notes import Note
from ralph_hooks.store.records import pack, unpack


def _parse_run(stored: dict[str, Any]) -> Run:
    run = unpack(Run, stored)
    run = run._replace(check=unpack(Check, stored["check"]), results=unpack(TestResults, stored["results"]))
    if stored.get("lint_failure"):
        run = run._replace(lint_failure=unpack(Check, stored["lint_failure"]))
    return run


def _parse_baseline(stored: dict[str, Any]) -> Baseline:
    return Baseline(stored["tree"], {command: _parse_run(run) for command, run in stored["runs"].items()})


def _parse_record(stored: dict[str, Any] | None) -> TestRecord:
    if not stored:
        return TestRecord()
    green = {command: tuple(tests) for command, tests in stored["green"].items()}
    return TestRecord(_parse_baseline(stored["start"]), _parse_baseline(stored["latest"]), green)


def _dump_baseline(baseline: Baseline) -> object:
    return {"tree": baseline.tree, "runs": {command: pack(run) for command, run in baseline.runs.items()}}


def _dump_record(record: TestRecord) -> object:
    return {"start": _dump_baseline(record.start), "latest": _dump_baseline(record.latest), "green": record.green}


RECORD = Note("tests", _parse_record, _dump_record)
# The runs behind a send-back, by the snapshot that they are about.
_SENT_BACK: Note[Any] = Note("runs", lambda stored: stored or {})
_HANDED_DOWN: Note[Any] = Note("handed down", lambda stored: stored or ())


def update(store: Store, loop_id: str, verdict: Verdict, start: str = "", latest: str = "") -> None:
    """Remember which tests pass. If the verdict's files are the loop's start or a task's, name that snapshot."""
    runs = {finding.run.check.command: finding.run for finding in verdict.findings_of(CHECKS) if finding.run}
    if not runs or verdict.reverted:
        return
    before = RECORD.read(store, loop_id)
    record = before.with_green(runs.values())
    if start:
        record = record._replace(start=Baseline(start, runs))
    if latest:
        record = record._replace(latest=Baseline(latest, runs))
    if record != before:
        RECORD.write(store, loop_id, record)


def keep_runs(store: Store, loop_id: str, proof: Proof) -> None:
    """Keep a proof's runs, so that they need not be repeated if the agent only answers in words."""
    runs = [[pack(need), pack(run)] for need, run in proof.answers.items() if need.kind == "run"]
    _SENT_BACK.write(store, loop_id, {proof.tree: runs})


def take_runs(store: Store, loop_id: str, tree: str) -> Mapping[Need, Run]:
    """Return the kept runs if they are about this snapshot, and forget them."""
    runs = _SENT_BACK.read(store, loop_id).get(tree, ()) if tree else ()
    _SENT_BACK.write(store, loop_id, None)
    return {unpack(Need, need): _parse_run(run) for need, run in runs}


def hand_down(store: Store, worker_id: str, runs: Sequence[Run]) -> None:
    """Give a new worker the runs that its lead has made on the same commit, so that its start need not repeat them."""
    _HANDED_DOWN.write(store, worker_id, [pack(run) for run in runs])


def take_handed_down(store: Store, worker_id: str) -> Mapping[Need, Run]:
    """Return those runs as answers, and forget them."""
    runs = [_parse_run(run) for run in _HANDED_DOWN.read(store, worker_id)]
    _HANDED_DOWN.write(store, worker_id, None)
    return {Need("run", run.check.command): run for run in runs}


def forget_green(store: Store, loop_id: str) -> None:
    """Forget which tests have passed, after a person has taken work out. The next start finds those that still do."""
    record = RECORD.read(store, loop_id)
    if record.green:
        RECORD.write(store, loop_id, record._replace(green={}))


def forget(store: Store, loop_id: str) -> None:
    """Drop the record of a loop that will never be judged again. It is as large as the test suite."""
    store.set_note(loop_id, RECORD.name, None)
