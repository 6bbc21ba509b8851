"""The agents that `ralph run` can drive, one to a module."""

from __future__ import annotations

import os
from pathlib import Path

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
    agent = Command(settings, env, root)
    if probe:
        agent.probe()
    return agent
