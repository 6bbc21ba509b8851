"""What has landed, and where each open task stands.

A task lands in the one transaction that saves the new tip and its tick. `publish` then brings git and the files
into line, and can be repeated, so a crash at any moment neither loses a task nor lands it twice.
"""

from __future__ import annotations

from dataclasses import asdict, fields

from ralph_hooks import plans
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import decode
from ralph_hooks.engine import plan_review
from ralph_hooks.runner.parallel import plan_merge
from ralph_hooks.runner.parallel.job import Slot
from ralph_hooks.runner.parallel.repository import INTEGRATION, Repository, is_ignored
from ralph_hooks.runner.parallel.worktree import digest
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import commits, layout, progress

_SAVED = ("branch", "start", "tip", "loose", "seen", "opened", "leaving")


class Ledger:
    def __init__(self, store: Store, repository: Repository, run: Loop) -> None:
        self.store, self.repository, self.plan_name = store, repository, run.settings.plan
        self.plan = self._stored_plan = plan_review.known_plan(store, run)
        self.branch, self.start = repository.head()  # the user's, when the run began
        self.tip = self.start
        # Those of our two files that no commit can bring, so that they are written straight into the checkout.
        self.loose = [name for name in (self.plan_name, layout.PROGRESS_FILE) if is_ignored(repository.project, name)]
        self.loose += {layout.PROGRESS_FILE}.intersection(commits.pending(repository.project)[0])
        self.seen = digest(self.plan.data)  # a loose plan's file, when it last held nothing that we lack
        self.opened = 0  # slots
        self.leaving: dict[str, str] = {}  # the slots of tasks that have just landed, with their notes
        saved, known = store.note(run.id, "ledger") or {}, {field.name for field in fields(Slot)}
        vars(self).update({name: saved[name] for name in _SAVED if name in saved})
        self.slots: dict[str, Slot] = {  # by task id
            task: Slot(**{key: slot[key] for key in known & slot.keys()})
            for task, slot in saved.get("slots", {}).items()
        }

    def save(self) -> None:
        run_id, slots = self.repository.run_id, {task: asdict(slot) for task, slot in self.slots.items()}
        with self.store.transaction():
            self.store.set_note(run_id, "ledger", {**{name: vars(self)[name] for name in _SAVED}, "slots": slots})
            if self.plan is not self._stored_plan:
                plan_review.remember(self.store, run_id, self.plan)
        self._stored_plan = self.plan

    def slot_for(self, task_id: str) -> Slot:
        if task_id not in self.slots:
            self.opened += 1
            self.slots[task_id] = Slot(f"task-{self.opened}")
        return self.slots[task_id]

    def land(self, task_id: str, commit: str, plan: plans.Plan, notes: str) -> None:
        self.leaving[self.slots.pop(task_id).name] = notes
        self.tip, self.plan = commit, plan

    def loose_file(self, name: str) -> bytes | None:
        return read_if_present(self.repository.project / name) if name in self.loose else None

    def publish(self) -> None:
        self.repository.advance(self.tip)
        if self.plan_name in self.loose:
            self._write_plan()
        for name, notes in self.leaving.items():
            if layout.PROGRESS_FILE in self.loose and notes not in decode(self.loose_file(layout.PROGRESS_FILE) or b""):
                progress.append(self.repository.project, None, notes)
            self.repository.remove_worktree(name)
            self.repository.delete_branch(name)
            self.store.set_note(self.repository.run_id, f"worktree:{name}", None)
        self.leaving = {}
        self.save()

    def _write_plan(self) -> None:
        """A copy that the user has edited gets only the ticks."""
        saved, plan = self.loose_file(self.plan_name), self.plan
        if saved is None or saved == plan.data or digest(saved) == self.seen:
            self.seen = digest(plan.data)
        elif theirs := plan_merge.readable(plan, saved):
            plan = plan_merge.ticked(theirs, plan_merge.done_in(theirs) | plan_merge.done_in(plan))
        else:
            return
        if saved != plan.data:
            write_atomic(self.repository.project / self.plan_name, plan.data)

    def adopt_commits(self) -> None:
        """A resumed run builds on whatever the user has committed on top of its work."""
        repository, (branch, head), before = self.repository, self.repository.head(), self.tip
        for commit in (repository.tip_of(INTEGRATION), head if branch == self.branch else ""):
            if repository.contains(commit, self.tip):
                self.tip = commit
        if self.tip != before and self.plan_name not in self.loose:
            self._follow(repository.file_at(self.tip, self.plan_name))

    def adopt_edits(self) -> bool:
        """Take in the user's edits to a loose plan, and say if there were any. Only while no task is under way."""
        saved = self.loose_file(self.plan_name)
        if digest(saved) == self.seen or not plan_merge.readable(self.plan, saved):
            return False
        self._follow(saved)
        self.seen = digest(saved)
        return True

    def _follow(self, saved: bytes | None) -> None:
        plan, renamed, _ = plans.follow(self.plan, saved)
        done = {renamed.get(name, name) for name in plan_merge.done_in(self.plan)}
        self.plan = plan_merge.ticked(plan, done | plan_merge.done_in(plan))
        self.slots = {renamed.get(name, name): slot for name, slot in self.slots.items()}
