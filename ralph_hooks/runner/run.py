"""One runner process: it holds the checkout, answers signals, and starts or resumes a loop."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ralph_hooks import engine
from ralph_hooks.core import breaker, resuming
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import RUNNER, Breaker, Event, Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.step import Step
from ralph_hooks.core.tasks import Task
from ralph_hooks.engine import starting, trust
from ralph_hooks.engine.branch import Branch
from ralph_hooks.engine.branch_commits import commit_tasks, commit_the_rest, commit_turn
from ralph_hooks.engine.checkout import sandbox_of
from ralph_hooks.engine.recovery import end_survivors
from ralph_hooks.runner import agents, branch_run, circuit, parallel, reviewer, sessions
from ralph_hooks.runner.display import BufferedDisplay, Display
from ralph_hooks.runner.driver import Driver
from ralph_hooks.runner.files import RunFiles
from ralph_hooks.runner.parallel.crew import Crew, cost_notices
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system import processes, watchdog
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.home import project_folder
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import Interrupted

_ANY_TASK = ("", "")
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_STOP_TIMEOUT = 5  # seconds in which a runner that is well ends its agent
_SNAPSHOT_TIMEOUT = 25


def start(store: Store, draft: engine.Draft, display: Display, ask: trust.Ask | None) -> Loop:
    """Run a new loop to its end."""
    project = Path(draft.loop.project)
    settings = draft.loop.settings
    trust.require(store, project, draft.approvals, settings.trust, ask)  # before an agent command is so much as probed
    require_plan_for_parallel(settings)
    _require_sandbox(draft.loop)

    if settings.branch:
        draft = branch_run.moved_to_worktree(store, draft)

    with _runner(store, draft.loop, display) as runner:
        if not settings.branch:
            return runner.start(draft)
        with branch_run.for_new_loop(store, draft, ask, runner.should_stop) as opened:
            runner.branch = opened.branch
            return runner.start(opened.draft, opened.events)


def require_plan_for_parallel(settings: Settings) -> None:
    if settings.parallel and (not settings.plan or Path(settings.plan).is_absolute()):
        raise UsageError("--parallel needs a plan inside the project. Name one with --plan.")


def _require_sandbox(loop: Loop) -> None:
    if sandbox := sandbox_of(loop):
        sandbox.require_usable()


def resume(store: Store, loop: Loop, changes: Mapping[str, Any], display: Display, ask: trust.Ask | None) -> Loop:
    """Run a stopped loop to its end, with some of its settings changed."""
    if "agent" in changes and "agent_cmd" not in changes:
        changes = {**changes, "agent_cmd": ""}

    def begin(owner: engine.Owner) -> Step:
        return engine.resume(store, loop, changes, owner, ask)

    resuming.require_resumable(loop)
    if not loop.settings.branch:  # whose worktree can be made again
        starting.require_folder(loop)
    changed = loop._replace(settings=loop.settings.updated(**changes))
    _require_sandbox(changed)
    with _runner(store, loop, display) as runner, ExitStack() as stack:
        if loop.settings.branch:
            runner.branch = stack.enter_context(branch_run.for_resume(store, changed, runner.should_stop))
        return runner.run(changed, engine.known_tasks(store, loop), begin)


def wait_until_stopped(store: Store, loop: Loop) -> None:
    """See to it that a cancelled run's agents are gone, and give its runner time to take the last snapshot."""
    runner = processes.pid_of(loop.process)
    if runner and processes.is_suspended(runner):
        end_survivors(store, loop)
    elif not loop.parent and not _is_released(store, loop, _STOP_TIMEOUT):
        end_survivors(store, loop)
        _is_released(store, loop, _SNAPSHOT_TIMEOUT)


def _is_released(store: Store, loop: Loop, timeout: float) -> bool:
    with suppress(Timeout), checkout_lock(store, Path(loop.project)).acquire(timeout=timeout):
        return True
    return False


@contextmanager
def _runner(store: Store, loop: Loop, display: Display) -> Iterator[_Runner]:
    # The display comes first and so is closed last: the run is over and the checkout free before we wait for it.
    with (
        closing(BufferedDisplay(display)) as buffered,
        _holding(store, loop),
        _interruptible() as interrupt,
        watchdog.watching(),
    ):
        try:
            yield _Runner(store, buffered, interrupt.is_set)
        except Interrupted:  # while a worktree was being set up, so there is no loop to cancel
            raise KeyboardInterrupt from None


