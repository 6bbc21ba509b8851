"""`ralph run --branch`: getting the branch's worktree ready for a loop, and bringing the prompt and the plan along."""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ralph_hooks import engine, plans
from ralph_hooks.core import planning
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import listed
from ralph_hooks.engine import trust
from ralph_hooks.engine.branch import Branch
from ralph_hooks.engine.branch_commits import catch_up
from ralph_hooks.runner.parallel import plan_merge
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import commits, layout, worktrees
from ralph_hooks.workspace.branch_worktree import BranchWorktree, require_branch_name
from ralph_hooks.workspace.git import top_level

_MOST_FILES_NAMED = 10


class Opened(NamedTuple):
    branch: Branch
    draft: engine.Draft  # for the worktree
    events: list[Event]  # for the start line


def moved_to_worktree(store: Store, draft: engine.Draft) -> engine.Draft:
    """Return the draft with the branch's worktree as its project. Nothing is made yet."""
    origin = Path(draft.loop.project)
    name = draft.loop.settings.branch
    require_usable(store, origin, name)
    require_plan_can_come_along(draft.loop)
    worktree = BranchWorktree(store.home, origin, name)
    return draft._replace(loop=draft.loop._replace(project=str(worktree.project), origin=str(origin), branch=name))


def require_usable(store: Store, origin: Path, name: str) -> None:
    """Raise UsageError unless a loop could work on the branch of this name."""
    worktrees.require_commit(origin, "--branch")
    require_branch_name(origin, name)
    BranchWorktree(store.home, origin, name).require_free()


def require_plan_can_come_along(loop: Loop) -> None:
    """Refuse a plan that is in the user's checkout but outside the project, as it would be ticked where it is."""
    plan = Path(loop.settings.plan)
    if not loop.settings.branch or not plan.is_absolute():
        return
    checkout = top_level(Path(loop.project))
    if checkout and plan.resolve().is_relative_to(checkout):
        raise UsageError(
            f"--branch changes nothing in your checkout, but the plan {plan} would be ticked there, "
            "as it is outside this folder. Move it here, or start from a folder that holds it."
        )


@contextmanager
def for_new_loop(
    store: Store, draft: engine.Draft, ask: trust.Ask | None, should_stop: Callable[[], bool]
) -> Iterator[Opened]:
    """Hold the branch for a new loop, and make it if it is new."""
    loop = draft.loop
    branch = Branch(store, loop)
    if crashed := store.find(branch.note.in_use_by):
        catch_up(store, crashed)

    with branch.lock(), _made_if_new(store, branch, loop) as is_new, branch.in_use(loop):
        branch.commit_hand_edits(loop)
        _bring_along(branch, loop)
        draft = _with_plan_in_worktree(branch, draft)
        trust.require(store, branch.worktree.origin, draft.approvals, loop.settings.trust, ask)
        branch.set_up(loop, should_stop)
        yield Opened(branch, draft._replace(approvals=[]), _start_events(branch, loop, is_new))


@contextmanager
def for_resume(store: Store, loop: Loop, should_stop: Callable[[], bool]) -> Iterator[Branch]:
    """Hold the branch again, and take in what the user has done since."""
    branch = Branch(store, loop)
    if branch.note.in_use_by != loop.id and (crashed := store.find(branch.note.in_use_by)):
        catch_up(store, crashed)
    with branch.lock():
        was_removed = not branch.worktree.exists()
        with branch.in_use(loop):
            if was_removed:
                _bring_along(branch, loop)
                branch.set_up(loop, should_stop)
            if _is_inside(loop.settings.plan):
                with suppress(UsageError):  # the user may be half way through an edit
                    _bring_plan(branch, loop, plans.load(Path(loop.origin, loop.settings.plan), _sections(loop)))
            if not branch.was_cut_short:
                branch.commit_hand_edits(loop)
            yield branch


@contextmanager
def _made_if_new(store: Store, branch: Branch, loop: Loop) -> Iterator[bool]:
    """Make the branch if there is none, and say if so. A start that is refused leaves none behind."""
    worktree = branch.worktree
    if worktree.tip():
        yield False
        return
    had_worktree = worktree.exists()
    worktree.create_branch()
    start = worktree.tip()
    branch.remember(tip=start, unfinished="", plan_seen="", ticked=())
    try:
        yield True
    finally:
        if not store.find(loop.id) and worktree.tip() == start:
            if not had_worktree:
                worktree.remove()
            worktree.detach()
            worktree.users_git("update-ref", "-d", worktree.ref, start)
            branch.remember(in_use_by="")


def _sections(loop: Loop) -> list[str]:
    return loop.settings.optional_sections


def _is_inside(name: str) -> bool:
    return bool(name) and not Path(name).is_absolute()


def _steering_files(loop: Loop) -> list[str]:
    return [name for name in (RC_FILE, loop.settings.prompt) if _is_inside(name)]


