"""Installs Ralph into a project's .gemini folder, which is all of the user's set-up that a container sandbox sees."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.plans import jsontext
from ralph_hooks.setup.hosts import copies, hook_commands
from ralph_hooks.setup.hosts.copies import Files
from ralph_hooks.setup.hosts.gemini import GeminiTarget
from ralph_hooks.setup.hosts.hook_commands import PROJECT_COPY, Json
from ralph_hooks.setup.hosts.settings_file import SettingsFile, dig, items

SETTINGS = ".gemini/settings.json"
_COMMANDS = ".gemini/commands/ralph"
_GIT_FILES = {".gitignore": b"__pycache__/\n", ".gitattributes": b"* text eol=lf\n"}
# Nothing else in the copy's folder is touched: Google's extension keeps its state there.
_PARTS = ("hooks", "ralph_hooks", *_GIT_FILES)


class _Hook(NamedTuple):
    """A hook in a settings file. Each event has a list of groups, and each group a list of hooks."""

    event: str
    group_number: int
    number: int
    value: Json


def files() -> Files:
    code = copies.inside(PROJECT_COPY, copies.code() | _GIT_FILES)
    return code | copies.inside(".gemini", copies.gemini_commands())


def hooks() -> Json:
    return hook_commands.for_project(copies.shipped_hooks())


def is_installed(project: Path) -> bool:
    return GeminiTarget(project).has_project_copy() or bool(_own_hooks(SettingsFile(project / SETTINGS)))


def is_current(project: Path) -> bool:
    """Say whether the project has exactly the hooks and files that this release would install."""
    found = [(hook.event, hook.value) for hook in _own_hooks(SettingsFile(project / SETTINGS))]
    wanted = [(hook.event, hook.value) for hook in _hooks_in(hooks())]
    has_same_hooks = len(found) == len(wanted) and all(hook in found for hook in wanted)
    return has_same_hooks and not copies.differences(project, files())


def install(project: Path) -> None:
    if (project / ".gemini").resolve() == GeminiTarget(project).config.resolve():
        raise UsageError(f"{project} holds your own Gemini settings. Go to a project, or leave out --project.")
    settings = _open_settings(project)
    if is_current(project):
        return
    _remove_hooks(settings)
    _add_hooks(settings)

    wanted = files()
    old_commands = _own_commands(project)
    new_commands = [project / name for name in wanted if name.startswith(_COMMANDS)]
    for path in new_commands:
        if os.path.lexists(path) and path not in old_commands:
            raise UsageError(f"{path} is not Ralph's, and would be replaced. Move it and try again.")
    with ExitStack() as undo:
        for path in {*_parts(project), *old_commands, *new_commands}:
            undo.enter_context(copies.set_aside(path, project / ".gemini"))
        copies.write(project, wanted)
        settings.save()  # last, so that no hook names a file that is not there


def uninstall(project: Path) -> bool:
    """Remove the project's copy, and say whether there was one."""
    settings = _open_settings(project)
    own_paths = _own_commands(project)
    if is_installed(project):
        own_paths += _parts(project)
    if not own_paths:
        return False
    if _own_hooks(settings):
        _remove_hooks(settings)
        settings.save()
    for path in own_paths:
        copies.remove(path)
    for folder in (PROJECT_COPY, _COMMANDS, ".gemini/commands", ".gemini"):
        with suppress(OSError):  # it stays unless it is empty
            (project / folder).rmdir()
    return True


def _open_settings(project: Path) -> SettingsFile:
    for name in (SETTINGS, PROJECT_COPY, _COMMANDS):
        if not (project / name).resolve().is_relative_to(project.resolve()):
            raise UsageError(f"{name} leads out of the project through a link. Remove the link and try again.")
    return SettingsFile(project / SETTINGS)


def _parts(project: Path) -> list[Path]:
    return [project / PROJECT_COPY / name for name in _PARTS]


def _own_commands(project: Path) -> list[Path]:
    paths = [path for path in (project / _COMMANDS).glob("*.toml") if path.is_file()]
    return [path for path in paths if f"[ralph:{path.stem}]".encode() in path.read_bytes()]


def _hooks_in(settings: Json) -> Iterator[_Hook]:
    events = settings.get("hooks")
    if not isinstance(events, dict):
        return
    for event, groups in events.items():
        for group_number, group in enumerate(items(groups)):
            for number, hook in enumerate(items(dig(group, "hooks"))):
                yield _Hook(event, group_number, number, hook)


def _own_hooks(settings: SettingsFile) -> list[_Hook]:
    launcher = f"{PROJECT_COPY}/hooks/launch.sh"
    return [hook for hook in _hooks_in(settings.value) if launcher in str(dig(hook.value, "command"))]


def _add_hooks(settings: SettingsFile) -> None:
    if "hooks" not in settings.value:
        settings.add((), hooks()["hooks"], "hooks")
        return
    for event, groups in hooks()["hooks"].items():
        events = settings.value["hooks"]
        if not isinstance(events, dict) or not isinstance(events.get(event, []), list):
            raise UsageError(f'"hooks" in {settings.path} must be an object of lists. Fix it and try again.')
        if event in events:
            for group in groups:
                settings.add(("hooks", event), group)
        else:
            settings.add(("hooks",), groups, event)


def _remove_hooks(settings: SettingsFile) -> None:
    while own := _own_hooks(settings):  # each removal moves the others
        settings.remove(_what_goes_with(own[0], settings.value["hooks"]))


def _what_goes_with(hook: _Hook, events: Json) -> jsontext.Path:
    """Return the path of the outermost thing that holds only this hook: itself, its group, its event or "hooks"."""
    groups = events[hook.event]
    if len(groups[hook.group_number]["hooks"]) > 1:
        return ("hooks", hook.event, hook.group_number, "hooks", hook.number)
    if len(groups) > 1:
        return ("hooks", hook.event, hook.group_number)
    if len(events) > 1:
        return ("hooks", hook.event)
    return ("hooks",)
