"""What Ralph itself does to the files around an iteration: --clean, --strict, --progress and --commit."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import feedback, messages
from ralph_hooks.core.evidence import Evidence
from ralph_hooks.core.model import Change, Loop
from ralph_hooks.core.text import listed, one_line, shorten, visible
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.workspace import clean, commits, progress
from ralph_hooks.workspace.restore import remove, restore


def rewriting_option(loop: Loop) -> str:
    """The option for which a loop needs its folder to itself, if any."""
    return next((f"--{name}" for name in ("strict", "commit", "clean") if getattr(loop.settings, name)), "")


def note_existing_litter(checkout: Checkout) -> None:
    if globs := checkout.loop.settings.clean:
        checkout.store.set_note(checkout.loop.id, "clean", clean.matching(checkout.project, globs))


def remove_litter(checkout: Checkout) -> None:
    if not (globs := checkout.loop.settings.clean):
        return
    there_before = {*checkout.store.note(checkout.loop.id, "clean"), *checkout.steering_files}
    if new := [
        path for path in clean.matching(checkout.project, globs) if path not in there_before and path[-1] != "/"
    ]:
        # A new name may hold the user's content, moved. So it is saved first, and what cannot be saved stays.
        name = checkout.save(checkout.snapshots.take(new), f"before --clean in iteration {checkout.loop.finished + 1}")
        new = [path for path in new if path not in checkout.snapshots.unprotected]
        remove(checkout.project, new)
        for folder in (path for path in there_before if path.endswith("/") and any(n.startswith(path) for n in new)):
            (checkout.project / folder).mkdir(parents=True, exist_ok=True)
        checkout.tell("warning", f"--clean removed {listed(new) or 'nothing'} (kept in snapshot {name}).")


def restore_steering_files(checkout: Checkout, changes: Sequence[Change]) -> list[str]:
    """Returns the deleted prompt or .ralphrc that it put back."""
    lost = [change.path for change in changes if change.status == "D" and change.path in checkout.steering_files]
    if lost := [path for path in lost if path != checkout.loop.settings.plan]:
        restore(checkout.snapshots, checkout.loop.tree, lambda tree: None, lost)
        checkout.tell("warning", f"{listed(lost)} was deleted, and is restored from the snapshot.")
    return lost


def revert(checkout: Checkout) -> None:
    number, names = checkout.loop.finished + 1, list[str]()
    why = f"iteration {number}, which --strict reverted"
    result = restore(checkout.snapshots, checkout.loop.tree, lambda tree: names.append(checkout.save(tree, why)))
    left = f" Left as they were: {listed(result.left)}." if result.left else ""
    kept = (
        f"snapshot {names[0]} has its version of {listed(result.changed)}" if result.changed else "it changed nothing"
    )
    checkout.tell("refused", f"Iteration {number} left a check broken and is reverted; {kept}.{left}")


def write_progress(checkout: Checkout, changes: Sequence[Change], evidence: Evidence) -> None:
    loop = checkout.loop
    task = f": {one_line(loop.plan.current.label)}" if loop.plan.current else ""
    title = f"Loop {loop.id}, iteration {loop.finished + 1}{task}{' (reverted)' if evidence.reverted else ''}"
    entry = progress.entry(title, changes, evidence.checks, evidence.turn.reply)
    progress.append(checkout.project, checkout.snapshots.folder / f"progress-{loop.id}.md", entry)


def commit(checkout: Checkout, evidence: Evidence) -> str:
    """Returns why the commit was refused, if it was."""
    loop, reply = checkout.loop, evidence.turn.reply
    prose = [line for line in reply.split("\n") if line.strip() and not line.lstrip().startswith(("<", "-", "`"))]
    subject = loop.plan.current.label if loop.plan.current else next(iter(prose), loop.task)
    body = [
        shorten(reply.strip(), 1500),
        "\n".join(feedback.verdict(check) for check in evidence.checks),
        f"Ralph loop {loop.id}, iteration {loop.finished + 1}: {one_line(loop.task, 100)}",
    ]
    message = visible("\n\n".join(filter(None, [one_line(subject.strip("#* "), 72), *body])))
    refusal, secrets = commits.commit(checkout.shell, message)
    if secrets and secrets != checkout.store.note(loop.id, "secrets"):
        checkout.store.set_note(loop.id, "secrets", secrets)
        checkout.tell("warning", messages.secrets_left_out(secrets))
    if refusal:
        checkout.tell("refused", f"The commit was refused: {one_line(refusal)}")
    return refusal
