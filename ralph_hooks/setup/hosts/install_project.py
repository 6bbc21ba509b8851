"""Ralph inside a project's .gemini folder, which is all of the user's set-up that a container sandbox sees."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.plans import jsontext
from ralph_hooks.setup.hosts import host_copies, host_hooks
from ralph_hooks.setup.hosts.host_copies import Files
from ralph_hooks.setup.hosts.host_gemini import GeminiTarget
from ralph_hooks.setup.hosts.host_hooks import PROJECT_COPY, Json
from ralph_hooks.setup.hosts.host_settings import SettingsFile, dig, items

SETTINGS = ".gemini/settings.json"
_COMMANDS = ".gemini/commands/ralph"
_GIT_FILES = {".gitignore": b"__pycache__/\n", ".gitattributes": b"* text eol=lf\n"}
# Nothing else in the copy's folder is touched: Google's extension keeps its state there.
_PARTS = ("hooks", "ralph_hooks", *_GIT_FILES)


def files() -> Files:
    copy = {f"{PROJECT_COPY}/{name}": data for name, data in (host_copies.code() | _GIT_FILES).items()}
    return copy | {f".gemini/{name}": data for name, data in host_copies.gemini_commands().items()}


def hooks() -> Json:
    return host_hooks.for_project(host_copies.shipped_hooks())


def own_hooks(settings: SettingsFile) -> dict[jsontext.Path, Json]:
    events = dig(settings.value, "hooks")
    return {
        ("hooks", event, number, "hooks", index): hook
        for event in (events if isinstance(events, dict) else ())
        for number, group in enumerate(items(events[event]))
        for index, hook in enumerate(items(dig(group, "hooks")))
        if f"{PROJECT_COPY}/hooks/launch.sh" in str(dig(hook, "command"))
    }


def is_installed(project: Path) -> bool:
    return GeminiTarget(project).has_project_copy() or bool(own_hooks(SettingsFile(project / SETTINGS)))


def is_current(project: Path) -> bool:
    found = [(path[1], hook) for path, hook in own_hooks(SettingsFile(project / SETTINGS)).items()]
    wanted = [(event, hook) for event, groups in hooks()["hooks"].items() for g in groups for hook in g["hooks"]]
    same_hooks = len(found) == len(wanted) and all(hook in found for hook in wanted)
    return same_hooks and not host_copies.differences(project, files())


def install(project: Path) -> None:
    if (project / ".gemini").resolve() == GeminiTarget(project).config.resolve():
        raise UsageError(f"{project} holds your own Gemini settings. Go to a project, or leave out --project.")
    settings, wanted = _open(project), files()
    if is_current(project):
        return
    _remove_hooks(settings)
    _add_hooks(settings)
    commands = _own_commands(project)
    new_commands = [project / name for name in wanted if name.startswith(_COMMANDS)]
    for path in new_commands:
        if os.path.lexists(path) and path not in commands:
            raise UsageError(f"{path} is not Ralph's, and would be replaced. Move it and try again.")
    with ExitStack() as undo:
        for path in {*(project / PROJECT_COPY / name for name in _PARTS), *commands, *new_commands}:
            undo.enter_context(host_copies.set_aside(path, project / ".gemini"))
        host_copies.write(project, wanted)
        settings.save()  # last, so that no hook names a file that is not there


def uninstall(project: Path) -> bool:
    settings, commands = _open(project), _own_commands(project)
    was_there = is_installed(project)
    if own_hooks(settings):
        _remove_hooks(settings)
        settings.save()
    for path in (*commands, *(project / PROJECT_COPY / name for name in _PARTS if was_there)):
        host_copies.remove(path)
    for name in (PROJECT_COPY, _COMMANDS, ".gemini/commands", ".gemini") if was_there or commands else ():
        with suppress(OSError):
            (project / name).rmdir()
    return was_there or bool(commands)


def _open(project: Path) -> SettingsFile:
    for name in (SETTINGS, PROJECT_COPY, _COMMANDS):
        if not (project / name).resolve().is_relative_to(project.resolve()):
            raise UsageError(f"{name} leads out of the project through a link. Remove the link and try again.")
    return SettingsFile(project / SETTINGS)


def _own_commands(project: Path) -> list[Path]:
    paths = (path for path in (project / _COMMANDS).glob("*.toml") if path.is_file())
    return [path for path in paths if f"[ralph:{path.stem}]".encode() in path.read_bytes()]


def _add_hooks(settings: SettingsFile) -> None:
    if "hooks" not in settings.value:
        settings.add((), hooks()["hooks"], "hooks")
        return
    for event, groups in hooks()["hooks"].items():
        events = settings.value["hooks"]
        if not isinstance(events, dict) or not isinstance(events.get(event, []), list):
            raise UsageError(f'"hooks" in {settings.path} must be an object of lists. Mend it and try again.')
        if event not in events:
            settings.add(("hooks",), groups, event)
            continue
        for group in groups:
            settings.add(("hooks", event), group)


def _remove_hooks(settings: SettingsFile) -> None:
    """Each goes with whatever holds nothing else: its group, its event, the "hooks" setting."""
    while path := next(iter(own_hooks(settings)), ()):
        events = settings.value["hooks"]
        groups = events[path[1]]
        holders = ((groups[path[2]]["hooks"], 5), (groups, 3), (events, 2))
        settings.remove(path[: next((depth for holder, depth in holders if len(holder) > 1), 1)])
