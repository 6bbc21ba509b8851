"""Leading a parallel run: hand out the ready tasks, land what comes back, and end."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from ralph_hooks import engine, plans
from ralph_hooks.core import lifecycle, limits, parallel, planning
from ralph_hooks.core.evidence import Finding, Verdict
from ralph_hooks.core.model import CANNOT_START, Ending, Event, Loop
from ralph_hooks.core.parallel import Halt
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.step import Step
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import known_plan, test_record, work
from ralph_hooks.engine.branch import Branch
from ralph_hooks.runner import agents, pacing, reviewer
from ralph_hooks.runner.driver import POLL
from ralph_hooks.runner.parallel import crash_recovery, delivery, plan_merge
from ralph_hooks.runner.parallel.job import Job, Outcome, run_job, settings_for
from ralph_hooks.runner.parallel.ledger import Ledger
from ralph_hooks.runner.parallel.merge_queue import MergeQueue, Setback
from ralph_hooks.runner.parallel.repository import INTEGRATION, Repository
from ralph_hooks.runner.parallel.worktree import Unprepared
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.workspace import layout, worktrees
from ralph_hooks.workspace.checks import Interrupted

Crew = dict[tuple[str, str], agents.Agent]  # by a task's agent and model


def choose_agents(project: Path, settings: Settings, tasks: Sequence[Task]) -> Crew:
    """Find every agent that the plan names. A missing one, or a missing commit, is reported before the run starts."""
    worktrees.require_commit(project, "--parallel")
    kinds = {(task.agent, task.model): task for task in tasks if not task.done}
    return {kind: agents.choose(settings_for(settings, task), root=project) for kind, task in kinds.items()}


def _unchanged(run: Loop) -> Loop:
    return run


class Scheduler:
    def __init__(
        self, store: Store, run: Loop, owner: engine.Owner, crew: Crew, reporter: Reporter, branch: Branch | None = None
    ) -> None:
        """With --branch, the run's checkout is the worktree of that `branch`."""
        self.branch = branch
        self.store = store
        self.run = run
        self.crew = crew
        self.reporter = reporter
        self.interrupted = owner.should_stop
        self.stopping = threading.Event()
        self.owner = owner._replace(should_stop=lambda: self.stopping.is_set() or self.interrupted())
        self.repository = Repository.of(store.home, run)
        self.ledger = Ledger(store, self.repository, run)
        self.queue = MergeQueue(self.ledger, self.owner.should_stop)
        self.pool = ThreadPoolExecutor(run.settings.parallel)
        self.jobs: dict[Future[Outcome], Job] = {}  # each keeps its place until it has been through the queue
        self.halt: Halt | None = None

    def lead(self) -> Loop:
        """Run until nothing more can be done."""
        audit = None
        with self.pool:
            try:
                audit = self._work_through_the_plan()
            except Interrupted:
                self._refresh()
            except Unprepared as error:
                self.halt = Halt("failed", Ending(str(error).rstrip(".")))
            except Exception as error:
                self.halt = Halt("failed", lifecycle.resumable(self.run, describe(error)))
            finally:
                self.stopping.set()
        return self._end(audit)

    def _work_through_the_plan(self) -> Verdict | None:
        """Returns the final audit, if every required task has landed."""
        self._take_stock()
        while True:
            while self._refresh().active and self._hand_out():
                finished = wait(self.jobs, POLL, FIRST_COMPLETED).done
                if oldest := next((future for future in self.jobs if future in finished), None):
                    self._receive(self.jobs.pop(oldest), oldest.result())
            if not self.run.active or required(self.ledger.plan.tasks):
                return None
            audit = self.queue.audit(self.run)
            undone = parallel.undone_tasks(self.run, audit, self.ledger.landed())
            if not undone:
                return audit
            for failure in undone:
                self._reopen(failure)

    def _save(self, change: Callable[[Loop], Loop] = _unchanged, *events: Event) -> None:
        """Store the run and its ledger in one transaction."""

        def changed(run: Loop) -> Step:
            run = lifecycle.take_steering(change(run))
            plan = planning.positioned(run.plan, self.ledger.plan.tasks)._replace(current=None)
            return Step(run._replace(plan=plan), events)

        with self.store.transaction():
            step = engine.update(self.store, self.run.id, changed)
            self.ledger.save()
        self.run = step.loop
        self.reporter.tell(self.run, step.events)

    def _refresh(self) -> Loop:
        """Read the run again, since a person may have cancelled it or dropped a task."""
        if self.interrupted():
            engine.stop(self.store, self.run.id, "cancelled", "Interrupted")
        self.run = self.store.find(self.run.id) or self.run._replace(state="cancelled")
        self.ledger.plan = known_plan.without(self.ledger.plan, self.run.plan.dropped)
        self.reporter.refresh(self.run)
        return self.run

    def _take_stock(self) -> None:
        """Clear up after a crash, take in what the user has done since, and see where the checks stand."""
        ledger = self.ledger
        crash_recovery.clear(self.repository)
        ledger.adopt_commits()
        ledger.adopt_edits()
        self._save()
        ledger.publish()
        self.queue.clear(self.run)
        for agent in self.crew.values():
            pacing.lift_shared_limit(self.store, self.run, agent.name)  # a resume tries at once, as any loop's does

        verdict = self.queue.measure(self.run)
        if ledger.tip == self.repository.head().commit:  # where the engine has just run the loop's checks
            for in_worktree, in_checkout in zip(verdict.checks, self.run.checks, strict=False):
                if not in_worktree.passed and (in_checkout.passed or in_worktree.code in CANNOT_START):
                    raise Unprepared("unlike in your checkout,", in_worktree)
        self._record_tip(verdict)

    def _record_tip(self, verdict: Verdict, change: Callable[[Loop], Loop] = _unchanged, *events: Event) -> None:
        def with_checks(run: Loop) -> Loop:
            run = lifecycle.with_flaky(change(run), verdict.flaky_tests())
            if not run.settings.branch and self.ledger.tip != self.ledger.start:
                run = run._replace(branch=self.repository.branch(INTEGRATION))  # until it is delivered
            return parallel.with_tip_checks(run, verdict)

        self._save(with_checks, *events)
        self._publish()

    def _publish(self) -> None:
        self.ledger.publish()
        if self.branch:  # which nobody else is using, so it need not wait for the end
            delivery.fast_forward(self.ledger, self.run, self.branch)
        self.reporter.status(self.store, self.run)

    def _hand_out(self) -> bool:
        """Fill the free places, and return whether any job is out."""
        if not self.jobs and self.ledger.adopt_edits():
            self._record_tip(self.queue.measure(self.run))
        now = time.time()
        may_call = not self.halt and limits.enforce(lifecycle.add_time(self.run, now), now).active
        taken = {*self.run.plan.parked, *(job.task.id for job in self.jobs.values())}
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
        return len(together) <= self.run.settings.parallel

    def _worker_of(self, task: Task) -> Loop | None:
        slot = self.ledger.slots.get(task.id)
        return self.store.find(slot.worker_id(self.run)) if slot else None

    def _submit(self, task: Task, worker: Loop | None) -> None:
        ledger = self.ledger
        slot = ledger.slot_for(task.id)
        if not worker or not Path(worker.project).is_dir():
            if worker:  # a person has removed its worktree, but the branch has the work
                slot = replace(slot, attempt=slot.attempt + 1)
            slot = replace(slot, base=ledger.tip)
            ledger.slots[task.id] = slot
            self._save()
        kind = (task.agent, task.model)
        if kind not in self.crew:
            self.crew |= choose_agents(self.repository.project, self.run.settings, [task])
        progress = ledger.loose_file(layout.PROGRESS_FILE)
        job = Job(self.repository, self.run, ledger.plan, progress, task, slot, self.queue.runs_at(slot.base))
        future = self.pool.submit(
            run_job, job, self.owner, self.crew[kind], self.reporter, self.crew.get(reviewer.CREW_KEY)
        )
        self.jobs[future] = job

    def _receive(self, job: Job, outcome: Outcome) -> None:
        worker = outcome.worker
        if not self._refresh().active:
            return  # a resume will see to it
        if all(task.id != job.task.id for task in self.ledger.plan.tasks):
            return  # a person has dropped it
        if worker.state == "done" and outcome.commit:
            self._land(job, outcome)
        elif worker.state == "done":
            self._park(job, outcome, outcome.obstacle)
        elif why := parallel.reason_to_park(worker, outcome.agent_is_down):
            if outcome.commit:  # so that a resume gives it the latest plan and code
                self._next_attempt(job, outcome, Setback(job.slot.setback, job.slot.check))
            self._park(job, outcome, why)
        elif not self.halt:
            self.halt = Halt(worker.state, worker.ending)

    def _land(self, job: Job, outcome: Outcome) -> None:
        plan = plan_merge.with_task_done(self.ledger.plan, job.task.id, outcome.plan, outcome.gained)
        if not plan:
            self._refuse(job, outcome, Setback("The tasks that it added to the plan clash with the plan as it is now."))
            return
        landing = self.queue.try_landing(self.run, job.task, outcome, plan)
        if isinstance(landing, Setback):
            self._refuse(job, outcome, landing)
            return
        self.ledger.land(work.Landing(job.task.id, landing.before, landing.after), landing.commit, plan, outcome.notes)
        position = planning.positioned(self.run.plan, plan.tasks)
        landed = Event("task", f"Landed {position.done} of {position.total}: {one_line(job.task.label)}")
        self._record_tip(landing.verdict, lambda run: parallel.with_landed(run, job.task, outcome.worker), landed)
        test_record.forget(self.store, outcome.worker.id)

    def _refuse(self, job: Job, outcome: Outcome, setback: Setback) -> None:
        task = job.task
        why = one_line(setback.why.splitlines()[0], 400)
        self._next_attempt(job, outcome, setback)
        self._save(
            lambda run: run._replace(plan=planning.count_refusal(run.plan, task.id)),
            Event("refused", f"{one_line(task.label)} did not land. {why}"),
        )
        if planning.is_refused_too_often(self.run.plan, task.id):
            self._park(job, outcome, f"it did not land in {planning.MOST_REFUSALS} attempts ({why.rstrip('.')})")

    def _reopen(self, failure: Finding) -> None:
        """Take back the tick of a task that a later one has undone, so that it is handed out again."""
        ledger = self.ledger
        task = next(task for task in ledger.plan.tasks if task.id == failure.task_id)
        label = one_line(task.label)
        plan = plans.mark(ledger.plan, [task.id], False)
        commit = self.queue.commit_plan(self.run, plan, f"Reopen {label}")
        ledger.reopen(task.id, commit, plan, f"It had landed, but now {failure.feedback}")
        self._save(
            lambda run: parallel.with_undone(run, task, failure),
            Event("refused", f"{label} is open again, as a later task has undone it: {failure.summary}."),
        )
        self._publish()

    def _next_attempt(self, job: Job, outcome: Outcome, setback: Setback) -> None:
        self.ledger.slots[job.task.id] = replace(
            job.slot,
            attempt=job.slot.attempt + 1,
            notes=outcome.notes,
            conflicts=outcome.conflicts,
            setback=setback.why,
            check=setback.check,
        )

    def _park(self, job: Job, outcome: Outcome, why: str) -> None:
        why = f"{why.rstrip('.')}; its work is on branch {self.repository.branch(job.slot.name)}"
        self._save(
            lambda run: parallel.with_parked(run, job.task, outcome.worker, why),
            Event("parked", f"Parked {one_line(job.task.label)}: {why}"),
        )

    def _end(self, audit: Verdict | None) -> Loop:
        why_undelivered = delivery.deliver(self.ledger, self.run, self.branch)
        self.repository.tidy()

        def end(run: Loop) -> Loop:
            run = parallel.end_run(lifecycle.add_time(run, time.time()), self.ledger.plan.tasks, audit, self.halt)
            if why_undelivered:
                return parallel.undelivered(run, self.repository.branch(INTEGRATION), why_undelivered)
            return run._replace(branch=run.settings.branch)

        self._save(end)
        return engine.settle(self.store, self.run)


def _runs_alone(plan: plans.Plan, task: Task) -> bool:
    """In spec-kit, only the tasks marked [P] may run beside others."""
    return plan.format == "spec-kit" and "[P]" not in task.title
