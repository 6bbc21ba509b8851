"""The pure core under any sequence of events.

The oracle keeps its own books of what happened, and asks the core nothing but the loop's state.
"""

import importlib
import pkgutil
from typing import NamedTuple

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from ralph_hooks.core import gates, interruptions, lifecycle, limits, planning, resuming, reviews
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import Commit
from ralph_hooks.core.model import RUNNER, Fault, Loop, PlanState, Turn
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task
from tests.core import world

PROMISE = "<promise>DONE</promise>"
STATUS = "---RALPH_STATUS---\nEXIT_SIGNAL: {}\n---END_RALPH_STATUS---"
REPLIES = {
    "promise": PROMISE,
    "working": "Still at it.",
    "quoted": f"I will say `{PROMISE}` later.",
    "signal": STATUS.format("true"),
    "not yet": STATUS.format("false"),
    "blocked": f"<blocked>No key.</blocked>\n{PROMISE}",
}
TASKS = (Task("a", "a"), Task("b", "b", depends=("a",), check="own"), Task("extra", "extra", optional=True))
FLAWS = ("", "cheated", "unguardable", "uncommitted", "own check fails", "expectation")
START = 1_900_000_000
GRADES = ["claimed", "unbroken", "proved"]
# From the folder, so that a gate which the judge forgets to ask is missed here.
GATES = {importlib.import_module(f"{gates.__name__}.{each.name}").NAME for each in pkgutil.iter_modules(gates.__path__)}


def require_every_gate(project, unasked=()):
    """Done needs a finding about the last files from each gate, and none that failed."""
    findings = project.verdict.findings
    assert {finding.gate for finding in findings if finding.tree == "tree"} == GATES.difference(unasked)
    assert not any(finding.failed for finding in findings)


def mostly(usual, *others):
    return st.sampled_from([usual] * 2 * len(others) + list(others))


LIMITS = {
    "max_iterations": st.integers(0, 8),
    "max_time": mostly(0, 100, 5000),
    "max_tokens": mostly(0, 100, 1000),
    "max_cost": mostly(0, 1, 4),
}
SPENDING = st.sampled_from([Turn(tokens=tokens, cost_usd=cost) for tokens in (0, 50, 100) for cost in (None, 0.5)])


class UnderReview(NamedTuple):
    question: tuple
    project: world.World
    ticked: set
    is_finished: bool  # but for the review
    highest_grade: str
    said: str


