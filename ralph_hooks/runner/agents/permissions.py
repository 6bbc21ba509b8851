"""What an agent may do, apart from how each agent is told so.

`Agent.grants` gives a call's `Grants`. Each agent's module only turns them into that agent's own rules.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import one_line

PUSH = "git push"
SHELLS = ("Bash", "PowerShell")  # a Bash entry of --allowed-tools holds for whichever shell the agent has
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
_HOME = ("~", "$HOME")
_OUTSIDE = (*_HOME, " /", "../")
# The programs that are often put beside a test command, each with the signs that it reaches outside the project.
# Claude Code runs them unasked. Ralph grants them to the other agents, in the forms that have none of those signs.
LOOKING = {
    **dict.fromkeys(("cd", "ls", "pwd", "true", "which"), _HOME),  # these open no file
    **dict.fromkeys(("cat", "diff", "echo", "grep", "head", "tail", "wc"), _OUTSIDE),
}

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


class Grants(NamedTuple):
    """What one call may do, besides reading and editing the project's files."""

    prefixes: list[str]  # commands that may run with any further words; plain text, not patterns
    exact: list[str]  # commands that may run only as they are
    tools: list[Tool]  # the entries of --allowed-tools
    forbidden: list[str]  # prefixes that may not run, whatever else allows them


def grants(allowed: list[Tool], needed: Iterable[str]) -> Grants:
    """Grant git, the entries of --allowed-tools, and the shell lines that are `needed`, such as the checks."""
    forbidden = [] if may_push(allowed) else [PUSH]
    return Grants([*GIT, *commands(needed)], list(GIT_EXACT), allowed, forbidden)


def request(tool: str, arguments: Mapping[str, Any]) -> Tool:
    """Describe a tool call as an entry: a shell call as Bash with its whole line, and any other by its name."""
    command = arguments.get("command")
    return Tool("Bash", command) if isinstance(command, str) else Tool(tool)


def tools(listing: str) -> list[Tool]:
    """Read the value of --allowed-tools."""
    if rest := re.sub(_TOOL, "", listing).replace(",", " ").strip():
        raise UsageError(
            f"--allowed-tools: cannot read '{one_line(listing, 80)}' because of '{one_line(rest, 20)}'. "
            "Write it as in 'Bash(npm *),WebFetch'."
        )
    return [Tool(*found) for found in re.findall(_TOOL, listing)]


class Part(NamedTuple):
    """One simple command of a shell line."""

    written: str
    without_redirection: str
    bare: str  # without the variables that are set before it, either


def parts(line: str) -> list[Part]:
    found = []
    for part in re.findall(_COMMAND, line, re.DOTALL):
        written = re.sub(_KEYWORDS, "", part.strip())
        without_redirection = re.sub(_REDIRECTION, "", written)
        found.append(Part(written, without_redirection, re.sub(_ASSIGNMENTS, "", without_redirection)))
    return found


def commands(lines: Iterable[str]) -> list[str]:
    """List shell lines and every simple command in them, since agents judge each part of a compound command."""
    found = []
    for line in lines:
        found.append(line.strip())
        for part in parts(line):
            found += [*part, *commands(nested(part.bare))]
    return [command for command in dict.fromkeys(found) if command]


def nested(command: str) -> list[str]:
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
    globs = [tool.glob for tool in allowed if tool.name in SHELLS]
    return any(glob.startswith(PUSH) or fnmatchcase(f"{PUSH} origin", glob) for glob in globs)
