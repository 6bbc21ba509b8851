"""The test guard's work on the files. What its answers mean is decided in core/gates/old_tests.py."""

from __future__ import annotations

from ralph_hooks.core.evidence import Comparison, Proof, Run
from ralph_hooks.core.text import listed
from ralph_hooks.engine import sharing
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.workspace import globs
from ralph_hooks.workspace.guard import rerun, suspects, test_files

_DIFF_SHOWN = 3000  # bytes
_FILES_DIFFED = 50


def compare(checkout: Checkout, proof: Proof, base: str) -> Comparison:
    found = _suspects(checkout, proof, base)
    comparison = Comparison(tuple(found.names), tuple(found.added))
    if not comparison.files:
        return comparison
    others = sharing.neighbours(checkout.store, checkout.loop)
    return comparison._replace(
        diff=checkout.snapshots.diff(base, proof.tree, _DIFF_SHOWN, comparison.files[:_FILES_DIFFED]),
        shared_with=others[0].id if others else "",
    )


def run_with_old_tests(checkout: Checkout, proof: Proof, command: str, base: str) -> Run:
    def rescue(tree: str, paths: list[str]) -> None:
        name = checkout.save(tree, "during the test guard's second run")
        checkout.tell(
            "warning", f"{listed(paths)} changed while the old tests were in place; snapshot {name} has that."
        )

    runner = rerun.Rerun(checkout.snapshots, checkout.shell, checkout.loop.id, base, rescue)
    return runner.with_old_tests(command, _suspects(checkout, proof, base))


def _suspects(checkout: Checkout, proof: Proof, base: str) -> suspects.Suspects:
    loop = checkout.loop
    own_checks = [task.check for task in proof.tasks or () if task.done and task.check]
    commands = list(dict.fromkeys([*loop.settings.verify, *own_checks]))
    # A worker has to rewrite the files that it was given with conflict markers.
    exempt = {loop.settings.plan, *loop.conflicts}
    exempt.update(path for path in loop.artefacts if not test_files.is_config(path))
    return suspects.find_suspects(checkout.snapshots, base, proof.tree, commands, loop.settings.protect, exempt)


def rebased(checkout: Checkout, now: str) -> str:
    """Give the guard's base for a loop that resumes. What a person changed meanwhile is not the agent's doing."""
    loop = checkout.loop
    snapshots = checkout.snapshots
    if not loop.settled or now == loop.tree:
        return loop.guard_base
    base = snapshots.grafted(loop.guard_base or loop.base, loop.tree, now)
    snapshots.keep(loop.id, f"guard-{loop.epoch}", base)
    if tests := [path for path in snapshots.differences(loop.tree, now) if test_files.is_test(path)]:
        checkout.tell("tests", f"{listed(tests)} changed while the loop was stopped, and now counts as it is.")
    return base


def warn_at_start(checkout: Checkout) -> None:
    loop = checkout.loop
    patterns = [glob for glob in loop.settings.protect if not glob.startswith("!")]
    held = checkout.snapshots.paths(loop.base) if patterns and loop.base else []
    for glob in patterns:
        if not any(globs.matches(path, [glob]) for path in held):
            checkout.tell("warning", f"--protect {glob} matches no file yet.")

    for last in checkout.store.loops(checkout.project, 2)[1:]:
        if last.guard_refusals and last.state != "done" and last.tree == loop.base:
            warning = f"Loop {last.id} changed tests that nobody has approved, and this one starts from them."
            checkout.tell("tests", warning)
