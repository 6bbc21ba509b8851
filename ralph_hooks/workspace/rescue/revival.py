"""Bringing back lost branches, tags, stashes and commits, and the repository itself. Nothing present is discarded.

Whatever makes a thing count as rescued is written last, so that a second rescue finishes one that was killed.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from ralph_hooks.system.files import PARTIAL, read_if_present, remove_tree, write_atomic
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import FROM_STDIN, Git, borrowing_from, git_folder, join, split
from ralph_hooks.workspace.rescue import files, history, listing
from ralph_hooks.workspace.rescue.history import LostRef
from ralph_hooks.workspace.rescue.inventory import STASH, History, KeptFile, Ref, user_git
from ralph_hooks.workspace.restore import remove
from ralph_hooks.workspace.snapshots import Snapshots

_REASON = "ralph rescue"  # for the reflog
_SUBMODULE_MODE = "160000"


def recreate_repository(git: Git, state: History, settings: Sequence[KeptFile], snapshots: Snapshots) -> None:
    """Make an empty repository with the old one's settings and hooks, or put back a link to one that is elsewhere."""
    top = git.folder
    top.mkdir(parents=True, exist_ok=True)
    if state.link:
        write_atomic(top / ".git", os.fsencode(state.link))
        return
    # Without its settings, a repository would no longer ignore the user's secrets.
    draft = top / f".git{PARTIAL}"
    draft.mkdir()
    user_git(draft)("init", "--quiet", f"--object-format={state.object_format}")
    if state.branch:
        user_git(draft)("symbolic-ref", "HEAD", state.branch)
    for file in settings:
        # A fetch brings the whole history, so the clone is shallow no longer.
        if file.blob and not (file.path == ".git/shallow" and state.remotes):
            files.put_back(snapshots, draft, file, reset=[file.path])
    _move_missing(draft / ".git", top / ".git")
    remove_tree(draft)


def _move_missing(source: Path, target: Path) -> None:
    """Move a folder in one step. If the target is there, as the remains of a .git may be, it gets what it lacks."""
    if not os.path.lexists(target):
        source.rename(target)
    elif source.is_dir():
        for name in sorted(os.listdir(source), key=lambda name: name == "HEAD"):  # which makes it a repository
            _move_missing(source / name, target / name)


def remove_drafts(folder: Path) -> None:
    """Delete the half-written files and the half-made repository that a killed rescue has left in a folder."""
    for draft in list(folder.glob(f".*{PARTIAL}")):
        if draft.is_dir():
            remove_tree(draft)
        else:
            draft.unlink(missing_ok=True)


def bring_commits(git: Git, state: History, ids: Collection[str], snapshots: Snapshots) -> set[str]:
    """Make sure that the repository has these commits with all their history. Returns those that it has now.

    Only what no remote had was kept, so the rest may have to be fetched.
    """
    if _copy_back(git, ids, snapshots):
        return set(ids)
    present = git.text("remote").split("\n")
    for name, address in state.remotes.items():
        if name not in present:
            git("remote", "add", "--", name, address)
        git.run("fetch", "--quiet", "--no-tags", "--", name, GIT_TERMINAL_PROMPT="0")
    if _copy_back(git, ids, snapshots):
        return set(ids)
    return {object_id for object_id in ids if _copy_back(git, [object_id], snapshots)}


def _copy_back(git: Git, ids: Collection[str], snapshots: Snapshots) -> bool:
    """Copy commits from our packs. Git refuses, and writes nothing, if some of their history is in neither place."""
    wanted = history.revisions(ids, history.named_refs(git).values())
    packs = git.folder / git.text("rev-parse", "--git-path", "objects/pack")
    options = ("--revs", "--non-empty", "--quiet", history.ALLOW_PARTIAL)
    borrowing = borrowing_from(history.objects_folder(snapshots))
    return git.run("pack-objects", *options, str(packs / "pack"), stdin=wanted, **borrowing).code == 0


