"""`ralph uninstall`"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import say
from ralph_hooks.cli.install import host_argument
from ralph_hooks.core.errors import RalphError
from ralph_hooks.setup.hosts import gemini, install, install_project
from ralph_hooks.store import lookup
from ralph_hooks.system.crashes import describe


@click.command("uninstall")
@host_argument
@click.option("--project", is_flag=True, help="Remove the copy in this folder's .gemini/.")
def command(host: str | None, project: bool) -> int:
    """Remove Ralph from the hosts. Its records and snapshots stay.

    With no host named, from both Gemini CLI and Claude Code.
    """
    here = Path.cwd()
    exit_code = 0
    with install.locked():
        if project:
            install.require_gemini(host)
            _remove_from_project(here)
        else:
            exit_code = _remove_from_hosts(here, host)
    if not project and host != "claude" and gemini.GeminiTarget(here).has_project_copy():
        say("This project has a copy of its own. To remove it: `ralph uninstall gemini --project`.")
    homes = " and ".join(str(home) for home in lookup.homes())
    say(f"Loop records and snapshots are kept in {homes}.")
    return exit_code


def _remove_from_project(here: Path) -> None:
    if install_project.uninstall(here):
        say(f"Ralph was removed from {here / '.gemini'}.")
    else:
        say(f"Ralph is not in {here / '.gemini'}.")


def _remove_from_hosts(here: Path, host: str | None) -> int:
    exit_code = 0
    for target in install.targets(here, host):
        try:
            if not target.uninstall():
                say(f"{target.title}: Ralph is not installed.")
                continue
            say(f"{target.title}: Ralph was removed.")
            if target.name == "gemini":
                for finding in target.rivals():
                    say(f"{target.title}: {finding.text}", err=True, fg="yellow")
        except (RalphError, OSError) as error:  # the other host may still work
            say(f"Error: {target.title}: {describe(error)}", err=True)
            exit_code = 1
    return exit_code
