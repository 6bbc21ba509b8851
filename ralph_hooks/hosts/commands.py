"""The slash commands. Python carries each out from the prompt hook, and only loop and resume reach the model."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ralph_hooks import engine
from ralph_hooks.core import grammar, messages
from ralph_hooks.core.commands import respelt_for_host
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import SETTINGS, Setting
from ralph_hooks.core.step import Step
from ralph_hooks.hosts import loop_commands
from ralph_hooks.hosts.conversation import Conversation, Reply
from ralph_hooks.reports import status
from ralph_hooks.store import lookup

_LOOPS_IN_STATUS = 5
_HELP = """\
Ralph gives the agent one task again and again, with a cleared context, until it is done.
  /ralph:loop "task" [options]   start; try /ralph:loop "make the tests pass" --verify auto
  /ralph:status                  show this project's loops
  /ralph:cancel [ID]             end the loop (press Esc first if the agent is working)
  /ralph:resume [ID] [limits]    carry on a paused or ended loop
  /ralph:report [ID]             say whether the result can be trusted, and why
  /ralph:diff [N] [PATH...]      show the loop's changes, or iteration N's; also --stat and --task TASK
  /ralph:rollback [N]            put the files back as they were after iteration N (0: before the loop)
  /ralph:rescue                  bring back the branches, stashes and ignored files that the loop destroyed
  /ralph:approve                 accept the changes to tests that the loop's ending showed
From report on, --loop ID names a loop other than the project's latest. Only loop and resume call the model.
Gemini CLI labels the others' answers "Agent execution blocked" and "This request failed". Nothing has failed:
that is how it shows a prompt that a hook has answered.
A command that is written `ralph ...` is for a terminal, and needs Ralph's Python package.
Any other prompt ends the loop. Options stand before or after the task:"""


class Command(NamedTuple):
    name: str
    arguments: str  # as they were typed


class Request(NamedTuple):
    """What a command's function is given."""

    conversation: Conversation
    arguments: str
    longest_task: int  # the bytes that this host passes on whole


def find(prompt: str) -> Command | None:
    """Find a command in a prompt: as it was typed, or after the text of Gemini's command file."""
    names = "|".join(_FUNCTIONS)
    as_typed = rf"\s*/ralph:({names})(?!\S)"
    as_expanded = rf"\[ralph:({names})\][^\n]*(?:\n\n\s*/\S+)?"
    found = re.match(as_typed, prompt) or re.match(as_expanded, prompt)
    if not found:
        return None
    return Command(found[1], prompt[found.end() :])


def run(conversation: Conversation, command: Command, longest_task: int) -> Reply:
    try:
        return _FUNCTIONS[command.name](Request(conversation, command.arguments, longest_task))
    except UsageError as error:
        return _answer(f"Ralph: {error}")


def _loop(request: Request) -> Reply:
    conversation = request.conversation
    _require_owner(conversation)

    def has_measure() -> bool:
        return bool(engine.configure(conversation.project, {}, runner=False).settings.measure)

    arguments = grammar.parse(request.arguments, has_measure=has_measure)
    draft = engine.draft(
        conversation.project, arguments.task, arguments.options, conversation.owner.driver, request.longest_task
    )
    draft.config.notices.extend(arguments.notices)
    return _begin(conversation, draft.loop, lambda: engine.start(conversation.store, draft, conversation.owner))


def _resume(request: Request) -> Reply:
    conversation = request.conversation
    _require_owner(conversation)
    options = [setting for setting in _loop_options() if setting.resumable]
    arguments = grammar.parse(request.arguments, options, takes_task=False)
    if not re.fullmatch(r"\w*", arguments.task):
        names = ", ".join(setting.option for setting in options)
        raise UsageError(f"/ralph:resume takes only a loop's id and {names}.")
    loop = _choose_loop(conversation, arguments.task)
    if loop.user_folder != str(conversation.project):
        raise UsageError(f"Loop {loop.id} belongs to {loop.user_folder}. Resume it from there.")
    if len(loop.task.encode(errors="replace")) > request.longest_task:
        raise UsageError(f"This host would cut the task of loop {loop.id}. Run `ralph resume` in a terminal.")
    return _begin(
        conversation,
        loop,
        lambda: engine.resume(
            conversation.store, loop, arguments.options, conversation.owner, longest_task=request.longest_task
        ),
    )


