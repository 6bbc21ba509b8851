"""ralph install"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks import __version__
from ralph_hooks.cli.common import say
from ralph_hooks.core.errors import RalphError

host_argument = click.argument("host", type=click.Choice(["gemini", "claude"]), required=False)


@click.command("install")
@host_argument
@click.option("--project", is_flag=True, help="Install into this folder's .gemini/, for Gemini CLI's sandbox.")
def command(host: str | None, project: bool) -> int:
    """Add /ralph:loop to Gemini CLI and Claude Code.

    With no host named, to each one on PATH. Run it again after upgrading Ralph or Python.
    """
    from ralph_hooks.setup.hosts import install, install_project
    from ralph_hooks.setup.hosts.host_gemini import GeminiTarget
    from ralph_hooks.system.crashes import describe

    here, code = Path.cwd(), 0
    with install.alone():
        if project:
            install.require_gemini(host)
            install_project.install(here)
            say(f"Ralph {__version__} is installed in {here / '.gemini'}.")
            say("Start Gemini CLI in this folder and trust it. It lists a project's new hooks once.")
            for finding in GeminiTarget(here).twice():
                say(finding.text)
            return 0
        for target in install.present(here, host):
            try:
                target.install()
                say(f"{target.title}: Ralph {__version__} is installed. Start a new session and type /ralph:help.")
                for finding in (*target.switches(), *target.rivals()):
                    say(f"{target.title}: {finding.text}", err=True, fg="yellow")
            except (RalphError, OSError) as error:  # the other host may still work
                say(f"Error: {target.title}: {describe(error)}", err=True)
                code = 1
    return code
