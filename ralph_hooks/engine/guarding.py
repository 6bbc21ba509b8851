"""The test guard's place in a loop: what it compares with, when it can run, and what it reports."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.evidence import Guard
from ralph_hooks.core.text import listed
from ralph_hooks.engine.checkout import Checkout, neighbours
from ralph_hooks.workspace.guard import rerun, test_files
from ralph_hooks.workspace.guard.suspects import find_suspects


def examine(checkout: Checkout, tree: str, commands: Sequence[str]) -> Guard | None:
    """Why these checks' passing cannot be accepted, if it cannot."""
    loop, settings, base = checkout.loop, checkout.loop.settings, checkout.loop.guard_base or checkout.loop.base
    if not commands or not base:
        return None

    def rescue(edited: str, paths: list[str]) -> None:
        name = checkout.save(edited, "during the test guard's second run")
        checkout.tell(
            "warning", f"{listed(paths)} changed while the old tests were in place; snapshot {name} has that."
        )

    exempt = {*(path for path in loop.artefacts if not test_files.is_config(path)), settings.plan, *loop.conflicts}
    found = find_suspects(checkout.snapshots, base, tree, commands, settings.protect, exempt)
    if (found.names or found.added) and not settings.allow_test_changes:
        others = neighbours(checkout.store, loop)
        if others and not found.names:
            checkout.tell(
                "tests", f"The checks were not run without the new {listed(found.added)}, as the folder is shared."
            )
            return None
        obstacle = (
            f"loop {others[0].id} shares the folder, so run `ralph cancel {others[0].id}` or wait" if others else ""
        )
        failure = (
            None
            if others
            else rerun.second_run(checkout.snapshots, loop.id, base, found, checkout.shell, commands, rescue)
        )
        if failure or obstacle:
            verdict = rerun.verdict(checkout.snapshots, base, tree, found, failure, obstacle)
            checkout.tell("tests", f"The agent changed {listed(verdict.files, 20)}.")
            return verdict
    if found.names:
        how = "as allowed" if settings.allow_test_changes else "and the old tests pass too"
        checkout.tell("tests", f"The agent changed {listed(found.names, 20)}, {how}.")
    return None


def rebased(checkout: Checkout, now: str) -> str:
    """The guard's base for a loop that resumes. What a person changed meanwhile is not the agent's doing."""
    loop = checkout.loop
    if not loop.settled or now == loop.tree:
        return loop.guard_base
    base = checkout.snapshots.grafted(loop.guard_base or loop.base, loop.tree, now)
    checkout.snapshots.keep(loop.id, f"guard-{loop.epoch}", base)
    if tests := [path for path in checkout.snapshots.differences(loop.tree, now) if test_files.is_test(path)]:
        checkout.tell("tests", f"{listed(tests)} changed while the loop was stopped, and now counts as it is.")
    return base


def warn_at_start(checkout: Checkout) -> None:
    held = checkout.snapshots.paths(checkout.loop.base) if checkout.loop.settings.protect and checkout.loop.base else []
    for glob in checkout.loop.settings.protect:
        if not glob.startswith("!") and not any(test_files.matches(path, [glob]) for path in held):
            checkout.tell("warning", f"--protect {glob} matches no file yet.")
    for last in checkout.store.loops(checkout.project, 2)[1:]:
        if last.guard_refusals and last.state != "done" and last.tree == checkout.loop.base:
            checkout.tell(
                "tests", f"Loop {last.id} changed tests that nobody has approved, and this one starts from them."
            )
