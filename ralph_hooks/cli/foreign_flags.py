"""The flags of frankbria/ralph-claude-code that Ralph does not have, each refused with our way of doing it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import one_line

_QUEUE = (
    "A plan is Ralph's queue: `ralph init --from github --label LABEL` makes one from issues, `ralph tasks` shows it, "
    "`ralph tasks drop ID` removes a task, and `ralph` or `ralph resume` works through it."
)
_SANDBOX = (
    "Ralph starts no container or cloud sandbox, and it will not run unprotected instead. Use --confine on Linux, "
    "--sandbox alone for the agent's own sandbox, or run Ralph inside your container."
)
_OUR_WAY = {
    r"queue|--queue-[\w-]+|--(process|resume)-queue|--halt-on-failure": _QUEUE,
    r"--github-[\w-]+": "`ralph init --from github --label LABEL` makes a plan from issues.",
    r"--(create|draft)-pr|--link-issue": "`ralph run --branch NAME --pr` opens a pull request.",
    r"--comment-(progress|interval)|--auto-close|--close-summary|--create-followups|--(followup|add)-label": (
        "Ralph writes to no issue. `ralph report` gives a summary that you can post."
    ),
    r"--sandbox[- ][\w-]+": _SANDBOX,
    r"--sync-[\w-]+": "Ralph works on the files in place, so there is nothing to sync. --branch NAME works apart.",
}
_SANDBOX_PROVIDERS = ("docker", "e2b")


def refuse(args: Sequence[str]) -> None:
    """Refuse a command line that has such a flag. Left alone, `--sandbox docker` would make "docker" the task."""
    for flag in _flags(args):
        for pattern, our_way in _OUR_WAY.items():
            if re.fullmatch(pattern, flag):
                raise UsageError(
                    f"`{one_line(flag, 60)}` belongs to frankbria/ralph-claude-code, and not to Ralph. {our_way}"
                )


def _flags(args: Sequence[str]) -> list[str]:
    """Return the command, and the name of each long option. --sandbox comes with the provider that follows it."""
    if "--" in args:
        args = args[: args.index("--")]
    flags = list(args[:1])
    for word, following in zip(args, [*args[1:], ""], strict=False):
        name, _, value = word.partition("=")
        provider = (value or following).lower()
        if name == "--sandbox" and provider in _SANDBOX_PROVIDERS:
            flags.append(f"{name} {provider}")
        elif name.startswith("--") and " " not in name:
            flags.append(name)
    return flags
