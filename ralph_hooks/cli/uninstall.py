"""ralph uninstall"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import say
from ralph_hooks.cli.install import host_argument
from ralph_hooks.core.errors import RalphError


@click.command("uninstall")
@host_argument
@click.option("--project", is_flag=True, help="Remove the copy in this folder's .gemini/.")
def command(host: str | None, project: bool) -> int:
    """Remove Ralph from the hosts. Its records and snapshots stay.

    With no host named, from both Gemini CLI and Claude Code.
    """
    from ralph_hooks.setup.hosts import install, install_project
    from ralph_hooks.setup.hosts.host_gemini import GeminiTarget
    from ralph_hooks.store import lookup
    from ralph_hooks.system.crashes import describe

    here, code = Path.cwd(), 0
    with install.alone():
        if project:
            install.require_gemini(host)
            say(f"Ralph {'was removed from' if install_project.uninstall(here) else 'is not in'} {here / '.gemini'}.")
        for target in [] if project else install.targets(here, host):
            try:
                removed = target.uninstall()
                say(f"{target.title}: Ralph {'was removed' if removed else 'is not installed'}.")
                for finding in target.rivals() if removed and target.name == "gemini" else ():
                    say(f"{target.title}: {finding.text}", err=True, fg="yellow")
            except (RalphError, OSError) as error:
                say(f"Error: {target.title}: {describe(error)}", err=True)
                code = 1
    if not project and host != "claude" and GeminiTarget(here).has_project_copy():
        say("This project has a copy of its own. To remove it: `ralph uninstall gemini --project`.")
    say(f"Loop records and snapshots are kept in {' and '.join(map(str, lookup.homes()))}.")
    return code
