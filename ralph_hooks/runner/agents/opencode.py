"""How OpenCode is started."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.host import Host
from ralph_hooks.runner.agents.opencode_events import OpenCodeReader
from ralph_hooks.runner.agents.permissions import LOOKING, SHELLS, Grants
from ralph_hooks.workspace import confinement

_PLUGIN = Path(__file__).with_name("opencode_plugin.js")
_CONFIG = "OPENCODE_CONFIG_CONTENT"
# Before it loads a plugin, OpenCode installs a package from npm. Offline, the retries would delay each call by minutes.
_AT_START = {"npm_config_fetch_retries": "0"}
_READER = "ralph-read-only"  # an agent of its own, since an agent's rules come after all others
_READ_ONLY = {
    "*": "deny",
    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},  # as OpenCode has it
    "glob": "allow",
    "grep": "allow",
}
_CLOUD_PROVIDERS = {"amazon-bedrock": "aws", "google-vertex": "google", "azure": "azure"}
_WEB_TOOLS = {"WebFetch": "webfetch", "WebSearch": "websearch"}


class OpenCode(Host):
    product = PRODUCTS["opencode"]
    reports_cost = True
    has_sandbox = False

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        self.leave_out([tool for tool in self.allowed if tool.name not in SHELLS and tool.pattern not in ("", "*")])

    def probe(self) -> None:
        super().probe()
        if self.env.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            raise UsageError("OPENCODE_PURE turns off the plugin through which Ralph follows OpenCode. Unset it.")
        self._users_config()

    def command(self, call: Call) -> list[str]:
        # Without --dir it believes $PWD, and without a title it spends a request on making one up.
        argv = [*self.program, "run", "--format", "json", "--dir", str(call.cwd), "--title", "Ralph"]
        argv += ["--print-logs", "--log-level", "ERROR"]  # some errors are explained only there
        if self.settings.model:
            argv += ["--model", self.settings.model]
        if call.session:
            argv += ["--session", call.session]
        if call.read_only:
            argv += ["--agent", _READER]
        elif self.is_unrestricted:
            argv.append("--auto")
        return argv

    def environment(self, call: Call) -> Mapping[str, str]:
        config = self._users_config()
        options: dict[str, Any] = {"unset": [name for name in _AT_START if name not in self.env]}
        if grants := self.grants(call):
            options["grants"] = _rules(grants)
            _add(config, "permission", "bash", {"*": "deny"})  # so that nothing runs if the plugin does not load
        if call.read_only:
            _add(config, "agent", _READER, {"mode": "primary", "permission": _READ_ONLY})
        _add(config, "experimental", "continue_loop_on_deny", True)  # or one refusal would end the turn
        config["plugin"] = [*config.get("plugin", []), [_PLUGIN.as_uri(), options]]
        return {**_AT_START, **self.env, _CONFIG: json.dumps(config)}

    def _users_config(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.env.get(_CONFIG) or "{}"))
        except (ValueError, TypeError):
            raise UsageError(f"Ralph adds to {_CONFIG}, so it must be a JSON object, without comments.") from None

    def guest(self, call: Call) -> confinement.Guest:
        # Its own database also holds the permissions that the user has granted.
        return super().guest(call)._replace(cached={"OPENCODE_DB": "opencode.db"})

    def credentials(self) -> list[str]:
        return [kind for provider, kind in _CLOUD_PROVIDERS.items() if self.settings.model.startswith(provider)]

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        return OpenCodeReader(call.session, needs_cost=math.isfinite(call.allowance.cost_usd))


def _add(config: dict[str, Any], section: str, key: str, value: object) -> None:
    """Set a key in a section. A single word in place of a section stands for all of its keys."""
    present = config.get(section, {})
    if not isinstance(present, dict):
        present = {"*": present}
    if isinstance(value, dict) and isinstance(present.get(key), dict):
        value = {**present[key], **value}
    config[section] = {**present, key: value}


def _rules(grants: Grants) -> dict[str, list[str]]:
    """Put grants as OpenCode's patterns, in which a final ` *` also stands for no more words."""
    allowed = [f"{prefix} *" for prefix in grants.prefixes]
    allowed += grants.exact
    allowed += [tool.glob for tool in grants.tools if tool.name in SHELLS]
    opened = {tool.name for tool in grants.tools if tool.pattern in ("", "*")}
    return {
        "looking": [f"{program} *" for program in LOOKING],
        "outside": [f"{program}*{sign}*" for program, signs in LOOKING.items() for sign in signs],
        "allowed": allowed,
        "forbidden": [f"{prefix} *" for prefix in grants.forbidden],
        "closed": [own_name for name, own_name in _WEB_TOOLS.items() if name not in opened],
    }


AGENT = OpenCode
