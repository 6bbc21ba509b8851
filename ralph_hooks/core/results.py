"""What the test runners said about each test in one run of a check."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from ralph_hooks.core.named_tuple import NamedTuple

Outcome = Literal["passed", "failed", "skipped"]


class TestResults(NamedTuple):
    """The result of each test that a check ran.

    A test's id is readable, is the same in every run and in every worktree, and is unique within the check.
    A test that began and never finished is failed. An expected failure is skipped.
    """

    runners: tuple[str, ...] = ()  # the runners that were seen, even if they ran no test
    outcomes: Mapping[str, Outcome] = {}  # by test id
    messages: Mapping[str, str] = {}  # by the id of a failed test, or by load error; short, and without colour
    load_errors: tuple[str, ...] = ()  # test files or packages that could not be imported, collected or built
    files: Mapping[str, str] = {}  # each test's file, relative to the project, where it is known
    named: bool = True  # False if a runner ran tests but gave no names, as `cargo test -q` does
