"""The user's branches, tags, stashes and commits: keeping those that no remote has, and finding the lost ones.

The commits are packs in the folder `history` of the private repository. They are not among its own objects, since
the commits that they build on may be missing, and git refuses to collect garbage then. A project's loops share the
packs, so each start copies only what is new.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace.git import Git, borrowing_from, split
from ralph_hooks.workspace.rescue.inventory import STASH, History, Ref
from ralph_hooks.workspace.snapshots import Snapshots

UNPUSHED = "the commits that no remote has"  # their name among what an inventory left out
# In a partial clone, old content is missing on purpose.
ALLOW_PARTIAL = "--missing=allow-promisor"


class LostRef(NamedTuple):
    ref: Ref
    now: str  # what has its name now; blank if nothing does


def is_repository(git: Git) -> bool:
    return (git.folder / ".git").exists() and git.run("rev-parse", "--git-dir").code == 0


def objects_folder(snapshots: Snapshots) -> Path:
    return snapshots.shared / "history"


def short_name(name: str) -> str:
    """Return a branch's or a tag's name without refs/heads/ or refs/tags/."""
    return name.split("/", 2)[-1]


def beside(ref: Ref) -> str:
    """Return the ref that a commit is given if its own name is taken."""
    namespace = "refs/tags" if ref.is_tag else "refs/heads"
    name = "detached" if ref.name == "HEAD" else short_name(ref.name)
    return f"{namespace}/ralph-rescued-{ref.id[:7]}/{name}"


def named_refs(git: Git, *namespaces: str) -> dict[str, str]:
    """Return each ref's id by its name."""
    listing = git.text("for-each-ref", "--format=%(objectname) %(refname)", *namespaces)
    pairs = (line.split(" ", 1) for line in listing.split("\n") if line)
    return {name: object_id for object_id, name in pairs}


def stashes(git: Git) -> list[Ref]:
    """List the stashes, oldest first."""
    entries = split(
        git("log", "--walk-reflogs", "-z", "--no-show-signature", "--format=%H %gs", STASH, "--", ok=(0, 128))
    )
    return [Ref(STASH, *entry.split(" ", 1)) for entry in reversed(entries)]


def read(git: Git, loop_id: str, in_own_worktree: bool) -> History:
    """Describe the repository, without the branches that the loop itself makes, rewrites and deletes."""
    named = named_refs(git, "refs/heads", "refs/tags")
    ours = (f"refs/heads/ralph-{loop_id}/", f"refs/heads/ralph-backup-{loop_id}-")
    branch = git.current_branch()
    if in_own_worktree:
        named.pop(branch, None)
    refs = [Ref(name, object_id) for name, object_id in named.items() if not name.startswith(ours)]
    refs += stashes(git)
    head = git.resolve("HEAD")
    if not branch:
        refs.append(Ref("HEAD", head))

    remotes = {}
    for entry in split(git("config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1))):
        key, _, address = entry.partition("\n")
        remotes[key.removeprefix("remote.").removesuffix(".url")] = address
    dot_git = git.folder / ".git"
    link = os.fsdecode(read_if_present(dot_git) or b"") if dot_git.is_file() else ""
    return History(refs, branch, head, remotes, git.text("rev-parse", "--show-object-format"), link)


def revisions(wanted: Iterable[str], unwanted: Iterable[str]) -> bytes:
    """Write, as git reads it, a request for what the `wanted` ids lead to and the `unwanted` do not."""
    lines = [*wanted, *(f"^{object_id}" for object_id in unwanted)]
    return "".join(f"{line}\n" for line in lines).encode()


def _unpushed(git: Git, history: History) -> bytes:
    return revisions((ref.id for ref in history.refs), named_refs(git, "refs/remotes").values())


def unpushed_size(git: Git, history: History) -> int:
    """Return the bytes that the commits which no remote has take up on the disk."""
    command = ("rev-list", "--objects", "--disk-usage", ALLOW_PARTIAL, "--stdin")
    return int(git.text(*command, stdin=_unpushed(git, history)) or 0) if history.refs else 0


def copy_unpushed(git: Git, history: History, snapshots: Snapshots) -> None:
    ours = objects_folder(snapshots)
    theirs = git.folder / git.text("rev-parse", "--git-path", "objects")
    (ours / "pack").mkdir(parents=True, exist_ok=True)
    for index in ours.glob("pack/*.idx"):  # git leaves out what is in a pack that is marked to be kept
        index.with_suffix(".keep").touch()
    options = ("--revs", "--honor-pack-keep", "--non-empty", "--window=0", "--quiet", ALLOW_PARTIAL)
    variables = {"GIT_OBJECT_DIRECTORY": str(ours), **borrowing_from(theirs)}
    git.run("pack-objects", *options, str(ours / "pack/pack"), stdin=_unpushed(git, history), **variables).checked()


def find_lost(git: Git, history: History) -> list[LostRef]:
    if not is_repository(git):
        return [LostRef(ref, "") for ref in history.refs]
    named = named_refs(git, "refs/heads", "refs/tags")
    stashed = {stash.id for stash in stashes(git)}
    lost = []
    for ref in history.refs:
        now = named.get(ref.name, "")
        if ref.name == STASH:
            is_safe = ref.id in stashed
        elif ref.id in (now, named.get(beside(ref))):
            is_safe = True
        elif ref.name == "HEAD":
            is_safe = is_reached(git, ref.id, "HEAD", "--branches", "--tags", "--remotes")
        else:  # a branch may move on, or back over commits that a remote has
            is_safe = bool(now) and is_reached(git, ref.id, now, "--remotes")
        if not is_safe:
            lost.append(LostRef(ref, now))
    return lost


def is_reached(git: Git, commit: str, *tips: str) -> bool:
    """Say whether a commit is in the history of any of the tips."""
    result = git.run("rev-list", "-1", commit, "--not", *tips, "--")
    return result.code == 0 and not result.output
