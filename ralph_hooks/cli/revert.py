"""`ralph revert`"""

from __future__ import annotations

import click

from ralph_hooks.cli.common import chosen_loop, confirm, loop_option, say
from ralph_hooks.core import check_text
from ralph_hooks.core.model import Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, one_line, plural
from ralph_hooks.engine import revert, work, workplace

_MOST_NAMED = 10


@click.command("revert")
@click.argument("name", metavar="TASK")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@loop_option
def command(name: str, yes: bool, loop_id: str) -> None:
    """Take one task's changes out, keep the later ones, and reopen it.

    TASK is its id, its place in the plan or the start of its title. If later changes conflict with it, nothing is
    changed. Afterwards the checks run, and a rollback can undo it.

    \b
        ralph diff --task 2
        ralph revert 2
    """
    with chosen_loop(loop_id) as (store, loop):
        task = work.find_task(store, loop, name)
        revert.require_revertible(store, loop, task)
        if not yes:
            confirm(f"Take the changes of '{one_line(task.label, 80)}' out of {workplace.describe(loop)}?")
        _tell(loop, task, revert.revert(store, loop, task))


def _tell(loop: Loop, task: Task, result: revert.Reverted) -> None:
    where = f", as a new commit on branch {loop.branch}" if result.is_committed else ""
    say(f"Reverted '{one_line(task.label, 80)}' in {plural(len(result.changed), 'file')}{where}.")
    if result.changed:
        say(f"  {listed(result.changed, _MOST_NAMED)}")
    if result.left:
        say(f"Unprotected, so left as they are: {listed(result.left, _MOST_NAMED)}", fg="yellow")
    if result.dependents:
        labels = [one_line(each.label, 60) for each in result.dependents]
        say(f"Still ticked, though they depend on it: {listed(labels, _MOST_NAMED)}", fg="yellow")

    failed = [check for check in result.checks if not check.passed]
    for check in failed:
        say(f"Now {check_text.failure(check, 1000)}", fg="yellow")
    if not result.checks:
        say("There is no check to run.")
    elif not failed:
        say("The checks pass without it.")

    if not result.is_committed and (loop.settings.commit or loop.settings.parallel):
        say("The revert is not committed. Commit it before you resume.")
    say("The task is open again: `ralph resume` has the agent redo it, and `ralph tasks drop` removes it.")
    say(f"To undo this: ralph rollback {result.undo} --loop {loop.id}")
