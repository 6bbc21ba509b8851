"""Writing a project's files, and checking that a run can start from them."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from ralph_hooks import engine, plans
from ralph_hooks.core import config
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.settings import RC_FILE, Settings
from ralph_hooks.core.tasks import required
from ralph_hooks.core.text import decode, listed, one_line
from ralph_hooks.engine import trust
from ralph_hooks.setup import programs
from ralph_hooks.setup.project import migration, templates
from ralph_hooks.setup.project.changes import Changes
from ralph_hooks.setup.project.profile import Profile
from ralph_hooks.setup.project.templates import GUIDE, SPECS
from ralph_hooks.setup.project.work import Work
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import layout

REPLACED_BY_IMPORT = (layout.PROMPT,)
REPLACED_BY_INIT = (layout.PROMPT, GUIDE, RC_FILE)


class Outcome(BaseModel):
    """What `ralph init --json` prints."""

    project: str
    name: str
    type: str | None
    framework: str | None
    verify: list[str] = []
    tasks: int = 0
    written: list[str]
    kept: list[str]
    backup: str | None
    notices: list[str]


def destination(name: str, force: bool) -> Path:
    """Return the folder of a new project, without making it."""
    project = Path(name).resolve()
    if project.exists() and not project.is_dir():
        raise UsageError(f"{name} is a file. Choose another name for the project.")
    if project.is_dir() and any(project.iterdir()) and project != Path.cwd().resolve() and not force:
        raise UsageError(f"{name} is there already. Run the command inside it, choose another name, or use --force.")
    return project


def refuse_loss(project: Path, specs: Iterable[tuple[str, str]] | None, force: bool) -> None:
    """Refuse to replace a user's plan or specs. `specs` are the names and texts that come with new tasks, if any.

    This is asked before an agent is paid to write the tasks, and again after.
    """
    if force:
        return
    if migration.is_flat(project) and not (project / layout.FOLDER).exists():
        raise UsageError("This project has the old flat layout. Run `ralph migrate`, or use --force to start anew.")
    if specs is None:
        return
    harmless = {layout.PLAN: templates.EMPTY_PLAN} | {f"{SPECS}/{name}": text for name, text in specs}
    taken = [name for name, text in harmless.items() if _text(project / name).strip() not in ("", text.strip())]
    if taken:
        raise UsageError(f"This would replace {listed(taken)}. Use --force to do so; the old files are backed up.")


def create(project: Path, profile: Profile, works: Sequence[Work], force: bool, replaced: Sequence[str]) -> Outcome:
    """Write what is missing. With `force`, also the files in `replaced`, and a plan if there are new tasks."""
    specs = {name: text for work in works for name, text in work.specs.items()}
    refuse_loss(project, specs.items() if works else None, force)
    spec_files = {f"{SPECS}/{name}": text for name, text in specs.items()}
    files = _files(profile, works, spec_files)
    replaceable = set(spec_files)
    if works:
        replaceable.add(layout.PLAN)
    if force:
        replaceable.update(replaced)
    written = []
    for name, text in files.items():
        if not os.path.lexists(project / name) or (name in replaceable and _text(project / name) != text):
            written.append(name)

    is_new = not project.exists() or (project != Path.cwd().resolve() and not any(project.iterdir()))
    with Store() as store, Changes(project) as changes:
        changes.ignore_run_files()
        for name in written:
            changes.write(name, files[name].encode(errors="replace"))
        changes.make_folder(SPECS)
        if RC_FILE in written:  # never what was already in someone's file
            trust.approve(store, project, config.resolve({}, {}, files[RC_FILE], runner=True).needing_approval())
    notices = [notice for work in works for notice in work.notices]
    if is_new:
        notices += _start_git(project)
    outcome = Outcome(
        project=str(project),
        name=profile.name,
        type=profile.type or None,
        framework=profile.framework or None,
        written=written,
        kept=[name for name in files if name not in written],
        backup=changes.backup or None,
        notices=notices,
    )
    _read_back(project, profile, outcome)
    return outcome


def _files(profile: Profile, works: Sequence[Work], spec_files: dict[str, str]) -> dict[str, str]:
    """Return the text of each of a project's files, by name."""
    plan = templates.EMPTY_PLAN
    if works:
        plan = plans.checklist([task for work in works for task in work.tasks], "Plan")
        # Reading it refuses a cycle or a repeated id before anything is written.
        plans.read(plan.encode(), f"The plan made from {listed([work.origin for work in works])}")
    values = {"project_name": profile.name, "project_type": profile.type, "verify": profile.check}
    if profile.review:
        values["review"] = "true"
    if profile.confine:
        values["confine"] = "true"
    if profile.may_install:
        values["allowed_tools"] = profile.install_tools
    return {
        layout.PROMPT: templates.prompt(profile, "\n\n".join(_goal(work) for work in works)),
        layout.PLAN: plan,
        GUIDE: templates.guide(profile),
        **spec_files,
        RC_FILE: templates.ralphrc(values, profile.install_tools),
    }


def _text(path: Path) -> str:
    return decode(read_if_present(path) or b"")


def _goal(work: Work) -> str:
    return work.goal or f"Build what {' and '.join(f'{SPECS}/{name}' for name in work.specs)} asks for."


def _start_git(project: Path) -> list[str]:
    try:
        for args in (["init"], ["add", "--", layout.FOLDER, RC_FILE], ["commit", "-m", "Set up Ralph"]):
            programs.output("git", *args, cwd=project)
    except RalphError as error:
        return [f"The files are written, but not committed. {error}"]
    return []


def _read_back(project: Path, profile: Profile, outcome: Outcome) -> None:
    """Read the project as a run will, files that were kept included, and add what is found to the outcome."""
    try:
        configured = engine.configure(project, {}, True)
        outcome.verify = configured.settings.verify
        outcome.notices += configured.notices + _check_notices(outcome.verify, profile)
        _read_plan_back(project, configured.settings, outcome)
    except UsageError as error:
        outcome.notices.append(f"A run cannot start yet. {error}")


def _check_notices(checks: Sequence[str], profile: Profile) -> list[str]:
    if not checks:
        example = f"VERIFY_COMMAND='{one_line(profile.check)}'" if profile.check else "VERIFY_COMMAND"
        return [f"No check is set, so nothing will prove the work done. Set {example} in {RC_FILE}."]
    program = profile.check.partition(" ")[0]
    is_used = any(check.split()[0] == program for check in checks)
    if is_used and re.fullmatch(r"[\w.-]+", program) and not shutil.which(program):
        return [f"The check needs `{program}`, which may not be installed."]
    return []


def _read_plan_back(project: Path, settings: Settings, outcome: Outcome) -> None:
    plan = project / (settings.plan or layout.PLAN)
    if plan.resolve() != (project / layout.PLAN).resolve():
        outcome.notices.append(f"PLAN_FILE makes a run use {one_line(settings.plan)}, not {layout.PLAN}.")
    if _text(plan) == templates.EMPTY_PLAN:
        return
    tasks = plans.load(plan, settings.optional_sections).tasks
    outcome.tasks = len(tasks)
    if not required(tasks):
        outcome.notices.append("No required task is open, so a run has nothing to do.")