def _cancel(request: Request) -> Reply:
    conversation = request.conversation
    loop_id = request.arguments.strip()
    loop = _choose_loop(conversation, loop_id)
    own_loop = conversation.loop()
    if loop.active and not loop_id and loop.owner != conversation.owner.name:
        raise UsageError(f"This conversation has no loop. To end the one running elsewhere: /ralph:cancel {loop.id}")
    loop = engine.cancel(conversation.store, loop.id)
    if own_loop and own_loop.id == loop.id:
        return conversation.announce_end(engine.settle(conversation.store, loop))._replace(refuse=True)
    return _answer(messages.ending(loop))


def _status(request: Request) -> Reply:
    conversation = request.conversation
    recovery_note = engine.recover(conversation.store, conversation.project)
    loops = conversation.store.loops(conversation.project, _LOOPS_IN_STATUS)
    if loops:
        lines = ["Ralph's loops here, newest first:", *(status.summary(conversation.store, loop) for loop in loops)]
    else:
        lines = ["Ralph: no loop has run here. /ralph:help says how."]
    if recovery_note:
        lines.append(recovery_note)
    return _answer(respelt_for_host("\n".join(lines)))


def _loop_command(name: str, request: Request) -> Reply:
    return _answer(loop_commands.answer(request.conversation, name, request.arguments))


def _help(request: Request) -> Reply:
    return _answer(help_text())


def help_text() -> str:
    lines = [_HELP]
    for setting in _loop_options():
        usage = f"{setting.option} {setting.kind.metavar}"
        line = f"  {usage:27} {setting.help}"
        if setting.default:
            line += f" Default: {setting.kind.show(setting.default)}."
        lines.append(line)
    return "\n".join(lines)


_FUNCTIONS: dict[str, Callable[[Request], Reply]] = {
    "loop": _loop,
    "resume": _resume,
    "cancel": _cancel,
    "status": _status,
    "report": partial(_loop_command, "report"),
    "diff": partial(_loop_command, "diff"),
    "rollback": partial(_loop_command, "rollback"),
    "rescue": partial(_loop_command, "rescue"),
    "approve": partial(_loop_command, "approve"),
    "help": _help,
}


def _answer(text: str) -> Reply:
    """Answer the user without calling the model."""
    return Reply((text,), refuse=True)


def _require_owner(conversation: Conversation) -> None:
    if not conversation.owner.name:
        raise UsageError("This host did not say which conversation this is, so no loop can start. Update the host.")


def _begin(conversation: Conversation, loop: Loop, start: Callable[[], Step]) -> Reply:
    """Start or resume a loop. Another loop that this conversation has must make way first."""
    old = conversation.loop()
    made_way = Reply()
    if old and old.active and old.id != loop.id:
        made_way = conversation.supersede(old)
    try:
        reply = conversation.begin(start())
    except UsageError as error:
        reply = _answer(f"Ralph: {error}")._replace(ended=made_way.ended)
    return reply.preceded_by(*made_way.lines)


def _loop_options() -> list[Setting[Any]]:
    return [setting for setting in SETTINGS.values() if setting.scope == "loop" and setting.option]


def _choose_loop(conversation: Conversation, loop_id: str) -> Loop:
    """Find the loop that a command is about. This conversation's latest comes before others in the same folder."""
    own = conversation.store.latest_of(conversation.owner.name)
    if own and not loop_id and own.state != "done":
        return own
    return lookup.choose(conversation.store, conversation.project, loop_id)
