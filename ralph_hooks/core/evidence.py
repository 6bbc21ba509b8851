"""The records that pass between the judge and the engine: what the judge needs, the answers, and its findings.

`proof.py` explains how they are used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ralph_hooks.core import runs
from ralph_hooks.core.metric_state import Measurement
from ralph_hooks.core.model import Check, Grade, SendBack, TestChanges, Turn
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.review_state import HeldTurn
from ralph_hooks.core.runs import Run, TestRecord
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task, required

# start: a loop starts or resumes. turn: an agent's turn has ended.
# landing: a parallel run's task is tried on top of the others. audit: all of its tasks have landed.
Occasion = Literal["start", "turn", "landing", "audit"]
# Which files a command is run on: as they are, with the tests or the code of an earlier snapshot, or with all of it.
Files = Literal["present", "old tests", "old code", "old"]

Status = Literal["passed", "failed", "waived"]
# The gates that run commands on the present files.
CHECKS = "checks"
TASK_CHECKS = "task checks"
# The test guard, which the rules ask about after every turn.
OLD_TESTS = "old tests"
# The gate whose refusals are counted in rounds of its own.
REVIEW = "review"


class Need(NamedTuple):
    """One thing that the engine must find out, or do, before the judge can go on."""

    kind: Literal[
        "run",
        "compare",
        "identify",
        "diff",
        "measure",
        "find ruler edits",
        "revert",
        "write plan",
        "write progress",
        "commit",
        "start over",
    ]
    command: str = ""  # run, measure, find ruler edits
    files: Files = "present"  # run, measure
    base: str = ""  # the earlier snapshot, for those that run on one or compare with one
    again: bool = False  # run: a second time, to confirm a failure
    task_ids: tuple[str, ...] = ()  # write plan: the ticks to take back; identify: the tasks to review
    checks: tuple[Check, ...] = ()  # write progress, commit: for the record
    times: int = 1  # measure: how many runs
    gain: str = ""  # commit: the numbers of a kept attempt


class Unanswered(Exception):
    """A gate has asked for something that the proof does not hold yet."""

    def __init__(self, need: Need) -> None:
        self.need = need


class Comparison(NamedTuple):
    """The answer to "compare": how the files differ from an earlier snapshot. Ralph's own files do not count."""

    changed: tuple[str, ...] = ()  # changed or deleted tests, and any change to what configures or launches them
    added: tuple[str, ...] = ()  # new tests
    deleted: tuple[str, ...] = ()  # those of `changed` that are gone
    checks_of_added: tuple[str, ...] = ()  # the commands that name some of `added`, and no other test
    code: bool = False  # something other than tests differs
    tests: bool = False  # tests do, even where the guard has no reason to look at them
    diff: str = ""  # of `files`, bounded
    digests: Mapping[str, str] = {}  # of `files`
    approval_holds: bool = False  # the files that a person approved are still the same, and are not in `files`
    remarks: tuple[str, ...] = ()  # sentences on what no check can judge, such as new suppression comments
    shared_with: str = ""  # a loop that works in the same folder, so that no files can be swapped

    @property
    def files(self) -> tuple[str, ...]:
        return self.changed or self.added

    @property
    def anything(self) -> bool:
        return self.code or self.tests


class Diff(NamedTuple):
    """The answer to "diff": the changes, as a reviewer is shown them."""

    text: str = ""  # bounded
    cut: tuple[str, ...] = ()  # files whose changes are not all in it
    secrets: tuple[str, ...] = ()  # changed files that are left out
    outputs: tuple[str, ...] = ()  # the same for those that the checks write
    notes: tuple[str, ...] = ()  # and for the agent's notes


class Commit(NamedTuple):
    """The answer to "commit"."""

    refusal: str = ""  # what git, or one of the user's git hooks, said
    rewrote_files: bool = False  # a git hook did, so every result is out of date


class Proof(NamedTuple):
    """What is being judged, and the answers that have been gathered about it so far."""

    occasion: Occasion
    tree: str = ""  # the snapshot of the files; blank for a loop that has no snapshots
    signals: Signals = Signals()
    files_changed: bool = True  # since the checks last ran
    tasks: Sequence[Task] | None = None  # the plan, as it is ticked now
    accepted: Sequence[Task] = ()  # the plan, as it was last accepted
    ticked: tuple[Task, ...] = ()  # the ticks that are new
    started_over: bool = False  # after a git hook rewrote files
    may_send_back: bool = False  # the loop's budgets allow another turn
    record: TestRecord = TestRecord()
    answers: Mapping[Need, Any] = {}

    def with_answer(self, need: Need, answer: object) -> Proof:
        return self._replace(answers={**self.answers, need: answer})

    def require(self, need: Need) -> Any:
        """Return the answer, or raise `Unanswered`. So a gate cannot go on without what it has asked for."""
        if need not in self.answers:
            raise Unanswered(need)
        return self.answers[need]

    def run(self, command: str, files: Files = "present", base: str = "") -> Run:
        if files == "old" and (remembered := self.record.find(base, command)):
            return remembered
        answer: Run = self.require(Need("run", command, files, base))
        return answer

    def run_twice(self, command: str, files: Files = "present", base: str = "") -> Run:
        """Confirm a failure, which sets the flaky tests apart."""
        first = self.run(command, files, base)
        return runs.merged(first, self.require(Need("run", command, files, base, again=True)))

    def compare(self, base: str) -> Comparison:
        answer: Comparison = self.require(Need("compare", base=base))
        return answer


