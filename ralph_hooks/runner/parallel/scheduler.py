"""Leading a parallel run: hand out the ready tasks, land what comes back, and end."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from ralph_hooks import engine, plans
from ralph_hooks.core import lifecycle, planning
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.evidence import Guard
from ralph_hooks.core.model import Check, Event, Loop
from ralph_hooks.core.rules import Step
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import plan_review
from ralph_hooks.runner import agents
from ralph_hooks.runner.driver import POLL
from ralph_hooks.runner.parallel import crash_recovery, ending, plan_merge
from ralph_hooks.runner.parallel.job import Job, Outcome, settings_for, work
from ralph_hooks.runner.parallel.ledger import Ledger
from ralph_hooks.runner.parallel.merge_queue import Queue, Verdict
from ralph_hooks.runner.parallel.repository import INTEGRATION, Repository, require_commit
from ralph_hooks.runner.parallel.worktree import Unprepared
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import CANNOT_START, Interrupted

Crew = dict[tuple[str, str], agents.Agent]  # by a task's agent and model
MOST_ATTEMPTS = 3


def choose_agents(project: Path, settings: Settings, tasks: Sequence[Task]) -> Crew:
    """Every agent that the plan names. A missing one, or a missing commit, is reported before the run starts."""
    require_commit(project)
    kinds = {(task.agent, task.model): task for task in tasks if not task.done}
    return {kind: agents.choose(settings_for(settings, task), root=project) for kind, task in kinds.items()}


def _runs_alone(plan: plans.Plan, task: Task) -> bool:
    return plan.format == "spec-kit" and "[P]" not in task.title


class Scheduler:
    def __init__(self, store: Store, run: Loop, owner: engine.Owner, crew: Crew, reporter: Reporter) -> None:
        self.store, self.run, self.crew, self.reporter = store, run, crew, reporter
        self.stopping, self.interrupted = threading.Event(), owner.should_stop
        self.owner = owner._replace(should_stop=lambda: self.stopping.is_set() or self.interrupted())
        self.repository = Repository(Path(run.project), store.home, run.id)
        self.ledger = Ledger(store, self.repository, run)
        self.queue = Queue(self.ledger, self.owner.should_stop)
        self.jobs: dict[Future[Outcome], Job] = {}  # each keeps its place until it has been through the queue
        self.checks: tuple[Check, ...] = ()  # at the tip
        self.halt: ending.Halt | None = None

    def lead(self, executor: Callable[[int], Executor] = ThreadPoolExecutor) -> Loop:
        guard = None
        with executor(self.run.settings.parallel) as pool:
            try:
                self._take_stock()
                while self._is_active() and self._hand_out(pool):
                    finished = wait(self.jobs, POLL, FIRST_COMPLETED).done
                    if future := next((future for future in self.jobs if future in finished), None):
                        self._receive(self.jobs.pop(future), future.result())
                if self.run.active and not required(self.ledger.plan.tasks) and all(c.passed for c in self.checks):
                    guard = self.queue.audit(self.run)
            except Interrupted:
                self._is_active()
            except Unprepared as error:
                self.halt = ("failed", str(error))
            except Exception as error:
                self.halt = ("failed", lifecycle.stopped(self.run, "failed", describe(error)).reason)
            finally:
                self.stopping.set()
        return self._end(guard)

    def _save(self, change: Callable[[Loop], Loop] = lambda run: run, *events: Event) -> None:
        """The run and its ledger, in one transaction."""

        def changed(run: Loop) -> Step:
            run = lifecycle.steered(change(run))
            plan = planning.positioned(run.plan, self.ledger.plan.tasks)._replace(current=None)
            return Step(run._replace(plan=plan), events)

        with self.store.transaction():
            step = engine.update(self.store, self.run.id, changed)
            self.ledger.save()
        self.run = step.loop
        self.reporter.tell(self.run, step.events)

    def _is_active(self) -> bool:
        if self.interrupted():
            engine.stop(self.store, self.run.id, "cancelled", "Interrupted")
        self.run = self.store.find(self.run.id) or self.run._replace(state="cancelled")
        self.ledger.plan = plan_review.without(self.ledger.plan, self.run.plan.dropped)
        self.reporter.refresh(self.run)
        return self.run.active

    def _take_stock(self) -> None:
        ledger, run = self.ledger, self.run
        crash_recovery.clear(self.repository)
        ledger.adopt_commits()
        ledger.adopt_edits()
        self._save()
        ledger.publish()
        self.queue.clear()
        for agent in self.crew.values():
            self.store.set_note(run.id, f"limit:{agent.name}", None)  # a resume tries at once, as any loop's does
        checks = self.queue.measure(run)
        if ledger.tip == self.repository.head()[1]:  # where the engine has just run the loop's checks
            for check, there in zip(checks, run.checks, strict=False):
                if not check.passed and (there.passed or check.code in CANNOT_START):
                    raise Unprepared("unlike in your checkout,", check)
        self._record(checks)

    def _record(self, checks: tuple[Check, ...], *events: Event) -> None:
        self.checks, green = checks, tuple(check.command for check in checks if check.passed)
        self._save(lambda run: run._replace(checks=checks[: len(run.settings.verify)], green=green), *events)
        self.ledger.publish()
        self.reporter.status(self.store, self.run)

    def _hand_out(self, pool: Executor) -> bool:
        """Fill the free places, and return whether any job is out."""
        if not self.jobs and self.ledger.adopt_edits():
            self._record(self.queue.measure(self.run))
        now, plan = time.time(), self.ledger.plan
        may_go_on = not self.halt and lifecycle.enforce_limits(lifecycle.add_time(self.run, now), now).active
        for task in ready(plan.tasks, {*self.run.plan.parked, *(job.task.id for job in self.jobs.values())}):
            together = [task, *(job.task for job in self.jobs.values())]
            if len(together) > (1 if any(_runs_alone(plan, each) for each in together) else self.run.settings.parallel):
                break
            worker = self.store.find(slot.worker_id(self.run)) if (slot := self.ledger.slots.get(task.id)) else None
            # A task that was finished before a crash lands without another model call, whatever the limits.
            if may_go_on or (worker and worker.state == "done"):
                self._submit(pool, task, worker)
        return bool(self.jobs)

    def _submit(self, pool: Executor, task: Task, worker: Loop | None) -> None:
        ledger, kind, slot = self.ledger, (task.agent, task.model), self.ledger.slot_for(task.id)
        if not (worker and Path(worker.project).is_dir()):  # if a person removed it, the branch has the work
            slot = ledger.slots[task.id] = replace(slot, attempt=slot.attempt + bool(worker), base=ledger.tip)
            self._save()
        if kind not in self.crew:
            self.crew |= choose_agents(self.repository.project, self.run.settings, [task])
        job = Job(self.repository, self.run, ledger.plan, ledger.loose_file(layout.PROGRESS_FILE), task, slot)
        self.jobs[pool.submit(work, job, self.owner, self.crew[kind], self.reporter)] = job

    def _receive(self, job: Job, outcome: Outcome) -> None:
        worker = outcome.worker
        if not self._is_active() or all(task.id != job.task.id for task in self.ledger.plan.tasks):
            return  # a resume will see to it, or a person has dropped it
        if worker.state == "done" and outcome.commit:
            self._land(job, outcome)
        elif worker.state == "done":
            self._park(job, outcome.obstacle)
        elif worker.state in ("blocked", "stalled") and not outcome.agent_is_down:
            if outcome.commit:  # so that a resume gives it the latest plan and code
                self._next_attempt(job, outcome, Verdict(setback=job.slot.setback, culprit=job.slot.check))
            self._park(job, next(iter(worker.plan.parked.values()), ending.cause(worker.reason)))
        else:
            self.halt = self.halt or (worker.state, worker.reason)

    def _land(self, job: Job, outcome: Outcome) -> None:
        task, label = job.task, one_line(job.task.label)
        verdict = Verdict(setback="The tasks that it added to the plan clash with the plan as it is now.")
        if plan := plan_merge.with_task_done(self.ledger.plan, task.id, outcome.plan, outcome.gained):
            verdict = self.queue.attempt(self.run, task, outcome, plan)
        if plan and verdict.commit:
            self.ledger.land(task.id, verdict.commit, plan, outcome.notes)
            state = planning.positioned(self.run.plan, plan.tasks)
            self._record(verdict.checks, Event("task", f"Landed {state.done} of {state.total}: {label}"))
            return
        self._next_attempt(job, outcome, verdict)
        tries, why = self.run.plan.refusals.get(task.id, 0) + 1, one_line(verdict.setback.splitlines()[0], 400)
        self._save(
            lambda run: run._replace(plan=run.plan._replace(refusals={**run.plan.refusals, task.id: tries})),
            Event("refused", f"{label} did not land. {why}"),
        )
        if tries >= MOST_ATTEMPTS:
            self._park(job, f"it did not land in {MOST_ATTEMPTS} attempts ({why.rstrip('.')})")

    def _next_attempt(self, job: Job, outcome: Outcome, verdict: Verdict) -> None:
        slot = replace(job.slot, attempt=job.slot.attempt + 1, notes=outcome.notes, conflicts=outcome.conflicts)
        self.ledger.slots[job.task.id] = replace(slot, setback=verdict.setback, check=verdict.culprit)

    def _park(self, job: Job, why: str) -> None:
        why = f"{why.rstrip('.')}; its work is on branch {self.repository.branch(job.slot.name)}"
        self._save(
            lambda run: run._replace(plan=run.plan._replace(parked={**run.plan.parked, job.task.id: why})),
            Event("parked", f"Parked {one_line(job.task.label)}: {why}"),
        )

    def _end(self, guard: Guard | None) -> Loop:
        repository, ledger, why_not = self.repository, self.ledger, ""
        try:
            if ledger.tip != ledger.start:
                why_not = repository.deliver(ledger.branch, ledger.start, ledger.tip, self.run.artefacts)
            if not why_not and repository.tip_of(INTEGRATION) == ledger.tip:
                repository.delete_branch(INTEGRATION)
        except RalphError:
            why_not = "git cannot reach your checkout"
        repository.tidy()

        def ended(run: Loop) -> Loop:
            run = ending.ended(lifecycle.add_time(run, time.time()), ledger.plan.tasks, self.checks, guard, self.halt)
            return ending.undelivered(run, repository.branch(INTEGRATION), why_not) if why_not else run

        self._save(ended)
        return engine.settle(self.store, self.run)
