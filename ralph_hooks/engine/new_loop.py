"""Reading all that a new loop needs, and refusing what is wrong, before anything is changed or spent."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks import plans
from ralph_hooks.core import attempts, config, limits, planning, signals, text
from ralph_hooks.core.config import Config
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import RUNNER, Event, Loop, PlanState
from ralph_hooks.core.prompt import LONGEST_TASK, task_for_plan
from ralph_hooks.core.settings import RC_FILE, SETTINGS, Settings
from ralph_hooks.engine import trust
from ralph_hooks.workspace import detect, layout

_LONGEST_FILE = 1_000_000


class Draft(NamedTuple):
    loop: Loop
    config: Config
    plan: plans.Plan | None
    approvals: list[str]


class Text(NamedTuple):
    content: str
    notices: Sequence[str] = ()


class Reread(NamedTuple):
    task: str
    events: Sequence[Event] = ()


def _read(path: Path, too_long: str) -> Text:
    try:
        if not path.is_file():
            raise UsageError(f"There is no file {path}. Check its name.")
        with path.open("rb") as file:
            data = file.read(_LONGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    if len(data) > _LONGEST_FILE:
        raise UsageError(too_long)
    content = text.decode(data)
    if "\0" in content:
        raise UsageError(f"{path} is not a text file. Save it as plain text.")
    return Text(content, text.encoding_notices(path.name, data))


def configure(project: Path, flags: Mapping[str, Any], runner: bool) -> Config:
    file = project / RC_FILE
    saved = Text("")
    if file.exists():
        saved = _read(file, f"{file} is over 1 MB. Keep only Ralph's keys in it.")
    resolved = config.resolve(flags, os.environ, saved.content, runner)
    return resolved._replace(notices=[*saved.notices, *resolved.notices])


def draft(project: Path, task: str, flags: Mapping[str, Any], driver: str, longest: int = LONGEST_TASK) -> Draft:
    """Make a loop that is ready to start, from what was typed and the project's files."""
    project = project.resolve()
    runner = driver == RUNNER
    given = configure(project, flags, runner)
    given = given._replace(settings=_with_files(project, given, flags, bool(task.strip()), runner))
    settings = given.settings
    attempts.require_usable(settings)

    plan = None
    if settings.plan:
        plan = plans.load(project / settings.plan, settings.optional_sections)
    task, notices = _task_text(project, task, settings, longest)
    given.notices.extend(notices)
    if not task.strip():
        raise UsageError(_no_task(project, settings.prompt, runner))

    approvals = given.needing_approval()
    position = PlanState()
    if plan:
        approvals += trust.plan_checks(entry.check for entry in plan.tasks)
        guides = tuple(guide for guide in layout.GUIDES if (project / guide).exists())
        position = planning.positioned(PlanState(guides=guides, unread=plan.unread), plan.tasks)
        given.notices.extend([*plan.notices, *plan.unread])
    now = time.time()
    loop = Loop(
        id=os.urandom(4).hex(),
        project=str(project),
        task=task,
        settings=_with_inferred_values(project, given, task),
        driver=driver,
        created=now,
        updated=now,
        deadline=limits.deadline(settings.until, now),
        plan=position,
    )
    return Draft(loop, given, plan, approvals)


def _with_files(project: Path, given: Config, flags: Mapping[str, Any], is_typed: bool, runner: bool) -> Settings:
    """Settle which prompt file and plan the loop has."""
    if is_typed and "prompt" in flags:
        raise UsageError("There is both a task and --prompt. Give only one, or name the file in the task.")
    values = dict(given.settings.values)
    for name, usual in (("prompt", layout.PROMPT), ("plan", layout.PLAN)):
        chosen = values.pop(name, "")
        if is_typed and name not in flags:
            continue  # a task that is typed is a job of its own, apart from the project's standing one
        if not chosen and runner and (project / usual).is_file():
            chosen = usual
        if chosen:
            values[name] = _locate(project, chosen, must_be_inside=given.sources.get(name) == RC_FILE)
    return Settings(values)


