"""What has landed, and where each open task stands.

A task lands in the one transaction that saves the new tip and its tick. `publish` then brings git and the files
into line, and can be repeated, so a crash at any moment neither loses a task nor lands it twice.

A *loose* file is a plan or a progress file that no commit can bring to the user, because git ignores it or the
user has uncommitted changes to it. Ralph writes a loose file straight into the checkout.
"""

from __future__ import annotations

from dataclasses import replace

from ralph_hooks import plans
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import decode
from ralph_hooks.engine import known_plan, work
from ralph_hooks.runner.parallel import plan_merge
from ralph_hooks.runner.parallel.notes import LedgerNote, Slot, WorktreeNote
from ralph_hooks.runner.parallel.repository import INTEGRATION, Repository, uncommitted
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import layout, progress
from ralph_hooks.workspace.worktrees import digest, is_ignored, is_tracked


class Ledger:
    def __init__(self, store: Store, repository: Repository, run: Loop) -> None:
        self.store = store
        self.repository = repository
        self.plan_name = run.settings.plan
        self.plan = known_plan.load(store, run)
        self._stored_plan = self.plan
        self.landings = work.LANDINGS.read(store, run.id)
        self._note = LedgerNote.load(store, run.id) or self._first_note()
        self._stored_tip = self.tip

    def _first_note(self) -> LedgerNote:
        project = self.repository.project
        loose = [name for name in (self.plan_name, layout.PROGRESS_FILE) if is_ignored(project, name)]
        if layout.PROGRESS_FILE in uncommitted(project):
            loose.append(layout.PROGRESS_FILE)
        if project != self.repository.user_folder:  # --branch commits no file of Ralph's that the user does not
            loose += [name for name in (self.plan_name, layout.PROGRESS_FILE) if not is_tracked(project, name)]
        head = self.repository.head()
        return LedgerNote(head.branch, start=head.commit, tip=head.commit, loose=loose, seen=digest(self.plan.data))

    @property
    def branch(self) -> str:
        return self._note.branch

    @property
    def start(self) -> str:
        return self._note.start

    @property
    def tip(self) -> str:
        return self._note.tip

    @property
    def loose(self) -> list[str]:
        return self._note.loose

    @property
    def slots(self) -> dict[str, Slot]:
        return self._note.slots

    def save(self) -> None:
        with self.store.transaction():
            self._note.save(self.store, self.repository.run_id)
            if self.plan is not self._stored_plan:
                work.LANDINGS.write(self.store, self.repository.run_id, self.landings)
                known_plan.save(self.store, self.repository.run_id, self.plan)
            if self.tip != self._stored_tip:
                work.UNPUBLISHED.write(self.store, self.repository.run_id, self.tip)
        self._stored_plan = self.plan
        self._stored_tip = self.tip

    def slot_for(self, task_id: str) -> Slot:
        """Return a task's slot, and open one if it has none."""
        if task_id not in self.slots:
            self._note.opened += 1
            self.slots[task_id] = Slot(f"task-{self._note.opened}")
        return self.slots[task_id]

    def land(self, landing: work.Landing, commit: str, plan: plans.Plan, notes: str) -> None:
        """Make a task's commit the tip. It counts once the ledger is saved."""
        slot = self.slots.pop(landing.task)
        self.landings.append(landing)
        self._note.leaving[slot.name] = notes
        self._note.tip = commit
        self.plan = plan

    def landed(self) -> list[str]:
        """List the ids of the tasks that have landed, oldest first."""
        return [landing.task for landing in self.landings if landing.task]

    def reopen(self, task_id: str, commit: str, plan: plans.Plan, setback: str) -> None:
        """Open a new slot for a task that had landed. `commit` and `plan` lack its tick."""
        self.slots[task_id] = replace(self.slot_for(task_id), setback=setback)
        self._note.tip = commit
        self.plan = plan

    def loose_file(self, name: str) -> bytes | None:
        """Read the checkout's copy of a file, if that file is loose."""
        if name not in self.loose:
            return None
        return read_if_present(self.repository.project / name)

    def publish(self) -> None:
        """Bring the branches, the worktrees and the loose files into line with the ledger."""
        self.repository.advance(self.tip)
        if self.plan_name in self.loose:
            self._write_loose_plan()
        for slot_name, notes in self._note.leaving.items():
            if layout.PROGRESS_FILE in self.loose:
                self._append_progress_once(notes)
            self.repository.remove_worktree(slot_name)
            self.repository.delete_branch(slot_name)
            WorktreeNote.delete(self.store, self.repository.run_id, slot_name)
        self._note.leaving = {}
        self.save()

    def _append_progress_once(self, notes: str) -> None:
        if notes not in decode(self.loose_file(layout.PROGRESS_FILE) or b""):
            progress.append(self.repository.project, None, notes)

    def _write_loose_plan(self) -> None:
        """Update the checkout's plan. A copy that the user has edited gets only the ticks."""
        saved = self.loose_file(self.plan_name)
        if saved is None or saved == self.plan.data or digest(saved) == self._note.seen:
            plan = self.plan
            self._note.seen = digest(plan.data)
        elif edited := plan_merge.readable(self.plan, saved):
            plan = plan_merge.ticked(edited, plan_merge.done_in(edited) | plan_merge.done_in(self.plan))
        else:
            return
        if saved != plan.data:
            write_atomic(self.repository.project / self.plan_name, plan.data)

    def adopt_commits(self) -> None:
        """Build on whatever the user has committed on top of the run's work."""
        candidates = [self.repository.tip_of(INTEGRATION)]
        head = self.repository.head()
        if head.branch == self.branch:
            candidates.append(head.commit)

        old_tip = self.tip
        for commit in candidates:
            if self.repository.contains(commit, self.tip):
                self._note.tip = commit
        if self.tip != old_tip and self.plan_name not in self.loose:
            # The user's commits are on top of every tick, so one that is gone was taken back on purpose.
            self._follow(self.repository.file_at(self.tip, self.plan_name), keep_ticks=False)

    def adopt_edits(self) -> bool:
        """Take in the user's edits to a loose plan, and say if there were any. Only while no task is under way."""
        saved = self.loose_file(self.plan_name)
        if digest(saved) == self._note.seen or not plan_merge.readable(self.plan, saved):
            return False
        self._follow(saved, keep_ticks=True)
        self._note.seen = digest(saved)
        return True

    def _follow(self, saved: bytes | None, keep_ticks: bool) -> None:
        """Switch to a new text of the plan. A task that was reworded keeps its slot."""
        plan, renamed, _ = plans.follow(self.plan, saved)
        if keep_ticks:
            done = {renamed.get(task_id, task_id) for task_id in plan_merge.done_in(self.plan)}
            plan = plan_merge.ticked(plan, done | plan_merge.done_in(plan))
        self.plan = plan
        self._note.slots = {renamed.get(task_id, task_id): slot for task_id, slot in self.slots.items()}
