"""A make-believe project that answers what the judge needs, so that the core can be tested without files."""

from ralph_hooks.core import interruptions, planning, rules, signals
from ralph_hooks.core.evidence import Commit, Comparison, Proof, Run
from ralph_hooks.core.model import Check, Loop, PlanState, Turn
from ralph_hooks.core.proof import judge, next_need
from ralph_hooks.core.rules import JudgedTurn
from ralph_hooks.core.settings import Settings

DONE = "<promise>DONE</promise>"


def new(driver="runner", tasks=(), **settings):
    values = {"completion_promise": "DONE", "max_iterations": 0, "plan": "plan.md" if tasks else "", **settings}
    plan = planning.positioned(PlanState(), tasks)
    return Loop("1", task="Go", driver=driver, settings=Settings(values), base="base", plan=plan)


class World:
    """`present` and `old_tests` give each command's exit code, or its whole Check. The default is a pass."""

    def __init__(self, present=None, old_tests=None, comparison=None, commits=()):
        self.results = {"present": present or {}, "old tests": old_tests or {}}
        self.comparison = comparison or Comparison(changed=("test_a",) if old_tests else ())
        self.commits = list(commits)
        self.asked = []

    def answer(self, need):
        if need.kind == "run":
            result = self.results[need.files].get(need.command, 0)
            if isinstance(result, Run):
                return result
            return Run(result if isinstance(result, Check) else Check(need.command, result))
        if need.kind == "compare":
            return self.comparison
        if need.kind == "commit":
            return self.commits.pop(0) if self.commits else Commit()
        return None

    def prove(self, loop, proof):
        while need := next_need(loop, proof):
            self.asked.append(need)
            if need.kind == "start over":
                proof = proof._replace(tree="rewritten", started_over=True, answers={})
            else:
                proof = proof.with_answer(need, self.answer(need))
        return judge(loop, proof)

    def kinds(self):
        return [need.kind for need in self.asked]


def proof_of(loop, reply=DONE, tasks=None, ticked=(), occasion="turn", **fields):
    """`ticked` has the ids of the tasks that the agent has just ticked."""
    proof = Proof(occasion, "tree", signals.read(reply, "DONE"), **fields)
    if tasks is None:
        return proof
    done_before = {task.id for task in tasks if task.done}
    now = [task._replace(done=task.done or task.id in ticked) for task in tasks]
    return planning.with_ticks(loop, proof._replace(accepted=tasks), now, done_before)


def step(loop, reply="Working.", world=None, novel=True, now=0, tasks=None, ticked=(), **spent):
    turn = Turn(reply, **spent)
    if interruptions.interrupts(loop, turn):
        return interruptions.after_fault(loop, turn, now)
    verdict = (world or World()).prove(loop, proof_of(loop, reply, tasks, ticked))
    return rules.decide(loop, JudgedTurn(turn, verdict, now, novel))


def after(*args, **how):
    return step(*args, **how).loop
