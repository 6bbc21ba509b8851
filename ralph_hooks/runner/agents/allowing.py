"""Telling the agent what it may run, and telling the user how to allow what it was denied."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from ralph_hooks.core.text import listed
from ralph_hooks.runner.agents import permissions, shell_rules
from ralph_hooks.runner.agents.permissions import Grants, Tool

_MOST_NAMED = 40
# A word that means the same in an entry, in a message and in any shell's quotes.
_PLAIN_WORD = r"[\w./:=@+~-]+"
# Programs that do such different things that only one of them is proposed, as in `npm install`.
_HAS_SUBCOMMANDS = (
    r"git|gh|npm|npx|pnpm|yarn|bunx?|deno|pip[\d.x]*|uvx?|poetry|pdm|pipenv|conda|cargo|rustup|go|make|just|mvnw?"
    r"|gradlew?|dotnet|bundle|gem|composer|docker|podman|kubectl|terraform|aws|gcloud|az|apt(-get)?|brew|systemctl"
    r"|python[\d.]*|py|node|ruby|perl|php|(ba|z)?sh|pwsh|sudo|env|xargs"
)
_LEADS_ON = ("-m", "run", "exec", "compose", "pip", "mod", "stash", "branch", "reset", "remote", "worktree", "tag")
# Such a call is denied for its path, and the bare name would open every file on the machine.
_FILE_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Glob", "Grep", "LS")


def briefing(grants: Grants, has_checks: bool, project_tools: Sequence[str]) -> str:
    """Say, for the prompt, what the agent may use."""
    allowed = ["git's everyday subcommands"]
    if has_checks:
        allowed.append("the checks")
    if project_tools:
        allowed.append(listed([f"`{command}`" for command in project_tools], _MOST_NAMED))
    lines = [f"You may edit the project's files, and run these, with more arguments if you like: {', '.join(allowed)}."]
    if grants.tools:
        lines.append(f"The user also allows: {listed([str(tool) for tool in grants.tools], _MOST_NAMED)}.")
    lines.append(
        "Another command may be denied, and with it the whole line that it is in. "
        "Do not work round a denial: if the task needs that command, say that you are blocked."
    )
    return "\n".join(lines)


def confined_briefing(more_folders: Sequence[str]) -> str:
    """Say, for the prompt, what holds under --confine."""
    writable = listed(["the project", *more_folders], _MOST_NAMED)
    return (
        f"You are in a sandbox, where you may run any command. You can write only to {writable} and /tmp, which "
        "is emptied after each turn. So install packages inside the project. "
        "Git's hooks and configuration are read-only, and the user's credentials are hidden. "
        "Do not work round the sandbox: if the task needs more, say that you are blocked."
    )


def missing(grants: Grants, refused: Iterable[Tool]) -> list[str]:
    """Propose the entries of --allowed-tools that would let these calls through."""
    entries = []
    for request in refused:
        if request.name == "Bash":
            entries += [f"Bash({start} *)" for start in _missing_starts(grants, request.pattern)]
        elif re.fullmatch(r"[\w.:-]+", request.name) and request.name not in _FILE_TOOLS:
            entries.append(request.name)
    given = [str(tool) for tool in grants.tools]
    return [entry for entry in dict.fromkeys(entries) if entry not in given]


def _missing_starts(grants: Grants, line: str) -> list[str]:
    without_text = re.sub(r"""(?ms)<<-?\s*['"]?(\w+)['"]?([^\n]*)\n.*?^\s*\1$""", r"\2", line)  # of a here-document
    starts = []
    for part in permissions.parts(without_text.replace("\\\n", " ")):
        command = part.without_redirection
        if part.bare and not shell_rules.is_granted(command, grants) and not shell_rules.only_looks(command):
            variables = command.removesuffix(part.bare)
            starts += [_start(part.bare), _start(part.bare, variables)]
        for inner in permissions.nested(part.bare):
            starts += _missing_starts(grants, inner)
    return [start for start in starts if start and not shell_rules.is_granted(start, grants)]


def _start(command: str, variables: str = "") -> str:
    """Give the words that say what a command does, such as `python3 -m pip install`. Blank if they are not plain."""
    words = list(takewhile(lambda word: re.fullmatch(_PLAIN_WORD, word), command.split()))
    if not words or not all(re.fullmatch(_PLAIN_WORD, word) for word in variables.split()):
        return ""
    count = 1
    if re.fullmatch(_HAS_SUBCOMMANDS, words[0].rpartition("/")[2]):
        count = 2
        while count < len(words) and words[count - 1] in _LEADS_ON:
            count += 1
    return " ".join([*variables.split(), *words[:count]])
