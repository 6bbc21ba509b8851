"""A project's private repository: setting it up, locking the project's folder, and taking snapshots."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.system.files import locked, remove_tree, write_atomic
from ralph_hooks.workspace.git import Git, GitError, join, split
from ralph_hooks.workspace.ignoring import IgnoreRules
from ralph_hooks.workspace.snapshots.archive import ORIGIN, Archive
from ralph_hooks.workspace.snapshots.recorder import Recorder, Watcher
from ralph_hooks.workspace.snapshots.records import NOTES

_POSIX = str(os.name == "posix").lower()
# These outrank the user's global settings, any of which could alter content or miss a change.
_CONFIG = f"""[core]
repositoryformatversion = 0
autocrlf = false
safecrlf = false
filemode = {_POSIX}
symlinks = {_POSIX}
protectNTFS = {str(os.name == "nt").lower()}
ignoreCase = false
precomposeUnicode = false
fsmonitor = false
ignoreStat = false
trustctime = true
checkStat = default
splitIndex = false
untrackedCache = false
sparseCheckout = false
quotePath = false
longpaths = true
hooksPath = no-hooks
compression = 1
[gc]
auto = 0
[index]
version = 4
skipHash = true
"""
_ATTRIBUTES = "* -text -eol -ident -filter -working-tree-encoding !diff\n"


class FolderBusy(RalphError):
    pass


class Snapshots(Archive):
    def __init__(self, home: Path, project: Path, always: Iterable[str] = ()) -> None:
        """`always` names the files to hold even if they are ignored."""
        super().__init__(home, project)
        self.always = tuple(always)
        places = {"GIT_DIR": self.repository, "GIT_WORK_TREE": project, "GIT_OBJECT_DIRECTORY": self.shared / "objects"}
        self.git = Git(project, {name: str(place) for name, place in places.items()})
        self.rules = IgnoreRules(self.git, self.repository)
        self.scratch_index = str(self.repository / "scratch")  # for use inside `exclusive`
        self.unprotected: dict[str, str] = {}  # what the snapshot last taken could not hold, with why

    @contextmanager
    def exclusive(self, timeout: float = 60) -> Iterator[None]:
        """Keep every other process from snapshotting or rewriting the project. Calls may be nested."""
        if self.git.lock:
            yield
            return
        with ExitStack() as stack:
            try:
                descriptor = stack.enter_context(locked(self.folder / "folder.lock", timeout))
            except TimeoutError:
                raise FolderBusy(f"Another Ralph process is busy with {self.project}. Try again shortly.") from None
            self.git.lock = (descriptor,)
            try:
                for stale in ("index.lock", "scratch.lock"):  # no git of ours runs without our lock
                    (self.repository / stale).unlink(missing_ok=True)
                yield
            finally:
                self.git.lock = ()

    def take(self, extra: Iterable[str] = (), afresh: bool = False, watcher: Watcher | None = None) -> str:
        """Record the files as they are, and return the tree's id.

        `extra` names more files to hold even if they are ignored. `afresh` rereads the ignore rules.
        """
        forced = {*self.always, *extra}
        watching = self.git.polling(watcher.tick) if watcher else nullcontext()
        with self.exclusive(), watching:
            try:
                return self._record(forced, afresh, watcher)
            except GitError:  # a file may have changed while git read it, or a power cut may have cut the index
                self._drop_damaged_index()
                return self._record(forced, afresh, watcher)

    def _record(self, forced: set[str], afresh: bool, watcher: Watcher | None) -> str:
        if afresh or not (self.repository / "HEAD").exists():
            self._prepare()
        memory = Recorder(self, self.rules, watcher or Watcher()).record(forced)
        self.unprotected = dict(memory.unprotected)
        return memory.tree

    def _prepare(self) -> None:
        """Create the repository, or bring its settings and ignore rules up to date."""
        for folder in ("objects", "refs"):
            (self.repository / folder).mkdir(parents=True, exist_ok=True)
        write_atomic(self.repository / "config", _CONFIG.encode())
        write_atomic(self.repository / "info/attributes", _ATTRIBUTES.encode())
        self.rules.refresh(self.home.resolve())
        write_atomic(self.repository / "HEAD", b"ref: refs/heads/x\n")  # last, as it marks the repository as ready
        if ignored := [path for path in self.rules.held_yet_ignored() if path != NOTES]:
            self.git.unstage(ignored)

    def share_with(self, worktree: Path) -> None:
        """Have a worktree of the project keep its snapshots here, so that no file's content is stored twice."""
        if not (self.repository / "HEAD").exists():
            with self.exclusive():
                self._prepare()
        theirs = Snapshots(self.home, worktree)
        if (theirs.repository / "refs/loops").exists():
            return  # an earlier release has stored snapshots of it apart
        write_atomic(theirs.folder / ORIGIN, self.folder.name.encode())
        remove_tree(theirs.repository)  # its index may name objects that have been collected since

    def forget_worktree(self) -> None:
        """Free what only served to take snapshots of a worktree that is gone. The snapshots stay."""
        if self.shared != self.repository:
            remove_tree(self.repository)

    def _drop_damaged_index(self) -> None:
        if b"index" in self.git.run("ls-files", "--", NOTES).errors:
            (self.repository / "index").unlink(missing_ok=True)

    def grafted(self, base: str, before: str, after: str) -> str:
        """Return a tree that is `base` with the changes from `before` to `after`."""
        fields = split(self.reader("diff-tree", "-r", "-z", "--raw", before, after))
        entries = []
        for raw, path in zip(fields[::2], fields[1::2]):
            _, new_mode, _, new_blob, _ = raw.split()
            entries.append(f"{new_mode} {new_blob}\t{path}")
        with self.exclusive():
            self.git("read-tree", base, GIT_INDEX_FILE=self.scratch_index)
            self.git("update-index", "-z", "--index-info", stdin=join(entries), GIT_INDEX_FILE=self.scratch_index)
            return self.git("write-tree", GIT_INDEX_FILE=self.scratch_index).decode().strip()

    def collect_garbage(self) -> None:
        """Delete what no loop keeps. Call it only while no loop is active here, whose newest tree may not be kept."""
        with self.exclusive():
            self.reader("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index")
            self.reader("prune")
