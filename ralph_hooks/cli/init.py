"""`ralph init`: set up a project."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ralph_hooks import engine
from ralph_hooks.cli.common import at_terminal, json_option, say
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import RC_FILE, SETTINGS, Settings
from ralph_hooks.core.text import listed, one_line, plural
from ralph_hooks.setup.project import profile, scaffold, wizard
from ralph_hooks.setup.project.work import SOURCES, Work
from ralph_hooks.workspace import layout

force_option = click.option("--force", is_flag=True, help="Replace files that are there, keeping a backup.")


@click.command("init")
@click.argument("words", metavar="[NAME]", nargs=-1)
@click.option("-y", "--yes", is_flag=True, help="Ask nothing.")
@click.option("--from", "sources", type=click.Choice(SOURCES), multiple=True, help="Where the tasks are. Repeatable.")
@click.option("--prd", metavar="FILE", help="Take tasks from this document's lists and headings.")
@click.option("--label", metavar="LABEL", help="Take the GitHub issues with this label.")
@click.option("--verify", metavar="CMD", multiple=True, help="The project's check; by default it is detected.")
@click.option("--review", is_flag=True, help="Have a reviewer accept the work of every loop here.")
@click.option("--project-name", metavar="NAME", help="By default, the folder's.")
@click.option("--project-type", metavar="TYPE", help="The language; by default it is detected.")
@force_option
@json_option
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
def command(words: tuple[str, ...], yes: bool, force: bool, as_json: bool, quiet: bool, **given: Any) -> None:
    """Set up this project for Ralph, or make a new one called NAME.

    \b
        ralph init
        ralph init --yes --from github --label ralph
        ralph init my-app --prd requirements.md
    """
    if "prd" in given["sources"] and not given["prd"] and words:
        given["prd"] = words[-1]  # as in `--from prd FILE`
        words = words[:-1]
    if len(words) > 1:
        raise UsageError(f"Give one name, not {listed(words)}. Quote a name that has spaces.")
    if len(given["verify"]) > 1:
        raise UsageError("A project's file holds one check. Join them: --verify 'first && second'.")
    here = Path.cwd().resolve()
    project = scaffold.destination(words[0], force) if words else here
    scaffold.refuse_loss(project, None, force)
    settings = settings_of(project)
    choices = _choices(project, settings, given)
    if project == here and not (yes or as_json or quiet):
        choices = wizard.ask(project, choices, settings, force, _question, say)
        if at_terminal():  # a script that pipes its answers has none for this
            choices = wizard.offer_review(project, choices, force, _question)
            choices = wizard.offer_installs(project, choices, force, _question)
            choices = wizard.offer_confinement(project, choices, force, _question)
    works = wizard.gather(project, choices, settings, force)
    outcome = scaffold.create(project, choices.profile, works, force, scaffold.REPLACED_BY_INIT)
    if as_json:
        click.echo(outcome.model_dump_json(indent=2))
    elif not quiet:
        report(outcome, works, _about_installs(choices.profile, outcome))


def _choices(project: Path, settings: Settings, given: dict[str, Any]) -> wizard.Choices:
    """Take each choice from the options, or else from .ralphrc, or else from what the project's files show."""
    found = profile.of(project)
    check = SETTINGS["verify"].parse(given["verify"][0])[0] if given["verify"] else "auto"
    chosen = found._replace(
        name=given["project_name"] or settings.project_name or found.name,
        type=given["project_type"] or settings.project_type or found.type,
        check=found.check if check == "auto" else check,
        review=given["review"],
    )
    sources = list(given["sources"])
    if given["prd"]:
        sources.append("prd")
    if given["label"]:
        sources.append("github")
    return wizard.Choices(chosen, sources, given["prd"] or "", given["label"] or settings.github_label)


def settings_of(project: Path) -> Settings:
    """Return a project's settings. A broken .ralphrc must not stop the command that can replace it."""
    try:
        return engine.configure(project, {}, True).settings
    except UsageError:
        return Settings()


def _about_installs(chosen: profile.Profile, outcome: scaffold.Outcome) -> str:
    if chosen.confine or not chosen.installs or RC_FILE not in outcome.written:
        return ""
    commands = listed([f"`{command}`" for command in chosen.installs], 10)
    if chosen.may_install:
        return f"Installs: the agent may run {commands}."
    return f"Installs: not allowed. To let the agent run {commands}, uncomment ALLOWED_TOOLS in {RC_FILE}."


def report(outcome: scaffold.Outcome, works: Sequence[Work], installs: str = "") -> None:
    for name in outcome.written:
        say(f"Wrote {name}")
    for name in outcome.kept:
        say(f"Kept  {name}")
    if outcome.backup:
        say(f"What was replaced is in {outcome.backup}.")
    for work in works:
        say(f"{plural(len(work.tasks), 'task')} from {work.origin}.")
    for check in outcome.verify:
        say(f"Check: {one_line(check)}")
    if installs:
        say(installs)
    for notice in outcome.notices:
        say(notice, err=True, fg="yellow")
    say(f"\nNext: {', '.join(_next_steps(outcome))}, then run `ralph`.", bold=True)


def _next_steps(outcome: scaffold.Outcome) -> list[str]:
    project = Path(outcome.project)
    here = Path.cwd().resolve()
    steps = []
    if project != here:
        folder = project.relative_to(here) if project.is_relative_to(here) else project
        steps.append(f"cd {shlex.quote(str(folder))}")
    if outcome.tasks:
        steps.append(f"read {layout.PLAN}")
    else:
        steps.append(f"write tasks in {layout.PLAN} or run `ralph import FILE`")
    return steps


def _question(text: str, default: str) -> str:
    if default:
        text += f" [{one_line(default)}]"
    click.echo(f"{text}: ", nl=False)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer.endswith("\n") or not at_terminal():
        click.echo()
    if not answer:
        raise UsageError("There was no answer, so nothing was written. `ralph init --yes` asks nothing.")
    return answer.strip() or default
