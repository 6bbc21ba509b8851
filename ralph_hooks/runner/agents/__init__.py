"""The agents that `ralph run` can drive, one to a module. `core/agents.py` lists them."""

from __future__ import annotations

import importlib
import os
from pathlib import Path

from ralph_hooks.core.agents import PRODUCTS, Product
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.settings import SETTINGS, Settings
from ralph_hooks.runner.agents.base import Agent
from ralph_hooks.runner.agents.command import Command
from ralph_hooks.runner.agents.environment import sourced
from ralph_hooks.runner.agents.host import Host

__all__ = ["Agent", "choose", "load"]


def choose(settings: Settings, probe: bool = True, root: Path | None = None) -> Agent:
    """Return the agent that the settings ask for. Without `probe` nothing is run, and the agent may be missing.

    Relative paths in the settings start at `root`, by default the current folder.
    """
    root = root or Path.cwd()
    env = dict(os.environ)
    if settings.shell_init and probe:
        env = sourced(settings.shell_init, root)
    agent = Command(settings, env, root) if settings.agent_cmd else _first_installed(settings, env, root, probe)
    if probe:
        agent.probe()
    return agent


def load(product: Product) -> type[Host]:
    """Import a product's module, which is slow, and return its class."""
    kind: type[Host] = importlib.import_module(f"{__name__}.{product.name}").AGENT
    return kind


def _first_installed(settings: Settings, env: dict[str, str], root: Path, must_exist: bool) -> Agent:
    candidates = _candidates(settings)
    for product in candidates:
        agent = load(product)(settings, env, root)
        if agent.installed:
            return agent
    if must_exist and len(candidates) > 1:
        ways = ", ".join(f"`npm install -g {product.package}`" for product in candidates)
        raise RalphError(f"No agent is installed. Install one ({ways}), or name another program with --agent-cmd.")
    return load(candidates[0])(settings, env, root)


def _candidates(settings: Settings) -> list[Product]:
    if settings.agent in PRODUCTS:
        return [PRODUCTS[settings.agent]]
    if settings.agent:
        raise RalphError(f"This release of Ralph cannot drive '{settings.agent}'. Upgrade it, or give another --agent.")
    if settings.claude_cmd != SETTINGS["claude_cmd"].default:
        return [PRODUCTS["claude"]]  # a mistake in CLAUDE_CODE_CMD must not hand the work to another agent
    return list(PRODUCTS.values())
