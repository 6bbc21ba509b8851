"""Removing what a stopped run has left in the user's repository, for `ralph prune`."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.core.model import Loop
from ralph_hooks.runner.parallel import crash_recovery
from ralph_hooks.runner.parallel.repository import Repository
from ralph_hooks.system.files import remove_tree
from ralph_hooks.workspace.git import top_level


def forget(home: Path, run: Loop) -> list[str]:
    """Remove a stopped run's worktrees and spent branches. Returns the branches kept, as HEAD lacks their work."""
    if run.active or not run.settings.parallel:
        return []
    repository = Repository(Path(run.project), home, run.id)
    kept = []
    if top_level(repository.project):
        crash_recovery.clear(repository)
        for name in {*repository.branch_names(), *repository.worktree_names()}:
            repository.remove_worktree(name)
        kept = _delete_merged_branches(repository)
    remove_tree(repository.folder)
    return kept


def _delete_merged_branches(repository: Repository) -> list[str]:
    """Delete the run's branches that HEAD contains, and return the others."""
    kept = []
    for name in repository.branch_names():
        if repository.contains(repository.head().commit, repository.tip_of(name)):
            repository.delete_branch(name)
        else:
            kept.append(repository.branch(name))
    return kept
