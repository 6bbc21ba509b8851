"""How Gemini CLI is started."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.prompt import unlike_a_command
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents import gemini_policy
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.gemini_events import GeminiReader
from ralph_hooks.runner.agents.gemini_settings import UserSettings
from ralph_hooks.runner.agents.host import Host
from ralph_hooks.system.digest import sha1
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.system.home import writable_home
from ralph_hooks.workspace import confinement

_MENTION = r"""(?<!\\)@(?=("[^"\n]*"|(?:\\.|[^\s,;!?()\[\]{}."'`]|\.(?=\S))+))"""
_LINE_NUMBERS = r"(:\d+(-\d+|:\d+)?|#L\d+(-L?\d+)?)$"
_MOST_FOLDERS = 5000
_CLOUD_LOGINS = ("vertex-ai", "compute-default-credentials", "cloud-shell")


class _PolicyFile(NamedTuple):
    path: Path
    content: bytes


class Gemini(Host):
    product = PRODUCTS["gemini"]

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        self._user = UserSettings(env)
        # Both are read now, so that nothing that the agent writes changes them.
        self._users_policies = self._user.policies(root)
        self._is_trusted = self._may_trust(root)
        self.leave_out([tool for tool in self.allowed if not gemini_policy.translate(tool)])

    def bills_key(self) -> bool:
        return super().bills_key() and self._user.chosen_login(self.root) in ("", "gemini-api-key")

    def late_tokens(self) -> str:
        return "In its sandbox" if self.settings.sandbox else ""  # a container keeps its transcripts to itself

    def command(self, call: Call) -> list[str]:
        users_policies = self._users_policies
        is_trusted = self._is_trusted
        if call.read_only:  # such a call may run in a folder that has nothing to do with the project
            users_policies = self._user.policies(call.cwd)
            is_trusted = self._may_trust(call.cwd)
        mode = self._approval_mode(call)
        argv = [*self.program, "--output-format", "stream-json", "--approval-mode", mode]
        if mode != "yolo":
            for path in (str(self._policy(call).path), *users_policies):
                argv += ["--policy", path]
        if self.settings.model:
            argv += ["--model", self.settings.model]
        if call.session:
            argv += ["--resume", call.session]
        if self.settings.sandbox:
            argv.append("--sandbox")
        if is_trusted:
            argv.append("--skip-trust")
        return argv

    def _approval_mode(self, call: Call) -> str:
        if call.read_only:
            return "default"
        return "yolo" if self.is_unrestricted else "auto_edit"

    def _may_trust(self, folder: Path) -> bool:
        """Trust lets a folder's Gemini settings run commands, so it is given only if there are none, or on request."""
        if self._user.distrusts(folder):
            return False
        return self.settings.trust or not self._user.has_project_settings(folder)

    def _policy(self, call: Call) -> _PolicyFile:
        grants = self.grants(call)
        text = gemini_policy.working(grants) if grants else gemini_policy.read_only()
        content = text.encode(errors="replace")
        name = sha1(content).hexdigest()[:16]
        return _PolicyFile(writable_home() / "policies" / f"{name}.toml", content)

    def guest(self, call: Call) -> confinement.Guest:
        return super().guest(call)._replace(reads=[self._policy(call).path])

    def credentials(self) -> list[str]:
        uses_cloud = self._user.chosen_login(self.root) in _CLOUD_LOGINS
        return ["google"] if uses_cloud or self.env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true" else []

    def prepare(self, call: Call) -> None:
        policy = self._policy(call)
        if "," in str(policy.path):
            raise ValueError(f"it cannot read a policy at {policy.path}; set RALPH_HOME to a path without a comma")
        if read_if_present(policy.path) != policy.content:
            write_atomic(policy.path, policy.content)

    def environment(self, call: Call) -> Mapping[str, str]:
        if not self.settings.sandbox:
            return self.env
        # A container sandbox gets only the variables and files that these two lists name.
        additions = {"SANDBOX_ENV": "RALPH_RUN=1"}
        if sys.platform != "win32":
            additions["SANDBOX_MOUNTS"] = str(self._policy(call).path.parent)
        env = dict(self.env)
        for name, item in additions.items():
            env[name] = f"{env[name]},{item}" if env.get(name) else item
        return env

    def stdin(self, call: Call) -> str:
        # Gemini would run a command, and leaves what looks like one out of a resumed conversation.
        return unlike_a_command(_without_mentions(call.prompt, call.cwd))

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        return GeminiReader(call.session, self._user.home / ".gemini/tmp")


def _without_mentions(prompt: str, cwd: Path) -> str:
    """Keep Gemini from attaching any file whose name merely contains an @word, and then rewriting every @.

    Only a backslash prevents that, and the model sees it, so it goes only where a file could match.
    """
    if not re.search(_MENTION, prompt):
        return prompt
    listing = _listing(cwd)

    def escape(mention: re.Match[str]) -> str:
        word = re.sub(_LINE_NUMBERS, "", mention[1].strip('"').replace("\\", ""))
        could_match = listing is None or word.lower() in listing or os.path.lexists(cwd / word)
        return "\\@" if could_match else "@"

    return re.sub(_MENTION, escape, prompt)


def _listing(root: Path) -> str | None:
    """List every path under a folder, in lower case and one a line. None if there are too many."""
    paths = []
    for count, (folder, folders, files) in enumerate(os.walk(root)):
        if count == _MOST_FOLDERS:
            return None
        inside = folder.removeprefix(str(root))
        paths += [f"{inside}/{name}" for name in (*folders, *files)]
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
    return "\n".join(paths).replace("\\", "/").lower()


AGENT = Gemini
