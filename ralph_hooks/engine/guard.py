"""The work on the files behind the proof and the test guard. What it means is decided in core/gates/."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ralph_hooks.core import runs
from ralph_hooks.core.evidence import Comparison, Need, Proof
from ralph_hooks.core.model import Loop
from ralph_hooks.core.runs import Run
from ralph_hooks.core.text import listed
from ralph_hooks.engine import sharing
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.system.digest import sha1
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import globs, layout, results
from ralph_hooks.workspace.guard import remarks, rerun, suspects, test_files, test_sections

_DIFF_SHOWN = 3000  # bytes
_FILES_DIFFED = 50


class _OldCode(NamedTuple):
    """How to put the old code beside the new tests."""

    put_back: list[str]
    contents: dict[str, bytes]  # files that hold both: the old file with the new tests in it
    has_new_tests: bool


def run(checkout: Checkout, command: str) -> Run:
    """Run a check on the files as they are, and learn each test's result."""
    return runs.from_results(*results.run(checkout.shell, command, checkout.loop.settings.results))


def compare(checkout: Checkout, proof: Proof, base: str) -> Comparison:
    loop = checkout.loop
    differences = _differences(checkout, proof, base)
    if not differences:
        return Comparison(approval_holds=_approval_holds(checkout))
    found = _suspects(checkout, proof, base)
    old_code = _old_code(checkout, proof, base)
    others = sharing.neighbours(checkout.store, loop)
    commands = _commands(loop, proof)
    comparison = Comparison(
        changed=tuple(found.names),
        added=tuple(found.added),
        deleted=tuple(path for path in found.names if differences.get(path) == "D"),
        checks_of_added=tuple(check for check in commands if rerun.names_only_new_tests(check, found.added)),
        code=bool(old_code.put_back or old_code.contents),
        tests=old_code.has_new_tests,
        approval_holds=_approval_holds(checkout),
        shared_with=others[0].id if others else "",
    )
    if base == loop.old_tree and proof.occasion != "landing" and loop.role != "worker":
        said = remarks.list_remarks(checkout.snapshots, base, proof.tree, commands, loop.created)
        comparison = comparison._replace(remarks=tuple(said))
    if not comparison.files:
        return comparison
    return comparison._replace(
        diff=checkout.snapshots.diff(base, proof.tree, _DIFF_SHOWN, comparison.files[:_FILES_DIFFED]),
        digests={path: _digest(checkout, path) for path in comparison.files},
    )


def run_on_old_files(checkout: Checkout, proof: Proof, need: Need) -> Run:
    """Run a check with the old tests, with the old code, or with both."""
    if sharing.neighbours(checkout.store, checkout.loop):
        return Run(skipped=True)
    runner = _rerun(checkout, proof, need.base, lambda command: run(checkout, command))
    if need.files == "old tests":
        return runner.with_old_tests(need.command, _suspects(checkout, proof, need.base))
    if need.files == "old code":
        old_code = _old_code(checkout, proof, need.base)
        return runner.with_files(need.command, old_code.put_back, old_code.contents)
    return runner.with_files(need.command, list(_differences(checkout, proof, need.base)), {})


def run_on_snapshot(checkout: Checkout, proof: Proof, need: Need, how: Callable[[str], Run]) -> Run:
    """Run a command in the way given, with all of an earlier snapshot's files in place."""
    put_back = list(_differences(checkout, proof, need.base))
    return _rerun(checkout, proof, need.base, how).with_files(need.command, put_back, {})


def _rerun(checkout: Checkout, proof: Proof, base: str, how: Callable[[str], Run]) -> rerun.Rerun:
    def rescue(tree: str, paths: list[str]) -> None:
        name = checkout.save(tree, "during a run on older files")
        checkout.tell("warning", f"{listed(paths)} changed while older files were in place; snapshot {name} has that.")

    loop = checkout.loop
    work = _differences(checkout, proof, base)
    return rerun.Rerun(checkout.snapshots, loop.id, checkout.shell.mark, base, how, rescue, work, loop.artefacts)


