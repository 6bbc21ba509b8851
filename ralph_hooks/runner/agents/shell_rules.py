"""Grants, applied to a shell line by Ralph itself, for an agent whose own rules cannot express them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.permissions import SHELLS, Grants, Part

# Claude Code and Gemini CLI run such commands without being told to, and so may the other agents.
READING = ("cat", "cd", "diff", "echo", "grep", "head", "ls", "pwd", "tail", "true", "wc", "which")
_SINGLE_QUOTED = r"""('[^']*')|"(?:\\.|[^"\\])*"|\\."""

Ruling = Literal["allow", "deny"]


def rule_on(line: str, grants: Grants) -> Ruling | None:
    """Allow or deny a line, or return None to leave it to the agent's own rules."""
    parts = [part for part in permissions.parts(line) if part.bare]
    if any(_starts_with(part.bare, grants.forbidden) for part in parts):
        return "deny"
    globs = [tool.glob for tool in grants.tools if tool.name in SHELLS]
    if "*" in globs or line.strip() in grants.prefixes:
        return "allow"
    others = [part.bare for part in parts if not _is_granted(part, grants, globs)]
    if any(_starts_with(command, ["git"]) for command in others):
        return "deny"
    only_helped_by_reading = len(others) < len(parts) and all(_starts_with(command, READING) for command in others)
    if only_helped_by_reading and not _has_substitution(line):
        return "allow"
    return None


def _is_granted(part: Part, grants: Grants, globs: list[str]) -> bool:
    for command in part:
        if command in grants.exact or _starts_with(command, grants.prefixes):
            return True
        if any(_matches(command, glob) for glob in globs):
            return True
    return False


def _starts_with(command: str, prefixes: Iterable[str]) -> bool:
    return any(f"{command} ".startswith(f"{prefix} ") for prefix in prefixes)


def _matches(command: str, glob: str) -> bool:
    """Match a pattern whose only wildcard is `*`. A final ` *` also stands for no more words."""
    pattern = ".*".join(map(re.escape, glob.split("*")))
    return command == glob.removesuffix(" *") or bool(re.fullmatch(pattern, command, re.DOTALL))


def _has_substitution(line: str) -> bool:
    """Say whether a line runs a command inside one of its words, where `permissions.parts` does not look."""
    expanded = re.sub(_SINGLE_QUOTED, lambda found: "" if found[1] else found[0], line)
    return "`" in expanded or "$(" in expanded
