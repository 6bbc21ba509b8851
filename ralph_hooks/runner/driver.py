"""The loop under `ralph run`: wait until a call is allowed, call the agent, report the turn, and do as decided."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ralph_hooks import engine
from ralph_hooks.core import check_text, limits, messages, prompt
from ralph_hooks.core.limits import Hold
from ralph_hooks.core.model import Event, Fault, Loop, Turn
from ralph_hooks.core.step import Continue, Step, Wait
from ralph_hooks.engine.checkout import mark_of, payer_of
from ralph_hooks.runner import call, pacing, sessions
from ralph_hooks.runner.agents import Agent, allowing
from ralph_hooks.runner.call_watch import CallWatch
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store
from ralph_hooks.workspace import detect, relocation

POLL = 0.2


def call_for(loop: Loop, agent: Agent, session: str = "", log: Path | None = None) -> call.Call:
    """Describe the loop's next call of its agent."""
    project = Path(loop.project)
    checks = list(loop.settings.verify)
    if loop.settings.measure:
        checks.append(loop.settings.measure)
    if loop.plan.current and loop.plan.current.check:
        checks.append(loop.plan.current.check)
    request = call.Call(
        prompt.build(loop),
        project,
        session,
        checks=[relocation.command(check, loop.origin, project) for check in checks],
        origin=loop.origin,
        log=log,
        mark=mark_of(loop),
        env=relocation.variables(loop.origin, project),
    )
    if loop.turn_role == "review":
        return replace(request, read_only=True, reads_project=True, env={**request.env, "RALPH_ROLE": "review"})
    if loop.settings.confine:
        return replace(request, prompt=prompt.build(loop, allowing.confined_briefing(loop.settings.confine_write)))
    grants = agent.grants(request)
    if not grants:
        return request
    tools = detect.tools(project)  # for each call, since the agent may have just set the project up
    briefing = allowing.briefing(grants, bool(checks), [tool.usual for tool in tools])
    spellings = [command for tool in tools for command in (tool.usual, *tool.others)]
    return replace(request, prompt=prompt.build(loop, briefing), project_tools=spellings)


class _Admission(NamedTuple):
    step: Step
    call_number: int = 0  # under which the call counts towards the hourly limits


