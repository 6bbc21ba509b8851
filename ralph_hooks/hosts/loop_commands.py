"""The slash commands for looking at a loop's work and undoing it. Each runs the same code as the terminal's."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Callable
from typing import NoReturn

from ralph_hooks.core import messages
from ralph_hooks.core.commands import respelt_for_host
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import code_span, one_line, visible
from ralph_hooks.engine import approval, branch_commits, history, rescue
from ralph_hooks.hosts.conversation import Conversation
from ralph_hooks.reports import changes, lines, overview, rollback
from ralph_hooks.store import lookup
from ralph_hooks.system.crashes import describe

_LONGEST_DIFF = 20_000  # characters; a host's screen has no pager


def answer(conversation: Conversation, name: str, typed: str) -> str:
    """Carry out a command, and return what to show. No failure may let the prompt through to the model."""
    try:
        text = visible(_FUNCTIONS[name](conversation, _split(typed)))
    except Exception as error:
        return respelt_for_host(f"Ralph: {visible(describe(error))}")
    if name != "diff":  # which shows the user's own files
        text = respelt_for_host(text)
    if conversation.owner.driver == "gemini":
        return "\n".join(_literal_in_gemini(line) for line in text.split("\n"))
    return text


def _literal_in_gemini(line: str) -> str:
    """Gemini CLI reads a hook's answer as inline Markdown and LaTeX, and would show `a * b * c` without its stars."""
    if not re.search(r"[*`~$\\]|\]\(|<u>|\b_", line):
        return line
    content = line.strip()
    return line.replace(content, code_span(content), 1)


def _diff(conversation: Conversation, words: list[str]) -> str:
    dashes = words.index("--") if "--" in words else len(words)
    parser = _Parser("diff")
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--stat", action="store_true")
    parser.add_argument("--task", default="")
    given = parser.read(words[:dashes])
    request = changes.read_request(given.arguments, words[dashes + 1 :], given.task, given.stat)
    loop = _loop(conversation, given.loop)

    shown = changes.show(conversation.store, loop, request, conversation.project, 2 * _LONGEST_DIFF)
    text = lines.plain(shown)
    if len(text) > _LONGEST_DIFF:
        whole_lines = text[:_LONGEST_DIFF].rpartition("\n")[0]
        text = f"{whole_lines}\nThe rest is too long to show. `/ralph:diff --stat` lists the files; name one to see it."
    return f"Ralph: the changes of loop {loop.id}. {changes.caveat(loop)}".rstrip() + f"\n{text}"


def _report(conversation: Conversation, words: list[str]) -> str:
    parser = _Parser("report")
    parser.add_argument("id", nargs="?", default="")
    given = parser.read(words)
    loop = _loop(conversation, given.id or given.loop)
    return lines.plain(overview.show(conversation.store, loop, conversation.owner.driver)).strip()


def _rollback(conversation: Conversation, words: list[str]) -> str:
    """It asks nothing first, since a rollback can be undone."""
    parser = _Parser("rollback")
    parser.add_argument("name", nargs="?", default="")
    given = parser.read(words)
    store = conversation.store
    host = conversation.owner.driver
    loop = _loop(conversation, rollback.loop_named_by(given.name) or given.loop)
    if not given.name:
        return rollback.choices(store, loop, host)
    target = history.find(store, loop, given.name)
    history.require_stopped(store, loop)
    return rollback.carry_out(store, loop, target, host)


def _rescue(conversation: Conversation, words: list[str]) -> str:
    """It asks nothing first, since a rescue replaces nothing that git does not have."""
    loop = _loop(conversation, _Parser("rescue").read(words).loop)
    report = rescue.preview(conversation.store, loop)
    if not report.is_complete:
        report = rescue.rescue(conversation.store, loop)
    return "\n".join(report.lines)


def _approve(conversation: Conversation, words: list[str]) -> str:
    """Where the loop's ending has shown the changes, typing the command is the yes. Otherwise they are shown first."""
    given = _Parser("approve").read(words)
    loop = _loop(conversation, given.loop)
    if loop.ending.detail_kind != "diff" and not given.yes:
        command = f"/ralph:approve --loop {loop.id} --yes"
        return f"{approval.describe(loop)}\nNothing is approved yet. To approve these changes, type `{command}`."
    return messages.ending(approval.approve(conversation.store, loop))


_FUNCTIONS: dict[str, Callable[[Conversation, list[str]], str]] = {
    "diff": _diff,
    "report": _report,
    "rollback": _rollback,
    "rescue": _rescue,
    "approve": _approve,
}


class _Parser(argparse.ArgumentParser):
    """Reads a command's words. It raises UsageError where argparse would print and exit."""

    def __init__(self, name: str) -> None:
        super().__init__(prog=f"/ralph:{name}", add_help=False, allow_abbrev=False)
        self.add_argument("--loop", default="")
        self.add_argument("-y", "--yes", action="store_true")  # as in a terminal, though only an approval needs it

    def read(self, words: list[str]) -> argparse.Namespace:
        return self.parse_intermixed_args(words)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {one_line(message)}. /ralph:help shows what it takes.")


def _split(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError as error:
        raise UsageError(f"Cannot read '{one_line(typed, 60)}': {error}. Put it in double quotes.") from None


def _loop(conversation: Conversation, loop_id: str) -> Loop:
    loop = lookup.choose(conversation.store, conversation.project, loop_id)
    branch_commits.catch_up_on_judged_work(conversation.store, loop)
    return loop
