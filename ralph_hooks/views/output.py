"""What `--json` prints for status, run and tasks. These fields are a promise: add, but never change."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ralph_hooks.core import review_text, reviews, titles
from ralph_hooks.core.model import Grade, Loop, State
from ralph_hooks.core.review_state import ReviewVerdict
from ralph_hooks.core.tasks import Task


class Output(BaseModel):
    def as_json(self) -> str:
        # As ASCII: a task may hold what a terminal would obey, or what is not valid Unicode.
        return json.dumps(self.model_dump())


class MetricStatus(BaseModel):
    baseline: float
    best: float
    target: float | None

    @classmethod
    def of(cls, loop: Loop) -> MetricStatus | None:
        if not loop.metric:
            return None
        return cls(baseline=loop.metric.baseline, best=loop.metric.best, target=loop.settings.target)


class LoopStatus(Output):
    id: str
    state: State | str
    reason: str
    detail: str = Field(description="What a person needs besides the reason, such as a diff.")
    verified: bool = Field(description="True only when the loop is done and its checks ran and passed.")
    proof: Grade | None = Field(description="How far the evidence goes. Null until the loop is done.")
    proved_by: list[str] = Field(description="The first tests or checks that fail on the old code and pass on the new.")
    task_proofs: dict[str, Grade] = Field(description="The grade of each task finished in this loop, by its id.")
    changed_expectations: dict[str, str] = Field(description="Each such test, with the agent's reason if it gave one.")
    awaits_approval: bool = Field(description="Whether `ralph approve` has changes to tests to accept.")
    review: ReviewVerdict | None = Field(description="The reviewer's verdict. Null until there is one.")
    review_findings: list[str] = Field(description="The open findings, or else the remarks of an acceptance.")
    review_tokens: int = Field(description="The reviews' part of `tokens`.")
    review_cost_usd: float | None = Field(description="The reviews' part of `cost_usd`.")
    review_seconds: float = Field(description="The time in reviews, summed over the workers of a parallel run.")
    metric: MetricStatus | None = Field(description="The number of --minimize or --maximize, once it is measured.")
    losses: list[str] = Field(description="Sentences about what the loop destroyed that no rollback brings back.")
    iteration: int = Field(description="The iteration under way, or else the number used.")
    max_iterations: int = Field(description="0 means no limit.")
    title: str = Field(description="The task in a few words.")
    task: str
    completion_promise: str | None
    tokens: int
    cost_usd: float | None = Field(description="Null when the agent reports none.")
    seconds: float = Field(description="Spent running or waiting.")
    created: float = Field(description="Seconds since 1970.")
    wake_at: float | None = Field(description="When a waiting loop carries on.")
    project: str
    branch: str | None = Field(
        description="The branch that has the loop's work, unless that is in the project's folder."
    )
    driver: str = Field(description="gemini, claude or runner.")
    breaker: str
    current_task: str | None = Field(description="The id of the plan's task that is being worked on.")
    parked: dict[str, str] = Field(description="The parked tasks' ids, each with why.")
    unread: list[str] = Field(description="Sentences on what looks like open work in the plan, but is no task.")
    workers: list[LoopStatus] = Field(description="The loops of a parallel run.")

    @classmethod
    def of(cls, loop: Loop, workers: Sequence[Loop] = ()) -> LoopStatus:
        current_task = loop.plan.focus or None
        if loop.plan.current and not current_task:
            current_task = loop.plan.current.id
        # Not validated: pydantic refuses the lone surrogates that an undecodable name becomes.
        return cls.model_construct(
            id=loop.id,
            state=loop.state,
            reason=loop.reason,
            detail=loop.detail,
            verified=loop.verified,
            proof=loop.proof,
            metric=MetricStatus.of(loop),
            losses=list(loop.losses),
            proved_by=list(loop.proved_by),
            task_proofs=dict(loop.plan.grades),
            changed_expectations={each.test: each.reason for each in loop.expectations},
            awaits_approval=loop.pending is not None and not loop.active,
            review=reviews.verdict_of(loop),
            review_findings=review_text.findings(loop),
            review_tokens=loop.reviewing.tokens,
            review_cost_usd=loop.reviewing.cost_usd,
            review_seconds=loop.reviewing.seconds,
            iteration=loop.iteration,
            title=titles.of_loop(loop),
            task=loop.task,
            tokens=loop.tokens,
            cost_usd=loop.cost_usd,
            seconds=loop.seconds,
            created=loop.created,
            project=loop.project if loop.parent else loop.user_folder,
            branch=loop.branch or None,
            driver=loop.driver,
            max_iterations=loop.settings.max_iterations,
            completion_promise=loop.settings.completion_promise or None,
            wake_at=loop.wake_at or None,
            breaker=loop.breaker.state,
            current_task=current_task,
            parked=dict(loop.plan.parked),
            unread=list(loop.plan.unread),
            workers=[cls.of(worker) for worker in workers],
        )


class Status(Output):
    loops: list[LoopStatus] = Field(description="Newest first.")

    @classmethod
    def of(cls, loops: Iterable[tuple[Loop, Sequence[Loop]]]) -> Status:
        return cls.model_construct(loops=[LoopStatus.of(loop, workers) for loop, workers in loops])


class RunEvent(Output):
    """Each line of `ralph run --json` but the last."""

    event: str = Field(
        description="start, resume, begin, iteration, wait, refused, tests, task, parked, breaker, warning, "
        "spending, metric, detail, detach or pull-request."
    )
    loop: str
    iteration: int
    text: str


class RunEnd(LoopStatus):
    """The last line of `ralph run --json`."""

    event: Literal["end"] = "end"
    exit_code: int = 0
    pull_request: str | None = Field(default=None, description="Its address, if --pr opened or updated one.")


class TaskStatus(Output):
    id: str = Field(description="The title, where the format has no ids.")
    title: str
    done: bool
    optional: bool
    cancelled: bool
    priority: float = Field(description="Low first.")
    depends: list[str]
    parent: str | None
    criteria: list[str]
    check: str | None
    parked: str | None = Field(description="Why the latest loop parked it.")


class PlanStatus(Output):
    format: str
    tasks: list[TaskStatus]
    next: str | None = Field(description="The id of the task that a loop would take now.")

    @classmethod
    def of(cls, format: str, tasks: Sequence[Task], parked: Mapping[str, str], first: Task | None) -> PlanStatus:
        shown = [
            {
                **task._asdict(),
                "parent": task.parent or None,
                "check": task.check or None,
                "parked": parked.get(task.id),
            }
            for task in tasks
        ]
        return cls.model_validate({"format": format, "tasks": shown, "next": first.id if first else None})