class Core(RuleBasedStateMachine):
    @initialize(
        limits=st.fixed_dictionaries(LIMITS),
        verify=st.sampled_from([["test"], ["test", "lint"], []]),
        plan=st.sampled_from(["", "plan.md"]),
        strict=st.booleans(),
        commit=st.booleans(),
        review=st.booleans(),
        require_proof=mostly(False, True),
        stall_after=st.sampled_from([0, 3]),
        driver=st.sampled_from([RUNNER, "claude"]),
        deadline=mostly(0, START + 1000),
    )
    def start(self, limits, driver, deadline, **values):
        settings = Settings({**limits, **values, "completion_promise": "DONE"})
        plan = planning.positioned(PlanState(), TASKS if settings.plan else ())
        self.loop = Loop(
            "1", settings=settings, driver=driver, updated=START, deadline=deadline, plan=plan, base="base"
        )
        self.now, self.limits, self.deadline = START, limits, deadline
        self.verdicts = {}  # what the reviewer has said of each version of the files, with each set of ticks
        self.under_review = None
        self.changed_an_expectation = False
        self.reviews_in_iteration = 0
        self.used = dict.fromkeys(LIMITS, 0)
        self.ended_as, self.may_be_done, self.signalled, self.turns_in_iteration = "", False, False, 0

    def spend(self, turn, seconds=0):
        self.now += seconds
        self.used["max_time"] += 0 if self.ended_as else max(seconds, 0)
        self.used["max_tokens"] += turn.tokens
        self.used["max_cost"] += turn.cost_usd or 0

    def is_past_a_limit(self):
        return any(0 < most <= self.used[name] for name, most in self.limits.items()) or 0 < self.deadline <= self.now

    def become(self, loop):
        """A loop that comes out of any of these events running is about to call the model."""
        assert not (loop.state == "running" and self.is_past_a_limit())
        self.loop = loop

    def takes_a_turn(self):
        """A turn can also come in late, after the loop has ended."""
        return self.loop.state != "waiting" and self.loop.turn_role != "review"

    @precondition(takes_a_turn)
    @rule(
        said=mostly(*REPLIES),
        spent=SPENDING,
        seconds=mostly(10, 3000, -3000),
        codes=st.tuples(mostly(0, 1, None), mostly(0, 1, 127)),
        ticked=st.sampled_from([{"a", "b"}, {"a"}, set(), {"b", "extra"}, {"a", "b", "extra"}]),
        flaw=mostly(*FLAWS),
        novel=st.booleans(),
        was_green=st.booleans(),
        late=mostly(False, True),
        version=st.integers(1, 3),
    )
    def turn(self, said, spent, seconds, codes, ticked, flaw, novel, was_green, late, version):
        if self.ended_as and not late:  # or most turns would be spent on loops that have ended
            self.resume({})
        self.spend(spent, seconds)
        settings = self.loop.settings
        project = world.World(
            present={**dict(zip(settings.verify, codes, strict=False)), "own": int(flaw == "own check fails")},
            old=0 if was_green else 1,
            old_tests={"test": 1 if flaw == "cheated" else 0},
            shared_with="other" if flaw == "unguardable" else "",
            commits=[Commit("refused")] if flaw == "uncommitted" else [],
            version=version,
        )
        if flaw == "expectation" and settings.verify and codes[0] == 0:
            project.results["present"]["test"] = "+x"
            project.results |= {"old": "+x", "old tests": {"test": "-x"}, "old code": {"test": "-x"}}
            was_green = False
        self.changed_an_expectation |= flaw == "expectation"
        has_a_check = bool(settings.verify or settings.plan)
        counts = {"uncommitted": settings.commit, "own check fails": settings.plan, "unguardable": has_a_check}
        counts["expectation"] = settings.verify and not settings.review  # only a reviewer stands in for a person
        flaw_counts = counts.get(flaw, flaw and settings.verify)
        highest_grade = self.highest_grade(was_green or flaw == "unguardable")
        checks_pass = all(code == 0 for code in codes[: len(settings.verify)])
        is_proved = checks_pass and not flaw_counts and said != "blocked"
        if settings.require_proof:
            is_proved &= highest_grade == "proved"
        if settings.plan:
            is_claimed = {"a", "b"} <= (ticked or set())
        else:
            is_claimed = said == "promise" or (said == "signal" and bool(settings.verify or self.signalled))
        tasks = TASKS if settings.plan else None
        facts = {"tokens": spent.tokens, "cost_usd": spent.cost_usd}
        step = world.step(self.loop, REPLIES[said], project, novel, self.now, tasks, ticked, **facts)
        if not self.ended_as:
            question = (version, frozenset(ticked if settings.plan else ()))
            is_accepted = not settings.review or self.verdicts.get(question) == world.ACCEPT
            self.may_be_done = is_proved and is_claimed and is_accepted
            if step.loop.turn_role == "review":
                question = (version, frozenset(step.loop.reviewing.held_turn.question.tasks))
                assert question not in self.verdicts, "the same files are never reviewed twice"
                self.under_review = UnderReview(
                    question, project, ticked, is_proved and is_claimed, highest_grade, said
                )
            assert step.loop.state == "done" or not self.must_be_done(said)
            assert step.loop.verified == (step.loop.state == "done" and bool(settings.verify))
            self.require_evidence(step.loop, project, highest_grade)
            if step.loop.turn_role != "review":
                self.counted(step, said == "signal")
        self.become(step.loop)

    @precondition(lambda self: self.loop.state == "running" and self.loop.turn_role == "review")
    @rule(
        reply=st.sampled_from([world.ACCEPT, world.ACCEPT, world.REJECT, "Looks good."]),
        spent=SPENDING,
        changed=mostly((), ("calc.py",)),
        fault=mostly(None, Fault("error", "It failed."), Fault("limit", "No more.")),
    )
    def review(self, reply, spent, changed, fault):
        self.spend(spent, 10)
        held = self.under_review
        tasks = TASKS if self.loop.settings.plan else None
        facts = {"tokens": spent.tokens, "cost_usd": spent.cost_usd, "fault": fault}
        step = world.reviewed(self.loop, reply, held.project, self.now, tasks, held.ticked, changed, **facts)
        if not interruptions.interrupts(self.loop, Turn(fault=fault)):
            self.reviews_in_iteration += 1
            assert self.reviews_in_iteration <= 2
        if reply in (world.ACCEPT, world.REJECT) and not changed and not fault:
            self.verdicts[held.question] = reply
        self.may_be_done = held.is_finished and self.verdicts.get(held.question) == world.ACCEPT
        assert step.loop.state == "done" or not self.must_be_done(held.said)
        self.require_evidence(step.loop, held.project, held.highest_grade)
        assert bool(step.result) == (held.question in self.verdicts), "only a verdict ends the iteration"
        if step.result:
            self.counted(step, held.said == "signal")
        self.become(step.loop)

    def must_be_done(self, said):
        settings = self.loop.settings
        if self.changed_an_expectation:
            return False  # the agent is asked for its reason first, and a person may have to approve
        if settings.plan and settings.require_proof:
            return False  # one test proves only one of the tasks that are ticked together
        return self.may_be_done and said != "not yet"  # which, with the plan's last tick, buys one more iteration

    def highest_grade(self, nothing_fails_on_the_old_code):
        """A plan is as good as its worst task, and the task `a` has no check of its own."""
        if not self.loop.settings.verify:
            return "claimed"
        return "unbroken" if nothing_fails_on_the_old_code else "proved"

    def require_evidence(self, loop, project, highest_grade):
        assert (loop.proof is None) == (loop.state != "done")
        if loop.proof:
            assert GRADES.index(loop.proof) <= GRADES.index(highest_grade), "never a grade above the findings"
            require_every_gate(project)

    def counted(self, step, signalled=False):
        if step.result:
            self.used["max_iterations"] += 1
            self.reviews_in_iteration = 0
            self.signalled, self.turns_in_iteration = signalled, 0
        else:
            self.turns_in_iteration += 1
            assert self.turns_in_iteration <= 5  # three repairs and two questions; no limit would end any more

    @precondition(takes_a_turn)
    @rule(
        kind=st.sampled_from(["limit", "transient", "account", "error", "timeout"]),
        retry=st.sampled_from([None, -10, 60, 90_000]),
        spent=SPENDING,
    )
    def fault(self, kind, retry, spent):
        self.spend(spent)
        fault = Fault(kind, "It failed.", 0 if retry is None else self.now + retry)
        tasks = TASKS if self.loop.settings.plan else None
        facts = {"tokens": spent.tokens, "cost_usd": spent.cost_usd, "fault": fault}
        step = world.step(self.loop, "", novel=False, now=self.now, tasks=tasks, **facts)
        if not self.ended_as and not interruptions.interrupts(self.loop, Turn(fault=fault)):
            self.counted(step)
        self.become(step.loop)

    @precondition(takes_a_turn)
    @rule(spent=SPENDING)
    def turn_that_waits_for_a_job(self, spent):
        self.spend(spent)
        self.become(interruptions.extra_turn(lifecycle.add_spending(self.loop, spent, self.now), self.now).loop)

    @rule(seconds=st.sampled_from([1, 60, 4000, -4000]))
    def wake(self, seconds):
        self.spend(Turn(), seconds)
        self.become(limits.wake(self.loop, self.now))

    @rule(how=st.sampled_from(["cancelled", "superseded", "pause", "abandoned"]))
    def stop(self, how):
        if how == "pause":
            self.loop = self.loop._replace(pause_requested=not self.ended_as)
        else:
            self.loop = lifecycle.abandoned(self.loop) if how == "abandoned" else lifecycle.stop(self.loop, how, "x")
            assert not self.loop.active

    @precondition(lambda self: self.ended_as)
    @rule(changes=st.fixed_dictionaries({}, optional=LIMITS))
    def resume(self, changes):
        before, self.limits = self.limits, {**self.limits, **changes}
        must_refuse = self.ended_as == "done" or self.is_past_a_limit()
        try:
            self.loop = resuming.resume(self.loop, changes, self.now)
        except UsageError:
            assert must_refuse
            self.limits = before
        else:
            assert not must_refuse
            self.ended_as, self.turns_in_iteration = "", 0
            self.reviews_in_iteration = 0
            self.loop = reviews.with_held_turn(self.loop, None)  # as when the files have changed meanwhile

    @invariant()
    def promises_hold(self):
        loop = self.loop
        assert loop.state != "done" or self.may_be_done
        assert loop.state == (self.ended_as or loop.state), "only a resume undoes an ending"
        assert (loop.finished, loop.seconds, loop.tokens, loop.cost_usd or 0) == tuple(self.used.values())
        assert loop.reviewing.tokens <= loop.tokens
        assert not 0 < self.limits["max_iterations"] < loop.finished
        if loop.state not in ("running", "waiting"):
            assert loop.reason.endswith(".")
            self.ended_as = loop.state


