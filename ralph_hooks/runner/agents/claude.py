"""How Claude Code is started."""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.agents import claude_rules
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.claude_events import ClaudeReader
from ralph_hooks.runner.agents.host import Host, Minimum, version

_HEADLESS = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
_READ_ONLY = ("--permission-mode", "dontAsk", "--strict-mcp-config", "--tools", "Read,Glob,Grep")
# Without the last three, a missing sandbox is only a warning, a command may ask to leave it, and any may run in it.
_SANDBOX = {
    "enabled": True,
    "failIfUnavailable": True,
    "allowUnsandboxedCommands": False,
    "autoAllowBashIfSandboxed": False,
}
# Each with the kind of credential through which it is reached.
_CLOUD_PROVIDERS = {
    "CLAUDE_CODE_USE_BEDROCK": "aws",
    "CLAUDE_CODE_USE_VERTEX": "google",
    "CLAUDE_CODE_USE_FOUNDRY": "azure",
}


class Claude(Host):
    product = PRODUCTS["claude"]
    reports_cost = True
    reports_on_interrupt = True

    def words(self) -> list[str]:
        line = self.settings.claude_cmd
        try:
            words = _split(line)
        except ValueError:
            raise UsageError(f"CLAUDE_CODE_CMD: '{one_line(line, 80)}' has a quote that is not closed.") from None
        return [os.path.expanduser(word) for word in words] or [self.name]

    def minimum(self) -> Minimum:
        asked = self.settings.claude_min_version
        oldest = self.product.oldest
        if asked and not re.fullmatch(r"v?\d+(\.\d+){0,2}", asked):
            raise UsageError(f"CLAUDE_MIN_VERSION: '{one_line(asked, 40)}' is not a version such as {oldest}.")
        if version(asked) > version(oldest):
            return Minimum(asked, "CLAUDE_MIN_VERSION")
        return super().minimum()

    def bills_key(self) -> bool:
        return super().bills_key() and not self.credentials()

    def credentials(self) -> list[str]:
        user = Path(self.env.get("HOME") or Path.home())  # Windows sets no HOME
        folder = Path(self.env.get("CLAUDE_CONFIG_DIR") or user / ".claude")
        variables = dict(self.env)
        with suppress(OSError, ValueError, LookupError, TypeError):  # Claude Code itself reports a broken file
            variables.update(json.loads((folder / "settings.json").read_bytes())["env"])
        return [kind for name, kind in _CLOUD_PROVIDERS.items() if variables.get(name) in ("1", "true")]

    def command(self, call: Call) -> list[str]:
        settings = self.settings
        argv = [*self.program, *_HEADLESS]
        # Only the partial messages tell how many tokens a request has put out.
        if settings.live or math.isfinite(call.allowance.tokens):
            argv.append("--include-partial-messages")
        if model := settings.model or settings.claude_model:
            argv += ["--model", model]
        if settings.claude_effort:
            argv += ["--effort", settings.claude_effort]
        if call.session:
            argv += ["--resume", call.session]
        if math.isfinite(call.allowance.cost_usd):
            # Rounded up, so that when Claude stops, the loop's budget is spent too.
            millionths = math.floor(call.allowance.cost_usd * 1e6) + 1
            argv += ["--max-budget-usd", f"{millionths / 1e6:.6f}"]
        if call.read_only:
            return [*argv, *_READ_ONLY]
        extra: dict[str, Any] = {"sandbox": _SANDBOX} if settings.sandbox else {}
        if grants := self.grants(call):
            through_cmd = self.program[0].lower().endswith((".cmd", ".bat"))
            argv += claude_rules.options(grants)
            if rules := claude_rules.for_settings(grants, through_cmd):
                extra["permissions"] = {"allow": rules}
        else:
            argv.append("--dangerously-skip-permissions")
        if extra:
            argv += ["--settings", json.dumps(extra)]
        return argv

    def environment(self, call: Call) -> Mapping[str, str]:
        # Claude would give up on its background jobs after a time of its own. Here --timeout decides.
        env = {"CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "0", **self.env}
        if self.settings.confine:  # without IS_SANDBOX, it refuses to skip its permissions as root
            env |= {"IS_SANDBOX": "1", "CLAUDE_CODE_TMPDIR": "/tmp"}
        return env

    def stdin(self, call: Call) -> str:
        message: dict[str, Any] = {"type": "user", "message": {"role": "user", "content": call.prompt}}
        # This turns off slash commands and @file. It also holds back rules files for a turn, so it is not always on.
        if call.prompt.lstrip().startswith("/") or "@" in call.prompt:
            message["client_composed"] = True
        return json.dumps(message) + "\n"

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        # --max-budget-usd knows nothing of what the other calls spend meanwhile.
        asks_cost = call.shares_budget and math.isfinite(call.allowance.cost_usd)
        return ClaudeReader(call.session, asks_cost)


def _split(line: str) -> list[str]:
    if sys.platform == "win32":  # where a backslash is part of a path
        return [word.strip('"') for word in shlex.split(line, posix=False)]
    return shlex.split(line)


AGENT = Claude
