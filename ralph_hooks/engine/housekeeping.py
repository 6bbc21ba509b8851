"""What Ralph itself does to the files around an iteration: --clean, --strict, --progress and --commit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ralph_hooks.core import check_text, messages
from ralph_hooks.core.evidence import Commit
from ralph_hooks.core.model import Change, Check
from ralph_hooks.core.text import listed, one_line, shorten, visible
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.store import notes
from ralph_hooks.workspace import clean, commits, progress
from ralph_hooks.workspace.restore import remove, restore


class Work(NamedTuple):
    """What the agent did in this iteration, for the progress file and the commit message."""

    reply: str = ""
    changes: Sequence[Change] = ()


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
    remove(checkout.project, removed)
    for folder in there_before:
        if folder.endswith("/") and any(path.startswith(folder) for path in removed):
            (checkout.project / folder).mkdir(parents=True, exist_ok=True)
    checkout.tell("warning", f"--clean removed {listed(removed) or 'nothing'} (kept in snapshot {name}).")


def restore_steering_files(checkout: Checkout, changes: Sequence[Change]) -> list[str]:
    """Put back a deleted prompt or .ralphrc, and return their names. The plan has rules of its own."""
    guarded = set(checkout.steering_files) - {checkout.loop.settings.plan}
    lost = [change.path for change in changes if change.status == "D" and change.path in guarded]
    if lost:
        restore(checkout.snapshots, checkout.loop.tree, lambda tree: None, lost)
        checkout.tell("warning", f"{listed(lost)} was deleted, and is restored from the snapshot.")
    return lost


def revert(checkout: Checkout) -> None:
    """Undo this iteration, and keep its work as a snapshot."""
    number = checkout.loop.finished + 1
    saved = []

    def save(tree: str) -> None:
        saved.append(checkout.save(tree, f"iteration {number}, which --strict reverted"))

    restored = restore(checkout.snapshots, checkout.loop.tree, save)
    said = f"Iteration {number} left a check broken and is reverted; "
    if restored.changed:
        said += f"snapshot {saved[0]} has its version of {listed(restored.changed)}."
    else:
        said += "it changed nothing."
    if restored.left:
        said += f" Left as they were: {listed(restored.left)}."
    checkout.tell("refused", said)


def write_progress(checkout: Checkout, work: Work, checks: Sequence[Check], reverted: bool) -> None:
    loop = checkout.loop
    title = f"Loop {loop.id}, iteration {loop.finished + 1}"
    if loop.plan.current:
        title += f": {one_line(loop.plan.current.label)}"
    if reverted:
        title += " (reverted)"
    entry = progress.entry(title, work.changes, checks, work.reply)
    progress.append(checkout.project, checkout.snapshots.folder / f"progress-{loop.id}.md", entry)


def commit(checkout: Checkout, work: Work, checks: Sequence[Check]) -> Commit:
    """Commit the iteration, through the user's git hooks."""
    loop = checkout.loop
    remove_litter(checkout)  # the checks may have made some
    before = checkout.take()
    refusal, secrets = commits.commit(checkout.shell, _commit_message(checkout, work.reply, checks))
    if secrets and secrets != notes.WARNED_SECRETS.read(checkout.store, loop.id):
        notes.WARNED_SECRETS.write(checkout.store, loop.id, secrets)
        checkout.tell("warning", messages.secrets_left_out(secrets))
    if refusal:
        checkout.tell("refused", f"The commit was refused: {one_line(refusal)}")
    return Commit(refusal, rewrote_files=checkout.take() != before)


def _commit_message(checkout: Checkout, reply: str, checks: Sequence[Check]) -> str:
    loop = checkout.loop
    prose = [line for line in reply.split("\n") if line.strip() and not line.lstrip().startswith(("<", "-", "`"))]
    subject = loop.plan.current.label if loop.plan.current else next(iter(prose), loop.task)
    paragraphs = [
        one_line(subject.strip("#* "), 72),
        shorten(reply.strip(), 1500),
        "\n".join(check_text.result(check) for check in checks),
        f"Ralph loop {loop.id}, iteration {loop.finished + 1}: {one_line(loop.task, 100)}",
    ]
    return visible("\n\n".join(filter(None, paragraphs)))
