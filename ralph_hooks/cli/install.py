"""`ralph install`"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks import __version__
from ralph_hooks.cli.common import say
from ralph_hooks.core.agents import HOSTS
from ralph_hooks.core.errors import RalphError
from ralph_hooks.setup.hosts import gemini, install, install_project
from ralph_hooks.system.crashes import describe

host_argument = click.argument("host", type=click.Choice(list(HOSTS)), required=False)


@click.command("install")
@host_argument
@click.option("--project", is_flag=True, help="Install into this folder's .gemini/, for Gemini CLI's sandbox.")
def command(host: str | None, project: bool) -> int:
    """Add /ralph:loop to Gemini CLI and Claude Code.

    With no host named, to each one on PATH. Run it again after upgrading Ralph or Python.
    """
    with install.locked():
        if project:
            install.require_gemini(host)
            _install_in_project(Path.cwd())
            return 0
        return _install_in_hosts(Path.cwd(), host)


def _install_in_project(here: Path) -> None:
    install_project.install(here)
    say(f"Ralph {__version__} is installed in {here / '.gemini'}.")
    say("Start Gemini CLI in this folder and trust it. It lists a project's new hooks once.")
    for finding in gemini.GeminiTarget(here).installed_twice():
        say(finding.text)


def _install_in_hosts(here: Path, host: str | None) -> int:
    exit_code = 0
    for target in install.present(here, host):
        try:
            target.install()
            say(f"{target.title}: Ralph {__version__} is installed. Start a new session and type /ralph:help.")
            for finding in (*target.switches(), *target.rivals()):
                say(f"{target.title}: {finding.text}", err=True, fg="yellow")
        except (RalphError, OSError) as error:  # the other host may still work
            say(f"Error: {target.title}: {describe(error)}", err=True)
            exit_code = 1
    return exit_code
