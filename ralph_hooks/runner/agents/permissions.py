"""What an agent may do, apart from how each agent is told so."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import one_line

PUSH = "git push"
# Named one by one: `git *` would take in `git -C . push`, aliases and `git subtree push`.
_GIT = (
    "add am apply bisect blame branch cat-file check-ignore checkout cherry-pick clean commit describe diff fetch grep "
    "init log ls-files ls-tree merge merge-base mv pull rebase reflog remote reset restore rev-list rev-parse revert "
    "rm shortlog show stash status switch tag worktree"
)
GIT = tuple(f"git {name}" for name in _GIT.split())

_TOOL = r"([\w*.:-]+)(?:\(((?:\\.|[^()\\]|\([^()]*\))*)\))?"
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_COMMAND = rf"(?:{_QUOTED}|\$\([^()]*\)|[<>]&|&>|[^;&|()\n])+"
_KEYWORDS = r"^(?:(?:if|then|elif|else|while|until|do|!|\{)\s+)*(?:(?:fi|done|esac|\}|for\s.*|#.*)$)?"
_REDIRECTION = r"""(?:\s*(?:\s\d|&)?[<>]+&?\s*[^\s'"<>]+)+$"""
_ASSIGNMENTS = rf"""^(?:\w+=(?:{_QUOTED}|[^\s'"\\])*\s+)+"""


class Tool(NamedTuple):
    """An entry of --allowed-tools, in Claude Code's syntax."""

    name: str
    pattern: str = ""

    def __str__(self) -> str:
        return f"{self.name}({self.pattern})" if self.pattern else self.name

    @property
    def glob(self) -> str:
        """For Bash, the commands that it stands for. A final ` *` also stands for no more words."""
        return re.sub(r":\*$", " *", self.pattern) or "*"


def tools(listing: str) -> list[Tool]:
    if rest := re.sub(_TOOL, "", listing).replace(",", " ").strip():
        raise UsageError(
            f"--allowed-tools: cannot read '{one_line(listing, 80)}' because of '{one_line(rest, 20)}'. "
            "Write it as in 'Bash(npm *),WebFetch'."
        )
    return [Tool(*found) for found in re.findall(_TOOL, listing)]


def commands(checks: Iterable[str]) -> list[str]:
    """The checks and every simple command in them, since agents judge each part of a compound command."""
    found: dict[str, None] = {}
    for check in checks:
        found[check.strip()] = None
        for part in re.findall(_COMMAND, check, re.DOTALL):
            part = re.sub(_KEYWORDS, "", part.strip())
            plain = re.sub(_REDIRECTION, "", part)
            bare = re.sub(_ASSIGNMENTS, "", plain)
            found.update(dict.fromkeys([part, plain, bare, *commands(_nested(bare))]))
    return list(filter(None, found))


def _nested(command: str) -> list[str]:
    inner = re.findall(r"\$\(([^()]*)\)", re.sub(r"'[^']*'", "", command))
    with suppress(ValueError):
        words = shlex.split(command)
        if len(words) > 2 and re.fullmatch(r"(.*/)?(ba|da|z)?sh", words[0]) and re.fullmatch(r"-\w*c", words[1]):
            inner.append(words[2])
    return inner


def may_push(allowed: Iterable[Tool]) -> bool:
    globs = [tool.glob for tool in allowed if tool.name == "Bash"]
    return any(glob.startswith(PUSH) or fnmatchcase(f"{PUSH} origin", glob) for glob in globs)
