"""The `ralph-*` commands that people bring from frankbria/ralph-claude-code."""

from __future__ import annotations

import sys

from ralph_hooks.cli import main


def enable() -> None:
    main(["init", *sys.argv[1:]])


def enable_ci() -> None:
    main(["init", "--yes", *sys.argv[1:]])


def import_() -> None:
    main(["import", *sys.argv[1:]])


def migrate() -> None:
    main(["migrate", *sys.argv[1:]])


def monitor() -> None:
    main(["monitor", *sys.argv[1:]])


def setup() -> None:
    main(["init", *sys.argv[1:]])


def stats() -> None:
    main(["stats", *sys.argv[1:]])


def queue() -> None:
    """Ralph has no such command, and its refusal says what to use instead."""
    main(["queue", *sys.argv[1:]])
