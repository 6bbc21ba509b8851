"""Installs Ralph as a plugin of Claude Code, from a marketplace that holds nothing else."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.setup.hosts import copies
from ralph_hooks.setup.hosts.copies import Files
from ralph_hooks.setup.hosts.hook_commands import Json
from ralph_hooks.setup.hosts.settings_file import SettingsFile, dig
from ralph_hooks.setup.hosts.target import Copy, Finding, Target

PLUGIN = "ralph@ralph"
OLDEST_WITH_MODS = "2.1.287"
_ANTHROPICS_PLUGIN = ("ralph-loop", "ralph-wiggum")  # its name now, and before
_NAME_IS_TAKEN = (
    "Another marketplace is named ralph, and only one can have the name. "
    "Remove it with `claude plugin marketplace remove ralph`, then run `ralph install claude`."
)


class ClaudeTarget(Target):
    name = "claude"
    prompt_event = "UserPromptSubmit"
    root_variable = "${CLAUDE_PLUGIN_ROOT}"

    def __init__(self, project: Path) -> None:
        config = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
        super().__init__(project, Path(config).absolute())

    def files(self) -> Files:
        return copies.plugin()

    def installed(self) -> Copy | None:
        entries = self._plugin_entries()
        if not entries or self._is_foreign(self._marketplace()):
            return None
        entry = entries[0]
        folder = entry.get("readFromFolder") or entry.get("installPath") or self.staged
        version = entry.get("folderVersion") or entry.get("version") or ""
        return Copy(Path(folder), str(version))

    def install(self) -> None:
        marketplace = self._marketplace()
        if self._is_foreign(marketplace):
            raise RalphError(_NAME_IS_TAKEN)
        earlier_source = _source_of(marketplace)
        try:
            with copies.set_aside(self.staged, self.config):
                copies.write(self.staged, copies.marketplace())
                self._install_staged(earlier_source)
        except RalphError as error:
            raise RalphError(f"{error}\n{self._undo_install(earlier_source)}") from None
        except BaseException:
            self._undo_install(earlier_source)
            raise

    def _install_staged(self, earlier_source: str) -> None:
        if earlier_source == str(self.staged):
            self.run("plugin", "marketplace", "update", "ralph")
        else:
            # Adding takes the name over from a clone or a URL, and keeps the plugin installed meanwhile.
            self.run("plugin", "marketplace", "add", str(self.staged))

        if any(entry.get("scope") == "user" for entry in self._plugin_entries()):
            self.run("plugin", "update", PLUGIN, "--scope", "user")
        else:
            self.run("plugin", "install", PLUGIN, "--scope", "user")

        copy = self.installed()
        if not copy or copies.differences(copy.folder, self.files()):
            raise RalphError("Claude Code did not take the new copy. Run `ralph uninstall claude` first.")

    def _undo_install(self, earlier_source: str) -> str:
        """Give the marketplace its earlier source again, and return a sentence on how that went."""
        try:
            if _source_of(self._marketplace()) != earlier_source:
                self._set_source(earlier_source)
        except RalphError as error:
            advice = "Run `ralph uninstall claude`, then install again."
            if earlier_source:
                advice += f" Its source was {earlier_source}."
            return f"Ralph is now half installed, as {error}\n{advice}"
        return "Claude Code's plugins are as they were."

    def _set_source(self, source: str) -> None:
        if source:
            self.run("plugin", "marketplace", "add", source)
        else:
            self.run("plugin", "marketplace", "remove", "ralph")

    def uninstall(self) -> bool:
        was_staged = self.staged.exists()
        if not self.is_present:
            if was_staged:
                raise RalphError(f"There is no `claude` on PATH. Put it there, or if it is gone, delete {self.staged}.")
            return False
        was_listed = self._remove_from_host()
        copies.remove(self.staged)
        return was_listed or was_staged

    def _remove_from_host(self) -> bool:
        marketplace = self._marketplace()
        if marketplace and self._is_foreign(marketplace):
            return False
        if marketplace:
            self.run("plugin", "marketplace", "remove", "ralph")  # and with it the plugin, from every scope
        leftovers = self._plugin_entries()
        for entry in leftovers:
            self.run("plugin", "uninstall", PLUGIN, "--scope", entry.get("scope", "user"))
        return bool(marketplace or leftovers)

    def switches(self) -> list[Finding]:
        problems = []
        if path := self._file_that_disables_hooks():
            problems.append(f"Hooks are turned off. Remove disableAllHooks from {path}.")
        entries = self._plugin_entries()
        if not any(entry.get("enabled") for entry in entries):
            problems.append(f"The plugin is disabled. Run `claude plugin enable {PLUGIN}`.")
        errors = [str(error) for entry in entries for error in entry.get("errors") or ()]
        for error in dict.fromkeys(errors):
            problems.append(f"The plugin does not load: {error.rstrip('.')}. Run `ralph install claude`.")
        return [Finding("problem", text) for text in problems]

    def _file_that_disables_hooks(self) -> Path | None:
        local = self.project / ".claude"
        strongest_first = (local / "settings.local.json", local / "settings.json", self.config / "settings.json")
        for file in [SettingsFile(path) for path in strongest_first]:
            is_disabled = dig(file.value, "disableAllHooks")
            if is_disabled:
                return file.path
            if is_disabled is not None:
                break
        return None

    def rivals(self) -> list[Finding]:
        enabled = {str(entry.get("id")) for entry in self._ask_for_list("list") if entry.get("enabled")}
        findings = []
        for plugin in sorted(enabled):
            if plugin.partition("@")[0] in _ANTHROPICS_PLUGIN:
                harm = f"Anthropic's {plugin} is enabled, and its Stop hook can fight Ralph's."
                findings.append(Finding("problem", f"{harm} Run `claude plugin disable {plugin}`."))
        if self._is_foreign(self._marketplace()):
            findings.append(Finding("problem", _NAME_IS_TAKEN))
        return findings

    def _ask_for_list(self, *words: str) -> list[Json]:
        printed = self.run("plugin", *words, "--json")
        with suppress(ValueError, TypeError):
            return [dict(entry) for entry in json.loads(printed)]
        raise RalphError(f"`claude plugin {' '.join(words)} --json` printed no list. Upgrade Claude Code.")

    def _plugin_entries(self) -> list[Json]:
        """List the plugin once for each scope that has it and that applies to this project."""
        entries = [entry for entry in self._ask_for_list("list") if entry.get("id") == PLUGIN]
        return [entry for entry in entries if self.project.is_relative_to(entry.get("projectPath") or self.project)]

    def _marketplace(self) -> Json:
        """Return the marketplace named ralph, which is empty if there is none."""
        for entry in self._ask_for_list("marketplace", "list"):
            if entry.get("name") == "ralph":
                return entry
        return {}

    def _is_foreign(self, marketplace: Json) -> bool:
        """Say whether the marketplace named ralph is somebody else's."""
        folder = Path(marketplace.get("installLocation") or self.staged)
        is_listed = folder.is_file() or (folder / ".claude-plugin/marketplace.json").exists()
        has_our_code = os.path.lexists(folder / "claude/ralph_hooks")
        return folder != self.staged and is_listed and not has_our_code


def _source_of(marketplace: Json) -> str:
    """Return a marketplace's source, as `marketplace add` takes it."""
    source = marketplace.get("url") or marketplace.get("repo") or marketplace.get("path") or ""
    if marketplace.get("ref"):
        return f"{source}#{marketplace['ref']}"
    return str(source)
