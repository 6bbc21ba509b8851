"""`ralph diff`"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import chosen_loop, loop_option, print_lines, say
from ralph_hooks.reports import changes

_LARGEST = 20_000_000


class _KeepsDashes(click.Command):
    """Click drops `--`, but here it tells a path from a number."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        dashes = args.index("--") if "--" in args else len(args)
        ctx.params["after_dashes"] = args[dashes + 1 :]
        return super().parse_args(ctx, args[:dashes])


@click.command("diff", cls=_KeepsDashes)
@click.argument("arguments", metavar="[N] [--] [PATH]...", nargs=-1, type=click.Path())
@click.option("--stat", is_flag=True, help="List the changed files, with their counts of lines.")
@click.option("--task", metavar="TASK", default="", help="One task of the plan: its id, number or title.")
@loop_option
def command(arguments: tuple[str, ...], after_dashes: list[str], stat: bool, task: str, loop_id: str) -> None:
    """Show what the whole loop changed, or iteration N, or one task.

    \b
        ralph diff --stat
        ralph diff --task 2
        ralph diff 3 -- src/
    """
    request = changes.read_request(arguments, after_dashes, task, stat)
    with chosen_loop(loop_id) as (store, loop):
        print_lines(changes.show(store, loop, request, Path.cwd(), _LARGEST))
        if caveat := changes.caveat(loop):
            say(caveat, err=True)
