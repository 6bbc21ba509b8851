"""Reads the output of `cargo test`.

Cargo runs one test program, a target, after another. A test's id is `the target's source file::name`.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from functools import cached_property
from pathlib import Path

from ralph_hooks.core.results import Outcome
from ralph_hooks.workspace.results import manifests
from ralph_hooks.workspace.results.lines import Excerpt
from ralph_hooks.workspace.results.tally import UNFINISHED, Tally

_TARGET = re.compile(r" +Running (?:unittests )?(.+?\.rs) \((.+)\)$")
_VERBOSE_TARGET = re.compile(r" +Running `'?([^`]+[\\/](?:deps|examples)[\\/]\w+-[0-9a-f]{16}(?:\.exe)?)[ '`]")
_DOC_TARGET = re.compile(r" +Doc-tests (\S+)$")
_RUNNING = re.compile(r"running \d+ tests?$")
_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. ?(.*)")
_OUTPUT_OF = re.compile(r"---- (.+) stdout ----$")
_SUMMARY = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed")
_BUILD_FAILED = re.compile(r"error: could not compile `(\S+)`(?: \((.+?)\))?")
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d{1,9})\)")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class _Run:
    """What one target has printed since "running N tests"."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome | None] = {}  # None while the test runs
        self.output: dict[str, Excerpt] = {}
        self.last_test = ""
        self.in_failures = False  # what follows "failures:" is the tests' own output, and then their names
        self.printing = Excerpt()

    def read(self, line: str) -> None:
        if line in ("failures:", "successes:"):
            self.in_failures = True
            self.printing = Excerpt()
        elif self.in_failures:
            self._read_failure(line)
        elif test := _TEST.match(line):
            self.last_test = test[1]
            self.outcomes[self.last_test] = _OUTCOMES.get(test[2].partition(",")[0])
        elif line in _OUTCOMES and self.outcomes.get(self.last_test, "passed") is None:
            self.outcomes[self.last_test] = _OUTCOMES[line]  # under --nocapture, the test's output came between

    def _read_failure(self, line: str) -> None:
        if header := _OUTPUT_OF.match(line):
            self.printing = self.output.setdefault(header[1], Excerpt())
        elif not line.startswith("note: run with `RUST_BACKTRACE"):
            self.printing.add(line)

    def settle_unclear(self, failed_count: int) -> None:
        """Decide the tests whose verdict was lost in their own output, if the summary leaves no doubt."""
        if failed_count == list(self.outcomes.values()).count("failed"):
            self.outcomes = {test: outcome or "passed" for test, outcome in self.outcomes.items()}


class CargoReader:
    FIRST_SIGNS = (b"Running", b"running", b"Doc-tests", b"error")  # no line means anything before one of these

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._target = ""  # its source file, or the crate's name for doc tests; "" under `cargo test -q`
        self._run: _Run | None = None
        self._errors: Excerpt | None = None  # the compiler's

    def read(self, line: str) -> None:
        summary = _SUMMARY.match(line)
        if self._run and summary:
            self._end_run(self._run, int(summary[1]), int(summary[2]))
        elif self._run and self._run.in_failures:
            self._run.read(line)
        elif target := self._target_in(line):
            self.finish()
            self._target = target
        elif _RUNNING.match(line) and not self._run and self._crates:
            self._tally.add_runner("cargo test")
            self._run = _Run()
        elif self._run:
            self._run.read(line)
        else:
            self._read_build(line)

    def finish(self) -> None:
        """Add a target that ended without its summary: it crashed, exited early or ran out of time."""
        if self._run:
            self._add_tests(self._run)
            self._tally.add_load_error(self._target or "cargo test", "It ended before all of its tests had finished.")
        self._run = None

    def _end_run(self, run: _Run, passed_count: int, failed_count: int) -> None:
        run.settle_unclear(failed_count)
        self._add_tests(run)
        if passed_count + failed_count > 0 and not run.outcomes:
            self._tally.named = False
        self._run = None
        self._target = ""

    def _read_build(self, line: str) -> None:
        failed = _BUILD_FAILED.match(line)
        if failed and self._crates:
            if "test" in (failed[2] or ""):
                self._tally.add_runner("cargo test")
            self._tally.add_load_error(failed[1], (self._errors or Excerpt()).text)
            return
        if line.startswith("error") and not self._errors:
            self._errors = Excerpt()
        if self._errors:
            self._errors.add(line)

    def _add_tests(self, run: _Run) -> None:
        seen: Counter[str] = Counter()
        for test in sorted(run.outcomes, key=_line_number):
            outcome = run.outcomes[test]
            message = run.output.get(test, Excerpt()).text if outcome else UNFINISHED
            if doc_test := _DOC_TEST.match(test):  # its line number changes with every edit above it
                name = f"{self._target}::{doc_test[1]} - {doc_test[2] or 'module'} (doc test)"
                file = self._find(doc_test[1])
            else:
                name = f"{self._target}::{test}".removeprefix("::")
                file = self._file_of_module(test)
            seen[name] += 1
            if seen[name] > 1:
                name += f" #{seen[name]}"
            self._tally.add_test(name, outcome or "failed", message, file)

    @cached_property
    def _crates(self) -> list[Path]:
        return manifests.folders_with("Cargo.toml", self._tally.project)

    def _target_in(self, line: str) -> str:
        if found := _DOC_TARGET.match(line):
            return found[1]
        if found := _TARGET.match(line):
            return self._source_of(found[2]) or f"{_program_name(found[2])}/{found[1]}"
        if found := _VERBOSE_TARGET.match(line):
            return self._source_of(found[1]) or _program_name(found[1])
        return ""

    def _source_of(self, program: str) -> str:
        """Find a target's source file. Every crate of a workspace has a `src/lib.rs`, and Cargo does not say whose.

        Beside the program, rustc lists the files that it read, with that one first.
        """
        for crate in self._crates:
            listing = manifests.read(crate / f"{program.removesuffix('.exe')}.d")
            if found := re.search(r": ((?:\\ |\S)+)", listing):
                source = found[1].replace("\\ ", " ")
                return self._find(source, first=crate)
        return ""

    def _find(self, source: str, first: Path | None = None) -> str:
        """Turn a path from the root of a workspace into one from the project."""
        for crate in [first, *self._crates]:
            if crate and os.path.isfile(crate / source):
                return self._tally.relative(crate / source)
        return ""

    def _file_of_module(self, test: str) -> str:
        """Follow a test's modules from the target's file, for as long as they are files."""
        project = self._tally.project
        file = self._target
        if not os.path.isfile(project / file):
            return ""
        folder = Path(file).parent
        for module in test.split("::")[:-1]:
            folder /= module
            for path in (f"{folder.as_posix()}.rs", f"{folder.as_posix()}/mod.rs"):
                if os.path.isfile(project / path):
                    file = path
        return file


def _program_name(program: str) -> str:
    return re.split(r"[\\/]", program)[-1].rpartition("-")[0]


def _line_number(test: str) -> int:
    doc_test = _DOC_TEST.match(test)
    return int(doc_test[3]) if doc_test else 0
