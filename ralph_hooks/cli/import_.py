"""`ralph import`: make a plan from a document."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from ralph_hooks import engine
from ralph_hooks.cli import common
from ralph_hooks.cli.init import force_option, report, settings_of
from ralph_hooks.cli.options import given_settings, setting_options
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.settings import SETTINGS
from ralph_hooks.engine import trust
from ralph_hooks.runner import agents
from ralph_hooks.setup.project import documents, importing, plan_from_agent, profile, scaffold
from ralph_hooks.store import Store
from ralph_hooks.workspace import layout

_NOT_USED = ("verify", "worktree_setup", "allowed_tools")  # by an agent that only reads, so they need no approval


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("name", required=False, default="")
@click.option("--no-agent", is_flag=True, help="Derive the plan from the document's headings and lists.")
@force_option
@setting_options(SETTINGS[name] for name in ("agent", "agent_cmd", "model", "timeout", "trust"))
def command(file: Path, name: str, no_agent: bool, force: bool, **options: Any) -> None:
    """Turn a requirements document into a prompt, specs and a plan.

    FILE is Markdown, text, JSON, YAML, Word or PDF. The result goes into this project if it has .ralph/, or else into
    a new one, called NAME or named after the file.

    \b
        ralph import requirements.pdf
        ralph import prd.md . --no-agent
    """
    flags = given_settings(options)
    here = Path.cwd().resolve()
    document = documents.read(file)
    if not name and (here / layout.FOLDER).is_dir():
        name = "."
    project = scaffold.destination(name or file.stem.strip(". ") or "project", force)
    scaffold.refuse_loss(project, [(document.name, document.text)], force)
    optional = settings_of(project).optional_sections
    work = importing.as_task_list(document, optional)
    if not work and no_agent:
        work = importing.from_outline(document, optional)
    if not work:
        plan_from_agent.refuse_long(document)
        folder = project if project.is_dir() else here
        work = plan_from_agent.draft(_choose_agent(folder, flags), document, folder, common.say)
    outcome = scaffold.create(project, profile.of(project), [work], force, scaffold.REPLACED_BY_IMPORT)
    report(outcome, [work])


def _choose_agent(folder: Path, flags: dict[str, Any]) -> agents.Agent:
    config = engine.configure(folder, flags | {name: SETTINGS[name].default for name in _NOT_USED}, True)
    with Store() as store:
        trust.require(store, folder, config.needing_approval(), config.settings.trust, common.ask_approval)
    try:
        return agents.choose(config.settings, root=folder)
    except UsageError:
        raise
    except RalphError as error:
        raise RalphError(f"{error} With --no-agent, the plan is made without one.") from None
