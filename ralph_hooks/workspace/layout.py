"""Ralph's files in a project, and the files that must not be shown or committed."""

from __future__ import annotations

import re
from pathlib import Path

from ralph_hooks.core.model import Loop
from ralph_hooks.core.prompt import PROGRESS_FILE as PROGRESS_FILE
from ralph_hooks.core.text import decode

FOLDER = ".ralph"
PROMPT = ".ralph/PROMPT.md"
PLAN = ".ralph/fix_plan.md"
GUIDES = (".ralph/AGENT.md", ".ralph/specs/", "AGENT.md", "specs/")
STATUS = ".ralph/status.json"
LIVE_LOG = ".ralph/live.log"
LOGS = ".ralph/logs"
RUN_LOG = ".ralph/logs/ralph.log"
IGNORE = ".ralph/.gitignore"
RESCUED = ".ralph-rescued"  # the ending of a copy that `ralph rescue` puts beside a file
_RUN_FILES = ("/status.json", "/live.log*", "/logs/")

_NOTES = {
    f"{owner}{stem}.{ending}"
    for owner in ("", "claude-", "claude_", "ralph-", "ralph_", "agent-", "agent_")
    for stem in ("progress", "activity", "scratchpad")
    for ending in ("txt", "md", "log")
}
_SECRET = (
    r"\.env(\..*)?|.*\.env|\.envrc|.*\.(pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate)|id_(rsa|dsa|ecdsa|ed25519)[^.]*"
    r"|\.netrc|_netrc|\.pypirc|\.npmrc|\.pgpass|\.htpasswd|\.git-credentials|credentials"
    r"|(.*[._-])?(secrets?|credentials|service[_-]?account)\.(json|ya?ml|toml|txt|ini)"
)


def output_root(home: Path, run: Loop) -> Path:
    """Give the folder whose .ralph/ has the agent's output. A reviewer that searches the project must not find that."""
    return private_output_root(home, run) if run.settings.review else Path(run.project)


def private_output_root(home: Path, run: Loop) -> Path:
    return home / "output" / run.id


def iteration_log(loop_id: str, number: int) -> str:
    return f"{LOGS}/{loop_id}-{number:04}.log"


def ignore_rules(present: bytes | None) -> bytes:
    """Return what IGNORE must hold for the run's files to stay out of git, given what it holds now."""
    if not present:  # one that we make ignores itself too
        return "\n".join([*_RUN_FILES, "/.gitignore", ""]).encode()
    lines = decode(present).splitlines()
    missing = [rule for rule in _RUN_FILES if rule not in lines]
    if not missing:
        return present
    return "\n".join([*lines, *missing, ""]).encode()


def is_own(path: str) -> bool:
    """Say whether Ralph itself writes a file. Those are never the agent's progress, and no rollback touches them."""
    return path in (PROGRESS_FILE, STATUS, IGNORE) or path.startswith((LIVE_LOG, f"{LOGS}/"))


def is_notes(path: str) -> bool:
    """Say whether a file is where an agent keeps notes for itself. Those are not its work."""
    return path == GUIDES[0] or path.rpartition("/")[2].lower() in _NOTES


def is_secret(path: str) -> bool:
    """Say whether a file's name suggests that it holds a key or a password."""
    name = path.rpartition("/")[2].lower()
    if name.endswith((".example", ".sample", ".template")):
        return False
    return name.endswith(RESCUED) or bool(re.fullmatch(_SECRET, name, re.DOTALL))
