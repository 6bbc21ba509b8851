"""Shorthands for tests of /ralph:loop in the real hosts."""

import json

from tests.rig.box import copy_checkout, write


def steps(box, *replies):
    """Answer each request with the next reply. The last one repeats."""
    box.model.script = lambda turn: replies[min(len(box.model.turns), len(replies)) - 1]


def install(box, host, mod=True):
    if host == "gemini":  # its installer takes seconds to make this same copy, and test_install.py runs it
        folder = copy_checkout(box.home / ".gemini/extensions/ralph")
        write(folder / ".gemini-extension-install.json", {"source": str(folder), "type": "local"})
        return
    source = copy_checkout(box.root / "Zoë's clone")
    if not mod:
        hooks = source / "claude/hooks/hooks.json"
        write(hooks, {"hooks": json.loads(hooks.read_text())["hooks"]})
    box.install(host, source)


def ask(box, host, prompt):
    """All that the host shows. Claude Code prints its notices only as events."""
    done = box.ask(host, prompt, *(["--output-format", "stream-json", "--verbose"] if host == "claude" else []))
    return done.stdout + done.stderr


def latest(box, *fields):
    loop = box.loops()[0]
    return tuple(loop[field] for field in fields)
