"""One attempt at a task: make its worktree, run its loop there, and commit the work. After a crash, it carries on."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ralph_hooks import engine, plans
from ralph_hooks.core import check_text, messages, planning, reviews
from ralph_hooks.core.config import Config
from ralph_hooks.core.model import Event, Loop, PlanState
from ralph_hooks.core.runs import Run
from ralph_hooks.core.settings import SETTINGS, Settings
from ralph_hooks.core.step import Step
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import decode, listed, one_line
from ralph_hooks.engine import known_plan, test_record
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.runner.agents import Agent
from ralph_hooks.runner.driver import Driver
from ralph_hooks.runner.parallel import worktree
from ralph_hooks.runner.parallel.notes import Slot, WorktreeNote
from ralph_hooks.runner.parallel.repository import Repository, merge
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import layout, progress, worktrees

# These count all of a run's workers together, so no worker has one of its own.
_SHARED_LIMITS = {"max_iterations": 0, "max_time": 0.0, "max_tokens": 0, "max_cost": 0.0, "until": ""}


@dataclass(frozen=True)
class Job:
    """What a worker's thread is given: the task, and the run as it stood then."""

    repository: Repository
    run: Loop
    plan: plans.Plan
    progress: bytes | None  # the progress file, where the base does not hold it
    task: Task
    slot: Slot
    runs_at_base: Sequence[Run] = ()  # of the loop's checks, where the worker can do without running them itself


@dataclass(frozen=True)
class Outcome:
    """What a worker's thread gives back."""

    worker: Loop
    commit: str = ""  # blank if the work cannot be committed as it is
    obstacle: str = ""  # why it cannot, though the task is done
    notes: str = ""  # what all the attempts added to the progress file
    conflicts: tuple[str, ...] = ()  # the files that any attempt was given with conflict markers
    reply: str = ""
    plan: plans.Plan | None = None  # the worker's copy
    gained: int = 0  # how many tasks it added to that
    agent_is_down: bool = False  # no other task would fare better


def settings_for(run: Settings, task: Task) -> Settings:
    """Return the settings of a task's own loop."""
    settings = run.updated(parallel=0, branch="", backup=False, **_SHARED_LIMITS)
    if task.agent:
        agent = SETTINGS["agent"].parse(task.agent, f"The agent of task {one_line(task.id, 60)}")
        settings = settings.updated(agent=agent, agent_cmd="")
        if agent != run.agent:
            settings = settings.updated(model="")  # the run's model is another agent's
    if task.model:
        settings = settings.updated(model=task.model)
    return settings


def run_job(job: Job, owner: engine.Owner, agent: Agent, reporter: Reporter, reviewer: Agent | None) -> Outcome:
    """Run the attempt until its loop stops."""
    with Store(job.repository.home) as store:
        attempt = _Attempt(job, store, owner, reporter)
        driver = Driver(store, agent, reporter, owner.should_stop, reviewer)
        worker = store.find(job.slot.worker_id(job.run))
        if not worker or worker.state != "done":
            worker = driver.drive(attempt.begin(worker))
        outcome = attempt.conclude(worker)
    fault = driver.last_fault
    if fault and fault.kind != "timeout" and not job.task.agent:
        return replace(outcome, agent_is_down=True)
    return outcome


@dataclass(frozen=True)
class _Prepared:
    conflicts: list[str]  # the files that have conflict markers
    brief: list[str]  # what the agent must be told
    # A snapshot, for a later attempt. The task is proved and guarded as a whole, not from where it was left.
    without_earlier_work: str = ""