def _task_text(project: Path, typed: str, settings: Settings, longest: int) -> Text:
    """Take the task from the prompt file if there is one, or else as it was typed."""
    too_long = f"The task is over {longest // 1000} KB. Put it in a file, and name that file in a short task."
    task = _read(project / settings.prompt, too_long) if settings.prompt else Text(typed)
    if settings.plan and not task.content.strip():
        task = Text(task_for_plan(settings.plan))
    if len(task.content.encode(errors="replace")) > longest:
        raise UsageError(too_long)
    return task


def reread_prompt(loop: Loop, longest: int) -> Reread:
    """Read a stopped loop's prompt file again, since a person may have edited it."""
    name = loop.settings.prompt
    if not name or loop.role == "worker":
        return Reread(loop.task)
    project = Path(loop.project)
    saved = Text("")
    if (project / name).is_file():
        saved = _task_text(project, "", loop.settings, longest)
    if saved.content == loop.task:
        return Reread(loop.task)
    if not saved.content.strip():
        kept = Event("warning", f"{name} is missing or empty, so the loop keeps the task that it had.")
        return Reread(loop.task, [kept])
    changed = Event("task", f"{name} has changed, so the loop goes on with its new text.")
    return Reread(saved.content, [changed, *(Event("warning", notice) for notice in saved.notices)])


def _with_inferred_values(project: Path, given: Config, task: str) -> Settings:
    """Fill in what follows from the task and the project: the promise, --progress and `--verify auto`."""
    settings = given.settings
    if "completion_promise" not in given.sources:
        promises = {" ".join(tag[1].split()) for tag in signals.tags(task, "promise")} - {""}
        if len(promises) == 1:
            promise = SETTINGS["completion_promise"].parse(promises.pop(), "The task's <promise>")
            settings = settings.updated(completion_promise=promise)
        elif settings.verify or settings.plan or settings.measure or settings.review:
            settings = settings.updated(completion_promise="DONE")
    if settings.measure and "stall_after" not in given.sources:
        settings = settings.updated(stall_after=attempts.STALL_AFTER)
    if "progress" not in given.sources and (project / layout.PROMPT).is_file():
        settings = settings.updated(progress=True)
    if settings.verify:
        settings = settings.updated(verify=resolve_checks(project, settings.verify))
    return settings


def resolve_checks(project: Path, checks: list[str]) -> list[str]:
    """Replace `auto` with a check for each of the project's test suites."""
    resolved = []
    for check in checks:
        if check == "auto":
            resolved += [suite.check for suite in _detect(project)]
        else:
            resolved.append(check)
    return list(dict.fromkeys(resolved))


def _locate(project: Path, name: str, must_be_inside: bool) -> str:
    path = Path(os.path.abspath(project / os.path.expanduser(name)))
    if project in path.resolve().parents:
        return path.resolve().relative_to(project).as_posix()
    if must_be_inside:  # or a cloned repository could have any file of the user's sent to the model
        raise UsageError(f"{RC_FILE} names {name}, which is outside the project. Pass it as an option instead.")
    return str(path)


def _no_task(project: Path, prompt_file: str, runner: bool) -> str:
    if prompt_file:
        return f"There is no task: {prompt_file} is empty. Write the task in it."
    if not runner:
        return 'There is no task. Type one, such as /ralph:loop "fix the tests" --verify auto'
    if (project / "PROMPT.md").is_file():
        return "There is no task in .ralph/, but PROMPT.md is here. Run `ralph migrate`, or pass --prompt PROMPT.md."
    return 'There is no task. Type one, as in `ralph run "fix the tests"`, or set the project up with `ralph init`.'


def _detect(project: Path) -> list[detect.Suite]:
    if suites := detect.suites(project):
        return suites
    raise UsageError(
        "--verify auto found no Python, JavaScript, Rust, Go, Maven, Gradle or make tests here, or none that end "
        'by themselves. Name the command instead, as in --verify "./check.sh".'
    )
