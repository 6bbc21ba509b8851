"""How GitHub Copilot CLI is started."""

from __future__ import annotations

import json
import re
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.copilot_events import CopilotReader
from ralph_hooks.runner.agents.host import Host
from ralph_hooks.runner.agents.permissions import SHELLS, Grants, Tool

# Copilot's rules know a command only by its program, and git by its subcommand. So a hook applies the grants.
_PLUGIN = Path(__file__).with_name("copilot_plugin")
# Copilot takes these for commands that only read, even with -D. The hook's approval outranks the denial.
_NOT_ONLY_READING = ("git branch", "git tag")
_READ_ONLY = ("--available-tools=view,glob,grep,rg", "--disable-builtin-mcps")
_NEED_NO_RULE = ("Read", "Glob", "Grep", "LS", "Edit", "MultiEdit", "Write", "TodoWrite", "Skill", "Task", "Agent")


class Copilot(Host):
    product = PRODUCTS["copilot"]
    has_sandbox = False

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        self.leave_out([tool for tool in self.allowed if _translate(tool) is None])

    def bills_key(self) -> bool:
        return super().bills_key() and bool(self.env.get("COPILOT_PROVIDER_BASE_URL"))

    def command(self, call: Call) -> list[str]:
        argv = [*self.program, "--output-format", "json", "--no-ask-user"]
        if self.settings.model:
            argv += ["--model", self.settings.model]
        argv.append(f"--resume={call.session}" if call.session else f"--session-id={_session(call)}")
        if call.read_only:
            return [*argv, *_READ_ONLY]
        if grants := self.grants(call):
            return [*argv, "--plugin-dir", str(_PLUGIN), *_rules(grants)]
        return [*argv, "--allow-all"]

    def environment(self, call: Call) -> Mapping[str, str]:
        return {
            **self.env,
            "RALPH_HOOK_PYTHON": sys.executable,
            "RALPH_HOOK_SCRIPT": str(_PLUGIN / "hook.py"),
            "RALPH_HOOK_GRANTS": json.dumps(self.grants(call)),
        }

    def credentials(self) -> list[str]:
        if self.env.get("COPILOT_PROVIDER_BASE_URL"):
            return []
        return ["copilot"] if self.env.get("COPILOT_GITHUB_TOKEN") else ["copilot", "github"]

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        user = Path(env.get("HOME") or Path.home())
        home = Path(env.get("COPILOT_HOME") or user / ".copilot")
        return CopilotReader(call.session, home / "session-state" / _session(call) / "events.jsonl")


def _session(call: Call) -> str:
    """Name the conversation. Copilot would tell its own choice only at the end, too late to follow its tokens."""
    return call.session or str(uuid.uuid5(uuid.NAMESPACE_OID, call.mark))


def _rules(grants: Grants) -> list[str]:
    """Give the options for what the hook leaves to Copilot, such as `git commit -m "$(cat message)"`."""
    allowed = ["write"]
    allowed += [f"shell({prefix})" for prefix in grants.prefixes if re.fullmatch(r"git [a-z-]+", prefix)]
    for tool in grants.tools:
        allowed += _translate(tool) or []
    denied = [f"shell({prefix})" for prefix in (*grants.forbidden, *_NOT_ONLY_READING)]
    return [*(f"--allow-tool={rule}" for rule in allowed), *(f"--deny-tool={rule}" for rule in denied)]


def _translate(tool: Tool) -> list[str] | None:
    """Return the rules that an entry of --allowed-tools needs, or None if they would allow more than was asked."""
    if tool.name in SHELLS:
        return []
    if tool.name == "WebFetch" and tool.pattern.startswith("domain:"):
        return [f"url({tool.pattern.removeprefix('domain:')})"]
    if tool.pattern not in ("", "*"):
        return None
    if found := re.fullmatch(r"mcp__(?P<server>.+?)(?:__\*|__(?P<tool>.+))?", tool.name):
        return [str(Tool(found["server"], found["tool"] or ""))]
    if tool.name == "WebFetch":
        return ["url"]
    return [] if tool.name in _NEED_NO_RULE else None


AGENT = Copilot
