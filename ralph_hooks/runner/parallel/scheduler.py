"""Leading a parallel run: hand out the ready tasks, take them back, and end."""

from __future__ import annotations

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from ralph_hooks import engine, plans
from ralph_hooks.core import lifecycle, limits, parallel
from ralph_hooks.core.evidence import Verdict
from ralph_hooks.core.model import CANNOT_START, Ending, Loop
from ralph_hooks.core.parallel import Halt
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.engine.branch import Branch
from ralph_hooks.runner import pacing, reviewer
from ralph_hooks.runner.driver import POLL
from ralph_hooks.runner.parallel import crash_recovery, delivery
from ralph_hooks.runner.parallel.crew import Crew, choose_late
from ralph_hooks.runner.parallel.job import Job, Outcome, run_job
from ralph_hooks.runner.parallel.lead import Lead
from ralph_hooks.runner.parallel.merge_queue import MergeQueue
from ralph_hooks.runner.parallel.repository import INTEGRATION
from ralph_hooks.runner.parallel.task_fates import TaskFates
from ralph_hooks.runner.parallel.worktree import Unprepared
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import Interrupted


class Scheduler:
    def __init__(
        self, store: Store, run: Loop, owner: engine.Owner, crew: Crew, reporter: Reporter, branch: Branch | None = None
    ) -> None:
        """With --branch, the run's checkout is the worktree of that `branch`."""
        self.branch = branch
        self.store = store
        self.lead = Lead(store, run, owner.should_stop, reporter, branch)
        self.crew = crew
        self.reporter = reporter
        self.stopping = threading.Event()
        self.owner = owner._replace(should_stop=lambda: self.stopping.is_set() or owner.should_stop())
        self.repository = self.lead.repository
        self.ledger = self.lead.ledger
        self.queue = MergeQueue(self.ledger, self.owner.should_stop)
        self.fates = TaskFates(self.lead, self.queue)
        self.pool = ThreadPoolExecutor(run.settings.parallel)
        self.jobs: dict[Future[Outcome], Job] = {}  # each keeps its place until it has been through the queue
        self.halt: Halt | None = None

    def run(self) -> Loop:
        """Run until nothing more can be done."""
        audit = None
        with self.pool:
            try:
                audit = self._work_through_the_plan()
            except Interrupted:
                self.lead.refresh()
            except Unprepared as error:
                self.halt = Halt("failed", Ending(str(error).rstrip(".")))
            except Exception as error:
                self.halt = Halt("failed", lifecycle.resumable(self.lead.run, describe(error)))
            finally:
                self.stopping.set()
        return self._end(audit)

    def _work_through_the_plan(self) -> Verdict | None:
        """Returns the final audit, if every required task has landed."""
        self._take_stock()
        while True:
            while self.lead.refresh().active and self._hand_out():
                finished = wait(self.jobs, POLL, FIRST_COMPLETED).done
                if oldest := next((future for future in self.jobs if future in finished), None):
                    self._receive(self.jobs.pop(oldest), oldest.result())
            if not self.lead.run.active or required(self.ledger.plan.tasks):
                return None
            audit = self.queue.audit(self.lead.run)
            undone = parallel.undone_tasks(self.lead.run, audit, self.ledger.landed())
            if not undone:
                return audit
            for failure in undone:
                self.fates.reopen(failure)

    def _take_stock(self) -> None:
        """Clear up after a crash, take in what the user has done since, and see where the checks stand."""
        ledger = self.ledger
        crash_recovery.clear(self.repository)
        ledger.adopt_commits()
        ledger.adopt_edits()
        self.lead.save()
        ledger.publish()
        self.queue.clear(self.lead.run)
        for agent in self.crew.values():  # a resume tries at once, as any loop's does
            pacing.lift_shared_limit(self.store, self.lead.run, agent.name)

        verdict = self.queue.measure(self.lead.run)
        if ledger.tip == self.repository.head().commit:  # where the engine has just run the loop's checks
            for in_worktree, in_checkout in zip(verdict.checks, self.lead.run.checks, strict=False):
                if not in_worktree.passed and (in_checkout.passed or in_worktree.code in CANNOT_START):
                    raise Unprepared("unlike in your checkout,", in_worktree)
        self.lead.record_tip(verdict)

    def _hand_out(self) -> bool:
        """Fill the free places, and return whether any job is out."""
        if not self.jobs and self.ledger.adopt_edits():
            self.lead.record_tip(self.queue.measure(self.lead.run))
        now = time.time()
        may_call = not self.halt and limits.enforce(lifecycle.add_time(self.lead.run, now), now).active
        taken = {*self.lead.run.plan.parked, *(job.task.id for job in self.jobs.values())}
        for task in ready(self.ledger.plan.tasks, taken):
            if not self._has_room_for(task):
                break
            worker = self._worker_of(task)
            # A task that was finished before a crash lands without another model call, whatever the limits.
            if may_call or (worker and worker.state == "done"):
                self._submit(task, worker)
        return bool(self.jobs)

    def _has_room_for(self, task: Task) -> bool:
        together = [task, *(job.task for job in self.jobs.values())]
        if any(_runs_alone(self.ledger.plan, each) for each in together):
            return not self.jobs
        return len(together) <= self.lead.run.settings.parallel

    def _worker_of(self, task: Task) -> Loop | None:
        slot = self.ledger.slots.get(task.id)
        return self.store.find(slot.worker_id(self.lead.run)) if slot else None

    def _submit(self, task: Task, worker: Loop | None) -> None:
        ledger = self.ledger
        slot = ledger.slot_for(task.id)
        if not worker or not Path(worker.project).is_dir():
            if worker:  # a person has removed its worktree, but the branch has the work
                slot = replace(slot, attempt=slot.attempt + 1)
            slot = replace(slot, base=ledger.tip)
            ledger.slots[task.id] = slot
            self.lead.save()
        kind = (task.agent, task.model)
        if kind not in self.crew:
            self.crew[kind] = choose_late(self.repository.project, self.lead.run, self.owner, task)
        progress = ledger.loose_file(layout.PROGRESS_FILE)
        job = Job(self.repository, self.lead.run, ledger.plan, progress, task, slot, self.queue.runs_at(slot.base))
        future = self.pool.submit(
            run_job, job, self.owner, self.crew[kind], self.reporter, self.crew.get(reviewer.CREW_KEY)
        )
        self.jobs[future] = job

    def _receive(self, job: Job, outcome: Outcome) -> None:
        worker = outcome.worker
        if not self.lead.refresh().active:
            return  # a resume will see to it
        if all(task.id != job.task.id for task in self.ledger.plan.tasks):
            return  # a person has dropped it
        if worker.state == "done" and outcome.commit:
            self.fates.land(job, outcome)
        elif worker.state == "done":
            self.fates.park(job, outcome, outcome.obstacle)
        elif why := parallel.reason_to_park(worker, outcome.agent_is_down):
            self.fates.park_unfinished(job, outcome, why)
        elif not self.halt:
            self.halt = Halt(worker.state, worker.ending)

    def _end(self, audit: Verdict | None) -> Loop:
        why_undelivered = delivery.deliver(self.ledger, self.lead.run, self.branch)
        self.repository.tidy()

        def end(run: Loop) -> Loop:
            run = parallel.end_run(lifecycle.add_time(run, time.time()), self.ledger.plan.tasks, audit, self.halt)
            if why_undelivered:
                return parallel.undelivered(run, self.repository.branch(INTEGRATION), why_undelivered)
            return run._replace(branch=run.settings.branch)

        self.lead.save(end)
        return engine.settle(self.store, self.lead.run)


def _runs_alone(plan: plans.Plan, task: Task) -> bool:
    """In spec-kit, only the tasks marked [P] may run beside others."""
    return plan.format == "spec-kit" and "[P]" not in task.title
