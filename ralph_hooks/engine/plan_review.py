"""One look at a loop's plan file: reading the agent's edits, and writing back what the judge decides."""

from __future__ import annotations

import time
from collections.abc import Collection
from pathlib import Path

from ralph_hooks import plans
from ralph_hooks.core import planning, prompt, review_prompt
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import Proof
from ralph_hooks.core.model import Loop
from ralph_hooks.engine import known_plan, moved_plan
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.system.files import write_atomic


class PlanReview:
    def __init__(self, checkout: Checkout) -> None:
        """Read the file. What may not go from it, such as an open task, is put back only by `write`."""
        loop = checkout.loop
        self.checkout = checkout
        self.known = known_plan.load(checkout.store, loop)
        self._known_path = loop.settings.plan
        self.path = self._known_path
        if not self.file.is_file() and loop.role == "plain":  # a parallel run's workers share one place for it
            self.path = moved_plan.find(checkout, self.known) or self.path
        self._on_disk = self._read()
        self._written: bytes | None = None

        known = self.known
        if self._on_disk != known.data:  # `ralph tasks drop` may have changed it during the turn
            known = known_plan.without(known, (checkout.store.find(loop.id) or loop).plan.dropped)
        followed = plans.follow(known, self._on_disk)
        self._followed = followed.plan
        self.plan = followed.plan
        self.new_ids = dict(followed.renamed)
        self.notes = list(followed.notes)
        if self.path != self._known_path:
            self.notes.append(f"The plan was moved to {self.path}, and is followed there.")
        checkout.loop = self.with_new_ids(loop)

    @property
    def file(self) -> Path:
        return self.checkout.project / self.path

    def _read(self) -> bytes | None:
        return plans.contents(self.file) if self.file.is_file() else None

    def with_new_ids(self, loop: Loop) -> Loop:
        """Follow the tasks that the agent has reworded, and the file if it has moved."""
        if loop.settings.plan != self.path:
            if loop.task == prompt.task_for_plan(loop.settings.plan):
                loop = loop._replace(task=prompt.task_for_plan(self.path))
            loop = loop._replace(settings=loop.settings.updated(plan=self.path))
        if loop.settings.review and self.plan.data != self.known.data:
            loop = review_prompt.following_edits(loop, self.known.tasks, self.plan.tasks, self.new_ids)
        return loop._replace(plan=planning.renamed(loop.plan, self.new_ids)._replace(unread=self.plan.unread))

    @property
    def has_gained_tasks(self) -> bool:
        return len(self.plan.tasks) > len(self.known.tasks)

    def add_to(self, proof: Proof) -> Proof:
        loop = self.checkout.loop
        done_before = {self.new_ids.get(task.id, task.id) for task in self.known.tasks if task.done}
        proof = proof._replace(accepted=planning.own_tasks(loop.plan, self.known.tasks))
        return planning.with_ticks(loop, proof, self.plan.tasks, done_before)

    def write(self, take_back: Collection[str]) -> None:
        """Write the plan as it is accepted, without the ticks that are taken back."""
        self.plan = _unticked(self._followed, take_back)
        on_disk = self._read()
        if on_disk != self._on_disk and on_disk is not None:
            self._untick_in_edited_file(on_disk, take_back)
            return
        if on_disk is not None and on_disk != self._followed.data and on_disk != self._written:
            self.notes.append(f"The plan was repaired; what it held is in {self._set_aside(on_disk)}.")
        if on_disk != self.plan.data:
            write_atomic(self.file, self.plan.data)
        self._on_disk = self._written = self.plan.data

    def _untick_in_edited_file(self, content: bytes, take_back: Collection[str]) -> None:
        """A person has edited the file while the checks ran. That stays, for the next iteration to take in."""
        if not take_back:
            return
        try:
            edited = plans.reread(self.plan, content)
        except UsageError:
            return  # they are half way through, and the tick is judged again next time
        write_atomic(self.file, _unticked(edited, take_back).data)

    def _set_aside(self, content: bytes) -> str:
        """Keep what is about to be overwritten, and say where."""
        checkout = self.checkout
        if checkout.loop.base and checkout.loop.settings.plan in checkout.steering_files:
            return f"snapshot {checkout.save(checkout.take(), 'before the plan was repaired')}"
        copy = checkout.snapshots.folder / f"plan-{checkout.loop.id}-{time.time_ns()}{self.file.suffix}"
        write_atomic(copy, content)
        return str(copy)

    def forget(self) -> None:
        """The iteration was reverted, and its edits to the plan with it."""
        self.path = self._known_path
        write_atomic(self.file, self.known.data)
        self.plan = self._followed = self.known
        self._on_disk = self.known.data
        self.new_ids = {}
        self.notes = []

    def record(self) -> None:
        """Store the plan as it is accepted now. Call this in the transaction that ends the iteration."""
        if self.plan != self.known:
            known_plan.save(self.checkout.store, self.checkout.loop.id, self.plan)


def _unticked(plan: plans.Plan, task_ids: Collection[str]) -> plans.Plan:
    if not task_ids:
        return plan
    wanted = set(task_ids)
    return plans.mark(plan, [task.id for task in plan.tasks if task.done and task.id in wanted], False)
