"""The slash commands. Python carries each out from the prompt hook; only loop and resume reach the model."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ralph_hooks import engine
from ralph_hooks.core import messages
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.core.rules import Step
from ralph_hooks.core.settings import SETTINGS, Setting
from ralph_hooks.hosts.conversation import Conversation, Reply
from ralph_hooks.store import lookup

_NAMES = "loop|cancel|status|resume|help"
_STATUS_SHOWN = 5


def find(prompt: str) -> tuple[str, str] | None:
    """A command's name and arguments: as typed, or after the text of Gemini's command file."""
    if typed := re.match(rf"\s*/ralph:({_NAMES})(?!\S)", prompt):
        return typed[1], prompt[typed.end() :]
    if expanded := re.match(rf"\[ralph:({_NAMES})\][^\n]*(?:\n\n\s*/\S+)?", prompt):
        return expanded[1], prompt[expanded.end() :]
    return None


def run(conversation: Conversation, name: str, arguments: str, longest_task: int) -> Reply:
    try:
        if name == "loop":
            return _loop(conversation, arguments, longest_task)
        if name == "resume":
            return _resume(conversation, arguments, longest_task)
        if name == "cancel":
            return _cancel(conversation, arguments.strip())
        return Reply((_status(conversation) if name == "status" else help_text(),), refuse=True)
    except UsageError as error:
        return Reply((f"Ralph: {error}",), refuse=True)


def _require_owner(conversation: Conversation) -> None:
    if not conversation.owner.name:
        raise UsageError("This host did not say which conversation this is, so no loop can start. Update the host.")


def _begin(conversation: Conversation, loop: Loop, begin: Callable[[], Step]) -> Reply:
    """Another loop that this conversation has must make way first."""
    old = conversation.loop()
    made_way = conversation.user_prompt(old) if old and old.active and old.id != loop.id else Reply()
    try:
        reply = conversation.began(begin())
    except UsageError as error:
        reply = Reply((f"Ralph: {error}",), refuse=True, over=made_way.over)
    return reply._replace(lines=(*made_way.lines, *reply.lines))


def _loop(conversation: Conversation, typed: str, longest_task: int) -> Reply:
    from ralph_hooks.core import grammar

    _require_owner(conversation)
    arguments = grammar.parse(typed)
    draft = engine.draft(
        conversation.project, arguments.task, arguments.options, conversation.owner.driver, longest_task
    )
    draft.config.notices.extend(arguments.notices)
    return _begin(conversation, draft.loop, lambda: engine.start(conversation.store, draft, conversation.owner))


def _options(resumable: bool) -> list[Setting[Any]]:
    return [s for s in SETTINGS.values() if s.scope == "loop" and s.option and (s.resumable or not resumable)]


def _chosen(conversation: Conversation, loop_id: str) -> Loop:
    """This conversation's own latest loop comes before those of others in the same folder."""
    store = conversation.store
    own = store.latest_of(conversation.owner.name)
    if own and not loop_id and own.state != "done":
        return own
    return lookup.choose(store, conversation.project, loop_id)


def _resume(conversation: Conversation, typed: str, longest_task: int) -> Reply:
    from ralph_hooks.core import grammar

    _require_owner(conversation)
    arguments = grammar.parse(typed, _options(resumable=True))
    if not re.fullmatch(r"\w*", arguments.task):
        names = ", ".join(setting.option for setting in _options(resumable=True))
        raise UsageError(f"/ralph:resume takes only a loop's id and {names}. To add a note, use `ralph steer`.")
    loop = _chosen(conversation, arguments.task)
    if loop.project != str(conversation.project):
        raise UsageError(f"Loop {loop.id} belongs to {loop.project}. Resume it from there.")
    if len(loop.task.encode(errors="replace")) > longest_task:
        raise UsageError(f"This host would cut the task of loop {loop.id}. Run `ralph resume` in a terminal.")
    return _begin(
        conversation, loop, lambda: engine.resume(conversation.store, loop, arguments.options, conversation.owner)
    )


def _cancel(conversation: Conversation, loop_id: str) -> Reply:
    loop, own = _chosen(conversation, loop_id), conversation.loop()
    if loop.active and not loop_id and loop.owner != conversation.owner.name:
        raise UsageError(f"This conversation has no loop. To end the one running elsewhere: /ralph:cancel {loop.id}")
    loop = engine.cancel(conversation.store, loop.id)
    if own and own.id == loop.id:
        return conversation.over(engine.settle(conversation.store, loop))._replace(refuse=True)
    return Reply((messages.ending(loop),), refuse=True)


def _status(conversation: Conversation) -> str:
    recovered = engine.recover(conversation.store, conversation.project)
    loops = conversation.store.loops(conversation.project, _STATUS_SHOWN)
    heading = "Ralph's loops here, newest first:" if loops else "Ralph: no loop has run here. /ralph:help says how."
    return "\n".join(filter(None, [heading, *map(messages.status, loops), recovered]))


def help_text() -> str:
    options = []
    for setting in _options(resumable=False):
        default = f" Default: {setting.kind.show(setting.default)}." if setting.default else ""
        options.append(f"  {f'{setting.option} {setting.kind.metavar}':28}{setting.help}{default}")
    return "\n".join(
        [
            "Ralph gives the agent one task again and again, with a cleared context, until it is done.",
            '  /ralph:loop "task" [options]   start; try /ralph:loop "make the tests pass" --verify auto',
            "  /ralph:status                  show this project's loops",
            "  /ralph:cancel [ID]             end the loop (press Esc first if the agent is working)",
            "  /ralph:resume [ID] [limits]    carry on a paused or ended loop",
            "Any other prompt ends the loop. Options stand before or after the task:",
            *options,
        ]
    )
