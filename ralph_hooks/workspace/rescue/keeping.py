"""Taking an inventory: copying what a rollback does not cover, within bounds."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import Git, GitError
from ralph_hooks.workspace.rescue import files, history, listing
from ralph_hooks.workspace.rescue.inventory import History, Identity, Inventory, KeptFile, Kind, user_git
from ralph_hooks.workspace.snapshots import Snapshots, Watcher

LARGEST_FILE = 10_000_000
MOST_BYTES = 200_000_000  # of commits and files together
MOST_HISTORY = 150_000_000  # so that commits never crowd out a .env
MOST_FILES = 20_000
MOST_IN_FOLDER = 5000
_GIT_SETTINGS = (".git/config", ".git/info/exclude", ".git/shallow")


def take_inventory(snapshots: Snapshots, tree: str, loop_id: str, watcher: Watcher) -> Inventory:
    """Copy what the snapshot `tree`, which was just taken, does not hold. Call it inside `snapshots.exclusive`."""
    return _Keeper(snapshots, watcher).run(tree, loop_id)


class _Keeper:
    def __init__(self, snapshots: Snapshots, watcher: Watcher) -> None:
        self.snapshots = snapshots
        self.watcher = watcher
        self.top = snapshots.rules.top
        self.prefix = files.prefix_of(snapshots.project, self.top)
        self.room = MOST_BYTES
        self.left_out: dict[str, str] = {}
        self.uncopied_folders: list[KeptFile] = []  # recorded only so that their loss is noticed

    def run(self, tree: str, loop_id: str) -> Inventory:
        git = user_git(self.top)
        with git.polling(self.watcher.tick):
            state = self._keep_history(git, loop_id)
            status = self._status(git, state)
        dirty = [path for path in (*status.changed, *status.untracked) if not path.startswith(self.prefix)]
        held = self._held(tree) if status.ignored else set()
        ignored = self._not_held(self._expand(status.ignored, "ignored"), held)

        found = self._describe(self._expand(dirty, "uncommitted"), "uncommitted")
        found += self._describe(ignored, "ignored")
        found += self._describe(self._git_settings(), "git")
        kept = self._copy_all(found) + self.uncopied_folders
        identities = self._identities([*self._not_held(status.ignored, held), *ignored])
        return Inventory(str(self.top), state, kept, identities, dirty, self.left_out)

    def _keep_history(self, git: Git, loop_id: str) -> History | None:
        if not history.is_repository(git):
            return None
        state = history.read(git, loop_id, in_own_worktree=self.snapshots.shared != self.snapshots.repository)
        try:
            size = history.unpushed_size(git, state)
            if size > MOST_HISTORY:
                self.left_out[history.UNPUSHED] = f"{size // 1_000_000} MB"
            else:
                history.copy_unpushed(git, state, self.snapshots)
                self.room -= size
        except GitError as error:  # a damaged repository is no reason to keep no files
            self.left_out[history.UNPUSHED] = str(error)
        return state

    def _status(self, git: Git, state: History | None) -> listing.Status:
        if state:
            return listing.status(git, with_ignored=True)
        # A plain folder may have a .gitignore too, which the private repository follows.
        return listing.Status(listing.status(self.snapshots.git, with_ignored=True).ignored, [], [])

    def _expand(self, paths: Iterable[str], kind: Kind) -> list[str]:
        """Replace each folder with its files."""
        found = []
        for path in paths:
            self.watcher.tick()
            if path.endswith("/"):
                inside = listing.files_under(self.top, path, MOST_IN_FOLDER, self.snapshots.home.resolve())
                if inside is None:
                    self.left_out[path] = f"over {MOST_IN_FOLDER:,} files"
                    self.uncopied_folders.append(KeptFile(path, kind, 0, 0, stat.S_IFDIR))
                found += inside or []
            elif kind == "uncommitted" or not listing.is_replaceable(self.top, path):
                found.append(path)
        return found

    def _held(self, tree: str) -> set[str]:
        """Return the snapshot's files, and their folders with a slash after them."""
        paths = {self.prefix + path for path in self.snapshots.paths(tree)}
        folders = {posixpath.dirname(path) for path in paths}
        parents = {parent.as_posix() for folder in folders for parent in Path(folder).parents}
        return paths | {f"{folder}/" for folder in folders | parents}

    def _not_held(self, paths: list[str], held: set[str]) -> list[str]:
        """Leave out Ralph's own files, and the ignored ones that snapshots hold anyway, such as the plan."""
        return [path for path in paths if path not in held and not layout.is_own(path.removeprefix(self.prefix))]

    def _git_settings(self) -> list[str]:
        hooks = [hook.name for hook in self.top.glob(".git/hooks/*") if hook.suffix != ".sample"]
        return [*_GIT_SETTINGS, *(f".git/hooks/{name}" for name in hooks)]

    def _describe(self, paths: Iterable[str], kind: Kind) -> list[KeptFile]:
        found = []
        for path in paths:
            with suppress(OSError):
                info = os.lstat(self.top / path)
                if stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
                    found.append(KeptFile(path, kind, info.st_size, info.st_mtime_ns, info.st_mode))
        return found

    def _copy_all(self, found: list[KeptFile]) -> list[KeptFile]:
        """Copy as many files as fit, the likeliest to be irreplaceable first."""
        kept: list[KeptFile] = []
        for file in sorted(found, key=_priority):
            self.watcher.tick()
            if file.size > LARGEST_FILE:
                self.left_out[file.path] = f"over {LARGEST_FILE // 1_000_000} MB"
            elif file.size > self.room or len(kept) >= MOST_FILES:
                self.left_out[file.path] = "no room left"
            else:
                file = self._copy(file)
            kept.append(file)
        return kept

    def _copy(self, file: KeptFile) -> KeptFile:
        try:
            content = files.content_of(self.top / file.path)
        except OSError:
            self.left_out[file.path] = "unreadable"
            return file
        self.room -= len(content)
        return file._replace(blob=self.snapshots.store(content))

    def _identities(self, paths: Iterable[str]) -> list[Identity]:
        identities = []
        for path in sorted({path.rstrip("/") for path in paths if path.startswith(self.prefix)}):
            if identity := files.identify(self.snapshots.project, path.removeprefix(self.prefix)):
                identities.append(identity)
        return identities


def _priority(file: KeptFile) -> tuple[bool, bool, int, int]:
    is_output = listing.is_built(file.path) or listing.is_log(file.path)
    return (file.kind == "ignored", is_output, len(Path(file.path).parts), file.size)