class Driver:
    def __init__(
        self,
        store: Store,
        agent: Agent,
        reporter: Reporter,
        interrupted: Callable[[], bool],
        reviewer: Agent | None = None,
    ) -> None:
        self.store = store
        self.agent = agent
        self.reviewer = reviewer or agent
        self.reporter = reporter
        self.interrupted = interrupted
        self.last_fault: Fault | None = None
        self._last_session = ""

    def drive(self, loop: Loop) -> Loop:
        """Run the loop until it ends."""
        while loop.active:
            loop = self.step(loop)
        return loop

    def step(self, loop: Loop) -> Loop:
        """Wait for as long as need be, and take one turn unless the loop ends first."""
        admission = self._wait_for_admission(loop)
        loop = admission.step.loop
        decision = admission.step.decision
        if isinstance(decision, Continue):
            return self._take_turn(loop, decision, admission.call_number)
        if not loop.active and not loop.settled:  # it ended between two calls
            return engine.settle(self.store, loop)
        return loop

    def _agent_for(self, loop: Loop) -> Agent:
        return self.reviewer if loop.turn_role == "review" else self.agent

    def _wait_for_admission(self, loop: Loop) -> _Admission:
        skip_wait = False
        wake_at = 0.0
        give_up = 0.0
        while not self.interrupted():
            admission = self._ask_for_admission(loop, skip_wait)
            loop = admission.step.loop
            if loop.state != "waiting":
                self.reporter.status(self.store, loop)
                return admission
            if not wake_at:
                engine.begin_wait(self.store, loop)
            if loop.wake_at != wake_at:
                self.reporter.status(self.store, loop)
                wake_at = loop.wake_at
                give_up = time.monotonic() + wake_at - time.time()
            self.reporter.refresh(loop)
            time.sleep(min(POLL, max(0, wake_at - time.time())))
            # The wall clock ends a wait after a suspend, and the steady one after the clock is set back.
            skip_wait = self.reporter.display.key_pressed() or time.monotonic() > give_up + POLL
        return _Admission(Step(self._cut_short(loop, Turn())))

    def _ask_for_admission(self, loop: Loop, skip_wait: bool) -> _Admission:
        store = self.store
        now = time.time()
        call_number = 0
        with store.transaction():  # so that two workers cannot both take the last call
            step = engine.update(
                store, loop.id, lambda loop: pacing.admit(store, loop, self._agent_for(loop).name, now, skip_wait)
            )
            if step.loop.state == "running":
                call_number = store.add_call(pacing.checkout(loop), now)
        self.reporter.tell(step.loop, step.events)
        return _Admission(step, call_number)

    def _cut_short(self, loop: Loop, turn: Turn) -> Loop:
        return engine.settle(self.store, engine.cut_short(self.store, loop.id, "Interrupted", turn))

    def _take_turn(self, loop: Loop, decision: Continue, call_number: int) -> Loop:
        prepared = engine.begin_turn(self.store, loop)
        self.reporter.tell(prepared.loop, prepared.events)
        loop = prepared.loop
        if not loop.active:
            return loop if loop.settled else engine.settle(self.store, loop)
        if decision.role == "review" and loop.turn_role != "review":  # a person has edited the files meanwhile
            return self._report(engine.judge_held_turn(self.store, loop, self.interrupted))
        self.reporter.tell(loop, [Event("begin", f"Starting {messages.begins(loop)}")])
        turn = Turn()
        if Path(loop.project).is_dir():  # if it has gone, the engine ends the loop and says why
            result = self._call_agent(loop, decision)
            self.store.set_call_tokens(call_number, result.hourly_tokens)
            turn = result.turn
            self.last_fault = turn.fault
            if result.stopped or self.interrupted():
                return self._cut_short(loop, turn)

        self.reporter.refresh(self.store.find(loop.id) or loop, "checking the work")
        step = engine.end_iteration(self.store, loop, turn, self.interrupted)
        if turn.fault and turn.fault.kind == "limit" and isinstance(wait := step.decision, Wait):
            pacing.share_limit(self.store, loop, self._agent_for(loop).name, Hold(wait.until, wait.why))
        return self._report(step)

    def _report(self, step: Step) -> Loop:
        if step.result:
            self._summarise_iteration(step.loop)
        self.reporter.tell(step.loop, step.events)
        return step.loop

    def _call_agent(self, loop: Loop, decision: Continue) -> call.Result:
        """Call the agent in the right conversation. The result's turn has only the spending not yet recorded."""
        if decision.role == "review":
            return self._run(loop, session="")
        project = Path(loop.project)
        continues = loop.settings.continuity and self.agent.resumes and loop.role == "plain"
        session = ""
        if decision.context == "kept" and self.agent.resumes:
            session = self._last_session
        if continues and not session:
            session = sessions.current(self.store, project, self.agent.name, loop.settings.session_expiry)

        result = self._run(loop, session)
        if result.session_lost:
            sessions.reset(self.store, project, "the agent no longer knows it")
            result = self._run(loop, "")
        self._last_session = result.session
        if continues:
            sessions.record(self.store, project, self.agent.name, result.session)
        return result

    def _run(self, loop: Loop, session: str) -> call.Result:
        agent = self._agent_for(loop)
        request = replace(
            call_for(loop, agent, session, self.reporter.iteration_log(loop)),
            allowance=limits.allowance(payer_of(self.store, loop), time.time()),
            shares_budget=loop.role == "worker",
        )
        if loop.settings.verbose:
            self.reporter.tell(loop, [Event("detail", shlex.join(agent.command(request)))])
        watch = CallWatch(self.store, loop, self.reporter, self.interrupted)
        result = call.run(agent, request, watch)
        if result.warning:
            self.reporter.record(self.store, loop, [Event("warning", result.warning)])
        turn = watch.unrecorded(result.turn)
        if grants := agent.grants(request):
            turn = turn._replace(missing_tools=tuple(allowing.missing(grants, result.refused)))
        return replace(result, turn=turn)

    def _summarise_iteration(self, loop: Loop) -> None:
        done = self.store.iterations(loop.id, loop.finished, 1)[0]
        spent = messages.spent(done.tokens, done.cost_usd, done.seconds)
        events = [Event("iteration", f"Iteration {done.number}: {messages.result(done)} ({spent})")]
        if loop.settings.verbose:
            events += [Event("detail", failure) for failure in check_text.failures(done.checks)]
        self.reporter.tell(loop, events)
