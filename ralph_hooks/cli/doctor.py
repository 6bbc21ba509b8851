"""`ralph doctor`"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import say
from ralph_hooks.core.text import plural
from ralph_hooks.setup.hosts import doctor

_COLOURS = {"note": "yellow", "problem": "red"}


@click.command("doctor")
def command() -> int:
    """Check Python, the hosts, the installation and the store.

    Each problem says how to fix it. Exits 1 if there is one.
    """
    problems = 0
    for heading, findings in doctor.examine(Path.cwd()).items():
        say(heading, bold=True)
        for level, text in findings:
            say(f"  {level:8}{text}", fg=_COLOURS.get(level))
            if level == "problem":
                problems += 1
    if problems:
        say(f"\n{plural(problems, 'problem')}.")
        return 1
    say("\nNo problems.")
    return 0