def _differences(checkout: Checkout, proof: Proof, base: str) -> Mapping[str, str]:
    """Find what the agent has changed, leaving out the plan, its notes and what the checks write."""
    loop = checkout.loop
    not_work = {*checkout.steering_files, *loop.artefacts}
    return {
        path: status
        for path, status in checkout.snapshots.differences(base, proof.tree).items()
        if (path not in not_work or test_files.is_config(path)) and not layout.is_notes(path)
    }


def _old_code(checkout: Checkout, proof: Proof, base: str) -> _OldCode:
    """Whatever the guard watches stays as the agent left it, and so does any other test."""
    snapshots = checkout.snapshots
    found = _suspects(checkout, proof, base, honour_approval=False)
    old_code = _OldCode([], {}, has_new_tests=False)
    for path, status in _differences(checkout, proof, base).items():
        if path in found.altered or test_files.is_test(path) or test_files.is_config(path):
            old_code = old_code._replace(has_new_tests=True)
        elif path.endswith(".rs") and status == "M":
            old = snapshots.read(base, path) or b""
            new = snapshots.read(proof.tree, path) or b""
            content = test_sections.with_test_modules_of(new, code=old)
            old_code = old_code._replace(has_new_tests=old_code.has_new_tests or content != old)
            if not test_sections.has_same_code(old, new):
                old_code.contents[path] = content
        else:
            old_code.put_back.append(path)
    return old_code


def _commands(loop: Loop, proof: Proof) -> list[str]:
    own_checks = [task.check for task in proof.tasks or () if task.done and task.check]
    return list(dict.fromkeys([*loop.settings.verify, *own_checks]))


def _suspects(checkout: Checkout, proof: Proof, base: str, honour_approval: bool = True) -> suspects.Suspects:
    loop = checkout.loop
    # A worker has to rewrite the files that it was given with conflict markers.
    exempt = {loop.settings.plan, *loop.conflicts}
    exempt.update(path for path in loop.artefacts if not test_files.is_config(path))
    if honour_approval and _approval_holds(checkout):
        exempt.update(loop.approved.files)
    commands = _commands(loop, proof)
    return suspects.find_suspects(checkout.snapshots, base, proof.tree, commands, loop.settings.protect, exempt)


def _approval_holds(checkout: Checkout) -> bool:
    return all(_digest(checkout, path) == digest for path, digest in checkout.loop.approved.files.items())


def _digest(checkout: Checkout, path: str) -> str:
    content = read_if_present(checkout.project / path)
    return "" if content is None else sha1(content).hexdigest()


def with_persons_edits(checkout: Checkout, before: str, after: str, name: str) -> Loop:
    """Move the snapshots that the work is compared with, so that a person's edits are not the agent's doing."""
    loop = checkout.loop
    snapshots = checkout.snapshots
    loop = loop._replace(guard_base=snapshots.grafted(loop.old_tree, before, after))
    snapshots.keep(loop.id, f"guard-{name}", loop.guard_base)
    if loop.task_base:
        loop = loop._replace(task_base=snapshots.grafted(loop.task_base, before, after))
        snapshots.keep(loop.id, f"task-{name}", loop.task_base)
    return loop


def rebased(checkout: Checkout, now: str) -> Loop:
    """Take in what a person has changed while the loop was stopped."""
    loop = checkout.loop
    if not loop.settled or now == loop.tree:
        return loop
    if tests := [path for path in checkout.snapshots.differences(loop.tree, now) if test_files.is_test(path)]:
        checkout.tell("tests", f"{listed(tests)} changed while the loop was stopped, and now counts as it is.")
    return with_persons_edits(checkout, loop.tree, now, str(loop.epoch))


def warn_at_start(checkout: Checkout) -> None:
    loop = checkout.loop
    patterns = [glob for glob in loop.settings.protect if not glob.startswith("!")]
    held = checkout.snapshots.paths(loop.base) if patterns and loop.base else []
    for glob in patterns:
        if not any(globs.matches(path, [glob]) for path in held):
            checkout.tell("warning", f"--protect {glob} matches no file yet.")

    for last in checkout.store.loops(checkout.project, 2)[1:]:
        if (last.guard_refusals or last.pending) and last.state != "done" and last.tree == loop.base:
            warning = f"Loop {last.id} changed tests that nobody has approved, and this one starts from them."
            checkout.tell("tests", warning)
