"""`ralph run --dry-run`: what a run would do. Nothing is started, not even to ask an agent's version."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks import engine
from ralph_hooks.core.settings import SETTINGS
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import trust
from ralph_hooks.runner import agents
from ralph_hooks.runner.driver import call_for
from ralph_hooks.store import Store


class _Preview(NamedTuple):
    """The fields are the keys of the JSON."""

    settings: dict[str, dict[str, Any]]  # each setting's value and source
    notices: list[str]
    needs_approval: list[str]
    command: list[str]
    prompt: str


def _preview(store: Store, draft: engine.Draft) -> _Preview:
    loop = draft.loop
    project = Path(loop.project)
    agent = agents.choose(loop.settings, probe=False, root=project)
    call = call_for(loop, agent)
    settings = {
        name: {"value": getattr(loop.settings, name), "source": draft.config.sources.get(name, "default")}
        for name, setting in SETTINGS.items()
        if setting.scope != "init"
    }
    return _Preview(
        settings=settings,
        notices=[*draft.config.notices, *agent.notices],
        needs_approval=trust.unapproved(store, project, draft.approvals),
        command=agent.command(call),
        prompt=call.prompt,
    )


def as_json(store: Store, draft: engine.Draft) -> str:
    return json.dumps(_preview(store, draft)._asdict())


def as_text(store: Store, draft: engine.Draft) -> str:
    preview = _preview(store, draft)
    lines = ["Settings"]
    for name, given in preview.settings.items():
        if given["value"] or given["source"] != "default":
            setting = SETTINGS[name]
            value = one_line(setting.kind.show(given["value"]), 300)
            lines.append(f"  {setting.option or setting.key:32}{value}  ({given['source']})")
    lines += preview.notices
    if preview.needs_approval:
        lines += ["", "Needs your approval (--trust)", trust.listing(preview.needs_approval)]
    lines += ["", "Command", f"  {shlex.join(preview.command)}"]
    lines += ["", "Prompt, on its stdin", preview.prompt]
    return "\n".join(lines)
