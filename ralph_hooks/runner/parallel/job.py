"""One task's job: settings and a base commit in, a commit out. Run again after a crash, it carries on."""

from __future__ import annotations

import hashlib
import time
from dataclasses import dataclass, replace

from ralph_hooks import engine, plans
from ralph_hooks.core import feedback, messages, planning
from ralph_hooks.core.config import Config
from ralph_hooks.core.model import Event, Loop, PlanState
from ralph_hooks.core.rules import Step
from ralph_hooks.core.settings import SETTINGS, Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import decode, listed, one_line
from ralph_hooks.engine import plan_review
from ralph_hooks.runner.agents import Agent
from ralph_hooks.runner.driver import Driver
from ralph_hooks.runner.parallel import worktree
from ralph_hooks.runner.parallel.repository import Repository, merge, resolve
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import layout, progress

_SHARED_LIMITS = {"max_iterations": 0, "max_time": 0.0, "max_tokens": 0, "max_cost": 0.0, "until": ""}


@dataclass(frozen=True)
class Slot:
    """A task's place in a run. Each attempt is a new loop in a fresh worktree, which goes on from the task's branch."""

    name: str  # of its worktree and branch
    attempt: int = 1
    base: str = ""  # what the attempt starts from, or merges in
    setback: str = ""  # why the last attempt did not land
    check: str = ""  # the one that failed then
    notes: str = ""  # these two are as in the last attempt's outcome
    conflicts: tuple[str, ...] = ()

    def worker_id(self, run: Loop) -> str:
        return hashlib.sha1(f"{run.id} {self.name} {self.attempt}".encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Job:
    """Plain data, so that it could be sent to another machine."""

    repository: Repository
    run: Loop
    plan: plans.Plan
    progress: bytes | None  # the progress file, where the base does not hold it
    task: Task
    slot: Slot


@dataclass(frozen=True)
class Outcome:
    worker: Loop
    commit: str = ""  # blank if the work cannot be committed as it is
    obstacle: str = ""  # why not, though it is done
    notes: str = ""  # what all the attempts added to the progress file
    conflicts: tuple[str, ...] = ()  # the files that any of them was given with markers
    reply: str = ""
    plan: plans.Plan | None = None  # the worker's copy
    gained: int = 0  # tasks that it added to that
    agent_is_down: bool = False  # no other task would fare better


def settings_for(run: Settings, task: Task) -> Settings:
    settings = run.updated(parallel=0, backup=False, **_SHARED_LIMITS)
    if task.agent:
        agent = SETTINGS["agent"].parse(task.agent, f"The agent of task {one_line(task.id, 60)}")
        settings = settings.updated(agent=agent, agent_cmd="", model=run.model if agent == run.agent else "")
    return settings.updated(model=task.model) if task.model else settings


def work(job: Job, owner: engine.Owner, agent: Agent, reporter: Reporter) -> Outcome:
    with Store(job.repository.home) as store:
        attempt, driver = _Attempt(job, store, owner, reporter), Driver(store, agent, reporter, owner.should_stop)
        worker = store.find(job.slot.worker_id(job.run))
        if not worker or worker.state != "done":
            step = attempt.resume(worker) if worker else attempt.start()
            reporter.tell(step.loop, (event for event in step.events if event.kind not in ("start", "resume")))
            worker = driver.drive(engine.update(store, step.loop.id, attempt.steered).loop)
        is_down = driver.last_fault is not None and driver.last_fault.kind != "timeout" and not job.task.agent
        return replace(attempt.conclude(worker), agent_is_down=is_down)


class _Attempt:
    def __init__(self, job: Job, store: Store, owner: engine.Owner, reporter: Reporter) -> None:
        self.job, self.run, self.slot, self.repository = job, job.run, job.slot, job.repository
        self.store, self.owner, self.reporter = store, owner, reporter
        self.settings = settings_for(job.run.settings, job.task)
        self.folder = job.repository.folder / job.slot.name
        self.project = job.repository.inside(self.folder)
        self.key = f"worktree:{job.slot.name}"  # how it was when the agent began; blank while it is being made

    def start(self) -> Step:
        job, slot, settings, now = self.job, self.slot, self.settings, time.time()
        conflicts, brief = self._prepare()
        if slot.check and slot.check != job.task.check:
            settings = settings.updated(verify=list(dict.fromkeys([*settings.verify, slot.check])))
        if conflicts:
            settings = settings.updated(commit=False)  # which would conclude the merge half way
        state = PlanState(focus=job.task.id, guides=self.run.plan.guides)
        worker = Loop(
            id=slot.worker_id(self.run),
            project=str(self.project),
            origin=self.run.project,
            parent=self.run.id,
            conflicts=tuple(path.removeprefix(f"{self.repository.from_top('')}/") for path in conflicts),
            task="\n\n".join([self.run.task, *brief]),
            settings=settings,
            created=now,
            updated=now,
            green=self.run.green,
            plan=planning.positioned(state, [job.task._replace(depends=(), optional=False)]),
        )
        return engine.start(self.store, engine.Draft(worker, Config(settings, {}, []), job.plan, []), self.owner)

    def _prepare(self) -> tuple[list[str], list[str]]:
        """Make the worktree. Returns the files that conflict in it, and what the agent must be told."""
        job, slot, store, brief = self.job, self.slot, self.store, []
        if store.note(self.run.id, self.key) and self.folder.is_dir() and not resolve(self.folder, "MERGE_HEAD"):
            self._commit("by hand")  # a person may have worked on a parked task
        store.set_note(self.run.id, self.key, None)
        earlier = self.repository.tip_of(slot.name) if slot.attempt > 1 else ""
        self.repository.add_worktree(slot.name, earlier or slot.base, on_branch=True)
        conflicts = merge(self.folder, slot.base, "--no-gpg-sign", "-m", "Merge the other tasks") if earlier else []
        if slot.setback:
            brief.append(
                f"Your task was finished, but did not land on top of the other tasks' work. {slot.setback}\n"
                "Their work has now been merged into this folder. Make both theirs and yours hold."
            )
        if conflicts:
            brief.append(
                f"Resolve the merge conflicts in {listed(conflicts, 20)}, keep both sides' work, and leave no "
                "conflict marker. Leave git alone: Ralph concludes the merge."
            )
        before = worktree.changed(self.folder, slot.base)
        shell = worktree.shell_in(store, self.run, self.project, self.owner.should_stop)
        if failure := worktree.set_up(self.run, shell):
            if not earlier:
                raise worktree.Unprepared("the set-up", failure)
            brief.append(f"This folder's set-up {feedback.failure(failure, 1000)}")
        write_atomic(self.project / self.settings.plan, job.plan.data)
        if job.progress is not None:
            write_atomic(self.project / layout.PROGRESS_FILE, job.progress)
        made = worktree.outputs(self.folder, slot.base, before)
        began = {"made": made, "progress": self._progress(), "tasks": len(job.plan.tasks), "conflicts": conflicts}
        store.set_note(self.run.id, self.key, began)
        return conflicts, brief

    def resume(self, worker: Loop) -> Step:
        had, wanted = worker.settings.values, self.settings.values
        resumable = (name for name in wanted if name in SETTINGS and SETTINGS[name].resumable)
        changes = {name: wanted[name] for name in resumable if wanted[name] != had.get(name)}
        return engine.resume(self.store, worker, changes, self.owner)

    def steered(self, worker: Loop) -> Loop:
        """A note to the run also reaches the tasks that start after it."""
        run, has = self.store.find(self.run.id) or self.run, (*worker.steering, *worker.queued_steering)
        notes = (note for note in (*run.steering, *run.queued_steering) if note not in has)
        return worker._replace(queued_steering=(*worker.queued_steering, *notes))

    def conclude(self, worker: Loop) -> Outcome:
        """Unfinished work is committed too, so that the task's branch has it; but not half of a merge."""
        store, began = self.store, self.store.note(self.run.id, self.key)
        if worker.state != "done" and (not self.folder.is_dir() or resolve(self.folder, "MERGE_HEAD")):
            return Outcome(worker)
        if nested := [path for path in worktree.nested(self.folder, self.slot.base) if path not in began["made"]]:
            obstacle = f"a commit cannot carry its changes to the nested repository {listed(nested)} in {self.folder}"
            return Outcome(worker, obstacle=obstacle)
        began["made"] |= dict.fromkeys(map(self.repository.from_top, worker.artefacts), "")  # by the checks
        store.set_note(self.run.id, self.key, began)
        commit, secrets = self._commit("" if worker.state == "done" else "unfinished")
        if secrets:
            events = [Event("warning", messages.secrets_left_out(secrets))]
            store.log(worker, events)
            self.reporter.tell(worker, events)
        reply = "".join(done.reply for done in store.iterations(worker.id, worker.finished))
        notes = self.slot.notes + progress.added(began["progress"], self._progress())
        conflicts, plan = (
            tuple(sorted({*self.slot.conflicts, *began["conflicts"]})),
            plan_review.known_plan(store, worker),
        )
        return Outcome(worker, commit, "", notes, conflicts, reply, plan, len(plan.tasks) - began["tasks"])

    def _progress(self) -> str:
        return decode(read_if_present(self.project / layout.PROGRESS_FILE) or b"")

    def _commit(self, remark: str) -> tuple[str, list[str]]:
        """The plan and the progress file stay as the base has them, so that those never conflict."""
        left_out = worktree.untouched(self.folder, self.store.note(self.run.id, self.key)["made"])
        left_out.update(map(self.repository.from_top, (self.settings.plan, layout.PROGRESS_FILE)))
        subject = one_line(self.job.task.label, 72) + (f" ({remark})" if remark else "")
        return worktree.commit(self.folder, self.repository.branch(self.slot.name), self.slot.base, left_out, subject)
