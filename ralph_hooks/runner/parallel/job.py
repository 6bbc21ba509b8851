"""One task's job: settings and a base commit in, a commit out. Run again after a crash, it carries on."""

from __future__ import annotations

import hashlib
import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph_hooks import engine, plans
from ralph_hooks.core import feedback, planning
from ralph_hooks.core.config import RC_FILE, Config
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Event, Loop, PlanState
from ralph_hooks.core.rules import Step
from ralph_hooks.core.settings import SETTINGS, Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import decode, listed, one_line, visible
from ralph_hooks.engine.site import Site
from ralph_hooks.runner import agents
from ralph_hooks.runner.driver import Driver
from ralph_hooks.runner.parallel.repository import Repository, git_in, merge
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import commits, layout, progress
from ralph_hooks.workspace.checks import Shell

Crew = dict[tuple[str, str], agents.Agent]  # by a task's agent and model
_SHARED_LIMITS = {"max_iterations": 0, "max_time": 0.0, "max_tokens": 0, "max_cost": 0.0, "until": ""}


@dataclass(frozen=True)
class Job:
    """Plain data, so that it could be sent to another machine."""

    repository: Repository
    run: Loop
    plan: plans.Plan
    task: Task
    name: str  # of its worktree and branch
    base: str
    attempt: int = 1
    setback: str = ""  # why the last attempt did not land; `base` is then to be merged in

    @property
    def worker_id(self) -> str:
        return hashlib.sha1(f"{self.run.id} {self.name} {self.attempt}".encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Outcome:
    worker: Loop
    commit: str
    agent_is_down: bool  # no other task would fare better


def settings_for(run: Settings, task: Task) -> Settings:
    settings = run.updated(parallel=0, backup=False, **_SHARED_LIMITS)
    if task.agent:
        agent = SETTINGS["agent"].parse(task.agent, f"The agent of task {one_line(task.id, 60)}")
        settings = settings.updated(agent=agent, agent_cmd="", model=run.model if agent == run.agent else "")
    return settings.updated(model=task.model) if task.model else settings


def choose_agents(project: Path, settings: Settings, tasks: Sequence[Task]) -> Crew:
    """Every agent that the plan names, so that a missing one is reported before the run starts."""
    kinds = {(task.agent, task.model): task for task in tasks if not task.done}
    return {kind: agents.choose(settings_for(settings, task), root=project) for kind, task in kinds.items()}


def set_up(run: Loop, shell: Shell) -> str:
    """Give a fresh worktree Ralph's ignored files, and run the set-up command. Returns its failure, if any."""
    for name in (RC_FILE, run.settings.prompt or layout.PROMPT, *layout.GUIDES):
        source, target = Path(run.project, name), shell.project / name
        if source.exists() and not target.exists() and ".ralph" in name:
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
    if run.settings.worktree_setup and not (result := shell.run(run.settings.worktree_setup)).passed:
        return f"The worktree's set-up {feedback.failure(result, 1000)}"
    return ""


def work(job: Job, owner: engine.Owner, agent: agents.Agent, reporter: Reporter) -> Outcome:
    with Store(job.repository.home) as store:
        worktree, left_out = _worktree(job, store, owner)
        worker = store.find(job.worker_id)
        driver = Driver(store, agent, reporter, owner.should_stop)
        if not worker or worker.state != "done":
            step = _resume(job, store, owner, worker) if worker else _start(job, store, owner, worktree)
            reporter.tell(step.loop, (event for event in step.events if event.kind not in ("start", "resume")))
            worker = driver.drive(step.loop)
        fault = driver.last_fault
        is_down = worker.state != "done" and bool(fault and fault.kind in ("account", "error", "passing"))
        # Unfinished work is committed too, so that a parked task's branch has it; but not half of a merge.
        commit = ""
        if worker.state == "done" or (worker.state in ("blocked", "stalled") and not job.setback):
            commit, secrets = _conclude(job, store, worker, worktree, left_out)
            if secrets:
                events = [Event("warning", f"Not committed, as it looks like a secret: {listed(secrets)}.")]
                store.log(job.run, events)
                reporter.tell(worker, events)
        return Outcome(worker, commit, is_down and not job.task.agent)


def _worktree(job: Job, store: Store, owner: engine.Owner) -> tuple[Path, list[str]]:
    """The worktree, and the files that its set-up made, which are no part of the task."""
    repository = job.repository
    worktree, ready = repository.folder / job.name, repository.folder / f"{job.name}.ready"
    if not (ready.exists() and worktree.is_dir()):
        repository.add_worktree(job.name, repository.resolve(repository.branch(job.name)) or job.base, on_branch=True)
        if failure := set_up(job.run, shell_in(store, job.run, repository.inside(worktree), owner)):
            raise RalphError(f"{one_line(failure.replace('````', ''), 600)} Mend WORKTREE_SETUP")
        write_atomic(ready, json.dumps(commits.pending(worktree)[0]).encode())
    return worktree, json.loads(ready.read_bytes())


def shell_in(store: Store, run: Loop, project: Path, owner: engine.Owner) -> Shell:
    """A mark of its own, since ending one command must not end those of other threads."""
    shell = Site(store, run._replace(project=str(project), origin=run.project), owner.should_stop).shell
    shell.mark += hashlib.sha1(bytes(project)).hexdigest()[:6]
    return shell


def _start(job: Job, store: Store, owner: engine.Owner, worktree: Path) -> Step:
    run, project, settings, conflicts = (
        job.run,
        job.repository.inside(worktree),
        settings_for(job.run.settings, job.task),
        [],
    )
    text = run.task
    if job.setback:
        git_in(worktree)("reset", "--hard", "--quiet")  # all of the last attempt is committed
        conflicts = merge(worktree, job.base, "--no-commit", "--no-ff")
        settings = settings.updated(commit=False)  # which would conclude the merge half way
        text += (
            f"\n\nYour task was finished, but could not be combined with the other tasks' work. {job.setback}\n"
            "Their work has now been merged into this folder. Edit the files so that both sides' work holds and no "
            "conflict marker is left. Leave git alone: Ralph concludes the merge."
        )
    write_atomic(project / settings.plan, job.plan.data)
    prefix, now = job.repository.from_top("x")[:-1], time.time()
    worker = Loop(
        id=job.worker_id,
        project=str(project),
        origin=run.project,
        parent=run.id,
        conflicts=tuple(path.removeprefix(prefix) for path in conflicts),
        task=text,
        settings=settings,
        created=now,
        updated=now,
        green=run.green,
        queued_steering=run.queued_steering,
        plan=planning.positioned(PlanState(focus=job.task.id, guides=run.plan.guides), [job.task._replace(depends=())]),
    )
    try:
        return engine.start(store, engine.Draft(worker, Config(settings, {}, []), job.plan, []), owner)
    except UsageError as error:
        raise RalphError(f"In a fresh worktree: {error} WORKTREE_SETUP can prepare it") from None


def _resume(job: Job, store: Store, owner: engine.Owner, worker: Loop) -> Step:
    wanted = settings_for(job.run.settings, job.task).values
    changes = {name: value for name, value in wanted.items() if name in SETTINGS and SETTINGS[name].resumable}
    return engine.resume(store, worker, {n: v for n, v in changes.items() if v != worker.settings.values.get(n)}, owner)


def _conclude(job: Job, store: Store, worker: Loop, worktree: Path, left_out: list[str]) -> tuple[str, list[str]]:
    """Commit the work, with the plan and the progress file as the base has them, so that those never conflict."""
    repository, git = job.repository, git_in(worktree)
    merging = git.text("rev-parse", "--quiet", "--verify", "MERGE_HEAD", ok=(0, 1))
    fork = merging or git.text("merge-base", "HEAD", job.base)
    if written := read_if_present(Path(worker.project, layout.PROGRESS_FILE)):
        notes = progress.added(decode(repository.file_at(fork, layout.PROGRESS_FILE) or b""), decode(written))
        if notes.strip():
            store.set_note(worker.id, "notes", notes)

    ours = [repository.from_top(path) for path in (worker.settings.plan, layout.PROGRESS_FILE)]
    secrets = commits.stage(worktree, left_out)[1]
    git("reset", "--quiet", fork, "--", *ours)
    parents = ["-p", "HEAD", *(("-p", merging) if merging else ())]
    subject = visible(one_line(job.task.label, 72)) + ("" if worker.state == "done" else " (unfinished)")
    commit = git.text("commit-tree", "--no-gpg-sign", "-m", subject, *parents, git.text("write-tree"))
    git("update-ref", "HEAD", commit)
    git("merge", "--quit")
    repository.set_branch(job.name, commit)  # the agent may have left it
    if worker.state == "done":
        Path(worker.project, layout.PROGRESS_FILE).unlink(missing_ok=True)  # a merge would not overwrite it
    return commit, secrets