class Finding(NamedTuple):
    """What one gate found. Every sentence about a check is made from one of these."""

    gate: str
    status: Status
    tree: str
    summary: str = ""  # a clause, such as "`make test` fails with exit code 2", or why it is waived
    run: Run | None = None
    breaks: bool = False  # the failure is of something that passed before, so it takes back every new tick
    task_id: str = ""  # the one task that it is about
    feedback: str = ""  # for the agent
    send_back: SendBack = ""  # the agent is to answer the feedback at once
    notice: str = ""  # for a person, now
    caveat: str = ""  # for a person, in the ending of finished work
    grade: Grade | None = None
    tests: tuple[str, ...] = ()  # those that give the proof, or whose expectation has changed
    flaky: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    to_approve: TestChanges = TestChanges()
    obstacle: str = ""  # why the question could not be settled, and what a person can do about it
    measurement: Measurement | None = None
    review_request: HeldTurn | None = None  # a reviewer must answer before this can be settled

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def check(self) -> Check | None:
        return self.run.check if self.run else None


class Refusal(NamedTuple):
    """A tick that is taken back."""

    task: Task
    finding: Finding


class Ticks(NamedTuple):
    """The plan, once the ticks that do not hold have been taken back."""

    tasks: Sequence[Task] = ()
    stood: tuple[Task, ...] = ()
    refused: tuple[Refusal, ...] = ()


class Verdict(NamedTuple):
    """The findings, and what follows from them."""

    signals: Signals = Signals()
    findings: tuple[Finding, ...] = ()
    checks: tuple[Check, ...] = ()  # the loop's own checks, as they stand
    ticks: Ticks | None = None
    claimed: bool = False  # the agent says that all is done, in words or with the plan's last tick
    done: bool = False
    awaits_approval: bool = False  # it would be done, but for changed expectations
    done_if_approved: bool = False  # nothing but the test guard stands in the way
    send_back: tuple[Finding, ...] = ()  # the iteration is not over: the agent gets one more turn to answer these
    reverted: bool = False  # the iteration is undone, for --strict or as an attempt that was no gain

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.failed]

    @property
    def review_request(self) -> HeldTurn | None:
        return next((finding.review_request for finding in self.findings if finding.review_request), None)

    @property
    def ends_iteration(self) -> bool:
        """Whether it is final. Otherwise nothing has been changed, and the agent or a reviewer has the next turn."""
        return not self.send_back and not self.review_request

    @property
    def measurement(self) -> Measurement | None:
        return next((finding.measurement for finding in self.findings if finding.measurement), None)

    @property
    def is_gain(self) -> bool:
        return self.measurement is not None and self.measurement.is_gain

    @property
    def breakages(self) -> list[Finding]:
        return [finding for finding in self.failures if finding.breaks]

    @property
    def open_tasks(self) -> list[Task]:
        return required(self.ticks.tasks) if self.ticks else []

    @property
    def finished_a_task(self) -> bool:
        return self.ticks is not None and bool(self.ticks.stood)

    @property
    def claim_holds(self) -> bool:
        """Whether there is a claim, and nothing has been found against it so far."""
        return self.claimed and not self.failures and not self.open_tasks

    def findings_of(self, gate: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.gate == gate]

    def failure_of(self, gate: str) -> Finding | None:
        return next((finding for finding in self.failures if finding.gate == gate), None)

    def runs(self, task_id: str | None = None) -> list[Run]:
        """List the runs on the present files: the loop's checks, and then those of every task or of just one."""
        found = {}
        for finding in self.findings:
            is_wanted = finding.gate == CHECKS or (finding.gate == TASK_CHECKS and task_id in (None, finding.task_id))
            if finding.run and is_wanted:
                found[finding.run.check.command] = finding.run
        return list(found.values())

    def flaky_tests(self) -> list[str]:
        tests = [test for finding in self.findings for test in finding.flaky]
        return tests + [test for run in self.runs() for test in run.flaky]


class JudgedTurn(NamedTuple):
    """All that the rules need to decide what follows a turn."""

    turn: Turn
    verdict: Verdict
    now: float
    novel: bool = False  # the files are in a state not seen before in this loop
    tree: str = ""  # the snapshot that the iteration ends with
    changed: tuple[str, ...] = ()  # the files that it changed
    notes: tuple[str, ...] = ()  # what Ralph did to the files, which the agent should know
