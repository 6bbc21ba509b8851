"""The work on the files behind a review. What it means is decided in core/gates/review.py."""

from __future__ import annotations

from ralph_hooks.core import review_prompt
from ralph_hooks.core.evidence import Diff, Need, Proof
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import listed
from ralph_hooks.engine import safekeeping, secret_files
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.system.digest import sha1
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import Interrupted
from ralph_hooks.workspace.git import split
from ralph_hooks.workspace.restore import restore
from ralph_hooks.workspace.snapshots.records import NOTES

LONGEST_DIFF = 60_000  # bytes
_LONGEST_OF_ONE_FILE = 30_000
_MOST_FILES_SHOWN = 100


def identify(checkout: Checkout, proof: Proof, need: Need) -> str:
    """Give a digest of the requirements and the files, which a tick, a note or a check's output does not change."""
    loop = checkout.loop
    task_ids = set(need.task_ids)
    tasks = [task for task in proof.tasks or () if task.id in task_ids]
    not_work = _not_work(loop)
    parts = [review_prompt.requirements(loop, tasks)]
    for entry in split(checkout.snapshots.reader("ls-tree", "-r", "-z", proof.tree)):
        path = entry.partition("\t")[2]
        if path not in not_work and not layout.is_notes(path):
            parts.append(entry)
    return sha1(ascii(parts).encode()).hexdigest()


def _not_work(loop: Loop) -> set[str]:
    return {NOTES, loop.settings.plan, *loop.artefacts}


def diff(checkout: Checkout, proof: Proof, base: str) -> Diff:
    """Show the changes. The smallest go first, so that one generated file cannot crowd out the rest."""
    snapshots = checkout.snapshots
    not_work = _not_work(checkout.loop)
    changes = sorted(snapshots.changes(base, proof.tree), key=lambda change: change.added + change.removed)
    paths = [change.path for change in changes if change.path not in not_work and not layout.is_notes(change.path)]

    is_secret = secret_files.recogniser(snapshots, checkout.loop.id)
    shown: dict[str, str] = {}
    cut = []
    room = LONGEST_DIFF
    for path in paths:
        if is_secret(path):
            continue
        if room <= 0 or len(shown) == _MOST_FILES_SHOWN:
            cut.append(path)
            continue
        # The second pattern is for a file that has replaced a folder, whose old contents may be secret.
        only = (f":(literal){path}", f":(exclude,literal){path}/")
        limit = min(room, _LONGEST_OF_ONE_FILE)
        output, is_cut = snapshots.reader.head(limit, "diff-tree", "-r", "-p", base, proof.tree, "--", *only)
        room -= len(output)
        shown[path] = output.decode(errors="replace").rpartition("\n")[0]
        if is_cut:
            cut.append(path)
    text = "\n".join(shown[path] for path in sorted(shown))
    changed = sorted(change.path for change in changes)
    return Diff(
        text,
        cut=tuple(sorted(cut)),
        secrets=tuple(filter(is_secret, changed)),
        outputs=tuple(path for path in changed if path in checkout.loop.artefacts and not is_secret(path)),
        notes=tuple(filter(layout.is_notes, changed)),
    )


def put_back(checkout: Checkout) -> list[str]:
    """Undo whatever has changed during a review. Returns those of the files that no check writes."""
    loop = checkout.loop
    held = loop.reviewing.held_turn
    assert held
    snapshots = checkout.snapshots
    changed = snapshots.differences(held.left_tree, checkout.take())
    if not changed:
        return []
    if checkout.is_stopped():
        raise Interrupted  # the folder may be the user's again

    def save(tree: str) -> None:
        name = checkout.save(tree, f"as the review of iteration {loop.finished + 1} left it")
        checkout.tell(
            "warning", f"Put back as before the review: {listed(list(changed))}. Snapshot {name} has the changes."
        )

    restore(snapshots, held.left_tree, save, spare=safekeeping.ignored_at_start(snapshots, loop.id).includes)
    return [path for path in changed if path not in loop.artefacts]
