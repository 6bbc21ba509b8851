"""The records that the rules read and write. All are immutable, and all are stored as JSON.

A stored field is never renamed or given another meaning, and a new one needs a default: see store/records.py.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from ralph_hooks.core.metric_state import Attempt, Metric
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.review_state import Reviewing
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task

State = Literal[
    "running", "waiting", "paused", "done", "failed", "exhausted", "stalled", "blocked", "cancelled", "superseded"
]
ACTIVE = ("running", "waiting")
EXIT_CODES = {"done": 0, "failed": 1, "exhausted": 3, "stalled": 4, "blocked": 5, "paused": 6, "cancelled": 130}
RUNNER = "runner"
CANNOT_START = (126, 127, 9009)  # a shell's exit codes; the last is cmd.exe's

# A parallel run is one lead, which calls no agent, and a worker for each attempt at a task.
LoopRole = Literal["plain", "lead", "worker"]
# A send-back is one more turn in the same iteration, and in the same context where the agent can keep one.
# A review is one more turn too, in a cleared context: see gates/review.py.
TurnRole = Literal["work", "send-back", "review"]
SendBack = Literal["", "repair", "proof", "expectations"]
Grade = Literal["proved", "unbroken", "claimed"]  # see grades.py
DetailKind = Literal["", "output", "diff", "parked", "note"]
Result = Literal[
    "", "done", "reverted", "claim refused", "blocked", "timed out", "agent failed", "tick refused", "tasks done",
    "progress", "no progress", "kept",
]  # fmt: skip


class FailedTest(NamedTuple):
    name: str = ""  # or that of a file that could not be loaded
    message: str = ""


class Check(NamedTuple):
    command: str = ""
    code: int | None = None  # None: it was ended for taking too long
    output: str = ""  # bounded
    seconds: float = 0
    failed_tests: tuple[FailedTest, ...] = ()  # the first few, where its runner names them
    failed_count: int = 0

    @property
    def passed(self) -> bool:
        return self.code == 0


class Change(NamedTuple):
    path: str = ""
    status: str = "M"  # A, M, D, or T for a change of type
    added: int = 0  # lines; 0 for a binary file
    removed: int = 0


class Event(NamedTuple):
    """Something that a person may want to know later.

    Kinds: start, resume, end, iteration, wait, refused, tests, task, parked, breaker, steer, edits, rollback,
    rescue, metric, spending, warning.
    """

    kind: str
    text: str
    iteration: int = 0
    at: float = 0


class Breaker(NamedTuple):
    state: str = "closed"  # closed, half-open or open
    reason: str = ""
    opened_at: float = 0
    idle: int = 0  # each counter is of iterations in a row
    denials: int = 0
    testing: int = 0
    repeats: int = 0
    failure: str = ""  # the signature of what repeats
    reply_size: int = 0


class PlanState(NamedTuple):
    """Where a loop stands in its plan. The tasks themselves are stored apart, as there may be 20,000."""

    current: Task | None = None
    total: int = 0
    done: int = 0
    parked: Mapping[str, str] = {}  # task id: why
    refusals: Mapping[str, int] = {}  # task id: ticks taken back
    grades: Mapping[str, Grade] = {}  # task id: its grade, for the tasks finished in this loop
    dropped: tuple[str, ...] = ()  # by a person, since the plan was last read
    focus: str = ""  # the one task of a parallel run's worker
    guides: tuple[str, ...] = ()  # AGENT.md and specs/, where they exist
    current_since: int | None = None  # the iterations that were finished when `current` was taken up
    unread: tuple[str, ...] = ()  # sentences on what looks like open work in the file, but is no task
    grace_used: bool = False  # the extra iteration that an explicit EXIT_SIGNAL: false buys


class Ending(NamedTuple):
    """Why a loop ended, and what a person can do about it. Neither part has a full stop."""

    cause: str = ""
    advice: str = ""
    options: str = ""  # what a resume needs besides, such as "--max-iterations 10"
    detail_kind: DetailKind = ""  # what `Loop.detail` holds
    label: str = ""  # the grade of a loop that is done, as it is shown

    @property
    def sentence(self) -> str:
        lead = f"{self.label}: {self.cause}" if self.label else self.cause
        if self.advice:
            return f"{lead}; {self.advice}."
        return f"{lead}."


class Expectation(NamedTuple):
    """A test that passed before, whose old version fails on the new code and whose new version fails on the old."""

    test: str = ""
    reason: str = ""  # the agent's; blank if it gave none


class TestChanges(NamedTuple):
    """Changes to tests, as a person is asked to approve them."""

    files: Mapping[str, str] = {}  # path: a digest of its content, so that an approval covers nothing else
    tests: tuple[str, ...] = ()  # the old tests that no longer run, or no longer pass
    diff: str = ""


class Pending(NamedTuple):
    """What `ralph approve` would accept, and how the loop would end then."""

    test_changes: TestChanges = TestChanges()
    grade: Grade | None = None  # None: there is work left
    cause: str = ""
    notes: str = ""


class Scratch(NamedTuple):
    """What a driver remembers about its loop. No rule reads it."""

    # `ralph run`
    agent_process: str = ""  # the identity of the agent that was started last
    admitted: tuple[int, ...] = ()  # `epoch` and `finished`, when a call was last allowed
    # Both hosts
    cursors: Mapping[str, list[Any]] = {}  # for each transcript, how far it was read and the last message counted
    # Gemini CLI
    heard: int = 0  # how much of `prompt_response` belongs to earlier turns
    # Claude Code
    mod: bool = False  # Ralph's mod was loaded when the loop began
    blocks: int = 0  # Stops blocked in a row
    wake_ups: tuple[str, ...] = ()  # the prompts of scheduled wake-ups, which are not the user's
    lasting_jobs: tuple[str, ...] = ()  # background jobs that are no longer waited for


class Loop(NamedTuple):
    id: str = ""
    project: str = ""
    task: str = ""
    settings: Settings = Settings()
    driver: str = RUNNER  # or gemini, claude
    owner: str = ""  # the conversation or runner; blank matches nothing
    process: str = ""  # the identity of the owner's process, where it is known
    parent: str = ""  # the parallel run that this loop is a worker of
    origin: str = ""  # the user's folder, where `project` is a worktree: a worker's, or that of --branch
    branch: str = ""  # has the work, where the user's folder does not: --branch, or an undelivered parallel run's
    conflicts: tuple[str, ...] = ()  # files that a worker was given with conflict markers in them
    epoch: int = 0  # counts resumes, so that a late result from before one is discarded

    state: State = "running"
    reason: str = ""  # one sentence: why it waits, or `ending` in words
    ending: Ending = Ending()
    detail: str = ""  # what a person needs besides, such as a diff
    losses: tuple[str, ...] = ()  # sentences on what was lost, or changed outside the folder, by the time it ended
    verified: bool = False
    proof: Grade | None = None  # once it is done
    proved_by: tuple[str, ...] = ()  # the first few tests or checks that fail on the old code and pass on the new
    expectations: tuple[Expectation, ...] = ()
    pending: Pending | None = None
    approved: TestChanges = TestChanges()
    pause_requested: bool = False
    wake_at: float = 0

    created: float = 0
    updated: float = 0  # time up to here is counted in `seconds`
    deadline: float = 0  # --until, as a moment
    finished: int = 0  # iterations used
    seconds: float = 0  # spent running or waiting
    waited: float = 0
    tokens: int = 0
    cost_usd: float | None = None
    booked: tuple[float, int, float] = (0, 0, 0)  # seconds, tokens and cost when this iteration began

    base: str = ""  # the snapshot before the loop; blank when none could be taken
    tree: str = ""  # the snapshot that this iteration began with
    settled: bool = False  # `tree` has all of the agent's work, so what has changed since is a person's
    guard_base: str = ""  # `base` with a person's changes between resumes, once there are any
    task_base: str = ""  # the same for the present task of a plan, once that is not the first
    artefacts: tuple[str, ...] = ()  # files that the checks create, which are not progress
    checks: tuple[Check, ...] = ()  # as they last ran
    green: tuple[str, ...] = ()  # the checks that have passed at some time
    passed_before: bool = False  # every check did, before the loop
    failing_at_start: tuple[str, ...] = ()  # tests; the first 200
    flaky: tuple[str, ...] = ()  # tests that have passed and failed on the same files
    last_iteration: str = ""  # what it changed and how it ended, for the next prompt

    feedback: tuple[str, ...] = ()  # for the next prompt
    steering: tuple[str, ...] = ()  # notes in this iteration's prompt
    queued_steering: tuple[str, ...] = ()
    turn_role: TurnRole = "work"  # of the turn that is under way, or comes next
    repairs: int = 0  # in this iteration
    sent_back: tuple[SendBack, ...] = ()  # the questions that the agent has been asked about this claim or task
    claim_stands: bool = False  # it was made before this send-back, and need not be repeated
    extra_turns: int = 0  # in this iteration
    long_waits: int = 0  # for a usage limit, in this iteration
    guard_refusals: int = 0
    missing_tools: tuple[str, ...] = ()  # entries of --allowed-tools, for want of which the agent is held up
    exit_signals: int = 0
    breaker: Breaker = Breaker()
    plan: PlanState = PlanState()
    metric: Metric | None = None  # with --minimize or --maximize, once the baseline is measured
    reviewing: Reviewing = Reviewing()
    scratch: Scratch = Scratch()

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def user_folder(self) -> str:
        """Where the loop was started."""
        return self.origin or self.project

    @property
    def old_tree(self) -> str:
        """The snapshot that the agent's work is compared with."""
        return self.guard_base or self.base

    @property
    def task_tree(self) -> str:
        """The snapshot that the work on the present task is compared with."""
        return self.task_base or self.old_tree

    @property
    def work_is_finished(self) -> bool:
        """Whether it is done, or lacks only a person's approval."""
        return self.state == "done" or bool(self.pending and self.pending.grade)

    @property
    def role(self) -> LoopRole:
        if self.parent:
            return "worker"
        return "lead" if self.settings.parallel else "plain"

    @property
    def iteration(self) -> int:
        """The iteration under way, or else the number used."""
        if self.state == "running" and self.role != "lead":
            return self.finished + 1
        return self.finished


