"""What becomes of a task that has come back: it lands, is tried again, is parked, or is later reopened."""

from __future__ import annotations

from dataclasses import replace

from ralph_hooks import plans
from ralph_hooks.core import parallel, planning
from ralph_hooks.core.evidence import Finding
from ralph_hooks.core.model import Event
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import test_record, work
from ralph_hooks.runner.parallel import plan_merge
from ralph_hooks.runner.parallel.job import Job, Outcome
from ralph_hooks.runner.parallel.lead import Lead
from ralph_hooks.runner.parallel.merge_queue import MergeQueue, Setback


class TaskFates:
    def __init__(self, lead: Lead, queue: MergeQueue) -> None:
        self.lead = lead
        self.ledger = lead.ledger
        self.queue = queue

    def land(self, job: Job, outcome: Outcome) -> None:
        plan = plan_merge.with_task_done(self.ledger.plan, job.task.id, outcome.plan, outcome.gained)
        if not plan:
            self._refuse(job, outcome, Setback("The tasks that it added to the plan clash with the plan as it is now."))
            return
        landing = self.queue.try_landing(self.lead.run, job.task, outcome, plan)
        if isinstance(landing, Setback):
            self._refuse(job, outcome, landing)
            return
        self.ledger.land(work.Landing(job.task.id, landing.before, landing.after), landing.commit, plan, outcome.notes)
        position = planning.positioned(self.lead.run.plan, plan.tasks)
        landed = Event("task", f"Landed {position.done} of {position.total}: {one_line(job.task.label)}")
        self.lead.record_tip(landing.verdict, lambda run: parallel.with_landed(run, job.task, outcome.worker), landed)
        test_record.forget(self.lead.store, outcome.worker.id)

    def park_unfinished(self, job: Job, outcome: Outcome, why: str) -> None:
        if outcome.commit:  # so that a resume gives it the latest plan and code
            self._next_attempt(job, outcome, Setback(job.slot.setback, job.slot.check))
        self.park(job, outcome, why)

    def _refuse(self, job: Job, outcome: Outcome, setback: Setback) -> None:
        task = job.task
        why = one_line(setback.why.splitlines()[0], 400)
        self._next_attempt(job, outcome, setback)
        self.lead.save(
            lambda run: run._replace(plan=planning.count_refusal(run.plan, task.id)),
            Event("refused", f"{one_line(task.label)} did not land. {why}"),
        )
        if planning.is_refused_too_often(self.lead.run.plan, task.id):
            self.park(job, outcome, f"it did not land in {planning.MOST_REFUSALS} attempts ({why.rstrip('.')})")

    def reopen(self, failure: Finding) -> None:
        """Take back the tick of a task that a later one has undone, so that it is handed out again."""
        ledger = self.ledger
        task = next(task for task in ledger.plan.tasks if task.id == failure.task_id)
        label = one_line(task.label)
        plan = plans.mark(ledger.plan, [task.id], False)
        commit = self.queue.commit_plan(self.lead.run, plan, f"Reopen {label}")
        ledger.reopen(task.id, commit, plan, f"It had landed, but now {failure.feedback}")
        self.lead.save(
            lambda run: parallel.with_undone(run, task, failure),
            Event("refused", f"{label} is open again, as a later task has undone it: {failure.summary}."),
        )
        self.lead.publish()

    def _next_attempt(self, job: Job, outcome: Outcome, setback: Setback) -> None:
        self.ledger.slots[job.task.id] = replace(
            job.slot,
            attempt=job.slot.attempt + 1,
            notes=outcome.notes,
            conflicts=outcome.conflicts,
            setback=setback.why,
            check=setback.check,
        )

    def park(self, job: Job, outcome: Outcome, why: str) -> None:
        repository = self.lead.repository
        if outcome.commit:
            place = f"on branch {repository.branch(job.slot.name)}"
        else:
            place = f"in {repository.folder / job.slot.name}, not committed"
        why = f"{why.rstrip('.')}; its work is {place}"
        self.lead.save(
            lambda run: parallel.with_parked(run, job.task, outcome.worker, why),
            Event("parked", f"Parked {one_line(job.task.label)}: {why}"),
        )