class _Attempt:
    def __init__(self, job: Job, store: Store, owner: engine.Owner, reporter: Reporter) -> None:
        self.job = job
        self.run = job.run
        self.slot = job.slot
        self.repository = job.repository
        self.store = store
        self.owner = owner
        self.reporter = reporter
        self.settings = settings_for(job.run.settings, job.task)
        self.folder = job.repository.folder / job.slot.name
        self.project = job.repository.inside(self.folder)

    def begin(self, worker: Loop | None) -> Loop:
        """Start the attempt's loop, or resume the one that it has."""
        step = self._resume(worker) if worker else self._start()
        self.reporter.tell(step.loop, [event for event in step.events if event.kind not in ("start", "resume")])
        return engine.update(self.store, step.loop.id, self._with_steering).loop

    def _start(self) -> Step:
        prepared = self._prepare()
        conflicts = prepared.conflicts
        settings = self.settings
        if self.slot.check not in ("", self.job.task.check, *settings.verify):
            settings = settings.updated(verify=[*settings.verify, self.slot.check])
        if conflicts:
            settings = settings.updated(commit=False)  # which would conclude the merge half way

        prefix = f"{self.repository.from_top('')}/"
        plan = PlanState(focus=self.job.task.id, guides=self.run.plan.guides)
        now = time.time()
        worker = Loop(
            id=self.slot.worker_id(self.run),
            project=str(self.project),
            origin=self.run.user_folder,
            parent=self.run.id,
            conflicts=tuple(path.removeprefix(prefix) for path in conflicts),
            task="\n\n".join([self.run.task, *prepared.brief]),
            settings=settings,
            created=now,
            updated=now,
            green=tuple(check for check in self.run.green if check in (*settings.verify, self.job.task.check)),
            guard_base=prepared.without_earlier_work,
            flaky=self.run.flaky,
            reviewing=reviews.for_worker(self.run, self.job.task.id),
            approved=self.run.approved,
            plan=planning.positioned(plan, [self.job.task._replace(depends=(), optional=False)]),
        )
        if self.slot.attempt == 1:
            test_record.hand_down(self.store, worker.id, self.job.runs_at_base)
        return engine.start(self.store, engine.Draft(worker, Config(settings, {}, []), self.job.plan, []), self.owner)

    def _prepare(self) -> _Prepared:
        """Make the worktree."""
        slot = self.slot
        note = WorktreeNote.load(self.store, self.run.id, slot.name)
        if note and self.folder.is_dir() and not worktree.is_merging(self.folder):
            self._commit(note, " (by hand)")  # a person may have worked on a parked task
        WorktreeNote.delete(self.store, self.run.id, slot.name)

        earlier_work = self.repository.tip_of(slot.name) if slot.attempt > 1 else ""
        checkout = Checkout.of_worktree(self.store, self.run, self.project, self.owner.should_stop)
        conflicts = []
        if earlier_work:
            self.repository.add_worktree(slot.name, slot.base, on_branch=False)
            at_tip = checkout.snapshots.take(afresh=True)
            self.repository.add_worktree(slot.name, earlier_work, on_branch=True)
            conflicts = merge(self.folder, slot.base, "--no-gpg-sign", "-m", "Merge the other tasks")
            merged = checkout.snapshots.take(afresh=True)
        else:
            self.repository.add_worktree(slot.name, slot.base, on_branch=True)
        brief = _brief(slot.setback, conflicts)

        changed_before = worktrees.differing(self.folder, slot.base)
        if failure := worktree.set_up(self.run, checkout.shell):
            if not earlier_work:
                raise worktree.Unprepared("the set-up", failure)
            brief.append(f"This folder's set-up {check_text.failure(failure, 1000)}")
        write_atomic(self.project / self.settings.plan, self.job.plan.data)
        if self.job.progress is not None:
            write_atomic(self.project / layout.PROGRESS_FILE, self.job.progress)

        made = worktrees.outputs(self.folder, slot.base, changed_before)
        note = WorktreeNote(made, self._read_progress(), len(self.job.plan.tasks), conflicts)
        note.save(self.store, self.run.id, slot.name)
        if not earlier_work:
            return _Prepared(conflicts, brief)
        old = checkout.snapshots.grafted(checkout.snapshots.take(), merged, at_tip)
        checkout.snapshots.keep(slot.worker_id(self.run), "guard-0", old)
        return _Prepared(conflicts, brief, old)

    def _resume(self, worker: Loop) -> Step:
        """Resume the loop with whatever settings the run's own resume changed."""
        changes = {}
        for name, value in self.settings.values.items():
            if name in SETTINGS and SETTINGS[name].resumable and value != worker.settings.values.get(name):
                changes[name] = value
        return engine.resume(self.store, worker, changes, self.owner)

    def _with_steering(self, worker: Loop) -> Loop:
        """Queue the run's steering notes, so that they also reach a task that starts after them."""
        run = self.store.find(self.run.id) or self.run
        known = (*worker.steering, *worker.queued_steering)
        new = [note for note in (*run.steering, *run.queued_steering) if note not in known]
        return worker._replace(queued_steering=(*worker.queued_steering, *new))

    def conclude(self, worker: Loop) -> Outcome:
        """Commit the work, finished or not, so that the task's branch has it. Half of a merge is not committed."""
        is_done = worker.state == "done"
        note = WorktreeNote.load(self.store, self.run.id, self.slot.name)
        if not note or (not is_done and (not self.folder.is_dir() or worktree.is_merging(self.folder))):
            return Outcome(worker)
        if nested := [path for path in worktrees.nested(self.folder, self.slot.base) if path not in note.made]:
            obstacle = f"a commit cannot carry its changes to the nested repository {listed(nested)}"
            return Outcome(worker, obstacle=obstacle)

        for path in worker.artefacts:
            note.made[self.repository.from_top(path)] = worktrees.digest_of(self.project / path)
        note.save(self.store, self.run.id, self.slot.name)
        committed = self._commit(note, "" if is_done else " (unfinished)")
        if committed.secrets:
            self.reporter.record(self.store, worker, [Event("warning", messages.secrets_left_out(committed.secrets))])

        plan = known_plan.load(self.store, worker)
        return Outcome(
            worker,
            committed.commit,
            notes=self.slot.notes + progress.added(note.progress, self._read_progress()),
            conflicts=tuple(sorted({*self.slot.conflicts, *note.conflicts})),
            reply="".join(last.reply for last in self.store.iterations(worker.id, worker.finished)),
            plan=plan,
            gained=len(plan.tasks) - note.tasks,
        )

    def _read_progress(self) -> str:
        return decode(read_if_present(self.project / layout.PROGRESS_FILE) or b"")

    def _commit(self, note: WorktreeNote, remark: str) -> worktree.Committed:
        leaving = worktree.left_out(self.repository, self.slot, note, self.settings.plan)
        subject = one_line(self.job.task.label, 72 - len(remark)) + remark
        return worktree.commit(self.repository, self.slot, leaving, subject)


def _brief(setback: str, conflicts: list[str]) -> list[str]:
    """Write the paragraphs that tell the agent why its task has come back."""
    paragraphs = []
    if setback:
        paragraphs.append(
            f"Your task was finished, but does not hold on top of the other tasks' work. {setback}\n"
            "Their work has now been merged into this folder. Make both theirs and yours hold."
        )
    if conflicts:
        paragraphs.append(
            f"Resolve the merge conflicts in {listed(conflicts, 20)}, keep both sides' work, and leave no "
            "conflict marker. Leave git alone: Ralph concludes the merge."
        )
    return paragraphs
