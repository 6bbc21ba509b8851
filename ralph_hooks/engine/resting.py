"""The times when no agent runs: between turns, in a wait, and while a loop is stopped.

Whatever changes then is a person's. To tell it apart, a `Rest` records the folder when the agent stops, and is used
up before the agent runs again. Without one, every change counts as the agent's.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.engine import safekeeping
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.store import notes
from ralph_hooks.store.records import pack, unpack
from ralph_hooks.workspace import clean, commits
from ralph_hooks.workspace.git import Git, GitError
from ralph_hooks.workspace.snapshots import Watcher


class Rest(NamedTuple):
    """The folder as the agent left it."""

    tree: str = ""
    litter: tuple[str, ...] = ()  # what matched --clean
    branch: str = ""  # the one that was checked out, for --commit
    lost: tuple[str, ...] | None = None  # `Losses.keys`; looked for only when the rest may be long


class CutShort(NamedTuple):
    """What the agent had changed when an iteration was stopped. No iteration's record has it."""

    iteration: int
    task: str  # its label
    before: str  # snapshots
    after: str


def _parse_cut_short(stored: list[dict[str, Any]] | None) -> list[CutShort]:
    return [unpack(CutShort, each) for each in stored or ()]


def _parse(stored: dict[str, Any] | None) -> Rest | None:
    return unpack(Rest, stored) if stored else None


REST: notes.Note[Rest | None] = notes.Note("rest", _parse, pack)
CUT_SHORT = notes.Note("cut short", _parse_cut_short, lambda records: [pack(each) for each in records])


def note_cut_short(checkout: Checkout, now: str) -> None:
    """Remember which task the work of a stopped iteration was for. Call it before `take_in_edits`."""
    loop = checkout.loop
    if loop.settled or loop.role != "plain" or not loop.plan.current:
        return
    rest = REST.read(checkout.store, loop.id)
    record = CutShort(loop.finished + 1, loop.plan.current.label, loop.tree, rest.tree if rest else now)
    known = CUT_SHORT.read(checkout.store, loop.id)
    if record.before != record.after and record not in known:
        checkout.snapshots.keep(loop.id, f"cut-{len(known)}", record.after)
        CUT_SHORT.write(checkout.store, loop.id, [*known, record])


def begin(checkout: Checkout, tree: str) -> None:
    """Record that the agent has stopped, and has left the snapshot `tree`."""
    loop = checkout.loop
    if not tree or loop.role != "plain":  # the agents of a parallel run work elsewhere
        return
    rest = Rest(tree)
    if loop.settings.clean:
        rest = rest._replace(litter=tuple(clean.matching(checkout.project, loop.settings.clean)))
    if loop.settings.commit:
        rest = rest._replace(branch=_branch(checkout))
    REST.write(checkout.store, loop.id, rest)


def review(checkout: Checkout) -> tuple[str, ...]:
    """Look for what the agent has destroyed, before a wait or at an ending. Returns what to tell the user."""
    loop = checkout.loop
    rest = REST.read(checkout.store, loop.id)
    try:
        found = safekeeping.review(checkout.snapshots, loop, rest.lost if rest else None)
    except (GitError, OSError) as error:
        return (f"Ralph could not look for lost branches and ignored files: {error}",)
    if rest and rest.lost is None:
        REST.write(checkout.store, loop.id, rest._replace(lost=tuple(found.lost)))
    return found.sentences


def take_in_edits(checkout: Checkout, now: str) -> Rest | None:
    """Note that what has changed since the agent stopped is a person's. Returns the rest as it was, if there is one."""
    store = checkout.store
    loop = checkout.loop
    rest = REST.read(store, loop.id)
    if not rest:
        return None
    updated = rest._replace(tree=now)
    if loop.settings.clean:
        litter = clean.matching(checkout.project, loop.settings.clean)
        theirs = set(litter) - set(rest.litter)
        notes.BEFORE_CLEAN.write(store, loop.id, sorted(theirs.union(notes.BEFORE_CLEAN.read(store, loop.id))))
        updated = updated._replace(litter=tuple(litter))
    if loop.settings.commit:
        _note_persons_files(checkout, checkout.snapshots.differences(rest.tree, now))
        updated = updated._replace(branch=_branch(checkout))
        if updated.branch != rest.branch:
            notes.COMMIT_BRANCH.write(store, loop.id, updated.branch)
    if updated != rest:
        REST.write(store, loop.id, updated)
    return rest


def note_own_changes(checkout: Checkout) -> None:
    """Record that Ralph has just changed the files during a rest, so that this is not taken for a person's doing."""
    if rest := REST.read(checkout.store, checkout.loop.id):
        REST.write(checkout.store, checkout.loop.id, rest._replace(tree=checkout.take()))


def _note_persons_files(checkout: Checkout, edited: Iterable[str]) -> None:
    """A file is the person's until it has no uncommitted change. The plan never is: its ticks must be committed."""
    loop = checkout.loop
    theirs = {*notes.PERSONS_FILES.read(checkout.store, loop.id), *edited} - {loop.settings.plan}
    if theirs:
        uncommitted = theirs.intersection(commits.pending(checkout.project).paths)
        notes.PERSONS_FILES.write(checkout.store, loop.id, sorted(uncommitted))


def end(checkout: Checkout) -> None:
    """Record that an agent may be at work."""
    if REST.read(checkout.store, checkout.loop.id):
        REST.write(checkout.store, checkout.loop.id, None)


def renew_inventory(checkout: Checkout, tree: str, rest: Rest | None, watcher: Watcher) -> None:
    """Keep what a rollback does not cover as it is now, along with what the agent had destroyed before the rest."""
    lost = rest.lost if rest else None
    try:
        warning = safekeeping.keep(checkout.snapshots, checkout.loop.id, tree, watcher, lost)
    except GitError as error:  # such as a repository that belongs to another user
        warning = f"Ralph keeps no copy of branches and ignored files: {error}"
    if warning:
        checkout.tell("warning", warning)


def _branch(checkout: Checkout) -> str:
    """Return the branch that is checked out, or "" if there is none, or no repository any more."""
    return Git(checkout.project).text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1, 128))
