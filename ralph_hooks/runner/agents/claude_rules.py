"""Permissions as Claude Code's rules. It has two shell tools, and a rule for one says nothing about the other."""

from __future__ import annotations

import re

from ralph_hooks.runner.agents.permissions import SHELLS, Grants, Tool

_PLAIN = r"[\w ./:=-]+"


def options(grants: Grants) -> list[str]:
    """Return the options that grant everything but what `for_settings` gives."""
    patterns = [f"{prefix} *" for prefix in grants.prefixes if re.fullmatch(_PLAIN, prefix)]
    rules = _for_each_shell([*patterns, *grants.exact])
    for tool in grants.tools:
        rules += _for_each_shell([tool.pattern]) if tool.name == "Bash" else [str(tool)]
    argv = ["--permission-mode", "acceptEdits", "--allowedTools", ",".join(rules)]
    if grants.forbidden:
        argv += ["--disallowedTools", ",".join(_for_each_shell([f"{prefix} *" for prefix in grants.forbidden]))]
    return argv


def for_settings(grants: Grants, through_cmd: bool) -> list[str]:
    """Return the rules that go in --settings, because --allowedTools splits a rule that has brackets of its own.

    On Windows, npm's launcher passes the arguments `through_cmd`, which would read some characters itself.
    """
    patterns = []
    for prefix in grants.prefixes:
        if re.fullmatch(_PLAIN, prefix) or (through_cmd and re.search(r"[&|<>^%]", prefix)):
            continue
        escaped = re.sub(r"[\\()]", r"\\\g<0>", prefix)
        patterns += [escaped, f"{escaped} *"]
    return _for_each_shell(patterns)


def _for_each_shell(patterns: list[str]) -> list[str]:
    return [str(Tool(shell, pattern)) for shell in SHELLS for pattern in patterns]
