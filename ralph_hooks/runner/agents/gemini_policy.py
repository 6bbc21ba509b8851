"""Permissions as a policy file for Gemini CLI."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.permissions import Tool

Rule = dict[str, Any]
_SHELL = "run_shell_command"
_NAMES = {
    "Bash": [_SHELL],
    "Edit": ["replace"],
    "MultiEdit": ["replace"],
    "Write": ["write_file"],
    "Read": ["read_file", "read_many_files"],
    "Glob": ["glob"],
    "Grep": ["grep_search"],
    "LS": ["list_directory"],
    "WebFetch": ["web_fetch"],
    "WebSearch": ["google_web_search"],
    "TodoWrite": ["write_todos"],
    "Skill": ["activate_skill"],
    "Task": ["invoke_agent"],
    "Agent": ["invoke_agent"],
}
_PLAN_MODE = ["enter_plan_mode", "exit_plan_mode"]  # nobody is there to approve a plan


def _toml(rules: Iterable[Rule]) -> str:
    """JSON's strings, lists, numbers and booleans are TOML's too."""
    tables = ("".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in r.items()) for r in rules)
    return "\n".join(f"[[rule]]\n{table}" for table in tables).replace("\x7f", "\\u007f")


def _allow(**rule: Any) -> Rule:
    """The lowest priority, so that the user's own policies come first."""
    shell = (
        {"allowRedirection": True, "allowCommandSubstitution": True} if rule["toolName"] in (_SHELL, [_SHELL]) else {}
    )
    return {**rule, **shell, "decision": "allow", "priority": 0}


def _deny(**rule: Any) -> Rule:
    return {**rule, "decision": "deny", "priority": 999}


READ_ONLY = _toml(
    [
        _deny(
            toolName=[
                _SHELL,
                "replace",
                "write_file",
                "web_fetch",
                "invoke_agent",
                "activate_skill",
                "mcp_*",
                *_PLAN_MODE,
            ]
        )
    ]
)


def working(allowed: Sequence[Tool], checks: Sequence[str]) -> str:
    rules = [
        _allow(toolName=_SHELL, commandPrefix=[*permissions.GIT, *permissions.commands(checks)]),
        *filter(None, map(translate, allowed)),
        _deny(toolName=_PLAN_MODE),
    ]
    if not permissions.may_push(allowed):
        rules.append(_deny(toolName=_SHELL, commandPrefix=permissions.PUSH))
    return _toml(rules)


def translate(tool: Tool) -> Rule | None:
    """The rule for an entry of --allowed-tools, unless it could only be had by allowing more than was asked."""
    if tool.name == "Bash" and tool.glob != "*":
        stem = tool.glob.removesuffix(" *")
        # The pattern is matched against the command as a JSON string.
        pieces = (json.dumps(piece, ensure_ascii=False)[1:-1] for piece in stem.split("*"))
        pattern = r'(?:[^"\\]|\\.)*'.join(re.sub(r"[\\.+?()|\[\]{}^$]", r"\\\g<0>", piece) for piece in pieces)
        return _allow(toolName=_SHELL, commandRegex=pattern + ('"' if stem == tool.glob else '[ "]'))
    if tool.pattern not in ("", "*"):
        return None
    if found := re.fullmatch(r"mcp__(.+?)(?:__(.+))?", tool.name):
        return _allow(mcpName=found[1], toolName=found[2] or "*")
    return _allow(toolName=_NAMES[tool.name]) if tool.name in _NAMES else None