def _bring_along(branch: Branch, loop: Loop) -> None:
    """Replace the earlier loop's settings, prompt and outputs in the worktree with this loop's own files."""
    worktree = branch.worktree
    worktrees.discard(worktree.top, worktrees.untouched(worktree.top, branch.note.made))
    names = [name for name in (loop.settings.plan, layout.PROGRESS_FILE) if _is_inside(name)]
    loose = {*branch.note.loose, *map(worktree.from_top, names)}
    branch.remember(made={}, loose=sorted(path for path in loose if not worktrees.is_tracked(worktree.top, path)))

    uncommitted = commits.pending(worktree.origin).paths
    with branch.noting_outputs():
        for name in _steering_files(loop):
            if name in uncommitted or not worktrees.is_tracked(worktree.project, name):
                _copy(worktree, name)
        for name in (*layout.GUIDES, layout.PROGRESS_FILE):
            if not (worktree.project / name).exists() and not worktrees.is_tracked(worktree.origin, name):
                _copy(worktree, name)


def _copy(worktree: BranchWorktree, name: str) -> None:
    source = worktree.origin / name
    if source.is_dir():
        shutil.copytree(source, worktree.project / name, symlinks=True)
    elif source.is_file():
        write_atomic(worktree.project / name, source.read_bytes())


def _with_plan_in_worktree(branch: Branch, draft: engine.Draft) -> engine.Draft:
    """Bring the plan along, and return the draft with the plan as the worktree then has it."""
    loop = draft.loop
    if loop.settings.plan != branch.note.plan_name:
        branch.remember(plan_name=loop.settings.plan, plan_seen="", ticked=())
    plan = draft.plan
    if not plan:
        return draft
    if _is_inside(loop.settings.plan):
        with branch.noting_outputs():
            _bring_plan(branch, loop, plan)
        plan = plans.load(branch.worktree.project / loop.settings.plan, _sections(loop))
    branch.remember(ticked=sorted(plan_merge.done_in(plan)))

    # An agent may have added tasks with checks to the branch's copy.
    approvals = list(dict.fromkeys(draft.approvals + trust.plan_checks(task.check for task in plan.tasks)))
    loop = loop._replace(plan=planning.positioned(loop.plan, plan.tasks))
    return draft._replace(loop=loop, plan=plan, approvals=approvals)


def _bring_plan(branch: Branch, loop: Loop, users_plan: plans.Plan) -> None:
    """Give the worktree the user's plan with the branch's ticks. If the user has not edited it, the branch's stays."""
    worktree = branch.worktree
    file = worktree.project / loop.settings.plan
    digest = worktrees.digest(users_plan.data)
    seen = branch.note.plan_seen or _digest_at_fork(worktree, loop.settings.plan)
    if digest != seen or not file.exists():
        ticked = set(branch.note.ticked)
        if branchs_plan := plan_merge.readable(users_plan, read_if_present(file)):
            is_loose = worktree.from_top(loop.settings.plan) in branch.note.loose
            if not is_loose:  # a loose copy may be left from an earlier branch of this name
                ticked |= plan_merge.done_in(branchs_plan)
            renamed = plans.follow(branchs_plan, users_plan.data).renamed
            ticked = {renamed.get(task_id, task_id) for task_id in ticked}
        write_atomic(file, plan_merge.ticked(users_plan, ticked | plan_merge.done_in(users_plan)).data)
    branch.remember(plan_seen=digest)


def _digest_at_fork(worktree: BranchWorktree, name: str) -> str:
    """Return the digest of a file as it was in the last commit that the branch and the user's HEAD share."""
    fork = worktree.users_git.text("merge-base", "HEAD", worktree.ref, ok=(0, 1))
    content = worktree.users_git.run("cat-file", "--filters", f"{fork}:{worktree.from_top(name)}").output
    return worktrees.digest(content)


def _start_events(branch: Branch, loop: Loop, is_new: bool) -> list[Event]:
    worktree = branch.worktree
    commit = branch.note.tip[:7]
    if is_new:
        text = f"Working on the new branch {branch.name}, from your HEAD ({commit}), in {worktree.project}."
    else:
        text = f"Carrying on from branch {branch.name} ({commit}), in {worktree.project}."
        behind = int(worktree.users_git.text("rev-list", "--count", "HEAD", f"^{worktree.ref}", "--"))
        if behind:
            text += f" It lacks {behind:,} of your HEAD's commits."

    brought = [worktree.from_top(name) for name in (*_steering_files(loop), loop.settings.plan, layout.PROGRESS_FILE)]
    pending = commits.pending(worktree.checkout)
    left_out = [path for path in pending.paths + pending.secrets if path not in brought]
    left_out = [path for path in left_out if not _is_same_file(worktree.checkout / path, worktree.top / path)]
    if left_out:
        text += f" Your uncommitted changes to {listed(sorted(left_out), _MOST_FILES_NAMED)} are not included."
    return [Event("start", text)]


def _is_same_file(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)
