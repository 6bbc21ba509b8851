"""Reading all that a new loop needs, and refusing what is wrong, before anything is changed or spent."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ralph_hooks.core import config, lifecycle, planning, signals, text
from ralph_hooks.core.config import Config
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import RUNNER, Loop, PlanState
from ralph_hooks.core.prompt import LONGEST_TASK
from ralph_hooks.core.settings import RC_FILE, SETTINGS
from ralph_hooks.engine import trust
from ralph_hooks.workspace import layout

if TYPE_CHECKING:
    from ralph_hooks.plans import Plan

_LONGEST_FILE = 1_000_000


class Draft(NamedTuple):
    loop: Loop
    config: Config
    plan: Plan | None
    approvals: list[str]


def _read(path: Path, too_long: str) -> str:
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
    return content


def configure(project: Path, flags: Mapping[str, Any], runner: bool) -> Config:
    file = project / RC_FILE
    content = _read(file, f"{file} is over 1 MB. Keep only Ralph's keys in it.") if file.exists() else ""
    return config.resolve(flags, os.environ, content, runner)


def draft(project: Path, task: str, flags: Mapping[str, Any], driver: str, longest: int = LONGEST_TASK) -> Draft:
    project, runner, now = project.resolve(), driver == RUNNER, time.time()
    given = configure(project, flags, runner)
    settings, sources = given.settings, given.sources
    too_long = f"The task is over {longest // 1000} KB. Put it in a file, and name that file in a short task."

    if task.strip() and "prompt" in flags:
        raise UsageError("There is both a task and --prompt. Give only one, or name the file in the task.")
    files = {}
    for name, default in (("prompt", layout.PROMPT), ("plan", layout.PLAN)):
        usual = default if runner and (project / default).is_file() else ""
        # A task that is typed is a job of its own, apart from the project's standing one.
        if chosen := flags.get(name) or ("" if task.strip() else getattr(settings, name) or usual):
            files[name] = _locate(project, chosen, must_be_inside=sources.get(name) == RC_FILE)
    settings.values = {name: value for name, value in settings.values.items() if name not in ("prompt", "plan")} | files

    if settings.prompt:
        task = _read(project / settings.prompt, too_long)
    plan = None
    if settings.plan:
        from ralph_hooks import plans  # a loop without a plan need not pay for the import

        plan = plans.load(project / settings.plan, settings.optional_sections)
        task = task if task.strip() else f"Work through the tasks in {settings.plan}."
    if not task.strip():
        raise UsageError(_no_task(project, settings.prompt, runner))
    if len(task.encode(errors="replace")) > longest:
        raise UsageError(too_long)

    if "completion_promise" not in sources:
        promises = {" ".join(tag[1].split()) for tag in signals.tags(task, "promise")} - {""}
        if len(promises) == 1:
            promise = SETTINGS["completion_promise"].parse(promises.pop(), "The task's <promise>")
            settings = settings.updated(completion_promise=promise)
        elif settings.verify or plan:
            settings = settings.updated(completion_promise="DONE")
    if "progress" not in sources and (project / layout.PROMPT).is_file():
        settings = settings.updated(progress=True)
    approvals = given.needing_approval()
    if settings.verify:
        checks = [_detect(project) if check == "auto" else check for check in settings.verify]
        settings = settings.updated(verify=list(dict.fromkeys(checks)))

    state = PlanState()
    if plan:
        approvals += trust.plan_checks(task.check for task in plan.tasks)
        guides = tuple(guide for guide in layout.GUIDES if (project / guide).exists())
        state = planning.positioned(PlanState(guides=guides), plan.tasks)
    loop = Loop(
        id=os.urandom(4).hex(),
        project=str(project),
        task=task,
        settings=settings,
        driver=driver,
        created=now,
        updated=now,
        deadline=lifecycle.deadline(settings.until, now),
        plan=state,
    )
    return Draft(loop, given, plan, approvals)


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


def _detect(project: Path) -> str:
    from ralph_hooks.workspace.detect import check_command

    if command := check_command(project):
        return command
    raise UsageError(
        "--verify auto found no pytest, unittest, npm, cargo, go or make tests here. Name the command instead, "
        'as in --verify "./check.sh".'
    )
