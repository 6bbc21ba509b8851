"""The user's own repository: --commit and --backup. Ralph never pushes."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import listed
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.git import FROM_STDIN, Git, GitError, join, split, top_level
from ralph_hooks.workspace.scan import CACHES
from ralph_hooks.workspace.snapshots import NOTES, Snapshots

_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Ralph"), ("EMAIL", "ralph@localhost"))
}


def pending(project: Path) -> tuple[list[str], list[str]]:
    """What a commit would take, and the new files that it would leave out because they look like secrets."""
    git = Git(project)
    prefix = git.text("rev-parse", "--show-prefix")
    entries = split(git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--", "."))
    status = {entry[3:].removeprefix(prefix): entry[:2] for entry in entries}
    others = split(git("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={c}" for c in CACHES)))
    new = {path for path in others if not path.endswith("/")} | {path for path in status if "A" in status[path]}
    secrets = {path for path in new if layout.is_secret(path)}
    logs = {path for path in new if layout.is_own(path) and path != layout.PROGRESS_FILE}
    return sorted((status.keys() | new) - secrets - logs), sorted(secrets)


def require_ready(project: Path, option: str, clean: bool = True) -> None:
    if not top_level(project):
        raise UsageError(f"{option} needs a git repository. Run `git init` and commit your files first.")
    if clean and (dirty := [path for path in pending(project)[0] if not layout.is_own(path)]):
        raise UsageError(f"{option} needs a clean tree, but {listed(dirty)} changed. Commit or stash that first.")
    try:
        Git(project)("var", "GIT_COMMITTER_IDENT")
    except GitError:
        raise UsageError(f"{option} needs your name for its commits. Set git's user.name and user.email.") from None


def stage(project: Path, leaving: Collection[str] = ()) -> tuple[list[str], list[str]]:
    """Stage every change but secrets and `leaving`. Returns both lists, as `pending` does."""
    git, (paths, secrets) = Git(project, {"GIT_LITERAL_PATHSPECS": "1"}), pending(project)
    if secrets:
        git("rm", "-q", "--cached", "--force", "--ignore-unmatch", *FROM_STDIN, stdin=join(secrets))
    paths = [path for path in paths if path not in leaving]
    git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join(paths))
    return paths, secrets


def commit(shell: Shell, message: str) -> tuple[str, list[str]]:
    """Commit everything, through the user's hooks. Returns their refusal, if any, and the secrets left out."""
    refusal, secrets = "", list[str]()
    for _ in range(2):  # a hook that formats files refuses, or leaves the tree dirty, the first time
        try:
            paths, secrets = stage(shell.project)
            if not paths or not Git(shell.project)("diff", "--cached", "--name-only", "--", "."):
                return "", secrets
        except GitError as error:
            return str(error), secrets
        # Changes that are staged outside the project are not ours to commit.
        scope = [] if top_level(shell.project) == shell.project else ["--", "."]
        result = shell.run(["git", "commit", "--quiet", "--message", message.replace("\0", ""), *scope])
        refusal = "" if result.passed else result.output or "git commit failed or timed out"
        if not Git(shell.project)("diff", "--name-only", "--", "."):
            break
    return refusal, secrets


def backup(snapshots: Snapshots, tree: str, branch: str) -> None:
    """Copy a snapshot into the user's repository as a branch, without the secrets that it does not track already."""
    top = top_level(snapshots.project)
    assert top
    user, scratch = Git(top), str(snapshots.repository / "scratch")
    prefix = Git(snapshots.project).text("rev-parse", "--show-prefix")
    head = user.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))
    tracked = set(split(user("ls-files", "-z")))
    hidden = [
        prefix + path for path in snapshots.paths(tree) if layout.is_secret(path) and prefix + path not in tracked
    ]
    with snapshots.exclusive():
        borrowing = Git(
            top,
            {
                "GIT_INDEX_FILE": scratch,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(snapshots.repository / "objects"),
                **_IDENTITY,
            },
        )
        borrowing("read-tree", head if head and prefix else "--empty")
        inside = [path for path in split(borrowing("ls-files", "-z")) if path.startswith(prefix)]
        borrowing("update-index", "--force-remove", "-z", "--stdin", stdin=join(inside))
        borrowing("read-tree", f"--prefix={prefix}", tree)
        borrowing("update-index", "--force-remove", "-z", "--stdin", stdin=join([prefix + NOTES, *hidden]))
        parents = ("-p", head) if head else ()
        made = borrowing.text("commit-tree", "--no-gpg-sign", "-m", branch, *parents, borrowing.text("write-tree"))
        wanted = f"{made}\n" + (f"^{head}\n" if head else "")
        pack = borrowing("pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted.encode())
    user("unpack-objects", "-q", stdin=pack)
    user("update-ref", f"refs/heads/{branch}", made)
