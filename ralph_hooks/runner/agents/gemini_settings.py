"""What the user's own Gemini CLI settings say, where a run has to respect them."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ralph_hooks.core.text import decode
from ralph_hooks.plans.jsontext import without_comments

_SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/GeminiCli", "win32": "C:/ProgramData/gemini-cli"}


class UserSettings:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self.home = Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home())

    def policies(self, folder: Path) -> list[str]:
        """List the policies that Gemini would load by itself. `--policy` takes the place of all of them."""
        paths = []
        for settings in self._layers(folder):
            if isinstance(settings.get("policyPaths"), list):
                paths += [self._expand(str(path)) for path in settings["policyPaths"]]
        if paths:
            return paths
        if "," in str(self.home):  # which would split the path, but not once Gemini has expanded the tilde
            return ["~/.gemini/policies"]
        return [str(self.home / ".gemini/policies")]

    def chosen_login(self, folder: Path) -> str:
        """Return Gemini's name for the way in which the user chose to log in, if any."""
        for settings in reversed(self._layers(folder)):
            match settings:
                case {"security": {"auth": {"selectedType": str(chosen)}}}:
                    return chosen
        return ""

    def distrusts(self, folder: Path) -> bool:
        """Say whether the user has told Gemini not to trust a folder."""
        if self._env.get("GEMINI_CLI_TRUST_WORKSPACE") == "false":
            return True
        file = self._path("GEMINI_CLI_TRUSTED_FOLDERS_PATH", self.home / ".gemini/trustedFolders.json")
        refused = [Path(path).resolve() for path, verdict in _read(file).items() if verdict == "DO_NOT_TRUST"]
        return any(folder.resolve().is_relative_to(path) for path in refused)

    def has_project_settings(self, folder: Path) -> bool:
        """Say whether Gemini would find settings in or above a folder that are not the user's own."""
        folder = folder.resolve()
        home = self.home.resolve()
        candidates = [one for one in (folder, *folder.parents) if not home.is_relative_to(one)]
        return any(os.path.lexists(one / name) for one in candidates for name in (".gemini", ".env"))

    def _layers(self, folder: Path) -> list[dict[str, Any]]:
        """Read the settings files, the weakest first."""
        system = Path(_SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli"))
        files = [
            self._path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", system / "system-defaults.json"),
            self.home / ".gemini/settings.json",
            folder / ".gemini/settings.json",  # if there is one, Gemini runs only once the folder is trusted
            self._path("GEMINI_CLI_SYSTEM_SETTINGS_PATH", system / "settings.json"),
        ]
        return [_read(file) for file in files]

    def _path(self, variable: str, default: Path) -> Path:
        return Path(self._env.get(variable) or default)

    def _expand(self, path: str) -> str:
        return re.sub(r"\$\{?(\w+)\}?", lambda found: self._env.get(found[1], found[0]), path)


def _read(path: Path) -> dict[str, Any]:
    """Read one of Gemini's settings files, which may have comments. Gemini itself reports a broken one."""
    try:
        value = json.loads(without_comments(decode(path.read_bytes())))
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
