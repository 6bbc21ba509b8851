"""Every query. One Store belongs to one thread."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ralph_hooks.core.errors import StoreError
from ralph_hooks.core.lifecycle import abandoned
from ralph_hooks.core.model import RUNNER, Event, Iteration, Loop
from ralph_hooks.store import database
from ralph_hooks.store.records import load, overlay, pack
from ralph_hooks.system import home, processes

HOUR = 3600
_RUNS_SEARCHED = 50
_SLACK = 5  # seconds by which another thread's "now" may be later than ours
_DAMAGED = "Ralph's record of loop {} is damaged, so it cannot go on. Your files are untouched; start a new loop."


def _key(text: object) -> str:
    """Return text that SQLite takes. It must be valid Unicode, which a file's name need not be."""
    return str(text).encode(errors="backslashreplace").decode()


class Store:
    def __init__(self, folder: Path | None = None) -> None:
        self.home = folder or home.writable_home()
        self.path = self.home / database.FILE
        try:
            self._db = database.connect(self.path)
        except sqlite3.Error as error:
            raise database.explain(self.path, error) from error

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _run(self, sql: str, *args: object) -> list[Any]:
        try:
            return self._db.execute(sql, args).fetchall()
        except sqlite3.Error as error:
            raise database.explain(self.path, error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Read, decide and write as one step. Never run a check or an agent inside one."""
        if self._db.in_transaction:
            yield
            return
        try:
            self._run("BEGIN IMMEDIATE")
            yield
            self._run("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._db.rollback()
            raise

    def revision(self) -> int:
        """Return a number that changes whenever another connection has written. Cheap enough to poll."""
        return int(self._run("PRAGMA data_version")[0][0])

    def health(self) -> tuple[int, str]:
        """Return the format version, and SQLite's verdict on the file ("ok")."""
        return database.version(self._db), self._run("PRAGMA quick_check(1)")[0][0]

    # Loops

    def _loops(self, where: str, *args: object, limit: int = -1) -> list[Loop]:
        """Select loops, newest first. One whose owner has died reads as paused."""
        sql = f"SELECT data, id, project, owner, parent FROM loops WHERE {where} ORDER BY seq DESC LIMIT ?"
        loops = []
        for data, *columns in self._run(sql, *args, limit):
            loop = load(Loop, data, "id") or self._damaged_loop(*columns)
            if loop.active and loop.process and not processes.pid_of(loop.process):
                loop = abandoned(loop)
            loops.append(loop)
        return loops

    def _newest_loop(self, where: str, value: str) -> Loop | None:
        loops = self._loops(where, _key(value), limit=1)
        return loops[0] if loops else None

    def _damaged_loop(self, loop_id: str, project: str, owner: str, parent: str) -> Loop:
        """Stand in for a loop whose record cannot be read. It can be listed, rolled back and pruned, but not saved."""
        base = ""
        for first in self.iterations(loop_id, 0, 1):
            if first.number == 0:
                base = first.before
        reason = _DAMAGED.format(loop_id)
        return Loop(loop_id, project, owner=owner, parent=parent, state="failed", reason=reason, base=base, tree=base)

    def find(self, loop_id: str) -> Loop | None:
        return self._newest_loop("id = ?", loop_id)

    def loops(self, project: Path | None = None, limit: int = -1) -> list[Loop]:
        """List loops, newest first, without the workers of parallel runs."""
        if project is None:
            return self._loops("parent = ''", limit=limit)
        # The plus keeps SQLite from using the index of parents, which matches nearly every loop.
        return self._loops("project = ? AND +parent = ''", _key(project), limit=limit)

    def runs(self, project: Path) -> list[Loop]:
        """List those of the project's latest loops that `ralph run` drives, newest first."""
        return [loop for loop in self.loops(project, _RUNS_SEARCHED) if loop.driver == RUNNER]

    def workers(self, loop_id: str) -> list[Loop]:
        """List a parallel run's workers, oldest first."""
        return self._loops("parent = ?", loop_id)[::-1]

    def active(self) -> list[Loop]:
        return [loop for loop in self._loops("state IN ('running', 'waiting')") if loop.active]

    def latest_of(self, owner: str) -> Loop | None:
        """Return the newest loop of a conversation or a runner."""
        if not owner:
            return None
        return self._newest_loop("owner = ?", owner)

    def save(self, loop: Loop, events: Iterable[Event] = ()) -> Loop:
        """Write a loop and its new events. Call this inside the transaction that read the loop."""
        with self.transaction():
            fields = pack(loop)
            rows = self._run("SELECT data FROM loops WHERE id = ?", loop.id)
            if not rows:
                sql = "INSERT INTO loops (project, owner, parent, state, data, id) VALUES (?, ?, ?, ?, ?, ?)"
            elif load(Loop, rows[0][0], "id"):
                sql = "UPDATE loops SET project = ?, owner = ?, parent = ?, state = ?, data = ? WHERE id = ?"
                fields = overlay(json.loads(rows[0][0]), fields)
            else:
                raise StoreError(_DAMAGED.format(loop.id))
            project = loop.project if loop.parent else loop.user_folder  # where a person will ask for it
            self._run(sql, _key(project), _key(loop.owner), loop.parent, loop.state, json.dumps(fields), loop.id)
            self.log(loop, events)
        return loop

    def delete(self, loop_id: str) -> None:
        with self.transaction():
            for table, column in (("loops", "id"), ("iterations", "loop"), ("events", "loop"), ("notes", "scope")):
                self._run(f"DELETE FROM {table} WHERE {column} = ?", loop_id)

    # Iterations and events

    def add_iteration(self, loop_id: str, iteration: Iteration, fingerprint: str = "") -> None:
        sql = "INSERT INTO iterations (loop, number, fingerprint, data) VALUES (?, ?, ?, ?)"
        self._run(sql, loop_id, iteration.number, fingerprint, json.dumps(pack(iteration)))

    def iterations(self, loop_id: str, start: int = 0, limit: int = -1) -> list[Iteration]:
        """List a loop's iterations from number `start` on, skipping any that is damaged. Number 0 is the start."""
        sql = "SELECT data FROM iterations WHERE loop = ? AND number >= ? ORDER BY number LIMIT ?"
        loaded = [load(Iteration, data, "number") for (data,) in self._run(sql, loop_id, start, limit)]
        return [iteration for iteration in loaded if iteration]

    def has_seen(self, loop_id: str, fingerprint: str) -> bool:
        """Say whether one of the loop's iterations has already ended with these files."""
        return bool(self._run("SELECT 1 FROM iterations WHERE loop = ? AND fingerprint = ?", loop_id, fingerprint))

    def log(self, loop: Loop, events: Iterable[Event]) -> None:
        for event in events:
            sql = "INSERT INTO events (loop, kind, text, iteration, at) VALUES (?, ?, ?, ?, ?)"
            self._run(sql, loop.id, event.kind, _key(event.text), event.iteration or loop.finished, time.time())

    def events(self, loop_id: str, after: int = 0) -> dict[int, Event]:
        """Return events, oldest first, by a rising number that can be passed as `after` to read on from there."""
        sql = "SELECT seq, kind, text, iteration, at FROM events WHERE loop = ? AND seq > ? ORDER BY seq"
        return {seq: Event(*fields) for seq, *fields in self._run(sql, loop_id, after)}

    def last_event(self, loop_id: str, kinds: Sequence[str]) -> Event | None:
        """Return a loop's latest event of one of these kinds."""
        marks = ", ".join("?" for _ in kinds)
        sql = f"SELECT kind, text, iteration, at FROM events WHERE loop = ? AND kind IN ({marks}) ORDER BY seq DESC"
        rows = self._run(f"{sql} LIMIT 1", loop_id, *kinds)
        return Event(*rows[0]) if rows else None

    # Agent calls, for the hourly limits

    def add_call(self, project: Path, now: float) -> int:
        """Record a call, and return its id for `set_call_tokens`."""
        self._run("DELETE FROM calls WHERE project = ? AND at <= ?", _key(project), now - HOUR)
        self._run("INSERT INTO calls (project, at, tokens) VALUES (?, ?, 0)", _key(project), now)
        return int(self._run("SELECT last_insert_rowid()")[0][0])

    def set_call_tokens(self, call: int, tokens: int) -> None:
        self._run("UPDATE calls SET tokens = ? WHERE seq = ?", tokens, call)

    def calls(self, project: Path, now: float) -> list[tuple[float, int]]:
        """List the time and tokens of each call in the past hour, oldest first."""
        sql = "SELECT at, tokens FROM calls WHERE project = ? AND at > ? ORDER BY at"
        calls = self._run(sql, _key(project), now - HOUR)
        if calls and calls[-1][0] > now + _SLACK:
            # The clock was set back. These calls still count, but for one hour and not until it has caught up.
            self._run("UPDATE calls SET at = ? WHERE project = ? AND at > ?", now, _key(project), now)
        return [(min(at, now), tokens) for at, tokens in calls]

    # Notes, as plain JSON values. The `notes` module gives them their types.

    def note(self, scope: object, key: str) -> Any:
        rows = self._run("SELECT value FROM notes WHERE scope = ? AND key = ?", _key(scope), _key(key))
        if not rows:
            return None
        try:
            return json.loads(rows[0][0])
        except ValueError:
            # A project can do without its approvals and conversations, but a loop not without its plan or saves.
            if self.find(str(scope)):
                raise StoreError(_DAMAGED.format(scope)) from None
            return None

    def set_note(self, scope: object, key: str, value: object) -> None:
        row = (json.dumps(value), _key(scope), _key(key))
        with self.transaction():  # not REPLACE, which would clear a newer release's columns
            self._run("UPDATE notes SET value = ? WHERE scope = ? AND key = ?", *row)
            self._run("INSERT OR IGNORE INTO notes (value, scope, key) VALUES (?, ?, ?)", *row)
