"""One runner process: it holds the checkout, answers signals, and starts or resumes a loop."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ralph_hooks import engine
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import RUNNER, Breaker, Event, Loop
from ralph_hooks.core.rules import Step, breaker_events
from ralph_hooks.core.tasks import Task
from ralph_hooks.engine import trust
from ralph_hooks.runner import agents, circuit, sessions
from ralph_hooks.runner.driver import Driver
from ralph_hooks.runner.reporting import Display, Reporter
from ralph_hooks.store import Store
from ralph_hooks.system import processes
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.home import project_folder


def start(store: Store, draft: engine.Draft, display: Display, ask: trust.Ask | None) -> Loop:
    project, settings = Path(draft.loop.project), draft.loop.settings
    trust.require(store, project, draft.approvals, settings.trust, ask)  # before an agent command is so much as probed
    if settings.parallel and (not settings.plan or Path(settings.plan).is_absolute()):
        raise UsageError("--parallel needs a plan inside the project. Name one with --plan.")

    def begin(owner: engine.Owner) -> Step:
        breaker = circuit.admit(store, project, settings, time.time())
        step = engine.start(store, draft._replace(loop=draft.loop._replace(breaker=breaker)), owner)
        cooled = breaker_events(Breaker("open"), breaker) if breaker.state == "half-open" else ()
        store.log(step.loop, cooled)
        return step._replace(events=(*step.events, *cooled))

    return _run(store, draft.loop, draft.plan.tasks if draft.plan else (), display, begin)


def resume(store: Store, loop: Loop, changes: Mapping[str, Any], display: Display, ask: trust.Ask | None) -> Loop:
    if "agent" in changes and "agent_cmd" not in changes:
        changes = {**changes, "agent_cmd": ""}
    if loop.state == "done" or not Path(loop.project).is_dir():
        engine.resume(store, loop, changes, engine.Owner(RUNNER, "", "", True))  # which refuses, and says why
    changed = loop._replace(settings=loop.settings.updated(**changes))
    tasks = engine.known_tasks(store, loop)
    return _run(store, changed, tasks, display, lambda owner: engine.resume(store, loop, changes, owner, ask))


def _run(
    store: Store, loop: Loop, tasks: Sequence[Task], display: Display, begin: Callable[[engine.Owner], Step]
) -> Loop:
    project, settings = Path(loop.project), loop.settings
    with _holding(store, project), _interruptible() as interrupt:
        if settings.parallel:
            from ralph_hooks.runner.parallel import Scheduler, choose_agents

            crew = choose_agents(project, settings, tasks)
        else:
            crew = {("", ""): agents.choose(settings, root=project)}
        process = processes.identity(os.getpid())
        reports_cost = all(agent.reports_cost for agent in crew.values())
        counts_tokens = all(agent.name != "command" for agent in crew.values())
        owner = engine.Owner(RUNNER, f"{RUNNER}:{process}", process, reports_cost, interrupt.is_set, counts_tokens)
        step = begin(owner)
        loop, reporter = step.loop, Reporter(project, display)
        notices = [notice for agent in crew.values() for notice in agent.notices]
        if settings.hourly_tokens and not counts_tokens:
            notices.append("--agent-cmd reports no tokens, so its calls do not count towards the hourly token limit.")
        if settings.sandbox:
            notices.append("The agent runs in its own sandbox, but the checks run outside it.")
        warnings = [Event("warning", notice) for notice in dict.fromkeys(notices)]
        try:
            store.log(loop, warnings)
            reporter.tell(loop, (*step.events, *warnings))
            if settings.parallel:
                loop = Scheduler(store, loop, owner, crew, reporter).lead() if loop.active else loop
            else:
                loop = Driver(store, crew["", ""], reporter, interrupt.is_set).drive(loop)
        except Exception as error:
            try:
                loop = engine.settle(store, engine.stop(store, loop.id, "failed", describe(error)))
            except RalphError:
                raise error from None
        if loop.state in ("done", "stalled", "cancelled"):
            sessions.reset(store, project, f"the loop ended {loop.state}")
        reporter.status(store, loop)
        return loop


def checkout_lock(store: Store, project: Path) -> FileLock:
    folder = project_folder(store.home, project)
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / "runner.lock")


@contextmanager
def _holding(store: Store, project: Path) -> Iterator[None]:
    lock = checkout_lock(store, project)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        runs = [loop for loop in store.active() if loop.project == str(project) and loop.driver == RUNNER]
        who = f"loop {runs[0].id}, pid {processes.pid_of(runs[0].process)}" if runs else "it is starting or stopping"
        raise RalphError(
            f"Another `ralph run` holds this checkout ({who}). Watch it with `ralph monitor`, "
            "or end it with `ralph cancel`."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """A signal only sets a flag, so that it never lands in the middle of a write."""
    interrupt = threading.Event()
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    wanted = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]  # as under nohup
    previous = {number: signal.signal(number, lambda *_: interrupt.set()) for number in wanted}
    try:
        yield interrupt
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
