"""The choices of `ralph init`: asking for them, and fetching the tasks that they name."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import RC_FILE, Settings
from ralph_hooks.core.text import one_line
from ralph_hooks.setup.project import beads, documents, github, importing
from ralph_hooks.setup.project.profile import Profile
from ralph_hooks.setup.project.work import SOURCES, Work
from ralph_hooks.workspace import layout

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
    profile, sources, document, label = choices
    say(f"Project:  {profile.name}\nLanguage: {profile.kind}")
    if profile.build:
        say(f"Build:    {profile.build}")
    if force or not (project / RC_FILE).exists():
        check = question("\nWhich command proves the work done?", profile.check or "none")
        profile = profile._replace(check="" if check.lower() == "none" else check)
    if not sources and (force or not (project / layout.PLAN).exists()):
        say("\nWhere are the tasks?\n" + "\n".join(f"  {name:<8}{text}" for name, text in SOURCES.items()))
        usual = ",".join(_usual(settings)) or ("beads" if (project / ".beads").is_dir() else "none")
        while not sources or set(sources) - SOURCES.keys():
            sources = question(f"Choose from {', '.join(SOURCES)}", usual).lower().replace(",", " ").split()
    while "prd" in sources and not document:
        # A file that is dragged into a terminal arrives in quotes.
        document = os.path.expanduser(question("The document's path", "").strip("'\""))
        if not os.path.isfile(document):
            say("There is no such file.")
            document = ""
    if "github" in sources and not label:
        label = question("Only issues with this label (Enter for all)", "")
    say("")
    return Choices(profile, sources, document, label)


def gather(project: Path, choices: Choices, settings: Settings, force: bool) -> list[Work]:
    # The default is for a first plan. Repeating `ralph init` must not fail because that plan is there.
    usual = _usual(settings) if force or not (project / layout.PLAN).exists() else []
    sources, works = choices.sources or usual, []
    folder = project if project.is_dir() else Path.cwd()
    if "prd" in sources:
        if not choices.document:
            raise UsageError("Name the document to take the tasks from: --prd FILE.")
        document, optional = documents.read(Path(choices.document)), settings.optional_sections
        works.append(importing.as_task_list(document, optional) or importing.from_outline(document, optional))
    if "github" in sources:
        works.append(github.fetch(folder, choices.label))
    if "beads" in sources:
        works.append(beads.fetch(folder, settings.beads_filter))
    return works


def _usual(settings: Settings) -> list[str]:
    names = [name for entry in settings.task_sources for name in entry.lower().split() if name != "local"]
    if unknown := [name for name in names if name not in SOURCES]:
        raise UsageError(f"TASK_SOURCES: '{one_line(unknown[0], 60)}' is not one of local, {', '.join(SOURCES)}.")
    return names
