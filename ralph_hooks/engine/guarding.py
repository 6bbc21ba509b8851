"""The test guard's place in a loop: what it compares with, when it can run, and what it reports."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.evidence import Guard
from ralph_hooks.core.text import listed
from ralph_hooks.engine.site import Site, neighbours
from ralph_hooks.workspace import guard, guarded


def examine(site: Site, tree: str, commands: Sequence[str]) -> Guard | None:
    """Why these checks' passing cannot be accepted, if it cannot."""
    loop, settings, base = site.loop, site.loop.settings, site.loop.guard_base or site.loop.base
    if not commands or not base:
        return None

    def rescue(edited: str, paths: list[str]) -> None:
        name = site.save(edited, "during the test guard's second run")
        site.tell("warning", f"{listed(paths)} changed while the old tests were in place; snapshot {name} has that.")

    exempt = {*(path for path in loop.artefacts if not guarded.is_config(path)), settings.plan, *loop.conflicts}
    found = guard.suspects(site.snapshots, base, tree, commands, settings.protect, exempt)
    if (found.names or found.added) and not settings.allow_test_changes:
        others = neighbours(site.store, loop)
        if others and not found.names:
            site.tell(
                "tests", f"The checks were not run without the new {listed(found.added)}, as the folder is shared."
            )
            return None
        obstacle = (
            f"loop {others[0].id} shares the folder, so run `ralph cancel {others[0].id}` or wait" if others else ""
        )
        failure = (
            None if others else guard.second_run(site.snapshots, loop.id, base, found, site.shell, commands, rescue)
        )
        if failure or obstacle:
            verdict = guard.verdict(site.snapshots, base, tree, found, failure, obstacle)
            site.tell("tests", f"The agent changed {listed(verdict.files, 20)}.")
            return verdict
    if found.names:
        how = "as allowed" if settings.allow_test_changes else "and the old tests pass too"
        site.tell("tests", f"The agent changed {listed(found.names, 20)}, {how}.")
    return None


def rebased(site: Site, now: str) -> str:
    """The guard's base for a loop that resumes. What a person changed meanwhile is not the agent's doing."""
    loop = site.loop
    if not loop.settled or now == loop.tree:
        return loop.guard_base
    base = site.snapshots.grafted(loop.guard_base or loop.base, loop.tree, now)
    site.snapshots.keep(loop.id, f"guard-{loop.epoch}", base)
    if tests := [path for path in site.snapshots.differences(loop.tree, now) if guarded.is_test(path)]:
        site.tell("tests", f"{listed(tests)} changed while the loop was stopped, and now counts as it is.")
    return base


def warn_at_start(site: Site) -> None:
    held = site.snapshots.paths(site.loop.base) if site.loop.settings.protect and site.loop.base else []
    for glob in site.loop.settings.protect:
        if not glob.startswith("!") and not any(guarded.matches(path, [glob]) for path in held):
            site.tell("warning", f"--protect {glob} matches no file yet.")
    for last in site.store.loops(site.project, 2)[1:]:
        if last.guard_refusals and last.state != "done" and last.tree == site.loop.base:
            site.tell("tests", f"Loop {last.id} changed tests that nobody has approved, and this one starts from them.")
