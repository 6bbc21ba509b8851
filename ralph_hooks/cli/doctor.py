"""ralph doctor"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import say
from ralph_hooks.core.text import plural

_COLOURS = {"note": {"fg": "yellow"}, "problem": {"fg": "red"}}


@click.command("doctor")
def command() -> int:
    """Check Python, the hosts, the installation and the store.

    Each problem says how to mend it. Exits 1 if there is one.
    """
    from ralph_hooks.setup.hosts.doctor import examine

    problems = 0
    for heading, findings in examine(Path.cwd()).items():
        say(heading, bold=True)
        for level, text in findings:
            say(f"  {level:8}{text}", err=False, **_COLOURS.get(level, {}))
            problems += level == "problem"
    say(f"\n{plural(problems, 'problem')}." if problems else "\nNo problems.")
    return 1 if problems else 0
