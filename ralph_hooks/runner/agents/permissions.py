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
_SUBCOMMANDS = (
    "add am apply bisect blame cat-file check-ignore checkout cherry-pick commit describe diff fetch grep init log "
    "ls-files ls-tree merge merge-base mv pull restore rev-list rev-parse revert rm shortlog show status switch"
)
# Other forms of these subcommands delete ignored files, branches, stashes, commits or another worktree's files.
# So do `git clean` and `git rebase`, which are not granted in any form.
_HARMLESS_FORMS = (
    *("branch --list", "branch --show-current", "tag --list", "worktree list"),
    *("reflog show", "remote get-url", "remote show", "reset HEAD", "reset --"),
    *("stash apply", "stash list", "stash pop", "stash push", "stash show"),
)
_HARMLESS_ALONE = ("branch", "branch -a", "branch -v", "reflog", "remote", "remote -v", "reset", "stash", "tag")
# The git commands that an agent may run by default: these with any further words,
GIT = tuple(f"git {start}" for start in (*_SUBCOMMANDS.split(), *_HARMLESS_FORMS))
# and these with none.
GIT_EXACT = tuple(f"git {command}" for command in _HARMLESS_ALONE)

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
        """For Bash, give the commands that it stands for. A final ` *` also stands for no more words."""
        return re.sub(r":\*$", " *", self.pattern) or "*"


def tools(listing: str) -> list[Tool]:
    """Read the value of --allowed-tools."""
    if rest := re.sub(_TOOL, "", listing).replace(",", " ").strip():
        raise UsageError(
            f"--allowed-tools: cannot read '{one_line(listing, 80)}' because of '{one_line(rest, 20)}'. "
            "Write it as in 'Bash(npm *),WebFetch'."
        )
    return [Tool(*found) for found in re.findall(_TOOL, listing)]


def commands(checks: Iterable[str]) -> list[str]:
    """List the checks and every simple command in them, since agents judge each part of a compound command."""
    found = []
    for check in checks:
        found.append(check.strip())
        for part in re.findall(_COMMAND, check, re.DOTALL):
            simple = re.sub(_KEYWORDS, "", part.strip())
            without_redirection = re.sub(_REDIRECTION, "", simple)
            bare = re.sub(_ASSIGNMENTS, "", without_redirection)
            found += [simple, without_redirection, bare, *commands(_nested(bare))]
    return [command for command in dict.fromkeys(found) if command]


def _nested(command: str) -> list[str]:
    """List the commands inside one: those in `$(...)`, and the script of `sh -c`."""
    without_literals = re.sub(r"'[^']*'", "", command)
    inner = re.findall(r"\$\(([^()]*)\)", without_literals)
    with suppress(ValueError):
        program, option, script, *_ = shlex.split(command)
        if re.fullmatch(r"(.*/)?(ba|da|z)?sh", program) and re.fullmatch(r"-\w*c", option):
            inner.append(script)
    return inner


def may_push(allowed: Iterable[Tool]) -> bool:
    """Say whether the user has allowed `git push`."""
    globs = [tool.glob for tool in allowed if tool.name == "Bash"]
    return any(glob.startswith(PUSH) or fnmatchcase(f"{PUSH} origin", glob) for glob in globs)
