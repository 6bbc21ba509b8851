"""--backup: copying a snapshot into the user's repository as a branch."""

from __future__ import annotations

from collections.abc import Callable

from ralph_hooks.workspace import layout
from ralph_hooks.workspace.commits import builder
from ralph_hooks.workspace.git import Git, GitError, borrowing_from, join, split, top_level
from ralph_hooks.workspace.snapshots import NOTES, Snapshots

_IDENTITY = {
    "GIT_AUTHOR_NAME": "Ralph",
    "GIT_AUTHOR_EMAIL": "ralph@localhost",
    "GIT_COMMITTER_NAME": "Ralph",
    "GIT_COMMITTER_EMAIL": "ralph@localhost",
}


def backup(snapshots: Snapshots, tree: str, branch: str, is_secret: Callable[[str], bool] = layout.is_secret) -> None:
    """Make a branch of the snapshot that was just taken, without ignored files and secrets that are not committed."""
    top = top_level(snapshots.project)
    if not top:
        raise GitError("The git repository has been deleted.")
    user = Git(top)
    head = user.resolve("HEAD")
    # This git has an index of its own, and reads the private repository's objects as well as the user's.
    variables = {"GIT_INDEX_FILE": snapshots.scratch_index, **borrowing_from(snapshots.shared / "objects")}
    borrowing = Git(top, {**variables, **_IDENTITY})
    with snapshots.exclusive():
        _fill_index(borrowing, snapshots, tree, head, is_secret)
        made = builder.create(borrowing, builder.message(branch), [head])
        revisions = f"{made}\n"
        if head:
            revisions += f"^{head}\n"
        pack = borrowing("pack-objects", "--revs", "--stdout", "--quiet", stdin=revisions.encode())
    user("unpack-objects", "-q", stdin=pack)
    user("update-ref", f"refs/heads/{branch}", made)


def _fill_index(git: Git, snapshots: Snapshots, tree: str, head: str, is_secret: Callable[[str], bool]) -> None:
    """Make the index hold HEAD, with the snapshot in place of the project's folder."""
    prefix = Git(snapshots.project).text("rev-parse", "--show-prefix")
    paths = [prefix + path for path in snapshots.paths(tree)]
    git("read-tree", head or "--empty")
    committed = set(split(git("ls-files", "-z")))  # not the user's index, where the agent may have staged a secret
    secrets = {path for path in paths if path not in committed and is_secret(path.removeprefix(prefix))}
    # A snapshot holds a few files even if they are ignored, such as .ralphrc.
    uncommitted = [path.removeprefix(prefix) for path in paths if path not in committed]
    ignored = {prefix + path for path in snapshots.rules.ignored_among(uncommitted)}
    left_out = secrets | ignored
    filtered_in_head = _filtered(git, paths, "--cached")
    git.unstage(path for path in split(git("ls-files", "-z")) if path.startswith(prefix))
    git("read-tree", f"--prefix={prefix}", tree)

    # A snapshot holds the bytes on the disk, which a filter such as git-crypt's must encrypt before git has them.
    # So git reads those files itself. One whose filter has been taken away since HEAD stays out.
    filtered = _filtered(git, paths)
    git.unstage([prefix + NOTES, *left_out, *filtered_in_head, *filtered])
    git.stage(sorted(filtered - left_out))


def _filtered(git: Git, paths: list[str], *options: str) -> set[str]:
    """Return the paths to which .gitattributes gives a filter."""
    fields = split(git("check-attr", *options, "-z", "--stdin", "filter", stdin=join(paths)))
    return {path for path, value in zip(fields[::3], fields[2::3]) if value not in ("unspecified", "unset")}
