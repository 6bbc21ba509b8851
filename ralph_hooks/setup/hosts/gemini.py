"""Installs Ralph as an extension of Gemini CLI. Its files are read directly, as each of its commands takes seconds."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.setup.hosts import copies
from ralph_hooks.setup.hosts.copies import Files
from ralph_hooks.setup.hosts.hook_commands import PROJECT_COPY
from ralph_hooks.setup.hosts.settings_file import SettingsFile, dig, items
from ralph_hooks.setup.hosts.target import Copy, Finding, Target
from ralph_hooks.system.files import read_if_present, write_atomic

_ORIGIN = ".gemini-extension-install.json"  # where Gemini notes how an extension was installed
_EXTENSION_FOLDER = r"\.gemini[/\\]+extensions[/\\]+ralph[/\\]*$"


class GeminiTarget(Target):
    name = "gemini"
    prompt_event = "BeforeAgent"
    root_variable = "${extensionPath}"

    def __init__(self, project: Path) -> None:
        home = os.environ.get("GEMINI_CLI_HOME") or Path.home()
        super().__init__(project, Path(home).absolute() / ".gemini")
        self._extension = self.config / "extensions/ralph"
        self._enablement = self.config / "extensions/extension-enablement.json"

    def files(self) -> Files:
        return copies.extension()

    def installed(self) -> Copy | None:
        if not os.path.lexists(self._extension) or self._is_foreign():
            return None
        folder = self._code_folder()
        version = dig(_read_leniently(folder / "gemini-extension.json"), "version")
        return Copy(folder, str(version or ""))

    def install(self) -> None:
        if self._is_foreign():
            raise RalphError(self._name_is_taken())
        earlier = self.installed()
        enablement = read_if_present(self._enablement)
        try:
            self._replace_extension()
        except RalphError as error:
            if earlier and self.installed() == earlier:
                raise RalphError(f"{error}\nThe earlier copy of Ralph is still installed.") from None
            raise
        if earlier and enablement:  # installing forgets where the user has turned the extension off
            write_atomic(self._enablement, enablement)

    def _replace_extension(self) -> None:
        # Gemini installs over nothing, and updates only to another version. Its uninstall could not be undone, so the
        # old copy is set aside: out of the extensions folder, where Gemini would load it, but on the same disk.
        beside_extensions = self._extension.parent.resolve().parent
        with copies.set_aside(self.staged, self.config), copies.set_aside(self._extension, beside_extensions):
            copies.write(self.staged, self.files())
            # Gemini asks for trust in the source and in the current folder. Both are ours, for this one command.
            self.run("extensions", "install", ".", "--consent", cwd=self.staged, GEMINI_CLI_TRUST_WORKSPACE="true")
            if copies.differences(self._extension, self.files()):
                raise RalphError(f"Gemini CLI did not put the extension in {self._extension}.")

    def uninstall(self) -> bool:
        copy = self.installed()
        if copy:
            if self.is_present and copy.version:
                self.run("extensions", "uninstall", "ralph", cwd=self.config)
            copies.remove(self._extension)  # Gemini does not know a damaged copy
        was_staged = self.staged.exists()
        copies.remove(self.staged)
        return bool(copy) or was_staged

    def has_project_copy(self) -> bool:
        return (self.project / PROJECT_COPY / "ralph_hooks").exists()

    def installed_twice(self) -> list[Finding]:
        """Warn if both the extension and the project's own copy are active."""
        if not (self.has_project_copy() and self.installed() and self._is_enabled()):
            return []
        text = (
            "The extension is active here too. Loops work, but Gemini CLI warns of conflicting commands. "
            "To quiet it, run `gemini extensions disable ralph --scope workspace`."
        )
        return [Finding("note", text)]

    def switches(self) -> list[Finding]:
        problems = []
        if path := self._file_that_disables_hooks():
            problems.append(f"Hooks are turned off. Remove hooksConfig.enabled from {path}.")
        for file in self._settings():
            if "ralph" in items(dig(file.value, "hooksConfig", "disabled")):
                fix = f'Remove "ralph" from hooksConfig.disabled in {file.path}.'
                problems.append(f"Ralph's hooks are turned off. {fix}")
        if not self._is_enabled() and not self.has_project_copy():
            fix = "Run `gemini extensions enable ralph --scope workspace`."
            problems.append(f"The extension is disabled in this folder. {fix}")
        return [Finding("problem", text) for text in problems]

    def rivals(self) -> list[Finding]:
        if self._is_foreign():
            return [Finding("problem", self._name_is_taken())]
        findings = []
        for file in self._settings():
            for entry in map(str, items(dig(file.value, "context", "includeDirectories"))):
                if re.search(_EXTENSION_FOLDER, entry):
                    findings.append(self._leftover_directory(entry, file.path))
        return findings

    def _leftover_directory(self, entry: str, settings: Path) -> Finding:
        leftover = f'"{entry}" is left over from Google\'s extension'
        fix = f"Remove it from context.includeDirectories in {settings}."
        if os.path.isdir(self.project / os.path.expanduser(os.path.expandvars(entry))):
            return Finding("note", f"{leftover}, and Ralph does not need it. {fix}")
        return Finding("problem", f"{leftover}, and it can stop Gemini CLI from starting. {fix}")

    def _code_folder(self) -> Path:
        """Return the folder that the extension runs from, which is elsewhere after `gemini extensions link`."""
        origin = _read_leniently(self._extension / _ORIGIN)
        if dig(origin, "type") == "link":
            return Path(str(dig(origin, "source")))
        return self._extension

    def _is_foreign(self) -> bool:
        """Say whether the extension named ralph is somebody else's."""
        folder = self._code_folder()
        has_files = folder.is_dir() and any(path.name != _ORIGIN for path in folder.iterdir())
        has_our_code = (folder / "ralph_hooks").exists() or (folder / "hooks/launch.sh").exists()
        return has_files and not has_our_code

    def _name_is_taken(self) -> str:
        return (
            f"Another extension named ralph, such as Google's, is in {self._extension}, and only one can have the "
            "name. Remove it with `gemini extensions uninstall ralph`, then run `ralph install gemini`."
        )

    def _settings(self) -> list[SettingsFile]:
        """Read the user's settings and then the project's, which win."""
        paths = (self.config / "settings.json", self.project / ".gemini/settings.json")
        return [SettingsFile(path) for path in dict.fromkeys(paths)]

    def _file_that_disables_hooks(self) -> Path | None:
        for file in reversed(self._settings()):
            is_enabled = dig(file.value, "hooksConfig", "enabled")
            if is_enabled:
                break
            if is_enabled is not None:
                return file.path
        return None

    def _is_enabled(self) -> bool:
        """Apply Gemini's rules for this folder. Each is a path with wildcards, "!" disables, and the last one wins."""
        here = f"/{self.project.as_posix().strip('/')}/"
        rules = items(dig(_read_leniently(self._enablement), "ralph", "overrides"))
        for rule in map(str, reversed(rules)):
            literal_parts = rule.removeprefix("!").split("*")
            if re.fullmatch(".*".join(map(re.escape, literal_parts)), here):
                return not rule.startswith("!")
        return True


def _read_leniently(path: Path) -> Any:
    """Read a JSON file, or None if it is damaged: a damaged copy must not stand in the way of its own repair."""
    with suppress(UsageError):
        return SettingsFile(path).value
    return None
