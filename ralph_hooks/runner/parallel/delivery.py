"""Delivering a parallel run's result: bringing the branch of its checkout up to what has landed."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Loop
from ralph_hooks.engine.branch import Branch
from ralph_hooks.runner.parallel.ledger import Ledger
from ralph_hooks.runner.parallel.repository import INTEGRATION, uncommitted
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import worktrees
from ralph_hooks.workspace.snapshots import Snapshots


def deliver(ledger: Ledger, run: Loop, branch: Branch | None) -> str:
    """Deliver the result, and delete the integration branch. Returns why not, if the work must stay there."""
    repository = ledger.repository
    try:
        why_not = fast_forward(ledger, run, branch)
        if not why_not and repository.tip_of(INTEGRATION) == ledger.tip:
            repository.delete_branch(INTEGRATION)
    except RalphError:
        return "git cannot reach your checkout"
    return why_not


def fast_forward(ledger: Ledger, run: Loop, branch: Branch | None) -> str:
    """Bring the checkout up to the tip. Returns why not, if it must stay where it is."""
    if ledger.tip == ledger.start:
        return ""
    repository = ledger.repository
    ours = list(run.artefacts)
    replaceable = _as_the_checks_made_them(repository.home, run)
    if branch:
        ours = uncommitted(repository.project)  # git itself refuses to overwrite any that a person has edited
        untouched = worktrees.untouched(repository.top, branch.note.made)
        replaceable += [path for path in ours if repository.from_top(path) in untouched]
        if ledger.plan_name not in ledger.loose:
            replaceable.append(ledger.plan_name)  # the ledger has all that this copy had, and its dropped tasks
    return repository.deliver(ledger.branch, ledger.start, ledger.tip, ours, replaceable)


def _as_the_checks_made_them(home: Path, run: Loop) -> list[str]:
    """List the files that the first checks created in the checkout, and that nobody has changed since."""
    project = Path(run.project)
    snapshots = Snapshots(home, project)
    after_checks = snapshots.kept_tree(run.id, "start-0")
    if not after_checks:
        return []
    return [path for path in run.artefacts if read_if_present(project / path) == snapshots.read(after_checks, path)]