class Iteration(NamedTuple):
    """A finished iteration. Number 0 is the state before the loop."""

    number: int = 0
    ended: float = 0
    seconds: float = 0
    tokens: int = 0
    cost_usd: float | None = None
    before: str = ""  # snapshots; blank when there is none
    after: str = ""
    changes: tuple[Change, ...] = ()  # the first 200
    files: int = 0  # these three count every change
    added: int = 0
    removed: int = 0
    checks: tuple[Check, ...] = ()
    checked: bool = False  # False: nothing changed, so `checks` are the previous results
    reply: str = ""  # bounded
    result: Result = ""
    outcome: str = ""  # `result` in words, such as "2 tasks done"
    task: str = ""
    ticked: tuple[str, ...] = ()  # labels of the tasks whose ticks stood
    attempt: Attempt | None = None  # with --minimize or --maximize

    @property
    def was_set_aside(self) -> bool:
        """Whether it is a reverted attempt. Its changes and checks are then those after the revert, and say nothing."""
        return self.attempt is not None and bool(self.attempt.snapshot)


class Fault(NamedTuple):
    """Why a turn gave no proper reply."""

    # limit: a usage limit; transient: overload or network; account: a key, login or balance; error: anything else
    kind: Literal["limit", "transient", "account", "error", "timeout"]
    text: str
    retry_at: float = 0


class Turn(NamedTuple):
    """All that a driver reports: what the agent said and spent."""

    reply: str = ""
    tokens: int = 0  # cache and sub-agents included
    cost_usd: float | None = None
    fault: Fault | None = None
    denied: tuple[str, ...] = ()  # commands or tools that the agent was not allowed
    missing_tools: tuple[str, ...] = ()  # the entries of --allowed-tools that would allow them
