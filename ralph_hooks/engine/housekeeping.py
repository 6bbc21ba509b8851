"""What Ralph itself does to the files around an iteration: --clean, --strict, --progress and --commit."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.core import messages
from ralph_hooks.core.evidence import Commit
from ralph_hooks.core.model import Change, Check
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.text import listed, one_line
from ralph_hooks.engine import safekeeping, secret_files
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.store import notes
from ralph_hooks.workspace import clean, commits, layout, progress, restore
from ralph_hooks.workspace.git import Git


class Work(NamedTuple):
    """What the agent did in this iteration, for the progress file and the commit message."""

    reply: str = ""
    changes: Sequence[Change] = ()
    gain: str = ""  # the numbers of a kept attempt


def prepare(checkout: Checkout) -> None:
    """Remember the progress file and the branch as they are when a loop starts or resumes."""
    loop = checkout.loop
    if loop.settings.progress and not _progress_copy(checkout).exists():
        progress.remember(checkout.project, _progress_copy(checkout))
    if loop.settings.commit and loop.role == "plain" and notes.COMMIT_BRANCH.read(checkout.store, loop.id) is None:
        notes.COMMIT_BRANCH.write(checkout.store, loop.id, Git(checkout.project).current_branch())


def _progress_copy(checkout: Checkout) -> Path:
    return checkout.snapshots.folder / f"progress-{checkout.loop.id}.md"


def note_existing_litter(checkout: Checkout) -> None:
    """Remember what matches --clean before the agent runs, since that is not the agent's."""
    if globs := checkout.loop.settings.clean:
        notes.BEFORE_CLEAN.write(checkout.store, checkout.loop.id, clean.matching(checkout.project, globs))


def remove_litter(checkout: Checkout) -> None:
    """Remove the files that match --clean and that this iteration made."""
    loop = checkout.loop
    if not loop.settings.clean:
        return
    there_before = {*notes.BEFORE_CLEAN.read(checkout.store, loop.id), *checkout.steering_files}
    matching = clean.matching(checkout.project, loop.settings.clean)
    new = [path for path in matching if path not in there_before and not path.endswith("/")]
    if not new:
        return

    # A new name may hold the user's content, moved. So it is saved first, and what cannot be saved stays.
    name = checkout.save(checkout.snapshots.take(new), f"before --clean in iteration {loop.finished + 1}")
    removed = [path for path in new if path not in checkout.snapshots.unprotected]
    restore.remove(checkout.project, removed)
    for folder in there_before:
        if folder.endswith("/") and any(path.startswith(folder) for path in removed):
            (checkout.project / folder).mkdir(parents=True, exist_ok=True)
    checkout.tell("warning", f"--clean removed {listed(removed) or 'nothing'} (kept in snapshot {name}).")


def restore_steering_files(checkout: Checkout, changes: Sequence[Change]) -> list[str]:
    """Put back a deleted prompt or .ralphrc, and return their names. The plan has rules of its own."""
    guarded = set(checkout.steering_files) - {checkout.loop.settings.plan}
    lost = [change.path for change in changes if change.status == "D" and change.path in guarded]
    if lost:
        restore.restore(checkout.snapshots, checkout.loop.tree, lambda tree: None, lost)
        checkout.tell("warning", f"{listed(lost)} was deleted, and is restored from the snapshot.")
    return lost


def revert(checkout: Checkout) -> None:
    """Undo this iteration, and keep its work as a snapshot."""
    number = checkout.loop.finished + 1
    saved = []

    def save(tree: str) -> None:
        saved.append(checkout.save(tree, f"iteration {number}, which --strict reverted"))

    ignored = safekeeping.ignored_at_start(checkout.snapshots, checkout.loop.id)
    restored = restore.restore(checkout.snapshots, checkout.loop.tree, save, spare=ignored.includes)
    said = f"Iteration {number} left a check broken and is reverted; "
    if restored.changed:
        said += f"snapshot {saved[0]} has its version of {listed(restored.changed)}."
    else:
        said += "it changed nothing."
    if left := restored.left + restored.spared:
        said += f" Left as they were: {listed(left)}."
    checkout.tell("refused", said)


def write_progress(checkout: Checkout, work: Work, checks: Sequence[Check], reverted: bool) -> None:
    loop = checkout.loop
    title = f"Loop {loop.id}, iteration {loop.finished + 1}"
    if loop.plan.current:
        title += f": {one_line(loop.plan.current.label)}"
    if reverted:
        title += " (reverted)"
    entry = progress.entry(title, work.changes, checks, work.reply)
    progress.append(checkout.project, _progress_copy(checkout), entry)


def commit(checkout: Checkout, work: Work, checks: Sequence[Check]) -> Commit:
    """Commit the iteration, through the user's git hooks."""
    loop = checkout.loop
    remove_litter(checkout)  # the checks may have made some
    before = checkout.take()
    refusal, secrets = _attempt_commit(checkout, work, checks)
    if secrets and secrets != notes.WARNED_SECRETS.read(checkout.store, loop.id):
        notes.WARNED_SECRETS.write(checkout.store, loop.id, secrets)
        checkout.tell("warning", messages.secrets_left_out(secrets))
    if refusal:
        checkout.tell("refused", f"The commit was refused: {one_line(refusal)}")
    return Commit(refusal, rewrote_files=checkout.take() != before)


def _attempt_commit(checkout: Checkout, work: Work, checks: Sequence[Check]) -> commits.Attempt:
    loop = checkout.loop
    branch = notes.COMMIT_BRANCH.read(checkout.store, loop.id)
    if branch is not None and (refusal := commits.refusal_off_branch(checkout.project, branch)):
        return commits.Attempt(refusal, [])
    theirs = notes.PERSONS_FILES.read(checkout.store, loop.id)
    if shared := [change.path for change in work.changes if change.path in theirs]:
        checkout.tell("warning", f"Not committed, as it has edits of yours besides the agent's: {listed(shared)}.")

    subject = loop.plan.current.label if loop.plan.current else commits.subject_from(work.reply, loop.task)
    if work.gain:
        subject = f"{work.gain}: {subject}"
    elif loop.settings.measure:
        # Git has a reverted attempt only if the agent has committed or staged it.
        if set(commits.pending(checkout.project).paths).isdisjoint(change.path for change in work.changes):
            return commits.Attempt("", [])
        subject = f"Revert: {subject}"
    elif loop.settings.progress and list(commits.pending(checkout.project).paths) == [layout.PROGRESS_FILE]:
        subject = "Update the progress file"  # the agent may have committed its work itself
    footer = f"Ralph loop {loop.id}, iteration {loop.finished + 1}: {one_line(loop.task, 100)}"
    exposed = _exposed_files(checkout)
    attempt = commits.commit(checkout.shell, commits.message(subject, work.reply, checks, footer), [*theirs, *exposed])
    return attempt._replace(secrets=[*attempt.secrets, *exposed])


def _exposed_files(checkout: Checkout) -> list[str]:
    """List the new files that must stay out of a commit, although their names do not say so."""
    is_secret = secret_files.recogniser(checkout.snapshots, checkout.loop.id)
    return [path for path in commits.pending(checkout.project, is_secret).secrets if not layout.is_secret(path)]
