"""The choices of `ralph init`: asking for them, and fetching the tasks that they name."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.settings import RC_FILE, Settings
from ralph_hooks.core.text import one_line
from ralph_hooks.setup.project import beads, documents, github, importing
from ralph_hooks.setup.project.profile import Profile
from ralph_hooks.setup.project.work import SOURCES, Work
from ralph_hooks.workspace import confinement, layout

Question = Callable[[str, str], str]  # from the text and the default to the answer


class Choices(NamedTuple):
    profile: Profile
    sources: list[str]
    document: str
    label: str


def ask(
    project: Path, choices: Choices, settings: Settings, force: bool, question: Question, say: Callable[[str], None]
) -> Choices:
    """Ask only what is still open, and only about files that will be written."""
    profile = choices.profile
    say(f"Project:  {profile.name}\nLanguage: {profile.kind}")
    if profile.build:
        say(f"Build:    {profile.build}")
    if force or not (project / RC_FILE).exists():
        check = question("\nWhich command proves the work done?", profile.check or "none")
        choices = choices._replace(profile=profile._replace(check="" if check.lower() == "none" else check))
    if not choices.sources and _will_write_plan(project, force):
        choices = choices._replace(sources=_ask_sources(project, settings, question, say))
    if "prd" in choices.sources and not choices.document:
        choices = choices._replace(document=_ask_document(question, say))
    if "github" in choices.sources and not choices.label:
        choices = choices._replace(label=question("Only issues with this label (Enter for all)", ""))
    say("")
    return choices


def offer_review(project: Path, choices: Choices, force: bool, question: Question) -> Choices:
    if choices.profile.review or ((project / RC_FILE).exists() and not force):
        return choices
    answer = question("Have a second agent review the work? That takes one more call for each task", "no")
    return choices._replace(profile=choices.profile._replace(review=answer.lower() in ("y", "yes")))


def offer_confinement(project: Path, choices: Choices, force: bool, question: Question) -> Choices:
    if (project / RC_FILE).exists() and not force:
        return choices
    try:
        confinement.require_working()
    except RalphError:
        return choices
    answer = question("Confine the agent? It may then use every tool, but can change only this project", "no")
    return choices._replace(profile=choices.profile._replace(confine=answer.lower() in ("y", "yes")))


def offer_installs(project: Path, choices: Choices, force: bool, question: Question) -> Choices:
    profile = choices.profile
    if not profile.installs or ((project / RC_FILE).exists() and not force):
        return choices
    commands = ", ".join(f"`{command}`" for command in profile.installs)
    answer = question(f"May the agent install packages, with {commands}? A package can run code as you", "no")
    return choices._replace(profile=profile._replace(may_install=answer.lower() in ("y", "yes")))


def _ask_sources(project: Path, settings: Settings, question: Question, say: Callable[[str], None]) -> list[str]:
    say("\nWhere are the tasks?\n" + "\n".join(f"  {name:<8}{text}" for name, text in SOURCES.items()))
    default = ",".join(_configured_sources(settings))
    if not default:
        default = "beads" if (project / ".beads").is_dir() else "none"
    while True:
        sources = question(f"Choose from {', '.join(SOURCES)}", default).lower().replace(",", " ").split()
        if sources and all(source in SOURCES for source in sources):
            return sources


def _ask_document(question: Question, say: Callable[[str], None]) -> str:
    while True:
        # A file that is dragged into a terminal arrives in quotes.
        path = os.path.expanduser(question("The document's path", "").strip("'\""))
        if os.path.isfile(path):
            return path
        say("There is no such file.")


def gather(project: Path, choices: Choices, settings: Settings, force: bool) -> list[Work]:
    """Fetch the tasks of each source."""
    # TASK_SOURCES is for a first plan. Repeating `ralph init` must not fail because that plan is there.
    configured = _configured_sources(settings) if _will_write_plan(project, force) else []
    sources = choices.sources or configured
    folder = project if project.is_dir() else Path.cwd()
    works = []
    if "prd" in sources:
        if not choices.document:
            raise UsageError("Name the document to take the tasks from: --prd FILE.")
        document = documents.read(Path(choices.document))
        optional = settings.optional_sections
        works.append(importing.as_task_list(document, optional) or importing.from_outline(document, optional))
    if "github" in sources:
        works.append(github.fetch(folder, choices.label))
    if "beads" in sources:
        works.append(beads.fetch(folder, settings.beads_filter))
    return works


def _will_write_plan(project: Path, force: bool) -> bool:
    return force or not (project / layout.PLAN).exists()


def _configured_sources(settings: Settings) -> list[str]:
    names = [name for entry in settings.task_sources for name in entry.lower().split() if name != "local"]
    if unknown := [name for name in names if name not in SOURCES]:
        raise UsageError(f"TASK_SOURCES: '{one_line(unknown[0], 60)}' is not one of local, {', '.join(SOURCES)}.")
    return names
