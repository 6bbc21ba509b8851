"""The conversation that --continue resumes: only Ralph's own, by id, with its last transitions kept."""

from __future__ import annotations

import time
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.store import Store
from ralph_hooks.store.notes import Note
from ralph_hooks.store.records import pack, unpack

HISTORY = 50


class Session(NamedTuple):
    id: str = ""
    agent: str = ""
    began: float = 0
    history: tuple[tuple[float, str], ...] = ()  # when, and what happened


SESSION: Note[Session] = Note("session", lambda stored: unpack(Session, stored or {}), pack)


def load(store: Store, project: Path) -> Session:
    return SESSION.read(store, project)


def _change(store: Store, project: Path, session_id: str, agent: str, what: str) -> None:
    now = time.time()
    with store.transaction():
        history = (*load(store, project).history, (now, what))[-HISTORY:]
        SESSION.write(store, project, Session(session_id, agent, now, history))


def reset(store: Store, project: Path, why: str) -> None:
    """Leave the conversation, so that the next call starts a new one."""
    if old := load(store, project).id:
        _change(store, project, "", "", f"left {old}: {why}")


def current(store: Store, project: Path, agent: str, expiry: float) -> str:
    """Return the id of the conversation to resume, or blank for a new one. An expiry of 0 is none."""
    session = load(store, project)
    if not session.id:
        return ""
    if session.agent != agent:
        reset(store, project, f"the agent is now {agent}")
        return ""
    if expiry and time.time() - session.began >= expiry:
        reset(store, project, "it expired")
        return ""
    return session.id


def record(store: Store, project: Path, agent: str, session_id: str) -> None:
    """Remember the conversation that a call has used."""
    if session_id and session_id != load(store, project).id:
        _change(store, project, session_id, agent, f"began {session_id}")