class Gates(Core):
    """The same oracle with nothing to interrupt the agent, so that most steps bring a claim before the gates."""

    fault = turn_that_waits_for_a_job = stop = None

    @initialize(
        verify=mostly(["test"], []),
        plan=st.sampled_from(["", "plan.md"]),
        commit=st.booleans(),
        review=st.booleans(),
        require_proof=mostly(False, True),
    )
    def start(self, **values):
        super().start(dict.fromkeys(LIMITS, 0), RUNNER, 0, stall_after=0, **values)

    @precondition(Core.takes_a_turn)
    @rule(flaw=st.sampled_from(FLAWS), was_green=st.booleans(), version=st.integers(1, 9))
    def turn(self, flaw, was_green, version):
        if self.loop.state == "done":
            super().start(self.limits, RUNNER, 0, **self.loop.settings.values)
        claim = ("promise", Turn(), 10, (0, 0), {"a", "b"}, flaw, True, was_green, False, version)
        super().turn(*claim)
        if self.loop.turn_role == "send-back":
            super().turn(*claim)


class CoreWithANumber(RuleBasedStateMachine):
    """The oracle holds the value of the files on disk, which only the agent and a revert change."""

    @initialize(
        goal=st.sampled_from([None, 2]),
        sign=st.sampled_from([1, -1]),
        strict=st.booleans(),
        commit=st.booleans(),
        max_iterations=st.integers(0, 8),
        stall_after=st.sampled_from([0, 3]),
    )
    def start(self, goal, sign, **values):
        """The oracle always counts down. With a sign of -1, the loop sees the negatives, and maximizes."""
        self.sign = sign
        self.target = goal
        self.best = 9
        self.on_disk = 9
        values["minimize" if sign == 1 else "maximize"] = "measure"
        if goal is not None:
            values["target"] = sign * goal
        self.loop = world.begun(world.new(verify=["t"], **values), world.World().measuring(sign * 9))

    @rule(
        value=st.integers(0, 12),
        said=mostly("working", "promise", "signal", "blocked"),
        flaw=mostly("", "broken", "cheated", "ruler", "no number", "uncommitted"),
    )
    def attempt(self, value, said, flaw):
        if self.loop.state == "done":
            return
        if not self.loop.active:
            self.loop = resuming.resume(self.loop, {"max_iterations": 0}, 0)
        project = world.World(
            present=int(flaw == "broken"),
            old_tests=int(flaw == "cheated"),
            commits=[Commit("refused")] if flaw == "uncommitted" else [],
        )
        output = "oops" if flaw == "no number" else self.sign * value
        project.measuring(output, ruler_edits=["bench.py"] if flaw == "ruler" else [])
        step = world.step(self.loop._replace(tree=self.loop.metric.tree), REPLIES[said], project)
        self.loop = step.loop
        if not step.result:
            return  # sent back to repair
        if self.loop.proof == "proved":
            require_every_gate(project, unasked=["new tests"])
        is_sound = not flaw or (flaw == "uncommitted" and not self.loop.settings.commit)
        assert ("revert" not in project.kinds()) == (is_sound and value < self.best)
        if is_sound:
            self.best = min(self.best, value)
        if "revert" not in project.kinds():
            self.on_disk = value

    @invariant()
    def promises_hold(self):
        loop = self.loop
        has_reached = self.target is not None and self.best <= self.target
        assert self.on_disk == self.best
        assert loop.metric.best == self.sign * self.best
        assert (loop.proof == "proved") == has_reached
        if loop.state == "done" and not has_reached:
            assert self.target is None
            assert self.best < 9
        assert not 0 < loop.settings.max_iterations < loop.finished


TestCore = Core.TestCase
TestGates = Gates.TestCase
TestGates.settings = hypothesis.settings(stateful_step_count=15)
TestCoreWithANumber = CoreWithANumber.TestCase
