"""Reading, comparing and keeping the trees in a private repository. All of it works after the project has gone."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Change
from ralph_hooks.system.digest import sha1
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.system.home import project_folder
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import Git, GitError, split
from ralph_hooks.workspace.snapshots.records import NOTES, Notes

ORIGIN = "origin"  # a file in a worktree's state folder, with the name of its main checkout's
_SECRETS_NAMED = 20
_MOST_SECRETS = 200  # each is an argument to git, and a command line has a limit
DIFF_CUT = "[diff cut]\n"  # the last line of a diff that is not whole


def blob_id(content: bytes) -> str:
    """Return the name under which the private repository stores some content."""
    return sha1(_as_blob(content)).hexdigest()


def _as_blob(content: bytes) -> bytes:
    return b"blob %d\0%b" % (len(content), content)


class Archive:
    def __init__(self, home: Path, project: Path) -> None:
        self.home = home
        self.project = project
        self.folder = project_folder(home, project)
        self.swap_journal = self.folder / "swap.json"  # there only while older files are swapped in
        self.repository = self.folder / "snapshots.git"
        # The repository with the objects, and the names that keep them. A worktree uses its main checkout's.
        self.shared = self.repository
        if origin_folder := read_if_present(self.folder / ORIGIN):
            self.shared = self.folder.with_name(origin_folder.decode()) / "snapshots.git"
        self.reader = Git(home, {"GIT_DIR": str(self.shared)})

    def store(self, content: bytes) -> str:
        """Write a blob without starting git, and return its id."""
        name = blob_id(content)
        path = self.shared / "objects" / name[:2] / name[2:]
        if not path.exists():
            write_atomic(path, zlib.compress(_as_blob(content), 1))
        return name

    # Keeping: a tree lasts as long as some loop has a name for it

    def _refs(self, loop_id: str) -> Path:
        return self.shared / "refs/loops" / loop_id

    def keep(self, loop_id: str, name: object, tree: str) -> None:
        """Shield a snapshot from garbage collection."""
        write_atomic(self._refs(loop_id) / str(name), f"{tree}\n".encode())

    def kept(self, loop_id: str) -> list[str]:
        """List the names under which a loop keeps snapshots."""
        return sorted(path.name for path in self._refs(loop_id).glob("[!.]*"))

    def kept_tree(self, loop_id: str, name: str) -> str:
        """Return the snapshot that a loop keeps under a name, or "" if there is none."""
        content = read_if_present(self._refs(loop_id) / name) or b""
        return content.decode().strip()

    def release(self, loop_id: str, names: Iterable[str]) -> None:
        for name in names:
            (self._refs(loop_id) / name).unlink(missing_ok=True)

    # Reading

    def read(self, tree: str, path: str) -> bytes | None:
        """Return a file's content in a snapshot, or None if it is not there."""
        result = self.reader.run("cat-file", "blob", f"{tree}:{path}")
        return None if result.code else result.output

    def read_blob(self, name: str) -> bytes:
        """Return the content that `store` was given."""
        return self.reader("cat-file", "blob", name)

    def paths(self, tree: str) -> list[str]:
        listing = split(self.reader("ls-tree", "-r", "-z", "--name-only", tree))
        return [path for path in listing if path != NOTES]

    def notes(self, tree: str) -> Notes:
        content = self.read(tree, NOTES)
        if content is None:
            raise _pruned()
        return Notes.parse(content)

    # Comparing

    def _compare(self, before: str, after: str, *formats: str) -> list[str]:
        if before == after:
            return []
        return split(self.reader("diff-tree", "-r", "-z", *formats, before, after))

    def differences(self, before: str, after: str) -> dict[str, str]:
        """Return the status of each path that differs: A (added), M (modified), D (deleted) or T (another type)."""
        fields = self._compare(before, after, "--name-status")
        return {path: status for status, path in zip(fields[::2], fields[1::2]) if path != NOTES}

    def changes(self, before: str, after: str) -> list[Change]:
        """Return the differences, with their lines counted."""
        # Git prints a status and a path for each file, and after them all, the counts for each file.
        fields = self._compare(before, after, "--raw", "--numstat")
        counts_start = len(fields) // 3 * 2
        changes = []
        for raw, counts in zip(fields[:counts_start:2], fields[counts_start:]):
            added, removed, path = counts.split("\t", 2)
            if path != NOTES:
                changes.append(Change(path, raw[-1], _line_count(added), _line_count(removed)))
        return changes

    def diff(
        self,
        before: str,
        after: str,
        limit: int,
        only: Iterable[str] = (),
        is_secret: Callable[[str], bool] = layout.is_secret,
    ) -> str:
        """Return a unified diff of about `limit` bytes at most, without the content of secret-looking files."""
        try:
            secrets = [path for path in self.differences(before, after) if is_secret(path)]
        except GitError:
            if self.read(before, NOTES) is None or self.read(after, NOTES) is None:
                raise _pruned() from None
            raise
        named = secrets[:_SECRETS_NAMED]
        notice = "".join(f"[{path} changed; it looks like a secret, so it is not shown]\n" for path in named)
        if len(secrets) > _MOST_SECRETS:
            return notice + DIFF_CUT

        wanted = [f":(literal){path}" for path in only]
        left_out = [f":(exclude,literal){path}" for path in (NOTES, *secrets)]
        output, is_cut = self.reader.head(limit, "diff-tree", "-r", "-p", before, after, "--", *wanted, *left_out)
        text = output.decode(errors="replace")
        if is_cut:
            text = text.rpartition("\n")[0] + "\n" + DIFF_CUT
        return text if wanted else notice + text


def _line_count(field: str) -> int:
    return 0 if field == "-" else int(field)  # a binary file has a dash


def _pruned() -> RalphError:
    return RalphError("That snapshot has been pruned. `ralph rollback` lists those that are left.")
