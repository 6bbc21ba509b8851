"""ralph migrate"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import say


@click.command("migrate")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Move the old flat layout into .ralph/, with a backup.

    That is PROMPT.md, @fix_plan.md, @AGENT.md, specs/ and logs/ in the project's root.
    """
    from ralph_hooks.setup.project import migration

    moved, backup = migration.migrate(folder.resolve())
    for old, new in moved.items():
        say(f"Moved {old} to {new}")
    say(
        f"The originals are in {backup}." if moved else "Nothing to migrate: the root has no PROMPT.md or @fix_plan.md."
    )