def put_back(git: Git, lost: LostRef) -> str:
    """Give a commit its name again, or another if that is taken. Returns the ref's name. Raises GitError."""
    ref = lost.ref
    if ref.name == STASH:
        # Expiring the reflog empties the list but leaves the ref, and git logs no update that changes nothing.
        if not history.stashes(git):
            git("update-ref", "-d", STASH)
        git("update-ref", "--create-reflog", "-m", ref.message or _REASON, STASH, ref.id)
        return STASH
    if ref.name == "HEAD":
        if not git.resolve("HEAD"):
            git("update-ref", "--no-deref", "-m", _REASON, "HEAD", ref.id)
            return "HEAD"
    elif not lost.now:
        if git.run("update-ref", "-m", _REASON, ref.name, ref.id, "").code == 0:
            return ref.name
    elif ref.name.startswith("refs/heads/") and _move_forward(git, ref, lost.now):
        return ref.name
    git("update-ref", "-m", _REASON, history.beside(ref), ref.id, "")
    return history.beside(ref)


def _move_forward(git: Git, ref: Ref, now: str) -> bool:
    """Undo a reset of a branch that has had no commit since. Returns False if that is not safe."""
    if not history.is_reached(git, now, ref.id):
        return False
    if git.current_branch() != ref.name:
        # Unlike update-ref, this refuses a branch that another worktree has checked out.
        return git.run("branch", "--force", "--", history.short_name(ref.name), ref.id).code == 0

    fields = split(git("diff-tree", "-r", "-z", "--name-status", now, ref.id))
    statuses = dict(zip(fields[1::2], fields[::2]))
    if statuses.keys() & _staged_against(git, now) & _staged_against(git, ref.id):
        return False
    # `git merge` would refuse after a rollback, which has put these files back already. So only those that are still
    # as the reset left them are updated, and the others stay as they are.
    edited = set(listing.status(git).changed)
    stale = [path for path in statuses if path not in edited and _is_free(git.folder, path, statuses[path])]
    remove(git.folder, [path for path in stale if statuses[path] == "D"])
    if to_write := [path for path in stale if statuses[path] != "D"]:
        git("restore", "--worktree", f"--source={ref.id}", *FROM_STDIN, stdin=join(to_write))
    if statuses:
        git("reset", "--quiet", ref.id, *FROM_STDIN, stdin=join(statuses))
    git("update-ref", "-m", _REASON, ref.name, ref.id, now)
    return True


def _staged_against(git: Git, commit: str) -> set[str]:
    return set(split(git("diff-index", "--cached", "-z", "--name-only", commit, "--")))


def _is_free(top: Path, path: str, status: str) -> bool:
    """Say whether writing a file would replace nothing that git does not track."""
    if status != "A":
        return True
    parents = [top / parent for parent in Path(path).parents]
    in_the_way = any(os.path.lexists(folder) and (folder.is_symlink() or not folder.is_dir()) for folder in parents)
    return not in_the_way and not os.path.lexists(top / path)


def rebuild_index(git: Git, state: History, present: Collection[str]) -> None:
    """Give a new repository an index, without which git would show every file as deleted."""
    if (git_folder(git.folder) / "index").exists():
        return
    if git.resolve("HEAD"):
        git("read-tree", "HEAD")
    elif state.head in present and state.branch in ("", git.current_branch()):  # HEAD is about to be that
        git("read-tree", state.head)


def lock_files(git: Git, lost_refs: Sequence[LostRef]) -> list[Path]:
    """List the locks, such as a killed git leaves behind, that would keep these refs from their places."""
    own = git_folder(git.folder)
    common = git.folder / git.text("rev-parse", "--git-common-dir")
    places = [own / "index.lock", own / "HEAD.lock", common / "packed-refs.lock"]
    for lost in lost_refs:
        places += [common / f"{name}.lock" for name in (lost.ref.name, history.beside(lost.ref))]
    return [place for place in dict.fromkeys(places) if place.exists()]


def broken_submodules(git: Git) -> list[str]:
    """List the submodules whose own repositories are missing. Those were inside the deleted .git."""
    entries = [entry.split("\t", 1) for entry in split(git("ls-files", "-z", "--stage"))]
    submodules = [path for details, path in entries if details.startswith(_SUBMODULE_MODE)]
    checked_out = [path for path in submodules if (git.folder / path / ".git").is_file()]
    return [path for path in checked_out if not git_folder(git.folder / path).exists()]


def ignore_rescued_files(git: Git) -> None:
    """Keep the copies that go beside files out of `git add`. A rule for the original would not match their names."""
    rules_file = git.folder / git.text("rev-parse", "--git-path", "info/exclude")
    rules = (read_if_present(rules_file) or b"").splitlines()
    rule = f"*{layout.RESCUED}".encode()
    if rule not in rules:
        write_atomic(rules_file, b"\n".join([*rules, rule, b""]))
