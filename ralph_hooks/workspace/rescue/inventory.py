"""The record of what the user had that no snapshot holds.

It is a JSON blob in the private repository, which the loop keeps under the name `inventory`. The copies of the files
are in a tree that it keeps as `copies`. No diff, report or branch is ever made from either.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ralph_hooks.workspace.git import Git
from ralph_hooks.workspace.snapshots import Snapshots

INVENTORY = "inventory"
COPIES = "copies"
STASH = "refs/stash"

# Why a file is kept: git ignores it, it is uncommitted work outside the project, or it is one of git's own settings.
Kind = Literal["ignored", "uncommitted", "git"]


class KeptFile(NamedTuple):
    path: str  # from the inventory's top
    kind: Kind
    size: int
    modified: int  # in nanoseconds
    mode: int  # with the file's type
    blob: str = ""  # its content, or a link's target; blank if it was left out


class Identity(NamedTuple):
    """What an ignored file or folder can be recognised by after it has been moved."""

    path: str  # from the project
    inode: int
    size: int  # a file's
    is_folder: bool = False
    entry: str = ""  # the first name in a folder


class Ref(NamedTuple):
    name: str  # refs/heads/NAME, refs/tags/NAME, STASH, or HEAD if that was detached
    id: str
    message: str = ""  # a stash's

    @property
    def is_tag(self) -> bool:
        return self.name.startswith("refs/tags/")


class History(NamedTuple):
    """The state of the user's repository."""

    refs: Sequence[Ref]  # with the stashes oldest first
    branch: str  # the one that was checked out; blank if HEAD was detached
    head: str  # its commit; blank if there was none yet
    remotes: dict[str, str]  # each name's address
    object_format: str
    link: str  # the text of .git, if that was a file, as in a linked worktree or a submodule


class Inventory(NamedTuple):
    top: str  # the top of the user's repository, or the project if it has none
    history: History | None
    files: Sequence[KeptFile]
    ignored: Sequence[Identity]
    dirty: Sequence[str]  # the paths outside the project that differed from HEAD
    left_out: dict[str, str]  # what is not kept, with why
    written_by_checks: Sequence[str] = ()  # the ignored files that the checks changed before any agent ran

    def save(self, snapshots: Snapshots, loop_id: str) -> None:
        blobs = sorted({file.blob for file in self.files if file.blob})
        entries = "".join(f"100644 blob {blob}\t{blob}\n" for blob in blobs)
        snapshots.keep(loop_id, COPIES, snapshots.reader.text("mktree", stdin=entries.encode()))
        content = json.dumps(_as_json(self)).encode()
        snapshots.keep(loop_id, INVENTORY, snapshots.store(content))


def load(snapshots: Snapshots, loop_id: str) -> Inventory | None:
    """Read a loop's inventory. It has none if it ran without snapshots, or under the first release."""
    blob = snapshots.kept_tree(loop_id, INVENTORY)
    if not blob:
        return None
    stored = json.loads(snapshots.read_blob(blob))
    history = stored["history"]
    if history:
        history = _record(History, history, refs=[_record(Ref, ref) for ref in history["refs"]])
    files = [_record(KeptFile, file) for file in stored["files"]]
    ignored = [_record(Identity, identity) for identity in stored["ignored"]]
    inventory: Inventory = _record(Inventory, stored, history=history, files=files, ignored=ignored)
    return inventory


def user_git(top: Path) -> Git:
    """Return a git for the user's repository. If .git has been deleted, it fails instead of finding one further up."""
    variables = {"GIT_CEILING_DIRECTORIES": str(top.parent), "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"}
    return Git(top, variables)


def _as_json(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _as_json(field) for name, field in value._asdict().items()}
    if isinstance(value, (list, tuple)):
        return [_as_json(item) for item in value]
    return value


def _record(record: Any, stored: dict[str, Any], **parsed: object) -> Any:
    """Make a record from the stored fields that it knows, and from those that the caller has `parsed`."""
    known = {name: stored[name] for name in record._fields if name in stored}
    return record(**{**known, **parsed})
