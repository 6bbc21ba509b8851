"""A make-believe project that answers what the judge needs, so that the core can be tested without files."""

from ralph_hooks.core import claims, interruptions, limits, planning, review_turn, rules, runs, signals
from ralph_hooks.core.evidence import Commit, Comparison, Diff, JudgedTurn, Proof
from ralph_hooks.core.model import Check, Loop, PlanState, Turn
from ralph_hooks.core.proof import judge, next_need
from ralph_hooks.core.results import TestResults as Results
from ralph_hooks.core.runs import Run
from ralph_hooks.core.settings import Settings

DONE = "<promise>DONE</promise>"
ACCEPT = "<verdict>accept</verdict>"
REJECT = "<finding>The flag is missing. See app.py:1.</finding>\n<verdict>reject</verdict>"
_OUTCOMES = {"+": "passed", "-": "failed", "~": "skipped"}


def new(driver="runner", tasks=(), **settings):
    values = {"completion_promise": "DONE", "max_iterations": 0, "plan": "plan.md" if tasks else "", **settings}
    plan = planning.positioned(PlanState(), tasks)
    return Loop("1", task="Go", driver=driver, settings=Settings(values), base="base", plan=plan)


def suite(text, code=None, command="t"):
    """A run of a test runner. `+a` passed, `-a` failed, `~a` was skipped and `!file` could not be loaded.

    A test is in the file `test.py`, unless it is written as `file::name`.
    """
    outcomes = {word[1:]: _OUTCOMES[word[0]] for word in text.split() if word[0] != "!"}
    load_errors = tuple(word[1:] for word in text.split() if word[0] == "!")
    files = {test: test.partition("::")[0] if "::" in test else "test.py" for test in outcomes}
    if code is None:
        code = int(bool(load_errors) or "failed" in outcomes.values())
    messages = {test: f"{test} went wrong" for test, outcome in outcomes.items() if outcome == "failed"}
    return runs.from_results(
        Check(command, code, "banner"), Results(("pytest",), outcomes, messages, load_errors, files)
    )


class World:
    """How the check `t`, or each check of a dict, runs on each version of the files.

    A result is an exit code, a Check, a Run, a `suite` text, or a list of two for a run and its repetition.
    `version` tells one state of the present files from another.
    Where none is given, the old tests run as the present ones do, and the old code as the old files did.
    """

    def __init__(self, present=0, old=0, old_tests=None, old_code=None, commits=(), version=1, **comparison):
        self.version = version
        self.results = {
            "present": present,
            "old": old,
            "old tests": present if old_tests is None else old_tests,
            "old code": old if old_code is None else old_code,
        }
        changed = () if old_tests is None else ("test.py",)
        usual = {"changed": changed, "code": True, "tests": old_tests is not None or old_code is not None}
        self.comparison = Comparison(**{**usual, "diff": "the diff", **comparison})
        self.commits = list(commits)
        self.asked = []
        self.measures = {}
        self.ruler_edits = []

    def measuring(self, present, best=None, ruler_edits=()):
        """Say what the measure gives on the present files and the best: its output, a Check, or a function for one."""
        self.measures = {"present": present, "old": best}
        self.ruler_edits = list(ruler_edits)
        return self

    def _measure(self, need):
        result = self.measures[need.files]
        if callable(result):
            result = result()
        return result if isinstance(result, Check) else Check(need.command, 0, str(result))

    def answer(self, need):
        if need.kind == "run":
            return self._run(need)
        if need.kind == "compare":
            return self.comparison._replace(digests=dict.fromkeys(self.comparison.files, "digest"))
        if need.kind == "identify":
            return f"version {self.version} of {need.task_ids}"
        if need.kind == "diff":
            return Diff(f"+changes since {need.base}")
        if need.kind == "measure":
            return [self._measure(need) for _ in range(need.times)]
        if need.kind == "find ruler edits":
            return self.ruler_edits
        if need.kind == "revert":
            return "s1"
        if need.kind == "commit":
            return self.commits.pop(0) if self.commits else Commit()
        return None

    def _run(self, need):
        result = self.results[need.files]
        if isinstance(result, dict):
            result = result.get(need.command, 0)
        if isinstance(result, list):
            result = result[need.again]
        if isinstance(result, str):
            return suite(result, command=need.command)
        if isinstance(result, Run):
            return result
        return Run(result if isinstance(result, Check) else Check(need.command, result))

    def prove(self, loop, proof):
        while need := next_need(loop, proof):
            self.asked.append(need)
            if need.kind == "start over":
                proof = proof._replace(tree="rewritten", started_over=True, answers={})
            else:
                proof = proof.with_answer(need, self.answer(need))
        self.verdict = judge(loop, proof)
        return self.verdict

    def kinds(self):
        return [need.kind for need in self.asked]

    def runs(self):
        """The files that each check was run on. The loop remembers how it ran on the old ones."""
        return [need.files for need in self.asked if need.kind == "run" and need.files != "old"]


def proof_of(loop, said=DONE, tasks=None, ticked=(), occasion="turn", **fields):
    """`ticked` has the ids of the tasks that the agent has just ticked."""
    proof = Proof(occasion, "tree", signals.read(said, "DONE") if isinstance(said, str) else said, **fields)
    if tasks is None:
        return proof
    done_before = {task.id for task in tasks if task.done}
    now = [task._replace(done=task.done or task.id in ticked) for task in tasks]
    return planning.with_ticks(loop, proof._replace(accepted=tasks), now, done_before)


def step(loop, reply="Working.", world=None, novel=True, now=0, tasks=None, ticked=(), record=None, **spent):
    turn = Turn(reply, **spent)
    if interruptions.interrupts(loop, turn):
        return interruptions.after_fault(loop, turn, now)
    said = claims.carried_over(loop, turn, signals.read(reply, "DONE"))
    may_send_back = limits.allows_another_turn(loop, turn, now)
    proof = proof_of(loop, said, tasks, ticked, may_send_back=may_send_back, record=record or runs.TestRecord())
    verdict = (world or World()).prove(loop, proof)
    return rules.decide(loop, JudgedTurn(turn, verdict, now, novel, tree=f"after {loop.finished + 1}"))


def reviewed(loop, reply, world=None, now=0, tasks=None, ticked=(), changed=(), **spent):
    """End a reviewer's turn. The other arguments are those of the turn that was held back for it."""
    assert loop.turn_role == "review"
    turn = Turn(reply, **spent)
    if interruptions.interrupts(loop, turn):
        return interruptions.after_fault(loop, turn, now)
    answered = review_turn.take_answer(loop, turn, changed, now)
    loop = answered.loop
    held = loop.reviewing.held_turn
    verdict = (world or World()).prove(loop, proof_of(loop, held.signals, tasks, ticked))
    judged = JudgedTurn(review_turn.turn_of(held), verdict, now, True, tree=f"after {loop.finished + 1}")
    return rules.decide(loop, judged).preceded_by(answered.events)


def after(*args, **how):
    return step(*args, **how).loop


def begun(loop, world, tasks=None):
    verdict = world.prove(loop, proof_of(loop, "", tasks, occasion="start"))
    return rules.begin(loop, verdict, 0, "base").loop
