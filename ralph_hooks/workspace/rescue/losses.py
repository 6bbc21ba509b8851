"""Comparing an inventory with what is there now."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.workspace.rescue import files, history
from ralph_hooks.workspace.rescue.files import LostFile
from ralph_hooks.workspace.rescue.history import LostRef
from ralph_hooks.workspace.rescue.inventory import Inventory, KeptFile, Ref, user_git

_REPOSITORY = ".git"


class Losses(NamedTuple):
    repository: bool = False  # .git itself is gone
    refs: Sequence[LostRef] = ()
    files: Sequence[LostFile] = ()

    def keys(self) -> list[str]:
        """Return a short text for each loss, by which `only` can select it later."""
        keys = [_ref_key(lost.ref) for lost in self.refs] + [_file_key(lost.file) for lost in self.files]
        return [_REPOSITORY, *keys] if self.repository else keys

    def only(self, keys: Collection[str]) -> Losses:
        refs = [lost for lost in self.refs if _ref_key(lost.ref) in keys]
        lost_files = [lost for lost in self.files if _file_key(lost.file) in keys]
        return Losses(self.repository and _REPOSITORY in keys, refs, lost_files)


def _ref_key(ref: Ref) -> str:
    return f"{ref.id} {ref.name}"


def _file_key(file: KeptFile) -> str:
    return f"{file.blob} {file.path}"


def find(inventory: Inventory) -> Losses:
    lost_files = files.find_lost(inventory)
    if not inventory.history:
        return Losses(files=lost_files)
    git = user_git(Path(inventory.top))
    return Losses(not history.is_repository(git), history.find_lost(git, inventory.history), lost_files)


def carry_over(old: Inventory, lost: Losses, new: Inventory) -> Inventory:
    """Return the `new` inventory together with what is `lost` of the `old`, so that it can still be rescued.

    The new entries come first. So where both have one name, the newer gets its place and the older goes beside it.
    """
    kept_files = [*new.files, *(each.file for each in lost.files)]
    ignored = list(dict.fromkeys([*new.ignored, *old.ignored]))
    state = new.history
    if lost.repository:
        state = old.history
        kept_files += [file for file in old.files if file.kind == "git"]
    elif state and old.history:
        refs = [*state.refs, *(each.ref for each in lost.refs)]
        state = state._replace(refs=refs, remotes={**old.history.remotes, **state.remotes})
    return new._replace(history=state, files=kept_files, ignored=ignored, written_by_checks=old.written_by_checks)
