"""The agents that `ralph run` can drive, one to a module."""

from __future__ import annotations

import os
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents.base import Agent
from ralph_hooks.runner.agents.command import Command
from ralph_hooks.runner.agents.environment import sourced

__all__ = ["Agent", "choose"]


def choose(settings: Settings, probe: bool = True, root: Path | None = None) -> Agent:
    """The agent that the settings ask for. Without `probe` nothing is run, and the agent may be missing.

    Relative paths in the settings start at `root`, by default the current folder.
    """
    root = root or Path.cwd()
    env = sourced(settings.shell_init, root) if settings.shell_init and probe else dict(os.environ)
    agent = Command(settings, env, root) if settings.agent_cmd else _host(settings, env, root, probe)
    if probe:
        agent.probe()
    return agent


def _host(settings: Settings, env: dict[str, str], root: Path, probe: bool) -> Agent:
    # Imported here, as pydantic is slow to import and --agent-cmd does without it.
    from ralph_hooks.runner.agents.claude import Claude
    from ralph_hooks.runner.agents.codex import Codex
    from ralph_hooks.runner.agents.gemini import Gemini

    kinds = [kind for kind in (Claude, Gemini, Codex) if settings.agent in ("", kind.name)]
    if not kinds:
        raise RalphError(f"This release of Ralph cannot drive '{settings.agent}'. Upgrade it, or give another --agent.")
    if settings.claude_cmd != "claude":
        kinds = kinds[:1]  # a mistake in CLAUDE_CODE_CMD must not hand the work to another agent
    for kind in kinds:
        if (agent := kind(settings, env, root)).installed:
            return agent
    if probe and len(kinds) > 1:
        ways = ", ".join(f"`npm install -g {kind.package}`" for kind in kinds)
        raise RalphError(f"No agent is installed. Install one ({ways}), or name another program with --agent-cmd.")
    return kinds[0](settings, env, root)
