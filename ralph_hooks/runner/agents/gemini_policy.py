"""Permissions as a policy file for Gemini CLI."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.permissions import Grants, Tool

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
_CAN_CHANGE_THINGS = [_SHELL, "replace", "write_file", "web_fetch", "invoke_agent", "activate_skill", "mcp_*"]
# Where a line's first command ends. Gemini looks for that command's rule, and then judges each of the others.
_END = r'("| ?&&| ?[|;])'
_PLAN_MODE = ["enter_plan_mode", "exit_plan_mode"]  # nobody is there to approve a plan


def _toml(rules: Iterable[Rule]) -> str:
    """Write rules as TOML, whose strings, lists, numbers and booleans are the same as JSON's."""
    tables = []
    for rule in rules:
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in rule.items()]
        tables.append("".join(["[[rule]]\n", *lines]))
    return "\n".join(tables).replace("\x7f", "\\u007f")  # the one character that only JSON takes as it is


def _allow(**rule: Any) -> Rule:
    """Allow something with the lowest priority, so that the user's own policies come first."""
    if rule["toolName"] in (_SHELL, [_SHELL]):
        rule |= {"allowRedirection": True, "allowCommandSubstitution": True}
    return {**rule, "decision": "allow", "priority": 0}


def _deny(**rule: Any) -> Rule:
    return {**rule, "decision": "deny", "priority": 999}


def read_only() -> str:
    """Return the policy for a call that may change nothing."""
    return _toml([_deny(toolName=[*_CAN_CHANGE_THINGS, *_PLAN_MODE])])


def working(grants: Grants) -> str:
    """Return the policy for a call that may do what is granted."""
    exact = [Tool("Bash", command) for command in grants.exact]
    rules = [
        _allow(toolName=_SHELL, commandPrefix=grants.prefixes),
        *filter(None, map(translate, [*exact, *grants.tools])),
        *_looking(),
        _deny(toolName=_PLAN_MODE),
        *(_deny(toolName=_SHELL, commandPrefix=prefix) for prefix in grants.forbidden),
    ]
    return _toml(rules)


def entry_name(tool: str) -> str:
    """Return what --allowed-tools calls one of Gemini's tools. Blank if that is not known."""
    return next((name for name, tools in _NAMES.items() if tool in tools), "")


def translate(tool: Tool) -> Rule | None:
    """Return the rule for an entry of --allowed-tools, unless it would have to allow more than was asked."""
    if tool.name == "Bash" and tool.glob != "*":
        return _allow(toolName=_SHELL, commandRegex=_command_regex(tool.glob))
    if tool.pattern not in ("", "*"):
        return None
    if found := re.fullmatch(r"mcp__(?P<server>.+?)(?:__(?P<tool>.+))?", tool.name):
        return _allow(mcpName=found["server"], toolName=found["tool"] or "*")
    if tool.name in _NAMES:
        return _allow(toolName=_NAMES[tool.name])
    return None


def _looking() -> Iterator[Rule]:
    """Gemini's patterns cannot say "without". But of rules with one priority, the first that matches decides."""
    for program, signs in permissions.LOOKING.items():
        any_sign = "|".join(map(_literal, signs))
        outside = rf"{program}\b[^|;&,]*(?:{any_sign})"
        yield _deny(toolName=_SHELL, commandRegex=outside) | {"priority": 0}
        yield _allow(toolName=_SHELL, commandRegex=f'{program}[ "|;]')


def _command_regex(glob: str) -> str:
    """Turn a glob into a pattern, which Gemini matches against the command as a JSON string."""
    stem = glob.removesuffix(" *")
    anything = '[^"]*'  # Gemini drops a rule that repeats a group, so this cannot take in a double quote
    ending = _END if stem == glob else '[ "]'
    return anything.join(map(_literal, stem.split("*"))) + ending


def _literal(text: str) -> str:
    as_json = json.dumps(text, ensure_ascii=False)[1:-1]
    return re.sub(r"[\\.+?()|\[\]{}^$]", r"\\\g<0>", as_json)
