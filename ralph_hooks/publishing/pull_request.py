"""The steps of `ralph pr`. All that can be checked is checked before the push, which cannot be taken back."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.engine import branch_commits
from ralph_hooks.publishing import description
from ralph_hooks.publishing.github import Repository
from ralph_hooks.publishing.remote import Remote
from ralph_hooks.store import Store

_MOST_LOOPS = 10  # of one branch, in one description


class Published(NamedTuple):
    url: str
    sentence: str


def describe(store: Store, loop: Loop) -> description.Description:
    """Describe all the work on a loop's branch."""
    if loop.role == "worker":
        raise UsageError(f"Loop {loop.id} is part of a parallel run. Use `ralph pr {loop.parent}`.")
    if not loop.branch:
        raise UsageError(
            f"Loop {loop.id} worked in your checkout, so it has no branch to push. "
            "Commit and push its work yourself, or run the next loop with --branch NAME."
        )
    loops = [each for each in store.loops(Path(loop.user_folder)) if each.branch == loop.branch]
    return description.describe(store, loops[:_MOST_LOOPS] or [loop])


def require_ready(folder: Path, settings: Settings) -> None:
    """Refuse --pr before the run, if it would fail after it."""
    if not settings.pr:
        return
    if not settings.branch:
        raise UsageError("--pr needs a branch to push. Add --branch NAME.")
    _repository(Remote(folder, settings.branch))


def publish(store: Store, loop: Loop, base: str = "") -> Published:
    """Push a loop's branch, and open or update its pull request."""
    branch_commits.catch_up(store, loop)  # a runner that was killed may have left work uncommitted
    text = describe(store, loop)
    remote = Remote(Path(loop.user_folder), loop.branch)
    remote.require_branch()
    remote.require_no_secrets()
    repository = _repository(remote)
    existing = repository.find(loop.branch)
    base = base or remote.base(repository.default_branch)
    if not existing and remote.commits_ahead(base) == 0:
        raise UsageError(f"Branch {loop.branch} has no commit that {base} lacks, so there is nothing to review.")

    remote.push()
    kind = "draft pull request" if text.is_draft else "pull request"
    try:
        if existing:
            repository.update(existing, text.title, description.placed_in(existing.body, text.body), text.is_draft)
            return Published(existing.url, f"Pushed {loop.branch} and updated its {kind}: {existing.url}")
        url = repository.create(loop.branch, base, text.title, description.placed_in("", text.body), text.is_draft)
    except RalphError as error:
        raise RalphError(f"Branch {loop.branch} was pushed, but {error} Then run `ralph pr` again.") from None
    return Published(url, f"Pushed {loop.branch} and opened a {kind} into {base}: {url}")


def _repository(remote: Remote) -> Repository:
    repository = Repository(remote.git.folder, remote.address_for_gh())
    if remote.branch == repository.default_branch:
        raise UsageError(
            f"{remote.branch} is the default branch of {repository.url}, so a push would skip the review. "
            "Give --branch another name."
        )
    return repository
