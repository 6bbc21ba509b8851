"""The records that pass between the judge and the engine: what the judge needs, the answers, and its findings.

`proof.py` explains how they are used.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Optional

from ralph_hooks.core.model import Check
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task, required

# start: a loop starts or resumes. turn: an agent's turn has ended.
# landing: a parallel run's task is tried on top of the others. audit: all of its tasks have landed.
Occasion = Literal["start", "turn", "landing", "audit"]
# Which files a command is run on. "old tests" are the present files with the tests of an earlier snapshot.
Files = Literal["present", "old tests"]


class Need(NamedTuple):
    """One thing that the engine must find out, or do, before the judge can go on."""

    kind: Literal["run", "compare", "revert", "write plan", "write progress", "commit", "start over"]
    command: str = ""  # run
    files: Files = "present"  # run
    base: str = ""  # run, compare: the earlier snapshot
    task_ids: tuple[str, ...] = ()  # write plan: the ticks to take back
    checks: tuple[Check, ...] = ()  # write progress, commit: for the record


class Unanswered(Exception):
    """A gate has asked for something that the proof does not hold yet."""

    def __init__(self, need: Need) -> None:
        self.need = need


class Run(NamedTuple):
    """The answer to "run"."""

    check: Check = Check()
    skipped: bool = False  # with the old tests: the check is only a linter, so it was not run
    lacks_new_tests: bool = False  # with the old tests: it failed only because it asks for a test that is new


class Comparison(NamedTuple):
    """The answer to "compare": the guarded files that differ from an earlier snapshot."""

    changed: tuple[str, ...] = ()  # changed or deleted tests, and any change to what configures or launches them
    added: tuple[str, ...] = ()  # new tests
    diff: str = ""  # of `files`, bounded
    shared_with: str = ""  # a loop that works in the same folder, so that no files can be swapped

    @property
    def files(self) -> tuple[str, ...]:
        return self.changed or self.added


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
    tasks: Optional[Sequence[Task]] = None  # the plan, as it is ticked now
    accepted: Sequence[Task] = ()  # the plan, as it was last accepted
    ticked: tuple[Task, ...] = ()  # the ticks that are new
    started_over: bool = False  # after a git hook rewrote files
    answers: Mapping[Need, Any] = {}

    def with_answer(self, need: Need, answer: object) -> "Proof":
        return self._replace(answers={**self.answers, need: answer})

    def require(self, need: Need) -> Any:
        """Return the answer, or raise `Unanswered`. So a gate cannot go on without what it has asked for."""
        if need not in self.answers:
            raise Unanswered(need)
        return self.answers[need]

    def run(self, command: str, files: Files = "present", base: str = "") -> Run:
        answer: Run = self.require(Need("run", command, files, base))
        return answer

    def compare(self, base: str) -> Comparison:
        answer: Comparison = self.require(Need("compare", base=base))
        return answer


class Finding(NamedTuple):
    """What one gate found. Every sentence about a check is made from one of these."""

    gate: str
    status: Literal["passed", "failed", "waived"]
    tree: str
    summary: str = ""  # a clause, such as "`make test` fails with exit code 2", or why it is waived
    check: Optional[Check] = None
    breaks: bool = False  # the failure is of something that passed before
    task_id: str = ""  # the failure takes back this task's tick
    feedback: str = ""  # for the agent
    notice: str = ""  # for a person
    files: tuple[str, ...] = ()
    diff: str = ""
    obstacle: str = ""  # why the question could not be settled, and what a person can do about it

    @property
    def failed(self) -> bool:
        return self.status == "failed"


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
    ticks: Optional[Ticks] = None
    claimed: bool = False  # the agent says that all is done, in words or with the plan's last tick
    done: bool = False
    send_back: bool = False  # the iteration is not over: the agent gets one more turn
    reverted: bool = False  # --strict has undone the iteration

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.failed]

    @property
    def breakages(self) -> list[Finding]:
        return [finding for finding in self.failures if finding.breaks]

    @property
    def open_tasks(self) -> list[Task]:
        return required(self.ticks.tasks) if self.ticks else []

    @property
    def claim_holds(self) -> bool:
        """Whether there is a claim, and nothing has been found against it so far."""
        return self.claimed and not self.failures and not self.open_tasks

    def failure_of(self, gate: str) -> Optional[Finding]:
        return next((finding for finding in self.failures if finding.gate == gate), None)

    def passed_checks(self) -> list[Check]:
        """List the checks that pass: the loop's, and then those of tasks."""
        checks = [finding.check for finding in self.findings if finding.check and finding.status == "passed"]
        return list({check.command: check for check in checks}.values())
