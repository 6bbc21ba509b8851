"""Leading a parallel run: handing out ready tasks, landing what comes back, and ending.

After a crash, git says what has landed, and the store says which worktree and attempt each open task has.
"""

from __future__ import annotations

import shutil
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from ralph_hooks import engine
from ralph_hooks.core import feedback, lifecycle, planning, rules
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.evidence import Evidence, Ticks, proves_done
from ralph_hooks.core.model import Check, Event, Loop, State, Turn
from ralph_hooks.core.rules import Step
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import ticks
from ralph_hooks.runner.driver import POLL
from ralph_hooks.runner.parallel import carrying
from ralph_hooks.runner.parallel.job import Crew, Job, Outcome, choose_agents, work
from ralph_hooks.runner.parallel.landing import Candidate, Queue
from ralph_hooks.runner.parallel.repository import Repository
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import layout, progress
from ralph_hooks.workspace.checks import Interrupted

MOST_ATTEMPTS = 3
_INTEGRATION = "integration"


class Team:
    def __init__(self, store: Store, run: Loop, owner: engine.Owner, crew: Crew, reporter: Reporter) -> None:
        self.store, self.run, self.crew, self.reporter = store, run, crew, reporter
        self.stopping = threading.Event()
        self.interrupted = owner.should_stop
        self.owner = owner._replace(should_stop=lambda: self.stopping.is_set() or self.interrupted())
        self.repository = Repository(reporter.files.project, store.home, run.id)
        self.queue = Queue(store, self.repository, self.owner)
        self.plan = ticks.known_plan(store, run)
        self.slots: dict[str, dict[str, Any]] = store.note(run.id, "slots") or {}  # by task id
        self.running: dict[Future[Outcome], Job] = {}
        self.returned: list[tuple[Job, Outcome]] = []
        self.halt: tuple[State, str] | None = None  # why no more tasks are handed out
        self.branch = self.start = self.tip = ""

    def lead(self, executor: Callable[[int], Executor] = ThreadPoolExecutor) -> Loop:
        with executor(self.run.settings.parallel) as pool:
            try:
                self._take_stock()
                while self._is_active() and (self._hand_out(pool) or self.returned):
                    if self.returned:
                        self._receive(*self.returned.pop(0))
                    else:
                        wait(self.running, POLL, FIRST_COMPLETED)
            except Interrupted:
                self._is_active()
            except Exception as error:
                self.halt = ("failed", describe(error))
            finally:
                self.stopping.set()
        return self._end()

    def _change(self, change: Callable[[Loop], Loop], events: Iterable[Event] = ()) -> None:
        def changed(run: Loop) -> Step:
            run = change(run)
            return Step(
                run._replace(plan=planning.positioned(run.plan, self.plan.tasks)._replace(current=None)), (*events,)
            )

        with self.store.transaction():
            step = engine.update(self.store, self.run.id, changed)
            self.store.set_note(self.run.id, "slots", self.slots)
        self.run = step.loop
        self.reporter.tell(self.run, step.events)

    def _is_active(self) -> bool:
        if self.interrupted():
            engine.stop(self.store, self.run.id, "cancelled", "Interrupted")
        self.run = self.store.find(self.run.id) or self.run._replace(state="cancelled")
        self.plan = ticks.without(self.plan, self.run.plan.dropped)
        self.reporter.refresh(self.run)
        return self.run.active

    def _take_stock(self) -> None:
        repository, run = self.repository, self.run
        if not self.store.note(run.id, "start"):
            if not repository.head()[1]:
                raise UsageError("--parallel needs a commit to start from, so commit your files")
            self.store.set_note(run.id, "start", repository.head())
        self.branch, self.start = self.store.note(run.id, "start")
        self.tip = repository.resolve(repository.branch(_INTEGRATION)) or self.store.note(run.id, "tip") or self.start
        repository.set_branch(_INTEGRATION, self.tip)
        landed = set(repository.landed(self.start, self.tip).values())
        self.plan = carrying.recovered(self.plan, repository.file_at(self.tip, run.settings.plan), landed)
        for task_id in landed & self.slots.keys():
            self._clear_away(task_id)
        own = (task.check for task in self.plan.tasks if task.id in landed and task.check)
        checks = self.queue.measure(run, self.tip, list(dict.fromkeys([*run.settings.verify, *own])))
        for check in checks if self.tip == self.start else ():
            if not check.passed and check.command in run.green:
                raise RalphError(
                    f"In a fresh worktree {feedback.verdict(check)}, though it passes in your checkout "
                    f"({one_line(check.output[-300:])}). Start a new run with WORKTREE_SETUP to prepare worktrees, or"
                    " commit what is missing"
                )
        self._record(checks, ())

    def _record(self, checks: tuple[Check, ...], events: Iterable[Event]) -> None:
        """The plan and the checks at the tip of the integration branch."""
        run, passing = self.run, tuple(check.command for check in checks if check.passed)
        plan_file = self.repository.project / run.settings.plan
        if self.repository.is_ignored(run.settings.plan):  # so no commit will bring the ticks
            write_atomic(plan_file, carrying.ticked_copy(self.plan, read_if_present(plan_file)))
        ticks.remember(self.store, run.id, self.plan)
        self.store.set_note(run.id, "tip", self.tip)
        self._change(lambda run: run._replace(checks=checks[: len(run.settings.verify)], green=passing), events)
        self.reporter.status(self.store, self.run)

    def _hand_out(self, pool: Executor) -> bool:
        """Fill the free places, and return whether any job is running."""
        for future in [future for future in self.running if future.done()]:
            self.returned.append((self.running.pop(future), future.result()))
        now = time.time()
        may_go_on = not self.halt and lifecycle.within_limits(lifecycle.accounted(self.run, now), now).active
        if len(self.running) == self.run.settings.parallel:
            return True
        busy = {job.task.id for job in (*self.running.values(), *(job for job, _ in self.returned))}
        for task in ready(self.plan.tasks, {*self.run.plan.parked, *busy}):
            # A task that was finished before a crash lands without another model call, whatever the limits.
            if len(self.running) < self.run.settings.parallel and (may_go_on or self._is_finished(task)):
                job, kind = self._job(task), (task.agent, task.model)
                if kind not in self.crew:
                    self.crew |= choose_agents(self.repository.project, self.run.settings, [task])
                self._change(lambda run: run._replace(queued_steering=()))
                self.running[pool.submit(work, job, self.owner, self.crew[kind], self.reporter)] = job
        return bool(self.running)

    def _job(self, task: Task) -> Job:
        number = max((slot["number"] for slot in self.slots.values()), default=0) + 1
        slot = self.slots.setdefault(task.id, {"number": number, "base": self.tip, "attempt": 1, "setback": ""})
        name = f"task-{slot['number']}"
        return Job(self.repository, self.run, self.plan, task, name, slot["base"], slot["attempt"], slot["setback"])

    def _is_finished(self, task: Task) -> bool:
        worker = self.store.find(self._job(task).worker_id) if task.id in self.slots else None
        return bool(worker and worker.state == "done")

    def _receive(self, job: Job, outcome: Outcome) -> None:
        worker = outcome.worker
        if not any(task.id == job.task.id for task in self.plan.tasks):
            return  # a person has dropped it
        if worker.state == "done":
            self._land(job, outcome)
        elif worker.state in ("blocked", "stalled") and not outcome.agent_is_down:
            self._park(job, next(iter(worker.plan.parked.values()), worker.reason))
        else:
            self.halt = self.halt or (worker.state, worker.reason)

    def _park(self, job: Job, why: str) -> None:
        why = f"{why.rstrip('.')}; its work is on branch {self.repository.branch(job.name)}"
        self._change(
            lambda run: run._replace(plan=run.plan._replace(parked={**run.plan.parked, job.task.id: why})),
            [Event("parked", f"Parked {one_line(job.task.label)}: {why}")],
        )

    def _land(self, job: Job, outcome: Outcome) -> None:
        store, task, slot = self.store, job.task, self.slots[job.task.id]
        workers = [worker for worker in store.workers(self.run.id) if worker.project == outcome.worker.project]
        plan = carrying.with_task_done(self.plan, ticks.known_plan(store, outcome.worker), task.id)
        notes = "".join(store.note(worker.id, "notes") or "" for worker in workers)
        reply = "".join(done.reply for done in store.iterations(outcome.worker.id, outcome.worker.finished))
        conflicts = sorted({path for worker in workers for path in worker.conflicts})
        verdict = self.queue.attempt(self.run, self.tip, Candidate(job, outcome.commit, plan, notes, reply, conflicts))
        if verdict.commit:
            self.repository.set_branch(_INTEGRATION, verdict.commit, self.tip)  # this is the landing
            self.tip, self.plan = verdict.commit, plan
            if notes and self.repository.is_ignored(layout.PROGRESS_FILE):
                progress.append(self.repository.project, None, notes)
            self._clear_away(task.id)
            self._record(verdict.checks, [Event("task", f"Done: {one_line(task.label)}")])
            return
        slot |= {"attempt": job.attempt + 1, "base": self.tip, "setback": verdict.setback}
        tries, why = self.run.plan.refusals.get(task.id, 0) + 1, one_line(verdict.setback.splitlines()[0])
        self._change(
            lambda run: run._replace(plan=run.plan._replace(refusals={**run.plan.refusals, task.id: tries})),
            [Event("refused", f"{one_line(task.label)} did not land: {why}")],
        )
        if tries >= MOST_ATTEMPTS:
            self._park(job, f"it did not land in {MOST_ATTEMPTS} attempts: {why}")

    def _clear_away(self, task_id: str) -> None:
        name = f"task-{self.slots[task_id]['number']}"
        self.repository.remove_worktree(name)
        self.repository.delete_branch(name)

    def _end(self) -> Loop:
        repository, tasks, where = self.repository, self.plan.tasks, ""
        if self.tip != self.start:
            with suppress(RalphError):
                where = "your checkout cannot be reached"
                where = repository.deliver(
                    self.branch, {self.start, *repository.landed(self.start, self.tip)}, self.tip
                )
        self._change(lambda run: self._ended(lifecycle.accounted(run, time.time())))
        if where:
            branch = repository.branch(_INTEGRATION)
            reason = (
                f"{self.run.reason} The result stays on branch {branch}, as {where}; take it with `git merge {branch}`."
            )
            self._change(lambda run: run._replace(reason=reason))
        elif self.tip:
            repository.delete_branch(_INTEGRATION)
        if not required(tasks) and not any(path.is_dir() for path in repository.folder.glob("*")):
            shutil.rmtree(repository.folder, ignore_errors=True)
        return engine.settle(self.store, self.run)

    def _ended(self, run: Loop) -> Loop:
        tasks = self.plan.tasks
        evidence = Evidence(Turn(), Signals(), run.updated, run.checks, ticks=Ticks(tasks))
        if self.halt and self.halt[0] == "failed":
            return lifecycle.stopped(run, *self.halt)
        if run.active and proves_done(run, evidence):
            return rules.finish(run, evidence)
        if failed := [] if required(tasks) else [check for check in run.checks if not check.passed]:
            reason = (
                f"Every task has landed, but {feedback.verdict(failed[0])}; mend that with a run without --parallel."
            )
            return lifecycle.ended(run, "blocked", reason, failed[0].output)
        run = planning.stuck(run._replace(plan=planning.positioned(run.plan, tasks)), tasks) or run
        run = lifecycle.within_limits(run, run.updated)
        return lifecycle.ended(run, *self.halt) if self.halt else lifecycle.stopped(run, "paused", "The run stopped")
