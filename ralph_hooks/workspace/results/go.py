"""Reads the output of `go test -v`, or of `go test -json`.

Go prints one package at a time, and names the package only on the line that ends it. A test's id is `package::name`.
"""

from __future__ import annotations

import json
import os
import re
from functools import cached_property
from pathlib import Path

from ralph_hooks.core.results import Outcome
from ralph_hooks.workspace.results import manifests
from ralph_hooks.workspace.results.lines import Excerpt
from ralph_hooks.workspace.results.tally import UNFINISHED, Tally

_SWITCH = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")  # may follow a test's own unfinished line
_PACKAGE_END = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")
_BUILD_START = re.compile(r"# (\S+)( \[\S+\])?$")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class _Package:
    """What has been printed for one package so far."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome | None] = {}  # None while the test runs
        self.output: dict[str, Excerpt] = {"": Excerpt()}  # by test; "" is for what no test printed
        self.current = ""

    def read(self, line: str) -> None:
        switch = _SWITCH.match(line)
        result = _RESULT.search(line)
        if switch:
            self.current = switch[2]
            if switch[1] == "RUN":
                self.outcomes.setdefault(self.current, None)
        elif result and result[2] in self.outcomes:
            self.current = result[2]  # a panic is printed after the result
            if self.outcomes[self.current] != "failed":  # `-count` runs a test again
                self.outcomes[self.current] = _OUTCOMES[result[1]]
        elif not line.startswith("=== ") and line not in ("PASS", "FAIL"):
            self.output.setdefault(self.current, Excerpt()).add(line.strip())

    def printed(self, test: str) -> str:
        return self.output.get(test, Excerpt()).text


class GoReader:
    FIRST_SIGNS = (b"=== ", b"\t", b"# ", b'{"')  # no line means anything before one that has one of these

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._open: dict[str, _Package] = {}  # `-json` mixes packages, and names them; otherwise the key is ""
        self._build_errors: dict[str, Excerpt] = {}
        self._building: Excerpt | None = None

    def read(self, line: str) -> None:
        if line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')):
            self._read_event(line)
        else:
            self._read_text(line, "")

    def finish(self) -> None:
        """Add the tests that were running when the check was ended."""
        for name, package in self._open.items():
            running = [test for test, outcome in package.outcomes.items() if outcome is None]
            if running and self._modules:
                self._tally.add_runner("go test")
                self._add_tests(name or self._package_defining(running[0]), package)

    def _read_event(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return
        if "Output" in event:
            self._read_text(str(event["Output"]).rstrip("\n"), str(event.get("Package", "")))

    def _read_text(self, line: str, key: str) -> None:
        if end := _PACKAGE_END.match(line):
            self._building = None
            if self._folder_of(end[2]):  # otherwise a test printed it, about some other module
                self._end_package(end[2], end[1].strip(), end[3], self._open.pop(key, _Package()))
        elif start := _BUILD_START.match(line):
            self._building = self._build_errors.setdefault(start[1].removesuffix("_test"), Excerpt())
        elif self._building and not line.startswith("=== "):
            self._building.add(line)
        else:
            self._building = None
            self._open.setdefault(key, _Package()).read(line)

    def _end_package(self, name: str, verdict: str, remark: str, package: _Package) -> None:
        self._tally.add_runner("go test")
        self._add_tests(name, package)
        has_failed_test = any(outcome in ("failed", None) for outcome in package.outcomes.values())
        if remark.endswith("failed]"):  # "[build failed]" or "[setup failed]"
            # The error may be in a package that this one imports.
            errors = self._build_errors.get(name) or next(iter(self._build_errors.values()), Excerpt())
            self._tally.add_load_error(name, errors.text)
        elif verdict == "FAIL" and not has_failed_test:  # a panic in `init`, or TestMain's own verdict
            self._tally.add_load_error(name, package.printed(package.current))
        elif verdict == "ok" and not package.outcomes and "[no tests to run]" not in remark:
            self._tally.named = False  # the check's own flags have replaced ours

    def _add_tests(self, name: str, package: _Package) -> None:
        files = self._test_files(name)
        for test, outcome in package.outcomes.items():
            message = package.printed(test)
            if outcome is None:
                message = f"{UNFINISHED}\n{message}"
            file = files.get(test.partition("/")[0], "")
            self._tally.add_test(f"{name}::{test}", outcome or "failed", message, file)

    @cached_property
    def _modules(self) -> dict[str, Path]:
        """Each module's folder, by its import path."""
        modules: dict[str, Path] = {}
        for folder in manifests.folders_with("go.mod", self._tally.project):
            if found := re.search(r'(?m)^module\s+"?([^\s"]+)', manifests.read(folder / "go.mod")):
                modules.setdefault(found[1], folder)
        return modules

    def _folder_of(self, package: str) -> Path | None:
        if package == "command-line-arguments" or package.startswith(("./", "_/")):  # named by files or by a path
            return self._tally.project
        for module in sorted(self._modules, key=len, reverse=True):
            if f"{package}/".startswith(f"{module}/"):
                return self._modules[module] / package[len(module) + 1 :]
        return None

    def _test_files(self, package: str) -> dict[str, str]:
        """Find the file of each of a package's test functions."""
        folder = self._folder_of(package)
        if not folder or not os.path.isdir(folder):
            return {}
        files = {}
        for path in sorted(folder.glob("*_test.go")):
            file = self._tally.relative(path)
            for function in re.findall(r"(?m)^func (\w+)\(", manifests.read(path)):
                files[function] = file
        return files

    def _package_defining(self, test: str) -> str:
        """Guess the package of a test, for when Go was ended before it said."""
        function = test.partition("/")[0]
        for module, root in self._modules.items():
            for folder in sorted({path.parent for path in root.rglob("*_test.go")}):
                package = "/".join([module, *folder.relative_to(root).parts])
                if function in self._test_files(package):
                    return package
        return "go"
