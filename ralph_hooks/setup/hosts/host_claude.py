"""Ralph as a plugin of Claude Code, from a marketplace that holds nothing else."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.setup.hosts import host_copies
from ralph_hooks.setup.hosts.host_base import Copy, Finding, Target
from ralph_hooks.setup.hosts.host_copies import Files
from ralph_hooks.setup.hosts.host_hooks import Json
from ralph_hooks.setup.hosts.host_settings import SettingsFile, dig

PLUGIN = "ralph@ralph"
OLDEST_WITH_MODS = "2.1.287"
_ANTHROPICS = ("ralph-loop", "ralph-wiggum")  # its name now, and before


class ClaudeTarget(Target):
    name = "claude"
    title = "Claude Code"
    prompt_event = "UserPromptSubmit"
    root_variable = "${CLAUDE_PLUGIN_ROOT}"

    def __init__(self, project: Path) -> None:
        super().__init__(project, Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute())

    def files(self) -> Files:
        return host_copies.plugin()

    def _list(self, *words: str) -> list[Json]:
        said = self.run("plugin", *words, "--json")
        with suppress(ValueError, TypeError):
            return [dict(entry) for entry in json.loads(said)]
        raise RalphError(f"`claude plugin {' '.join(words)} --json` printed no list. Upgrade Claude Code.")

    def _entries(self) -> list[Json]:
        """One for each scope in which the plugin is installed, of those that apply here."""
        entries = (entry for entry in self._list("list") if entry.get("id") == PLUGIN)
        return [entry for entry in entries if self.project.is_relative_to(entry.get("projectPath") or self.project)]

    def _market(self) -> Json:
        return next((entry for entry in self._list("marketplace", "list") if entry.get("name") == "ralph"), {})

    def _is_foreign(self, market: Json) -> bool:
        folder = Path(market.get("installLocation") or self.staged)
        is_listed = folder.is_file() or (folder / ".claude-plugin/marketplace.json").exists()
        return folder != self.staged and is_listed and not os.path.lexists(folder / "claude/ralph_hooks")

    def _foreign(self) -> str:
        return (
            "Another marketplace is named ralph, and only one can have the name. "
            "Remove it with `claude plugin marketplace remove ralph`, then run `ralph install claude`."
        )

    def installed(self) -> Copy | None:
        if not (entries := self._entries()) or self._is_foreign(self._market()):
            return None
        entry = entries[0]
        version = str(entry.get("folderVersion") or entry.get("version") or "")
        return Copy(Path(entry.get("readFromFolder") or entry.get("installPath") or self.staged), version)

    def install(self) -> None:
        market = self._market()
        if self._is_foreign(market):
            raise RalphError(self._foreign())
        earlier = _source(market)
        try:
            with host_copies.set_aside(self.staged, self.config):
                host_copies.write(self.staged, host_copies.marketplace())
                # Adding takes the name over from a clone or a URL, and keeps the plugin installed meanwhile.
                step = ("update", "ralph") if earlier == str(self.staged) else ("add", str(self.staged))
                self.run("plugin", "marketplace", *step)
                is_there = any(entry.get("scope") == "user" for entry in self._entries())
                self.run("plugin", "update" if is_there else "install", PLUGIN, "--scope", "user")
                if not (copy := self.installed()) or host_copies.differences(copy.folder, self.files()):
                    raise RalphError("Claude Code did not take the new copy. Run `ralph uninstall claude` first.")
        except RalphError as error:
            raise RalphError(f"{error}\n{self._go_back(earlier)}") from None
        except BaseException:
            self._go_back(earlier)
            raise

    def _go_back(self, earlier: str) -> str:
        try:
            if _source(self._market()) != earlier:
                self.run("plugin", "marketplace", *(("add", earlier) if earlier else ("remove", "ralph")))
        except RalphError as error:
            source = f" Its source was {earlier}." if earlier else ""
            return f"Ralph is now half installed, as {error}\nRun `ralph uninstall claude`, then install again.{source}"
        return "Claude Code's plugins are as they were."

    def uninstall(self) -> bool:
        was_staged = self.staged.exists()
        if not self.is_present:
            if was_staged:
                raise RalphError(f"There is no `claude` on PATH. Put it there, or if it is gone, delete {self.staged}.")
            return False
        market = self._market()
        is_ours = bool(market) and not self._is_foreign(market)
        if is_ours:
            self.run("plugin", "marketplace", "remove", "ralph")  # and with it the plugin, from every scope
        strays = [] if market and not is_ours else self._entries()
        for entry in strays:
            self.run("plugin", "uninstall", PLUGIN, "--scope", entry.get("scope", "user"))
        host_copies.remove(self.staged)
        return is_ours or was_staged or bool(strays)

    def switches(self) -> list[Finding]:
        problems = []
        local = self.project / ".claude"
        for path in (self.config / "settings.json", local / "settings.json", local / "settings.local.json"):
            if (off := dig(SettingsFile(path).value, "disableAllHooks")) is not None:  # later files win
                problems = [f"Hooks are turned off. Remove disableAllHooks from {path}."] if off else []
        entries = self._entries()
        if not any(entry.get("enabled") for entry in entries):
            problems.append(f"The plugin is disabled. Run `claude plugin enable {PLUGIN}`.")
        for error in dict.fromkeys(str(error) for entry in entries for error in entry.get("errors") or ()):
            problems.append(f"The plugin does not load: {error.rstrip('.')}. Run `ralph install claude`.")
        return [Finding("problem", text) for text in problems]

    def rivals(self) -> list[Finding]:
        names = {str(entry.get("id")) for entry in self._list("list") if entry.get("enabled")}
        text = "Anthropic's {0} is enabled, and its Stop hook can fight Ralph's. Run `claude plugin disable {0}`."
        findings = [Finding("problem", text.format(n)) for n in sorted(names) if n.partition("@")[0] in _ANTHROPICS]
        return findings + ([Finding("problem", self._foreign())] if self._is_foreign(self._market()) else [])


def _source(market: Json) -> str:
    """A marketplace's source, as `marketplace add` takes it."""
    source = market.get("url") or market.get("repo") or market.get("path") or ""
    return f"{source}#{market['ref']}" if market.get("ref") else str(source)
