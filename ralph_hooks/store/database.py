"""Opening the SQLite file: its schema, migrations, and what to do when it is damaged."""

from __future__ import annotations

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.errors import StoreError
from ralph_hooks.system.files import locked

FILE = "ralph.db"
_TIMEOUT = 60  # seconds to wait for another process

# A migration only adds, so an older release can go on using the store. Never edit one that was released.
MIGRATIONS = (
    """
    CREATE TABLE loops (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, project TEXT NOT NULL,
                        owner TEXT NOT NULL, parent TEXT NOT NULL, state TEXT NOT NULL, data TEXT NOT NULL);
    CREATE INDEX loops_by_project ON loops (project, seq);
    CREATE INDEX loops_by_owner ON loops (owner, seq);
    CREATE INDEX loops_by_parent ON loops (parent, seq);
    CREATE INDEX loops_by_state ON loops (state);
    CREATE TABLE iterations (loop TEXT NOT NULL, number INTEGER NOT NULL, fingerprint TEXT NOT NULL,
                             data TEXT NOT NULL, PRIMARY KEY (loop, number));
    CREATE INDEX iterations_by_fingerprint ON iterations (loop, fingerprint);
    CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, loop TEXT NOT NULL, kind TEXT NOT NULL,
                         text TEXT NOT NULL, iteration INTEGER NOT NULL, at REAL NOT NULL);
    CREATE INDEX events_by_loop ON events (loop, seq);
    CREATE TABLE calls (seq INTEGER PRIMARY KEY, project TEXT NOT NULL, at REAL NOT NULL, tokens INTEGER NOT NULL);
    CREATE INDEX calls_by_project ON calls (project, at);
    CREATE TABLE notes (scope TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (scope, key))
    """,
)
VERSION = len(MIGRATIONS)


def connect(path: Path) -> sqlite3.Connection:
    """Open the store, creating it or bringing it up to date if need be."""
    db = sqlite3.connect(path, timeout=_TIMEOUT, isolation_level=None)
    db.text_factory = lambda data: data.decode(errors="replace")  # one damaged row must not fail a whole query
    try:
        db.execute("PRAGMA synchronous = NORMAL")  # with WAL: a power cut may lose the last step, never the file
        if version(db) < VERSION:
            # SQLite does not wait for a busy database when it changes the journal mode.
            with locked(path.with_suffix(".lock"), _TIMEOUT):
                _migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA journal_mode = WAL")
    for number in range(version(db), VERSION):
        db.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[number]}; PRAGMA user_version = {number + 1}; COMMIT")


def explain(path: Path, error: Exception) -> StoreError:
    """Turn SQLite's error into ours. A damaged store is set aside, so that the next command starts a new one."""
    # Damage raises DatabaseError itself. SQLite's other errors are all subclasses of it.
    if type(error) is not sqlite3.DatabaseError:
        return StoreError(f"Cannot use Ralph's store {path}: {error}. Check its permissions and the free disk space.")
    _set_aside(path)
    return StoreError(
        f"Ralph's store was corrupt and has been set aside in {path.parent} as {path.name}.corrupt-*. "
        "Its loops have stopped and your files are untouched; start the loop again."
    )


def _set_aside(path: Path) -> None:
    aside = path.with_name(f"{path.name}.corrupt-{time.time_ns() // 1000}")
    with locked(path.with_suffix(".lock"), _TIMEOUT):
        if _is_sound(path):  # another process has replaced it already
            return
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{aside}{suffix}")


def _is_sound(path: Path) -> bool:
    db = sqlite3.connect(path, timeout=_TIMEOUT)
    try:
        return bool(db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.DatabaseError:
        return False
    finally:
        db.close()
