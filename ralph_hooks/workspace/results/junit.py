"""Reads JUnit XML, which most test runners can write. A test's id is `suite::class::name`."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ralph_hooks.core.results import Outcome
from ralph_hooks.workspace.results.tally import Tally


class Stamp(NamedTuple):
    """Changes whenever a file is written."""

    modified: int
    changed: int
    inode: int
    size: int


def usual_patterns(command: str) -> list[str]:
    """Say where Maven or Gradle writes its reports, if the command is one of theirs."""
    patterns = []
    if re.search(r"\bmvnw?\b", command):
        patterns.append("**/target/surefire-reports/TEST-*.xml")
    # Without a cleaning task, Gradle skips the tests that are up to date, and they would seem to have vanished.
    if re.search(r"\bgradlew?\b.* clean(Test)?\b", command):
        patterns.append("**/build/test-results/**/TEST-*.xml")
    return patterns


def find(project: Path, patterns: Sequence[str]) -> dict[Path, Stamp]:
    """List the files that match. A pattern starts from the project, and `**` stands for any folders."""
    found = {}
    for pattern in patterns:
        for name in sorted(glob.glob(os.path.join(glob.escape(str(project)), pattern), recursive=True)):
            try:
                status = os.stat(name)
            except OSError:  # a broken link
                continue
            if stat.S_ISREG(status.st_mode):
                found[Path(name)] = Stamp(status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size)
    return found


def read(path: Path, tally: Tally) -> None:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        tally.add_load_error(tally.relative(path) or path.name, f"It cannot be read as JUnit XML: {error}")
        return
    if root.find(".//{*}testcase") is None and not root.tag.endswith(("testsuite", "testsuites")):
        return  # some other report that the pattern matches, such as coverage.xml

    tally.add_runner("JUnit XML")
    seen: Counter[str] = Counter()
    for suite in root.iter():
        for case in suite.findall("{*}testcase"):
            groups = dict.fromkeys([suite.get("name"), case.get("classname")])  # often the same
            name = "::".join(filter(None, [*groups, case.get("name", "unnamed")]))
            seen[name] += 1
            if seen[name] > 1:
                name += f" #{seen[name]}"
            file = tally.relative(case.get("file") or suite.get("file") or "")
            if not os.path.isfile(tally.project / file):
                file = ""
            tally.add_test(name, _outcome(case), _message(case), file)


def _problems(case: ElementTree.Element) -> list[ElementTree.Element]:
    return case.findall("{*}failure") + case.findall("{*}error")


def _outcome(case: ElementTree.Element) -> Outcome:
    status = case.get("status", "").lower()
    if _problems(case) or status in ("fail", "failed"):
        return "failed"
    if case.find("{*}skipped") is not None or status in ("notrun", "disabled", "skipped"):
        return "skipped"
    return "passed"


def _message(case: ElementTree.Element) -> str:
    parts = []
    for problem in _problems(case):
        summary = problem.get("message", "")
        details = problem.text or ""
        if summary not in details:
            parts.append(summary)
        parts.append(details)
    return "\n".join(parts)
