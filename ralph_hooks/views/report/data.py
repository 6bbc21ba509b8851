"""What `ralph report --json` prints. These fields are a promise: add, but never change."""

from __future__ import annotations

import sys

from pydantic import BaseModel, Field

from ralph_hooks.core.model import Check
from ralph_hooks.reports.digest import Digest, Size
from ralph_hooks.reports.history import Row
from ralph_hooks.reports.report_notes import Note
from ralph_hooks.views.output import LoopStatus, Output

SIZE = Size(rows=sys.maxsize, items=sys.maxsize, opened=0, diff=100_000, output=100_000, total=0)


class ChangedFile(BaseModel):
    path: str
    status: str = Field(description="A (added), M (modified), D (deleted) or T (changed in type).")
    added: int = Field(description="Lines; 0 for a binary file.")
    removed: int


class CheckResult(BaseModel):
    command: str
    passed: bool
    exit_code: int | None = Field(description="Null when it was ended for taking too long.")
    seconds: float
    output: str = Field(description="Long output is cut in the middle.")

    @classmethod
    def of(cls, check: Check) -> CheckResult:
        return cls.model_construct(
            command=check.command, passed=check.passed, exit_code=check.code, seconds=check.seconds, output=check.output
        )


class ReportedTask(BaseModel):
    id: str
    title: str
    done: bool
    parked: str | None = Field(description="Why the loop set it aside.")


class ReportedNote(BaseModel):
    label: str = Field(description="For people: what kind of note it is, or where it arose.")
    text: str
    detail: str

    @classmethod
    def of(cls, note: Note) -> ReportedNote:
        return cls.model_construct(label=note.label, text=note.text, detail=note.detail)


class ReportedIteration(BaseModel):
    number: int = Field(description="In a parallel run, its place among all the workers' iterations.")
    task: str | None
    result: str = Field(description="Such as done, progress, no progress or claim refused.")
    seconds: float
    tokens: int
    cost_usd: float | None
    files: int
    added: int
    removed: int
    value: float | None = Field(description="What --minimize or --maximize measured.")
    kept: bool | None = Field(description="Whether that attempt was kept. Null without those options.")
    checks_passed: bool | None = Field(description="Null when there is no check, and for an attempt that was reverted.")

    @classmethod
    def of(cls, row: Row) -> ReportedIteration:
        iteration = row.iteration
        checks = () if iteration.was_set_aside else iteration.checks
        return cls.model_construct(
            number=row.number,
            task=row.task or None,
            result=iteration.result,
            seconds=iteration.seconds,
            tokens=iteration.tokens,
            cost_usd=iteration.cost_usd,
            files=iteration.files,
            added=iteration.added,
            removed=iteration.removed,
            value=iteration.attempt.value if iteration.attempt else None,
            kept=iteration.attempt.kept if iteration.attempt else None,
            checks_passed=all(check.passed for check in checks) if checks else None,
        )


class Report(Output):
    loop: LoopStatus
    summary: str = Field(description="What the agent last said about its work. Nothing has checked it.")
    needs: list[ReportedNote] = Field(description="What needs a person.")
    files: list[ChangedFile] = Field(description="Empty if the loop has no snapshots.")
    checks: list[CheckResult] = Field(description="As they last ran.")
    tasks: list[ReportedTask] = Field(
        description="The plan's finished tasks, and then the required ones that are open."
    )
    test_notes: list[str] = Field(description="What the test guard saw, such as which test files changed.")
    refused: list[ReportedNote] = Field(description="The claims that were refused.")
    iterations: list[ReportedIteration]

    @classmethod
    def of(cls, digest: Digest) -> Report:
        # Not validated: pydantic refuses the lone surrogates that an undecodable name becomes.
        parked = digest.loop.plan.parked
        return cls.model_construct(
            loop=LoopStatus.of(digest.loop, digest.workers),
            summary=digest.summary,
            needs=[ReportedNote.of(note) for note in digest.needs],
            files=[ChangedFile.model_construct(**file._asdict()) for file in digest.files],
            checks=[CheckResult.of(check) for check in digest.checks],
            tasks=[
                ReportedTask.model_construct(id=task.id, title=task.title, done=task.done, parked=parked.get(task.id))
                for task in digest.done + digest.to_do
            ],
            test_notes=[note.text for note in digest.test_notes],
            refused=[ReportedNote.of(note) for note in digest.refused],
            iterations=[ReportedIteration.of(row) for row in digest.rows if row.number],
        )
