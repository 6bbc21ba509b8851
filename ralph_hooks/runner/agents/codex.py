"""How Codex is started, and what its `exec --json` output means."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ralph_hooks.core.model import Fault
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.events import EventReader, Journal
from ralph_hooks.runner.agents.host import Host


class Codex(Host):
    name = "codex"
    title = "Codex"
    package = "@openai/codex"
    oldest = "0.100.0"

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        if settings.allowed_tools:
            self.notices.append("--allowed-tools has no effect on Codex, which may run any command inside its sandbox.")

    def command(self, call: Call) -> list[str]:
        settings = self.settings
        argv = [*self.program, "exec", "--json", "--skip-git-repo-check"]
        if settings.model:
            argv += ["--model", settings.model]
        if call.read_only:
            argv += ["--config", "approval_policy=never", "--sandbox", "read-only", "--disable", "shell_tool"]
        elif settings.yolo and not settings.sandbox:
            argv.append("--dangerously-bypass-approvals-and-sandbox")
        else:
            argv += ["--config", "approval_policy=never", "--sandbox", "workspace-write"]
            for folder in _git_folders(call.cwd):  # read-only otherwise, so that a commit fails
                argv += ["--add-dir", str(folder)]
        return [*argv, "resume", call.session, "-"] if call.session else [*argv, "-"]

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        home = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))
        return CodexReader(call.session, home / "sessions")


def _git_folders(cwd: Path) -> list[Path]:
    """Where git writes: a worktree or submodule keeps only a pointer in `.git`."""
    for folder in (cwd.absolute(), *cwd.absolute().parents):
        if (folder / ".git/HEAD").is_file():
            return [folder / ".git"]
        with suppress(OSError, ValueError):
            own = (folder / (folder / ".git").read_text("utf-8").removeprefix("gitdir:").strip()).resolve()
            # The agent can rewrite the pointer, and must not gain just any folder by it.
            if (own / "HEAD").is_file() and ".git" in (part[-4:] for part in own.parts):
                return [own, own.parents[1]] if own.parent.name == "worktrees" else [own]
    return []


class Usage(BaseModel):
    input_tokens: int = 0  # with the cached ones
    cached_input_tokens: int = 0
    output_tokens: int = 0


class Change(BaseModel):
    path: str = ""


class Item(BaseModel):
    type: str
    text: str = ""
    command: str = ""
    status: str = ""
    tool: str = ""
    query: str = ""
    changes: list[Change] = []


class ItemEvent(BaseModel):
    type: Literal["item.started", "item.completed"]
    item: Item


class Started(BaseModel):
    type: Literal["thread.started"]
    thread_id: str


class Completed(BaseModel):
    type: Literal["turn.completed"]
    usage: Usage = Usage()  # of the whole conversation


class Problem(BaseModel):
    message: str = ""


class Error(Problem):
    type: Literal["error"]


class Failed(BaseModel):
    type: Literal["turn.failed"]
    error: Problem = Problem()


class Request(BaseModel):
    session_id: str  # a sub-agent's is that of the conversation which started it
    response_id: str
    usage: Usage


class Record(BaseModel):
    """A line of a conversation's file, the only place that tells what each request used."""

    type: Literal["token_usage_record"]
    timestamp: datetime
    payload: Request


Event = ItemEvent | Started | Completed | Error | Failed
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
_RECORDS = TypeAdapter(Record)


class CodexReader(EventReader[Event]):
    def __init__(self, session: str, sessions: Path) -> None:
        super().__init__(_EVENTS, session)
        self._sessions, self._journal = sessions, Journal(_RECORDS)
        self._older = list(sessions.glob(f"*/*/*/*{session}.jsonl")) if re.fullmatch(r"[\w-]+", session) else []
        self._requests: dict[str, Usage] = {}

    def on(self, event: Event) -> None:
        if isinstance(event, ItemEvent):
            self._item(event.item, event.type == "item.completed")
        elif isinstance(event, Started):
            # Given an id that it cannot find, Codex may start a new conversation, which is as good.
            self.session = event.thread_id
        elif isinstance(event, Error):
            self.retrying(faults.classify(event.message))
        elif isinstance(event, Failed):
            self.finished = True
            self.fault = self.fault or faults.classify(event.error.message)
        else:
            self.finished, self.fault = True, None
            self.poll()
            if not self._requests:
                self._count([event.usage])

    def _item(self, item: Item, completed: bool) -> None:
        if item.type in ("error", "reasoning", "todo_list"):
            return
        self.trouble = None
        if item.type == "agent_message":
            if completed:
                self.reply = item.text
                self.show("text", f"{item.text}\n")
            return
        subject = item.tool or item.query or " ".join(change.path for change in item.changes)
        what = one_line(_unwrapped(item.command) or f"{item.type} {subject}", 500)
        if item.status == "declined":
            self.deny(what)
        if completed == (item.type in ("file_change", "web_search")):  # these two say what they are about at the end
            self.reply = ""
            self.show("tool", what)

    def poll(self) -> None:
        if not self.session:
            return
        for record in self._journal.news(self._files()):
            if record.payload.session_id == self.session and record.timestamp.timestamp() >= self._journal.began:
                self._requests[record.payload.response_id] = record.payload.usage
        if self._requests:
            self._count(list(self._requests.values()))

    def _files(self) -> Iterator[Path]:
        yield from self._older
        day = date.fromtimestamp(self._journal.began) - timedelta(1)  # Codex may be in another zone
        while day <= date.today() + timedelta(1):
            yield from (self._sessions / f"{day:%Y/%m/%d}").glob("*.jsonl")
            day += timedelta(1)

    def _count(self, usages: list[Usage]) -> None:
        self.tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
        self.hourly_tokens = self.tokens - sum(usage.cached_input_tokens for usage in usages)

    def exited(self, code: int, stderr: str) -> Fault | None:
        self.session_lost = self.resumed and not self.finished and "no rollout found" in stderr
        return super().exited(code, stderr)


def _unwrapped(command: str) -> str:
    """The command without the shell that Codex puts around it."""
    with suppress(ValueError):
        if len(words := shlex.split(command[:5000])) == 3 and words[1] in ("-lc", "-c"):
            return words[2]
    return command
