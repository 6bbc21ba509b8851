"""How Claude Code is started."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.claude_events import ClaudeReader
from ralph_hooks.runner.agents.host import Host, version

_WINDOWS = sys.platform == "win32"
# Without the last three, a missing sandbox is only a warning, a command may ask to leave it, and any may run in it.
_SANDBOX = {
    "enabled": True,
    "failIfUnavailable": True,
    "allowUnsandboxedCommands": False,
    "autoAllowBashIfSandboxed": False,
}


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    package = "@anthropic-ai/claude-code"
    oldest = "2.1.248"  # the first that takes a prompt as it is written
    reports_cost = True
    reports_on_interrupt = True

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        self._allowed = permissions.tools(settings.allowed_tools)

    def words(self) -> list[str]:
        line = self.settings.claude_cmd
        try:
            words = [word.strip('"') for word in shlex.split(line, posix=False)] if _WINDOWS else shlex.split(line)
        except ValueError:
            raise UsageError(f"CLAUDE_CODE_CMD: '{one_line(line, 80)}' has a quote that is not closed.") from None
        return [os.path.expanduser(word) for word in words] or [self.name]

    def minimum(self) -> tuple[str, str]:
        asked = self.settings.claude_min_version
        if asked and not re.fullmatch(r"v?\d+(\.\d+){0,2}", asked):
            raise UsageError(f"CLAUDE_MIN_VERSION: '{one_line(asked, 40)}' is not a version such as {self.oldest}.")
        return (asked, "CLAUDE_MIN_VERSION") if version(asked) > version(self.oldest) else super().minimum()

    def command(self, call: Call) -> list[str]:
        settings = self.settings
        argv = [*self.program, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        if settings.live:
            argv.append("--include-partial-messages")
        model = settings.model or settings.claude_model
        for option, value in (("--model", model), ("--effort", settings.claude_effort), ("--resume", call.session)):
            argv += [option, value] if value else []
        extra: dict[str, Any] = {"sandbox": _SANDBOX} if settings.sandbox else {}
        if call.read_only:
            return [*argv, "--permission-mode", "dontAsk", "--strict-mcp-config", "--tools", "Read,Glob,Grep"]
        if settings.yolo:
            argv.append("--dangerously-skip-permissions")
        else:
            rules = [*(f"Bash({git} *)" for git in permissions.GIT), *map(str, self._allowed)]
            argv += ["--permission-mode", "acceptEdits", "--allowedTools", ",".join(rules)]
            if not permissions.may_push(self._allowed):
                argv += ["--disallowedTools", f"Bash({permissions.PUSH} *)"]
            # As settings, because --allowedTools splits a rule that has brackets of its own.
            if checks := self._check_rules(call):
                extra["permissions"] = {"allow": checks}
        return [*argv, "--settings", json.dumps(extra)] if extra else argv

    def _check_rules(self, call: Call) -> list[str]:
        commands = permissions.commands(call.checks)
        if self.program[0].lower().endswith((".cmd", ".bat")):  # npm's launcher lets cmd.exe read the arguments
            commands = [command for command in commands if not re.search(r"[&|<>^%]", command)]
        rules = []
        for command in commands:
            exact = re.sub(r"[\\()]", r"\\\g<0>", command)
            rules += [f"Bash({exact})", f"Bash({exact} *)"]
        return rules

    def stdin(self, call: Call) -> str:
        message: dict[str, Any] = {"type": "user", "message": {"role": "user", "content": call.prompt}}
        # This turns off slash commands and @file. It also holds back rules files for a turn, so it is not always on.
        if call.prompt.lstrip().startswith("/") or "@" in call.prompt:
            message["client_composed"] = True
        return json.dumps(message) + "\n"

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        return ClaudeReader(call.session)
