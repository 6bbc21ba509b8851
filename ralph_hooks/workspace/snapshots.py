"""Snapshots: git trees in a private repository, which never touch the user's index, HEAD, branches or stash."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Change
from ralph_hooks.system.digest import sha1
from ralph_hooks.system.files import locked, read_if_present, write_atomic
from ralph_hooks.system.home import project_folder
from ralph_hooks.workspace import layout, scan
from ralph_hooks.workspace.git import Git, GitError, join, split, top_level

# An entry of our own in every tree, for what git does not record: permissions, and what was left out.
NOTES = ".ralph-snapshot"
_POSIX = str(os.name == "posix").lower()
# These outrank the user's global settings, any of which could alter content or miss a change.
_CONFIG = f"""[core]
repositoryformatversion = 0
autocrlf = false
safecrlf = false
filemode = {_POSIX}
symlinks = {_POSIX}
protectNTFS = {str(os.name == "nt").lower()}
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


def _stamp(path: Path) -> list[int]:
    try:
        info = path.stat()
    except OSError:
        return []
    return [info.st_mtime_ns, info.st_size, info.st_ino]


class Snapshots:
    def __init__(self, home: Path, project: Path, always: Iterable[str] = ()) -> None:
        """`always` names the files to hold even if they are ignored."""
        self.home, self.project, self.always = home, project, tuple(always)
        self.folder = project_folder(home, project)
        self.repository = self.folder / "snapshots.git"
        self.git = Git(project, {"GIT_DIR": str(self.repository), "GIT_WORK_TREE": str(project)})
        self.reader = Git(home, {"GIT_DIR": str(self.repository)})  # works after the project has gone
        self.unprotected: dict[str, str] = {}  # by the snapshot last taken

    @contextmanager
    def exclusive(self, patience: float = 60) -> Iterator[None]:
        """Nobody else snapshots or rewrites the project meanwhile."""
        if self.git.lock:
            yield
            return
        with ExitStack() as stack:
            try:
                self.git.lock = (stack.enter_context(locked(self.folder / "folder.lock", patience)),)
            except TimeoutError:
                raise FolderBusy(f"Another Ralph process is busy with {self.project}. Try again shortly.") from None
            try:
                for stale in ("index.lock", "scratch.lock"):  # no git of ours runs without our lock
                    (self.repository / stale).unlink(missing_ok=True)
                yield
            finally:
                self.git.lock = ()

    def take(self, extra: Iterable[str] = (), afresh: bool = False) -> str:
        """Record the files as they are, and return the tree's id. `afresh` rereads the ignore rules."""
        with self.exclusive():
            if afresh or not (self.repository / "HEAD").exists():
                self._prepare()
            try:
                return self._take({*self.always, *extra})
            except GitError:  # a file may have changed while git read it, or a power cut may have cut the index
                if "index" in os.fsdecode(self.git.start("ls-files", "--", NOTES).communicate()[1]):
                    (self.repository / "index").unlink(missing_ok=True)
                return self._take({*self.always, *extra})

    def _prepare(self) -> None:
        for folder in ("objects", "refs"):
            (self.repository / folder).mkdir(parents=True, exist_ok=True)
        rules = scan.excludes(self.project, self.home.resolve())
        files = {
            "config": _CONFIG,
            "info/attributes": _ATTRIBUTES,
            "info/exclude": rules,
            "HEAD": "ref: refs/heads/x\n",
        }
        for name, content in files.items():
            write_atomic(self.repository / name, os.fsencode(content))
        if ignored := scan.now_ignored(self.git):
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=join(ignored))

    def _take(self, forced: set[str]) -> str:
        memory_file, index = self.repository / "memory.json", self.repository / "index"
        memory: dict[str, Any] = {}
        with suppress(ValueError):
            memory = json.loads(read_if_present(memory_file) or b"{}")
        remembered, current = dict(memory), memory.get("index") == _stamp(index)

        top = top_level(self.project)
        if top and memory.get("user_index") != (stamp := _user_index(top)):
            memory |= {"user_index": stamp, "tracked": scan.tracked_yet_ignored(self.project)}
        forced.update(memory.get("tracked", ()))
        held = set(memory.get("forced", ())) if current else set()
        already = memory.get("count", 0) if index.exists() else 0
        found = scan.scan(self.git, forced - held, already, memory.get("fresh", {}))
        gone = [path for path in found.gone if path != NOTES]
        found.present.pop(NOTES, None)

        modes = {**memory.get("modes", {}), **found.present, **dict.fromkeys(gone)}
        memory["modes"] = {path: mode for path, mode in modes.items() if mode is not None}
        nested = (path for path in memory.get("unprotected", ()) if path.endswith("/.git"))
        found.unprotected.update({path: scan.NESTED for path in nested if os.path.lexists(self.project / path)})
        memory["unprotected"] = self.unprotected = found.unprotected
        if current and not found.present and not gone and memory == remembered:
            return str(memory["tree"])

        memory["fresh"] = found.fresh
        if memory["modes"] != remembered.get("modes"):  # first: once the index has a file, no scan looks at it again
            write_atomic(memory_file, json.dumps({**memory, "index": None}).encode())
        if gone:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=join(gone))
        notes = self.store(json.dumps({key: memory[key] for key in ("modes", "unprotected")}, sort_keys=True).encode())
        adding = ("--add", "--remove", "--replace", "--cacheinfo", f"100644,{notes},{NOTES}", "-z", "--stdin")
        self.git("update-index", *adding, stdin=join(sorted(found.present)))
        tree = self.git.text("write-tree")
        with index.open("rb") as file:
            count = int.from_bytes(file.read(12)[8:], "big")
        held = (held | (forced & found.present.keys())) - set(gone)
        memory |= {"tree": tree, "index": _stamp(index), "forced": sorted(held), "count": count}
        write_atomic(memory_file, json.dumps(memory).encode())
        return tree

    def store(self, content: bytes) -> str:
        """Write a blob without starting git."""
        blob = b"blob %d\0%b" % (len(content), content)
        name = sha1(blob).hexdigest()
        path = self.repository / "objects" / name[:2] / name[2:]
        if not path.exists():
            write_atomic(path, zlib.compress(blob))
        return name

    def grafted(self, base: str, before: str, after: str) -> str:
        """`base`, with the changes from `before` to `after`."""
        fields = split(self.reader("diff-tree", "-r", "-z", "--raw", before, after))
        entries = (f"{raw.split()[1]} {raw.split()[3]}\t{path}" for raw, path in zip(fields[::2], fields[1::2]))
        with self.exclusive():
            scratch = str(self.repository / "scratch")
            self.git("read-tree", base, GIT_INDEX_FILE=scratch)
            self.git("update-index", "-z", "--index-info", stdin=join(entries), GIT_INDEX_FILE=scratch)
            return self.git("write-tree", GIT_INDEX_FILE=scratch).decode().strip()

    def keep(self, loop_id: str, name: object, tree: str) -> None:
        """Shield a snapshot from garbage collection."""
        write_atomic(self.repository / "refs/loops" / loop_id / str(name), f"{tree}\n".encode())

    def kept(self, loop_id: str) -> list[str]:
        return sorted(path.name for path in (self.repository / "refs/loops" / loop_id).glob("[!.]*"))

    def kept_tree(self, loop_id: str, name: str) -> str:
        return (read_if_present(self.repository / "refs/loops" / loop_id / name) or b"").decode().strip()

    def release(self, loop_id: str, names: Iterable[str]) -> None:
        for name in names:
            (self.repository / "refs/loops" / loop_id / name).unlink(missing_ok=True)

    def collect_garbage(self) -> None:
        """Only while no loop is active here: its newest snapshot may not be kept yet."""
        with self.exclusive():
            self.reader("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index")
            self.reader("prune")

    def read(self, tree: str, path: str) -> bytes | None:
        process = self.reader.start("cat-file", "blob", f"{tree}:{path}")
        content = process.communicate()[0]
        return None if process.returncode else content

    def paths(self, tree: str) -> list[str]:
        return [path for path in split(self.reader("ls-tree", "-r", "-z", "--name-only", tree)) if path != NOTES]

    def notes(self, tree: str) -> dict[str, dict[str, Any]]:
        content = self.read(tree, NOTES)
        if content is None:
            raise RalphError("That snapshot has been pruned. `ralph rollback` lists the ones that are left.")
        return dict(json.loads(content))

    def differences(self, before: str, after: str) -> dict[str, str]:
        """The status (A, M, D or T) of each path that differs."""
        fields = split(self.reader("diff-tree", "-r", "-z", "--name-status", before, after)) if before != after else []
        return {path: status for status, path in zip(fields[::2], fields[1::2]) if path != NOTES}

    def changes(self, before: str, after: str) -> list[Change]:
        """The differences, with lines counted."""
        fields = (
            split(self.reader("diff-tree", "-r", "-z", "--raw", "--numstat", before, after)) if before != after else []
        )
        count, changes = len(fields) // 3, []
        for raw, numbers in zip(fields[: 2 * count : 2], fields[2 * count :]):
            added, removed, path = numbers.split("\t", 2)
            changes.append(Change(path, raw[-1], int(added.replace("-", "0")), int(removed.replace("-", "0"))))
        return [change for change in changes if change.path != NOTES]

    def diff(self, before: str, after: str, limit: int, only: Iterable[str] = ()) -> str:
        """A unified diff of about `limit` bytes at most, without the content of secret-looking files."""
        try:
            secrets = [path for path in self.differences(before, after) if layout.is_secret(path)]
        except GitError:
            self.notes(before), self.notes(after)
            raise
        wanted = [f":(literal){path}" for path in only]
        hidden = "".join(f"[{path} changed; it looks like a secret, so it is not shown]\n" for path in secrets[:20])
        if len(secrets) > 200:
            return f"{hidden}[diff cut]\n"
        left_out = (f":(exclude,literal){path}" for path in (NOTES, *secrets))
        output, cut = self.reader.head(limit, "diff-tree", "-r", "-p", before, after, "--", *wanted, *left_out)
        text = output.decode(errors="replace")
        return ("" if wanted else hidden) + (text.rpartition("\n")[0] + "\n[diff cut]\n" if cut else text)


def _user_index(top: Path) -> list[int]:
    """Changes whenever the set of files that the user's git tracks may have changed."""
    link = read_if_present(top / ".git")  # a worktree or a submodule has a file there
    folder = top / os.fsdecode(link).removeprefix("gitdir:").strip() if link else top / ".git"
    return _stamp(folder / "index") + _stamp(top / ".gitignore")
