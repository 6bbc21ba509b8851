"""Grants, applied to a shell line by Ralph itself, to explain a denial or to rule in an agent's place."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.permissions import LOOKING, SHELLS, Grants

_SINGLE_QUOTED = r"""('[^']*')|"(?:\\.|[^"\\])*"|\\."""

Ruling = Literal["allow", "deny"]


def rule_on(line: str, grants: Grants) -> Ruling | None:
    """Allow or deny a line, or return None to leave it to the agent's own rules."""
    parts = [part for part in permissions.parts(line) if part.bare]
    if any(_starts_with(part.bare, grants.forbidden) for part in parts):
        return "deny"
    if "*" in _globs(grants) or line.strip() in grants.prefixes:
        return "allow"
    others = [part for part in parts if not any(is_granted(form, grants) for form in part)]
    if any(_starts_with(part.bare, ["git"]) for part in others):
        return "deny"
    only_helped_by_looking = len(others) < len(parts) and all(only_looks(part.written) for part in others)
    if only_helped_by_looking and not _has_substitution(line):
        return "allow"
    return None


def is_granted(command: str, grants: Grants) -> bool:
    """Say whether the grants name one simple command."""
    if command in grants.exact or _starts_with(command, grants.prefixes):
        return True
    return any(_matches(command, glob) for glob in _globs(grants))


def only_looks(command: str) -> bool:
    program = command.partition(" ")[0]
    return program in LOOKING and not any(sign in command for sign in LOOKING[program])


def _globs(grants: Grants) -> list[str]:
    return [tool.glob for tool in grants.tools if tool.name in SHELLS]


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
