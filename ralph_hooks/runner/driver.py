"""The loop under `ralph run`: pass the gate, call the agent, report the turn to the engine, and do as it says."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from ralph_hooks import engine
from ralph_hooks.core import feedback, lifecycle, messages, prompt
from ralph_hooks.core.model import Event, Fault, Loop, Turn
from ralph_hooks.core.rules import Step
from ralph_hooks.engine.checkout import mark_of
from ralph_hooks.runner import call, pacing, sessions
from ralph_hooks.runner.agents import Agent
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.system import processes
from ralph_hooks.workspace import relocation

POLL = 0.2
_HEARTBEAT = 5  # seconds between recordings of a call's spending, which a crash would otherwise lose


def call_for(loop: Loop, session: str = "", log: Path | None = None) -> call.Call:
    project, own = Path(loop.project), loop.plan.current.check if loop.plan.current else ""
    checks = [relocation.command(check, loop.origin, project) for check in (*loop.settings.verify, own) if check]
    variables = relocation.variables(loop.origin, project)
    return call.Call(prompt.build(loop), project, session, checks, log=log, mark=mark_of(loop), env=variables)


class Driver:
    def __init__(self, store: Store, agent: Agent, reporter: Reporter, interrupted: Callable[[], bool]) -> None:
        self.store, self.agent, self.reporter, self.interrupted = store, agent, reporter, interrupted
        self.last_fault: Fault | None = None
        self._kept_session = ""

    def drive(self, loop: Loop) -> Loop:
        while loop.active:
            loop, ticket = self._admit(loop)
            if loop.active:
                loop = self._turn(loop, ticket)
        return loop

    def _told(self, step: Step) -> Loop:
        self.reporter.tell(step.loop, step.events)
        return step.loop

    def _admit(self, loop: Loop) -> tuple[Loop, int]:
        """Wait for as long as need be. Returns the loop, and the number under which its call is counted."""
        wake, planned, give_up = False, 0.0, 0.0
        while not self.interrupted():
            loop, ticket = self._gate(loop, wake)
            if loop.wake_at != planned or loop.state != "waiting":
                self.reporter.status(self.store, loop)
                planned, give_up = loop.wake_at, time.monotonic() + loop.wake_at - time.time()
            if loop.state != "waiting":
                return loop, ticket
            self.reporter.refresh(loop)
            time.sleep(min(POLL, max(0, loop.wake_at - time.time())))
            # The wall clock ends a wait after a suspend, and the steady one after the clock is set back.
            wake = self.reporter.display.key_pressed() or time.monotonic() > give_up + POLL
        return self._cancelled(loop, Turn()), 0

    def _gate(self, loop: Loop, wake: bool) -> tuple[Loop, int]:
        store, now = self.store, time.time()
        with store.transaction():  # so that two workers cannot both take the last call
            step = engine.update(store, loop.id, lambda loop: pacing.gate(store, loop, self.agent.name, now, wake))
            ticket = store.add_call(pacing.checkout(loop), now) if step.loop.state == "running" else 0
        return self._told(step), ticket

    def _cancelled(self, loop: Loop, turn: Turn) -> Loop:
        return engine.settle(self.store, engine.stop(self.store, loop.id, "cancelled", "Interrupted", turn))

    def _turn(self, loop: Loop, ticket: int) -> Loop:
        store, settings, project = self.store, loop.settings, Path(loop.project)
        self.reporter.tell(loop, [Event("begin", f"Starting {messages.begins(loop)}")])
        if not project.is_dir():
            return self._told(engine.end_iteration(store, loop, Turn()))  # which says so
        continues = settings.continuity and self.agent.resumes and not loop.parent
        session = sessions.current(store, project, self.agent.name, settings.session_expiry) if continues else ""
        watch, result = self._call(loop, self._kept_session or session)
        if result.session_lost:
            sessions.reset(store, project, "the agent no longer knows it")
            watch, result = self._call(loop, "")
        store.set_call_tokens(ticket, result.hourly_tokens)
        if continues:
            sessions.record(store, project, self.agent.name, result.session)
        turn, self.last_fault = watch.unrecorded(result.turn), result.turn.fault
        if result.stopped or self.interrupted():
            return self._cancelled(loop, turn)

        self.reporter.refresh(watch.loop, "checking the work")
        step = engine.end_iteration(store, loop, turn, self.interrupted)
        self._kept_session = result.session if step.context == "kept" and self.agent.resumes else ""
        if turn.fault and turn.fault.kind == "limit" and step.loop.state == "waiting":
            pacing.share_limit(store, loop, self.agent.name, step.loop.wake_at, step.loop.reason)
        if step.outcome:
            self._summarise(step.loop)
        return self._told(step)

    def _call(self, loop: Loop, session: str) -> tuple[_Watch, call.Result]:
        request, watch = call_for(loop, session, self.reporter.iteration_log(loop)), _Watch(self, loop)
        if loop.settings.verbose:
            self.reporter.tell(loop, [Event("detail", shlex.join(self.agent.command(request)))])
        return watch, call.run(self.agent, request, watch)

    def _summarise(self, loop: Loop) -> None:
        done = self.store.iterations(loop.id, loop.finished, 1)[0]
        spent = messages.spent(done.tokens, done.cost_usd, done.seconds)
        text = f"Iteration {done.number}: {messages.result(done)} ({spent})"
        details = feedback.failures(done.checks) if loop.settings.verbose else []
        self.reporter.tell(loop, [Event("iteration", text), *(Event("detail", detail) for detail in details)])


class _Watch:
    """Follows one call for the driver: shows it, records its spending as it goes, and notices a cancel."""

    def __init__(self, driver: Driver, loop: Loop) -> None:
        self.driver, self.store, self.loop = driver, driver.store, loop
        self.so_far, self.recorded, self.doing = Turn(), Turn(), "starting the agent"
        self.beat = self.looked = time.monotonic()

    def started(self, pid: int) -> None:
        process = processes.identity(pid)
        engine.update(self.store, self.loop.id, lambda x: x._replace(scratch=x.scratch._replace(agent_process=process)))

    def activity(self, kind: Literal["text", "tool"], text: str) -> None:
        self.doing = text if kind == "tool" else text.strip().rpartition("\n")[2] or self.doing
        self.driver.reporter.activity(self.loop, kind, text)

    def spent(self, tokens: int, cost_usd: float | None) -> None:
        self.so_far = Turn(tokens=tokens, cost_usd=cost_usd)

    def unrecorded(self, turn: Turn) -> Turn:
        cost = None if turn.cost_usd is None else max(0, turn.cost_usd - (self.recorded.cost_usd or 0))
        return turn._replace(tokens=max(0, turn.tokens - self.recorded.tokens), cost_usd=cost)

    def should_stop(self) -> bool:
        now = time.monotonic()
        if now - self.beat > (1 if self.so_far != self.recorded else _HEARTBEAT):
            spent = self.unrecorded(self.so_far)
            engine.update(self.store, self.loop.id, lambda loop: lifecycle.add_spending(loop, spent, time.time()))
            self.beat, self.recorded = now, self.so_far
        if now - self.looked > POLL / 2:
            epoch, self.looked = self.loop.epoch, now
            self.loop = self.store.find(self.loop.id) or self.loop._replace(state="cancelled")
            self.driver.reporter.refresh(self.loop, self.doing)
            if not self.loop.active or self.loop.epoch != epoch:
                return True
        return self.driver.interrupted()
