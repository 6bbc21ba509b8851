"""`ralph migrate`: move the old flat layout into .ralph/."""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import say
from ralph_hooks.setup.project import migration


@click.command("migrate")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Move the old flat layout into .ralph/, with a backup.

    That is PROMPT.md, @fix_plan.md, @AGENT.md, specs/ and logs/ in the project's root.
    """
    result = migration.migrate(folder.resolve())
    if not result.moved:
        say("Nothing to migrate: the root has no PROMPT.md or @fix_plan.md.")
        return
    for old, new in result.moved.items():
        say(f"Moved {old} to {new}")
    say(f"The originals are in {result.backup}.")
