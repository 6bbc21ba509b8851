"""Removing what a stopped run has left in the user's repository, for `ralph prune`."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.core.model import Loop
from ralph_hooks.runner.parallel import crash_recovery, worktree
from ralph_hooks.runner.parallel.notes import LedgerNote, Slot, WorktreeNote
from ralph_hooks.runner.parallel.repository import Repository
from ralph_hooks.store import Store
from ralph_hooks.system.files import remove_tree
from ralph_hooks.workspace import worktrees
from ralph_hooks.workspace.git import top_level


def forget(home: Path, run: Loop) -> list[str]:
    """Remove a stopped run's worktrees and spent branches. Returns the branches kept, as their work is not merged.

    What a worktree has that its branch lacks is committed first. One with files that no commit can carry stays.
    """
    if run.active or not run.settings.parallel:
        return []
    repository = Repository.of(home, run)
    if not top_level(repository.project):
        remove_tree(repository.folder)
        return []
    crash_recovery.clear(repository)
    staying = _commit_open_tasks(repository, run)
    for name in {*repository.branch_names(), *repository.worktree_names()} - staying:
        repository.remove_worktree(name)
    kept = _delete_merged_branches(repository, staying)
    repository.tidy()
    return kept


def worktrees_left(home: Path, run: Loop) -> list[Path]:
    repository = Repository.of(home, run)
    return [repository.folder / name for name in repository.worktree_names()]


def _commit_open_tasks(repository: Repository, run: Loop) -> set[str]:
    """Commit whatever the open tasks' worktrees hold. Returns the names of those that hold more than that."""
    staying = set()
    with Store(repository.home) as store:
        ledger = LedgerNote.load(store, run.id)
        for slot in ledger.slots.values() if ledger else ():
            note = WorktreeNote.load(store, run.id, slot.name)
            has_worktree = (repository.folder / slot.name / ".git").exists()
            if note and has_worktree and not _commit_all(repository, slot, note, run.settings.plan):
                staying.add(slot.name)
    return staying


def _commit_all(repository: Repository, slot: Slot, note: WorktreeNote, plan_name: str) -> bool:
    """Commit a worktree's files, and say if that took them all."""
    folder = repository.folder / slot.name
    if any(path not in note.made for path in worktrees.nested(folder, slot.base)):
        return False
    leaving = worktree.left_out(repository, slot, note, plan_name)
    secrets = worktree.commit(repository, slot, leaving, "Changes left in Ralph's worktree").secrets
    return all(path in leaving for path in secrets)


def _delete_merged_branches(repository: Repository, staying: set[str]) -> list[str]:
    """Delete the run's branches that HEAD contains, and return the others."""
    kept = []
    for name in repository.branch_names():
        if name not in staying and repository.contains(repository.head().commit, repository.tip_of(name)):
            repository.delete_branch(name)
        else:
            kept.append(repository.branch(name))
    return kept
