"""Notes: small values that belong to a loop (by its id) or to a project (by its path), each with a name and a type.

Releases share the store, so a note's name and the shape of its JSON must stay. A note whose type belongs to a higher
layer, such as a parallel run's ledger, is declared there.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.store.records import pack, unpack
from ralph_hooks.store.store import Store

T = TypeVar("T")


def _unchanged(value: Any) -> Any:
    return value


class Note(Generic[T]):
    """The name and the type of a note. `parse` is given the stored JSON value, or None if there is none."""

    def __init__(self, name: str, parse: Callable[[Any], T], dump: Callable[[T], object] = _unchanged) -> None:
        self.name = name
        self.parse = parse
        self.dump = dump

    def of(self, which: str) -> Note[T]:
        """Return one of a family of notes, such as the limit of one agent."""
        return Note(f"{self.name}:{which}", self.parse, self.dump)

    def read(self, store: Store, scope: str | Path) -> T:
        return self.parse(store.note(scope, self.name))

    def write(self, store: Store, scope: str | Path, value: T) -> None:
        store.set_note(scope, self.name, self.dump(value))


class Save(NamedTuple):
    """A snapshot that is no iteration's."""

    name: str  # s1, s2 and so on, as `ralph rollback` takes it
    tree: str
    at: float
    why: str


def _parse_list(stored: list[str] | None) -> list[str]:
    return stored or []


def _parse_dict(stored: dict[str, Any] | None) -> dict[str, Any]:
    return stored or {}


def _parse_saves(stored: list[dict[str, Any]] | None) -> list[Save]:
    return [unpack(Save, save) for save in stored or ()]


def _dump_saves(saves: list[Save]) -> object:
    return [pack(save) for save in saves]


# A loop's notes

# Its saves, oldest first.
SAVES = Note("saves", _parse_saves, _dump_saves)
# What matched --clean before the iteration, and so must stay. An empty folder has a slash after it.
BEFORE_CLEAN = Note("clean", _parse_list)
# The files that no snapshot can hold, of which the user has been warned.
WARNED_UNPROTECTED = Note("unprotected", _parse_list)
# The secrets that --commit leaves out, of which the user has been warned.
WARNED_SECRETS = Note("secrets", _parse_list)
# The uncommitted files that a person changed while no agent ran, which --commit leaves out.
PERSONS_FILES = Note("persons-files", _parse_list)
# The branch that --commit commits on, as refs/heads/NAME. Blank for a detached HEAD.
COMMIT_BRANCH: Note[str | None] = Note("commit-branch", _unchanged)
# The plan as Ralph last accepted it, in the form of `plans.dump`. Empty for a loop without one.
PLAN = Note("plan", _parse_dict)

# A project's notes

# Whether the user has approved a command or a permission. One note for each, named by its SHA-256.
TRUSTED = Note("trust", bool)
# Which installed copy of Ralph first handled each recent host event. One note for each kind of event.
EVENT_HANDLERS: Note[dict[str, str]] = Note("event", _parse_dict)
