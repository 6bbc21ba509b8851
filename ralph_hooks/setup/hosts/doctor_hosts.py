"""Checks the hosts, and Ralph's installation in each."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ralph_hooks import __version__
from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import listed
from ralph_hooks.runner.agents import load
from ralph_hooks.runner.agents.host import Host, version
from ralph_hooks.setup.hosts import copies, doctor_hook, install_project
from ralph_hooks.setup.hosts.claude import OLDEST_WITH_MODS
from ralph_hooks.setup.hosts.gemini import GeminiTarget
from ralph_hooks.setup.hosts.settings_file import SettingsFile
from ralph_hooks.setup.hosts.target import Copy, Finding, Target


def agents(project: Path) -> list[Host]:
    """List every agent that Ralph knows. Gemini CLI comes first, as it does in `ralph install`."""
    products = sorted(PRODUCTS.values(), key=lambda product: product.name != "gemini")
    return [load(product)(Settings(), os.environ, project) for product in products]


def check_program(agent: Host) -> Finding:
    """Check that the agent starts, and is new enough."""
    try:
        agent.probe()
    except RalphError as error:
        return Finding("problem", str(error))
    if not agent.version:
        return Finding("note", f"{agent.notices[-1]} To get that: {agent.install_command}.")
    if agent.name == "claude" and version(agent.version) < version(OLDEST_WITH_MODS):
        harm = f"/ralph:loop clears the context only from {OLDEST_WITH_MODS}"
        return Finding("problem", f"Version {agent.version}, and {harm}. Upgrade it: {agent.install_command}.")
    return Finding("ok", f"Version {agent.version}.")


def check_copy(target: Target, copy: Copy) -> Iterator[Finding]:
    """Check that the host's copy of Ralph is this release, is whole, and runs."""
    reinstall = f"Run `ralph install {target.name}`."
    release = copy.version.partition("+")[0]
    if release and release != __version__:
        fix = reinstall
        if version(release) > version(__version__):
            fix = "Upgrade the ralph-hooks package."
        yield Finding("problem", f"It has Ralph {release}, and this command is {__version__}. {fix}")
    elif missing := [name for name in target.files() if not (copy.folder / name).is_file()]:
        yield Finding("problem", f"Ralph's copy in {copy.folder} lacks {listed(missing, 3)}. {reinstall}")
        return
    try:
        why = doctor_hook.failure(target, SettingsFile(copy.folder / copies.HOOKS).value, copy.folder)
    except RalphError:
        why = "hooks.json is damaged"
    if why:
        yield Finding("problem", f"The hook in {copy.folder} does not run ({why}). {reinstall}")
    else:
        yield Finding("ok", f"Ralph {release} is in {copy.folder}, and its hook runs.")


def check_project_copy(target: GeminiTarget) -> Finding:
    if not install_project.is_current(target.project):
        fix = "Run `ralph install gemini --project`."
        return Finding("problem", f"This project's copy of Ralph differs from this command's ({__version__}). {fix}")
    if sys.platform == "win32":
        return Finding("note", "This project's copy of Ralph runs only in the sandbox. Start Gemini CLI with -s.")
    # A project's files may come from anyone, so what runs is a twin made from our own.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as twin:
        copies.write(Path(twin), install_project.files())
        why = doctor_hook.failure(target, install_project.hooks(), Path(twin))
    if why:
        return Finding("problem", f"This project's hook does not run ({why}). It needs sh and python3 on PATH.")
    return Finding("ok", f"Ralph {__version__} is in this project, and its hook runs.")
