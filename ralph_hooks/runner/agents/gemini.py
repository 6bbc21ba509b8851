"""How Gemini CLI is started."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import decode, listed
from ralph_hooks.plans.jsontext import without_comments
from ralph_hooks.runner.agents import gemini_policy, permissions
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.gemini_events import GeminiReader
from ralph_hooks.runner.agents.host import Host
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.system.home import writable_home

_SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/GeminiCli", "win32": "C:/ProgramData/gemini-cli"}
_MENTION = r"""(?<!\\)@(?=("[^"\n]*"|(?:\\.|[^\s,;!?()\[\]{}."'`]|\.(?=\S))+))"""
_MOST_FOLDERS = 5000


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    package = "@google/gemini-cli"
    oldest = "0.40.0"

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        self._allowed = permissions.tools(settings.allowed_tools)
        self._user = Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home())
        # Both are settled now, so that nothing that the agent writes changes them.
        self._policies = self._users_policies(root)
        self._trusted = self._may_trust(root)
        if unknown := [str(tool) for tool in self._allowed if not gemini_policy.translate(tool)]:
            self.notices.append(f"Gemini CLI has nothing like {listed(unknown, 20)}, so --allowed-tools leaves it out.")

    def command(self, call: Call) -> list[str]:
        settings = self.settings
        mode = "default" if call.read_only else "yolo" if settings.yolo else "auto_edit"
        argv = [*self.program, "--output-format", "stream-json", "--approval-mode", mode]
        policies, trusted = self._policies, self._trusted
        if call.read_only:  # such a call may run in a folder that has nothing to do with the project
            policies, trusted = self._users_policies(call.cwd), self._may_trust(call.cwd)
        if mode != "yolo":
            for path in (str(self._policy(call)[0]), *policies):
                argv += ["--policy", path]
        for option, value in (("--model", settings.model), ("--resume", call.session)):
            argv += [option, value] if value else []
        if settings.sandbox:
            argv.append("--sandbox")
        if trusted:
            argv.append("--skip-trust")
        return argv

    def _policy(self, call: Call) -> tuple[Path, bytes]:
        text = gemini_policy.READ_ONLY if call.read_only else gemini_policy.working(self._allowed, call.checks)
        data = text.encode(errors="replace")
        return writable_home() / "policies" / f"{hashlib.sha1(data).hexdigest()[:16]}.toml", data

    def prepare(self, call: Call) -> None:
        path, data = self._policy(call)
        if "," in str(path):
            raise ValueError(f"it cannot read a policy at {path}; set RALPH_HOME to a path without a comma")
        if read_if_present(path) != data:
            write_atomic(path, data)

    def environment(self, call: Call) -> Mapping[str, str]:
        """A container sandbox gets only the files and variables that these name."""
        extra = {"SANDBOX_ENV": "RALPH_RUN=1"}
        if sys.platform != "win32":
            extra["SANDBOX_MOUNTS"] = str(self._policy(call)[0].parent)
        joined = {name: ",".join(filter(None, [self.env.get(name), value])) for name, value in extra.items()}
        return {**self.env, **joined} if self.settings.sandbox else self.env

    def _users_policies(self, folder: Path) -> list[str]:
        """What Gemini would load by itself: `--policy` takes the place of all of it."""
        system = Path(_SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli"))
        files = [
            Path(self.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system / "system-defaults.json"),
            self._user / ".gemini/settings.json",
            folder / ".gemini/settings.json",  # if there is one, Gemini runs only once the folder is trusted
            Path(self.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or system / "settings.json"),
        ]
        listings = [_json(file).get("policyPaths") for file in files]
        paths = [str(path) for listing in listings if isinstance(listing, list) for path in listing]
        expanded = [re.sub(r"\$\{?(\w+)\}?", lambda found: self.env.get(found[1], found[0]), path) for path in paths]
        # Gemini expands the tilde, and so a comma in the home folder's name does not split the path.
        return expanded or [
            str(self._user / ".gemini/policies") if "," not in str(self._user) else "~/.gemini/policies"
        ]

    def _may_trust(self, folder: Path) -> bool:
        """Trust lets a folder's Gemini settings run commands, so it is given only if there are none, or on request."""
        folder = folder.resolve()
        verdicts = _json(
            Path(self.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or self._user / ".gemini/trustedFolders.json")
        )
        refused = [Path(path).resolve() for path, verdict in verdicts.items() if verdict == "DO_NOT_TRUST"]
        if self.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "false" or any(map(folder.is_relative_to, refused)):
            return False
        own = self._user.resolve()
        above = [one for one in (folder, *folder.parents) if not own.is_relative_to(one)]
        return self.settings.trust or not any(
            os.path.lexists(one / name) for one in above for name in (".gemini", ".env")
        )

    def stdin(self, call: Call) -> str:
        prompt = _without_mentions(call.prompt, call.cwd)
        return f" {prompt}" if prompt.startswith("/") else prompt

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        return GeminiReader(call.session, self._user / ".gemini/tmp")


def _json(path: Path) -> dict[str, Any]:
    """One of Gemini's settings files, which may have comments. Gemini itself reports a broken one."""
    with suppress(OSError, ValueError):
        if isinstance(value := json.loads(without_comments(decode(path.read_bytes()))), dict):
            return value
    return {}


def _without_mentions(prompt: str, cwd: Path) -> str:
    """Gemini attaches any file whose name merely contains an @word, and then rewrites every @ in the prompt.

    Only a backslash prevents that, and the model sees it, so it goes only where a file could match.
    """
    if not re.search(_MENTION, prompt):
        return prompt
    walk, names = os.walk(cwd), []
    for folder, folders, files in islice(walk, _MOST_FOLDERS):
        names += [f"{folder[len(str(cwd)) :]}/{name}" for name in (*folders, *files)]
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
    listing, complete = "\n".join(names).replace("\\", "/").lower(), next(walk, None) is None

    def guard(found: re.Match[str]) -> str:
        word = re.sub(r"(:\d+(-\d+|:\d+)?|#L\d+(-L?\d+)?)$", "", found[1].strip('"').replace("\\", ""))
        harmless = complete and word.lower() not in listing and not os.path.lexists(cwd / word)
        return "@" if harmless else "\\@"

    return re.sub(_MENTION, guard, prompt)
