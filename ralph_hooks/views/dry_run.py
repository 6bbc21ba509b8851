"""`ralph run --dry-run`: what a run would do. Nothing is started, not even to ask an agent's version."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any

from ralph_hooks import engine
from ralph_hooks.core.settings import SETTINGS
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import trust
from ralph_hooks.runner import agents
from ralph_hooks.runner.driver import call_for
from ralph_hooks.store import Store


def _facts(store: Store, draft: engine.Draft) -> dict[str, Any]:
    loop, project = draft.loop, Path(draft.loop.project)
    agent, call = agents.choose(loop.settings, probe=False, root=project), call_for(loop)
    return {
        "settings": {
            name: {"value": getattr(loop.settings, name), "source": draft.config.sources.get(name, "default")}
            for name, setting in SETTINGS.items()
            if setting.scope != "init"
        },
        "notices": [*draft.config.notices, *agent.notices],
        "needs_approval": trust.unapproved(store, project, draft.approvals),
        "command": agent.command(call),
        "prompt": call.prompt,
    }


def as_json(store: Store, draft: engine.Draft) -> str:
    return json.dumps(_facts(store, draft))


def as_text(store: Store, draft: engine.Draft) -> str:
    facts, lines = _facts(store, draft), ["Settings"]
    for name, given in facts["settings"].items():
        if given["value"] or given["source"] != "default":
            setting = SETTINGS[name]
            value = one_line(setting.kind.show(given["value"]), 300)
            lines.append(f"  {setting.option or setting.key:32}{value}  ({given['source']})")
    lines += facts["notices"]
    if facts["needs_approval"]:
        lines += ["", "Needs your approval (--trust)", trust.listing(facts["needs_approval"])]
    return "\n".join(
        [*lines, "", "Command", f"  {shlex.join(facts['command'])}", "", "Prompt, on its stdin", facts["prompt"]]
    )
