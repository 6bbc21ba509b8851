"""Which commits a loop's work becomes on its branch: one for each task or gain, and one for whatever is left."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core import metric_text, titles
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.metric_state import Metric
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import known_plan, work
from ralph_hooks.engine.branch import Branch, BranchBusy
from ralph_hooks.engine.control import settle
from ralph_hooks.store import Store
from ralph_hooks.workspace import commits
from ralph_hooks.workspace.git import GitError
from ralph_hooks.workspace.redaction import Redactor


def commit_turn(branch: Branch, before: Loop, after: Loop) -> list[Event]:
    """Commit the task that a turn has finished or parked, so that the next task's commit has none of it."""
    events = commit_tasks(branch, after)
    task = before.plan.current
    if task and task.id in after.plan.parked:
        events += _commit_unfinished(branch, after, task)
    return events


def commit_tasks(branch: Branch, loop: Loop) -> list[Event]:
    """Commit the tasks that have been finished since the last commit, if there are any, or else a gain."""
    if loop.metric:
        return _commit_gain(branch, loop, loop.metric)
    committed = set(branch.note.ticked)
    finished = [task for task in known_plan.known_tasks(branch.store, loop) if task.done and task.id not in committed]
    if not finished:
        return []
    # A parent task is ticked along with its last sub-task, which says more.
    parents = {task.parent for task in finished}
    named = [task for task in finished if task.id not in parents]
    subject = "; ".join(task.label for task in named)
    about = next((task.id for task in finished if task.id == branch.note.unfinished), named[0].id)
    return branch.commit(loop, _message(branch, loop, subject), about)


def _commit_gain(branch: Branch, loop: Loop, metric: Metric) -> list[Event]:
    if not metric.attempts or not metric.attempts[-1].kept:
        return []
    attempt = metric.attempts[-1]
    name = f"{loop.id} {attempt.iteration}"
    if name == branch.note.last_gain:
        return []
    subject = f"{metric_text.change(metric, attempt)}: {attempt.idea or titles.of_loop(loop)}"
    events = branch.commit(loop, _message(branch, loop, subject))
    branch.remember(last_gain=name)
    return events


def _commit_unfinished(branch: Branch, loop: Loop, task: Task) -> list[Event]:
    return branch.commit(loop, _message(branch, loop, f"{one_line(task.label, 59)} (unfinished)"), task.id, False)


def commit_the_rest(branch: Branch, loop: Loop) -> list[Event]:
    """Commit whatever a stopped loop leaves, so that the branch has all of its work."""
    if loop.role == "lead":  # whose tasks reach the branch as they land
        _publish_last_landing(branch, loop)
        branch.remember(tip=branch.worktree.tip(), ticked=branch.ticked_now(loop))
        return []
    if loop.metric and not loop.settled:
        loop = settle(branch.store, loop)  # which reverts an attempt that a crash cut short
    events = commit_tasks(branch, loop)
    if loop.plan.current:
        return events + _commit_unfinished(branch, loop, loop.plan.current)
    subject = titles.of_loop(loop)
    if loop.work_is_finished:
        return events + branch.commit(loop, _message(branch, loop, subject), loop.id)
    return events + branch.commit(loop, _message(branch, loop, f"{one_line(subject, 59)} (unfinished)"), loop.id, False)


def _publish_last_landing(branch: Branch, run: Loop) -> None:
    """Give a parallel run's branch a task that landed just before a crash. Or a new commit there would leave it out."""
    if commit := work.UNPUBLISHED.read(branch.store, run.id):
        with suppress(UsageError, GitError):  # somebody's files are in the way, which a resume will say
            branch.worktree.remove_locks()
            branch.worktree.fast_forward(commit)
            work.UNPUBLISHED.write(branch.store, run.id, "")


def _message(branch: Branch, loop: Loop, subject: str) -> str:
    reply = "".join(last.reply for last in branch.store.iterations(loop.id, loop.finished, 1))
    redactor = Redactor([loop], os.environ)  # `ralph pr` pushes these messages
    return commits.message(redactor.clean(subject), redactor.clean(reply), footer=f"Ralph-Loop: {loop.id}")


def catch_up(store: Store, loop: Loop) -> None:
    """If a stopped loop's runner was killed before it had committed everything and let go of the branch, do that."""
    if loop.active or loop.parent:
        return
    if not loop.settings.branch:
        if loop.role == "lead" and loop.branch:
            _publish_last_landing(Branch(store, loop), loop)
        return
    branch = Branch(store, loop)
    if branch.note.in_use_by != loop.id or not branch.worktree.exists():
        return
    with suppress(BranchBusy, UsageError), branch.lock(timeout=0):
        if branch.note.in_use_by == loop.id:
            with branch.in_use(loop):
                store.log(loop, commit_the_rest(branch, loop))


def catch_up_on_judged_work(store: Store, loop: Loop) -> None:
    """Catch up before a command looks at a loop. Half a task waits for its resume, which makes it one commit."""
    if loop.role == "lead" or loop.state == "done":
        catch_up(store, loop)


def remove_worktree(store: Store, loop: Loop) -> Path | None:
    """Remove the worktree of a loop's branch, once what it holds is on the branch. Returns it, if it has to stay."""
    catch_up(store, loop)
    branch = Branch(store, loop)
    worktree = branch.worktree
    with branch.lock():
        if worktree.exists() and branch.holds_more():
            with suppress(UsageError), branch.in_use(loop):  # the branch may be gone, or in the user's checkout
                branch.commit_hand_edits(loop)
            if branch.holds_more():
                return worktree.top
        worktree.remove()
    return None
