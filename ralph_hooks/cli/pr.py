"""`ralph pr`"""

from __future__ import annotations

import click

from ralph_hooks.cli.common import chosen_loop, loop_argument, say
from ralph_hooks.publishing import pull_request


@click.command("pr")
@loop_argument
@click.option("--base", metavar="BRANCH", default="", help="The branch that a new pull request asks to merge into.")
@click.option("--dry-run", is_flag=True, help="Print the title and the body, and push nothing.")
def command(loop_id: str, base: str, dry_run: bool) -> None:
    """Push a loop's branch, and open or update its pull request.

    It pushes only that branch, never by force, and needs GitHub's gh. Work that is not done becomes a draft.

    \b
        ralph run --plan tasks.md --verify auto --branch night
        ralph pr --dry-run
        ralph pr
    """
    with chosen_loop(loop_id) as (store, loop):
        if not dry_run:
            say(pull_request.publish(store, loop, base).sentence)
            return
        text = pull_request.describe(store, loop)
        kind = "a draft" if text.is_draft else "ready for review"
        say(f"Nothing is pushed. The pull request of branch {loop.branch} would be {kind}.", err=True)
        say(f"{text.title}\n\n{text.body.rstrip()}")
