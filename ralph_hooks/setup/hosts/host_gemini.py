"""Ralph as an extension of Gemini CLI. Its files are read directly, as each of its commands takes seconds."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.setup.hosts import host_copies
from ralph_hooks.setup.hosts.host_base import Copy, Finding, Target
from ralph_hooks.setup.hosts.host_copies import Files
from ralph_hooks.setup.hosts.host_hooks import PROJECT_COPY
from ralph_hooks.setup.hosts.host_settings import SettingsFile, dig, items
from ralph_hooks.system.files import read_if_present, write_atomic

_ORIGIN = ".gemini-extension-install.json"


def _value(path: Path) -> Any:
    """A damaged copy must not stand in the way of its own repair."""
    with suppress(UsageError):
        return SettingsFile(path).value
    return None


class GeminiTarget(Target):
    name = "gemini"
    title = "Gemini CLI"
    prompt_event = "BeforeAgent"
    root_variable = "${extensionPath}"

    def __init__(self, project: Path) -> None:
        super().__init__(project, Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini")
        self._place = self.config / "extensions/ralph"
        self._enablement = self.config / "extensions/extension-enablement.json"

    def files(self) -> Files:
        return host_copies.extension()

    def _folder(self) -> Path:
        origin = _value(self._place / _ORIGIN)
        return Path(str(dig(origin, "source"))) if dig(origin, "type") == "link" else self._place

    def _is_foreign(self) -> bool:
        folder = self._folder()
        has_files = folder.is_dir() and any(path.name != _ORIGIN for path in folder.iterdir())
        return has_files and not any((folder / name).exists() for name in ("ralph_hooks", "hooks/launch.sh"))

    def _foreign(self) -> str:
        return (
            f"Another extension named ralph, such as Google's, is in {self._place}, and only one can have the name. "
            "Remove it with `gemini extensions uninstall ralph`, then run `ralph install gemini`."
        )

    def installed(self) -> Copy | None:
        if not os.path.lexists(self._place) or self._is_foreign():
            return None
        return Copy(self._folder(), str(dig(_value(self._folder() / "gemini-extension.json"), "version") or ""))

    def install(self) -> None:
        if self._is_foreign():
            raise RalphError(self._foreign())
        earlier, enablement = self.installed(), read_if_present(self._enablement)
        # Gemini installs over nothing, and updates only to another version. Its uninstall could not be undone.
        try:
            # Not into the extensions folder, where Gemini would load it; but on the same disk, if that is a link.
            beside = self._place.parent.resolve().parent
            with host_copies.set_aside(self.staged, self.config), host_copies.set_aside(self._place, beside):
                host_copies.write(self.staged, self.files())
                # Gemini asks for trust in the source and in the current folder. Both are ours, for this one command.
                self.run(
                    "extensions", "install", ".", "--consent", cwd=self.staged, GEMINI_CLI_TRUST_WORKSPACE="true"
                )  # fmt: skip
                if host_copies.differences(self._place, self.files()):
                    raise RalphError(f"Gemini CLI did not put the extension in {self._place}.")
        except RalphError as error:
            kept = earlier and self.installed() == earlier
            raise RalphError(f"{error}\nThe earlier copy of Ralph is still installed." if kept else error) from None
        if earlier and enablement:  # installing forgets where the user has turned the extension off
            write_atomic(self._enablement, enablement)

    def uninstall(self) -> bool:
        if copy := self.installed():
            if self.is_present and copy.version:
                self.run("extensions", "uninstall", "ralph", cwd=self.config)
            host_copies.remove(self._place)  # Gemini does not know a damaged copy
        was_staged = self.staged.exists()
        host_copies.remove(self.staged)
        return bool(copy) or was_staged

    def _settings(self) -> list[SettingsFile]:
        """Later ones win."""
        paths = (self.config / "settings.json", self.project / ".gemini/settings.json")
        return [SettingsFile(path) for path in dict.fromkeys(paths)]

    def _hook_switches(self) -> list[Finding]:
        off, named = [], []
        for file in self._settings():
            if (enabled := dig(file.value, "hooksConfig", "enabled")) is not None:
                off = [] if enabled else [f"Hooks are turned off. Remove hooksConfig.enabled from {file.path}."]
            if "ralph" in items(dig(file.value, "hooksConfig", "disabled")):
                named.append(f'Ralph\'s hooks are turned off. Remove "ralph" from hooksConfig.disabled in {file.path}.')
        return [Finding("problem", text) for text in off + named]

    def _is_enabled(self) -> bool:
        here, enabled = f"/{self.project.as_posix().strip('/')}/", True
        for rule in map(str, items(dig(_value(self._enablement), "ralph", "overrides"))):  # the last match wins
            if re.fullmatch(".*".join(map(re.escape, rule.removeprefix("!").split("*"))), here):
                enabled = not rule.startswith("!")
        return enabled

    def has_project_copy(self) -> bool:
        return (self.project / PROJECT_COPY / "ralph_hooks").exists()

    def twice(self) -> list[Finding]:
        text = (
            "The extension is active here too. Loops work, but Gemini CLI warns of conflicting commands. "
            "To quiet it, run `gemini extensions disable ralph --scope workspace`."
        )
        return [Finding("note", text)] if self.has_project_copy() and self.installed() and self._is_enabled() else []

    def switches(self) -> list[Finding]:
        text = "The extension is disabled in this folder. Run `gemini extensions enable ralph --scope workspace`."
        can_run = self._is_enabled() or self.has_project_copy()
        return self._hook_switches() + ([] if can_run else [Finding("problem", text)])

    def rivals(self) -> list[Finding]:
        if self._is_foreign():
            return [Finding("problem", self._foreign())]
        findings = []
        for file in self._settings():
            for entry in map(str, items(dig(file.value, "context", "includeDirectories"))):
                if re.search(r"\.gemini[/\\]+extensions[/\\]+ralph[/\\]*$", entry):
                    is_there = os.path.isdir(self.project / os.path.expanduser(os.path.expandvars(entry)))
                    harm = "Ralph does not need it" if is_there else "it can stop Gemini CLI from starting"
                    text = (
                        f'"{entry}" is left over from Google\'s extension, and {harm}. '
                        f"Remove it from context.includeDirectories in {file.path}."
                    )
                    findings.append(Finding("note" if is_there else "problem", text))
        return findings
