"""Commits in the user's own repository: for --commit, --backup, a worker's task and a landing."""

from ralph_hooks.workspace.commits.backups import backup
from ralph_hooks.workspace.commits.builder import Attempt, commit, create, message, subject_from, without_closing
from ralph_hooks.workspace.commits.readiness import refusal_off_branch, require_ready, require_unlocked
from ralph_hooks.workspace.commits.staging import Pending, pending, stage, with_conflict_markers

__all__ = [
    "Attempt",
    "Pending",
    "backup",
    "commit",
    "create",
    "message",
    "pending",
    "refusal_off_branch",
    "require_ready",
    "require_unlocked",
    "stage",
    "subject_from",
    "with_conflict_markers",
    "without_closing",
]
