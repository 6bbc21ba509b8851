"""Shorthands for tests of /ralph:loop in the real hosts."""

import json
import os
import shutil
from functools import cache
from unittest import mock

from ralph_hooks.store import Store
from ralph_hooks.views.output import Status
from tests.rig.box import Box, copy_checkout, shared_folder, write


def steps(box, *replies):
    """Answer each request with the next reply. The last one repeats."""
    box.model.script = lambda turn: replies[min(len(box.model.turns), len(replies)) - 1]


def install(box, host, mod=True):
    """Give the box a copy of Ralph that was installed once. test_install.py runs the hosts' installers each time."""
    if host == "gemini":
        (box.home / ".gemini/extensions").mkdir()
        (box.home / ".gemini/extensions/ralph").symlink_to(_gemini_extension())
        return
    installed = _claude_folder(mod)
    shutil.copytree(installed / "plugins", box.home / ".claude/plugins", ignore=shutil.ignore_patterns("cache"))
    change_settings(box, host, **json.loads((installed / "settings.json").read_text()))


@cache
def _gemini_extension():
    """Make the copy that Gemini CLI's installer would."""
    folder = copy_checkout(shared_folder("ralph"))
    write(folder / ".gemini-extension-install.json", {"source": str(folder), "type": "local"})
    return folder


@cache
def _claude_folder(mod):
    """Install with Claude Code's commands, and return the folder in which it has noted that."""
    shared = shared_folder("claude" if mod else "claude without the mod")
    source = copy_checkout(shared / "Zoë's clone")
    if not mod:
        hooks = source / "claude/hooks/hooks.json"
        write(hooks, {"hooks": json.loads(hooks.read_text())["hooks"]})
    with Box() as box:
        box.env["CLAUDE_CONFIG_DIR"] = str(shared / "config")
        box.install("claude", source)
    return shared / "config"


def change_settings(box, host, **settings):
    path = box.home / f".{host}/settings.json"
    write(path, {**json.loads(path.read_text()), **settings})


def ask(box, host, prompt):
    """All that the host shows. Claude Code prints its notices only as events."""
    done = box.ask(host, prompt, *(["--output-format", "stream-json", "--verbose"] if host == "claude" else []))
    return done.stdout + done.stderr


def latest(box, *fields):
    """Read these fields of the newest loop as `ralph status --json` gives them, without starting it."""
    with mock.patch.dict(os.environ, box.env, clear=True), Store() as store:
        status = Status.of([(store.loops(box.project)[0], [])])
    [loop] = json.loads(status.as_json())["loops"]
    return tuple(loop[field] for field in fields)