class _Runner:
    def __init__(self, store: Store, display: Display, should_stop: Callable[[], bool]) -> None:
        self.store = store
        self.display = display
        self.should_stop = should_stop
        self.branch: Branch | None = None  # with --branch

    def start(self, draft: engine.Draft, events: Sequence[Event] = ()) -> Loop:
        """Run a new loop. The `events` are told after its start line."""

        def begin(owner: engine.Owner) -> Step:
            loop = draft.loop
            admitted = circuit.admit(self.store, Path(loop.user_folder), loop.settings, time.time())
            step = engine.start(self.store, draft._replace(loop=loop._replace(breaker=admitted)), owner)
            added = list(events)
            if admitted.state == "half-open":
                added += breaker.events(Breaker("open"), admitted)
            self.store.log(step.loop, added)
            return step._replace(events=(*step.events, *added))

        return self.run(draft.loop, draft.plan.tasks if draft.plan else (), begin)

    def run(self, loop: Loop, tasks: Sequence[Task], begin: Callable[[engine.Owner], Step]) -> Loop:
        store = self.store
        project = Path(loop.project)
        crew = _choose_crew(loop, tasks)
        owner = _owner(crew, self.should_stop)
        step = begin(owner._replace(show=lambda event: self.display.event(loop, event, event.text)))
        reporter = Reporter(RunFiles(project, layout.output_root(store.home, step.loop)), self.display)
        try:
            reporter.tell(step.loop, step.events)
            reporter.record(self.store, step.loop, _warnings(crew, loop))
            loop = self._drive(step.loop, owner, crew, reporter)
        except Exception as error:
            loop = _fail(store, step.loop, error)
        if self.branch:
            reporter.record(self.store, loop, commit_the_rest(self.branch, loop))
        if loop.state in ("done", "stalled", "cancelled"):
            sessions.reset(store, project, f"the loop ended {loop.state}")
        reporter.status(store, loop)
        return loop

    def _drive(self, loop: Loop, owner: engine.Owner, crew: Crew, reporter: Reporter) -> Loop:
        if not loop.active:
            return loop
        if loop.settings.parallel:
            return parallel.Scheduler(self.store, loop, owner, crew, reporter, self.branch).run()
        driver = Driver(self.store, crew[_ANY_TASK], reporter, owner.should_stop, crew.get(reviewer.CREW_KEY))
        if not self.branch:
            return driver.drive(loop)
        reporter.record(self.store, loop, commit_tasks(self.branch, loop))  # one that a crash left uncommitted
        while loop.active:
            before = loop
            loop = driver.step(loop)
            reporter.record(self.store, loop, commit_turn(self.branch, before, loop))
        return loop


def _choose_crew(loop: Loop, tasks: Sequence[Task]) -> Crew:
    project = Path(loop.project)
    if loop.settings.parallel:
        crew = parallel.choose_agents(project, loop.settings, tasks)
    else:
        crew = {_ANY_TASK: agents.choose(loop.settings, root=project)}
    if chosen := reviewer.choose(loop.settings, project):
        crew[reviewer.CREW_KEY] = chosen
    return crew


def _owner(crew: Crew, should_stop: Callable[[], bool]) -> engine.Owner:
    process = processes.identity(os.getpid())
    reports_cost = all(agent.reports_cost for agent in crew.values())
    counts_tokens = all(agent.reports_tokens for agent in crew.values())
    return engine.Owner(RUNNER, f"{RUNNER}:{process}", process, reports_cost, should_stop, counts_tokens)


def _warnings(crew: Crew, loop: Loop) -> list[Event]:
    notices = [notice for agent in crew.values() for notice in agent.notices]
    notices += cost_notices(crew)
    if sandbox := sandbox_of(loop):
        notices += sandbox.notices()
    if loop.settings.sandbox:
        notices.append("The agent runs in its own sandbox, but the checks run outside it.")
    events = [Event("warning", notice) for notice in notices]
    # These matter before the run, so the report does not list them as needing a person.
    events += [Event("spending", notice) for agent in crew.values() for notice in agent.spending_notices()]
    return list(dict.fromkeys(events))


def _fail(store: Store, loop: Loop, error: Exception) -> Loop:
    """End a loop because of an error. If even that cannot be recorded, raise the error itself."""
    try:
        return engine.settle(store, engine.stop(store, loop.id, "failed", describe(error)))
    except RalphError:
        raise error from None


def checkout_lock(store: Store, project: Path) -> FileLock:
    """Return the lock that a runner holds for as long as it works in a project."""
    folder = project_folder(store.home, project)
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / "runner.lock")


@contextmanager
def _holding(store: Store, loop: Loop) -> Iterator[None]:
    project = Path(loop.project)
    place = f"branch {loop.branch}" if loop.settings.branch else "this checkout"
    lock = checkout_lock(store, project)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise RalphError(
            f"Another `ralph run` holds {place} ({_holder(store, project)}). Watch it with `ralph monitor`, "
            "or end it with `ralph cancel`."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _holder(store: Store, project: Path) -> str:
    for loop in store.active():
        if loop.project == str(project) and loop.driver == RUNNER:
            return f"loop {loop.id}, pid {processes.pid_of(loop.process)}"
    return "it is starting, stopping or suspended"


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Have the signals that stop a run only set a flag, so that none lands in the middle of a write."""
    interrupt = threading.Event()
    previous = {}
    for name in _STOP_SIGNALS:
        number = getattr(signal, name, None)
        if number is None:
            continue
        is_under_nohup = name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            previous[number] = signal.signal(number, lambda *_: interrupt.set())
    try:
        yield interrupt
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
