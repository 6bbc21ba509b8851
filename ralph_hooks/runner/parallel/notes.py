"""What a parallel run stores besides its loops: the ledger, and a note for each task's worktree.

The field names are stored, so they stay. A new field needs a default.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store


@dataclass(frozen=True)
class Slot:
    """A task's place in a run. Each attempt is a new loop in a fresh worktree, which goes on from the task's branch."""

    name: str  # of its worktree and its branch
    attempt: int = 1
    base: str = ""  # the commit that the attempt starts from, or merges in
    setback: str = ""  # why the last attempt did not land
    check: str = ""  # the check that failed then
    notes: str = ""  # what the earlier attempts added to the progress file
    conflicts: tuple[str, ...] = ()  # the files that an earlier attempt was given with conflict markers

    def worker_id(self, run: Loop) -> str:
        """Name the attempt's loop. The name is the same after a crash, so the loop is found again."""
        return hashlib.sha1(f"{run.id} {self.name} {self.attempt}".encode()).hexdigest()[:8]


@dataclass
class LedgerNote:
    """What has landed, and where each open task stands."""

    branch: str  # the full name of the branch that gets the result; blank for a detached HEAD
    start: str  # the commit that the run began from
    tip: str  # the commit that has every task that has landed
    # Those of the plan and the progress file that no commit can bring. They are written straight into the checkout.
    loose: list[str]
    seen: str  # the digest of a loose plan's file, when it last held nothing that the ledger lacks
    opened: int = 0  # how many slots there have been
    leaving: dict[str, str] = field(default_factory=dict)  # slots that have just landed: their progress notes
    slots: dict[str, Slot] = field(default_factory=dict)  # by task id

    @classmethod
    def load(cls, store: Store, run_id: str) -> LedgerNote | None:
        stored = store.note(run_id, "ledger")
        if not stored:
            return None
        note = cls(**_known_fields(cls, stored))
        note.slots = {task_id: Slot(**_known_fields(Slot, slot)) for task_id, slot in stored["slots"].items()}
        return note

    def save(self, store: Store, run_id: str) -> None:
        store.set_note(run_id, "ledger", asdict(self))


@dataclass(frozen=True)
class WorktreeNote:
    """How a task's worktree was when the agent began. There is no note while the worktree is being made."""

    # The files that the set-up or a check wrote, with the digest of each. Blank stands for any content.
    made: dict[str, str]
    progress: str  # the text of the progress file
    tasks: int  # how many the plan had
    conflicts: list[str]  # the files with conflict markers

    @classmethod
    def load(cls, store: Store, run_id: str, slot_name: str) -> WorktreeNote | None:
        stored = store.note(run_id, f"worktree:{slot_name}")
        if not stored:
            return None
        return cls(**_known_fields(cls, stored))

    def save(self, store: Store, run_id: str, slot_name: str) -> None:
        store.set_note(run_id, f"worktree:{slot_name}", asdict(self))

    @staticmethod
    def delete(store: Store, run_id: str, slot_name: str) -> None:
        store.set_note(run_id, f"worktree:{slot_name}", None)


def _known_fields(record: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the fields that a newer release added."""
    names = {each.name for each in fields(record)}
    return {name: value for name, value in stored.items() if name in names}
