"""Recognising a plan's tasks in a later version of it.

Where it is in doubt, it finds no match: a task that is put back costs an iteration, and one that is lost is not done.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Optional

from ralph_hooks.plans.document import Document
from ralph_hooks.plans.similarity import Similarity, folded, group

# Gives what a task is recognised by, or None where it cannot be told this way.
_Key = Callable[[Document, int], Optional[Hashable]]


class Matching:
    def __init__(self, old: Document, new: Document) -> None:
        self.old = old
        self.new = new
        self.new_index: dict[int, int] = {}  # by old index; for a task that was split, that of its last part
        self.old_index: dict[int, int] = {}  # by new index, for every part
        self.parts: dict[int, list[int]] = {}  # by old index: the new tasks that replace it

        # The surest signs go first. Each step sees only the tasks that are still unmatched.
        self._pair(_id_and_title, only_if_even=True)
        self._pair(_title_and_place, only_if_even=True)
        self._pair(_all_but_id)
        self._pair(_title_and_mark)
        self._pair(_title)
        self._pair(_id)
        if self.lost() and self.added():
            self._match_by_origin()
            self._match_by_words()
            self._match_by_unique_body()
        if old.is_fixed:
            self._forget_splits()

    def lost(self) -> list[int]:
        return [index for index in range(len(self.old.tasks)) if index not in self.new_index]

    def added(self) -> list[int]:
        return [index for index in range(len(self.new.tasks)) if index not in self.old_index]

    def _take(self, earlier: int, successors: list[int]) -> None:
        self.new_index[earlier] = successors[-1]
        self.old_index.update(dict.fromkeys(successors, earlier))
        if len(successors) > 1:
            self.parts[earlier] = successors

    def _forget_splits(self) -> None:
        for earlier, successors in self.parts.items():
            del self.new_index[earlier]
            for index in successors:
                del self.old_index[index]
        self.parts.clear()

    def _pair(self, key: _Key, only_if_even: bool = False) -> None:
        """Pair tasks with the same key, in order; with `only_if_even`, only where each version has as many."""
        after = group((key(self.new, index), index) for index in self.added())
        if not after:
            return
        before = group((key(self.old, index), index) for index in self.lost())
        for name, earlier_tasks in before.items():
            later_tasks = after.get(name, [])
            if not only_if_even or len(earlier_tasks) == len(later_tasks):
                for earlier, later in zip(earlier_tasks, later_tasks):
                    self._take(earlier, [later])

    def _match_by_origin(self) -> None:
        """Match where T002 has become T002a and T002b, or a task has become the heading or bullet above its parts."""
        old = self.old
        lost = self.lost()
        added = set(self.added())
        by_id = {old.entries[index].task.id: index for index in lost if old.entries[index].task.id}
        groups = {folded(entry.group) for entry in old.entries}
        by_title = {_title(old, index): index for index in lost if _title(old, index) not in groups}
        origins = []
        for index in sorted(added):
            entry = self.new.entries[index]
            if entry.parent not in added:
                stem = re.sub(r"(?:[.-]\w{1,3}|(?<=\d)[a-zA-Z])$", "", entry.task.id)
                origins.append((by_id.get(stem, by_title.get(folded(entry.group))), index))
        for earlier, parts in group(origins).items():
            if len(parts) > 1:
                self._take(earlier, parts)

    def _match_by_words(self) -> None:
        if self.lost() and self.added():
            for earlier, successors in Similarity(self.old, self.new, self.old_index).successors().items():
                self._take(earlier, successors)

    def _match_by_unique_body(self) -> None:
        counts = Counter(_body(self.old, index) for index in range(len(self.old.tasks)))

        def unique_body(document: Document, index: int) -> Hashable | None:
            body = _body(document, index)
            return body if counts[body] == 1 else None

        self._pair(unique_body, only_if_even=True)


def _id(document: Document, index: int) -> str | None:
    return document.entries[index].task.id or None


def _title(document: Document, index: int) -> str:
    return folded(document.tasks[index].title)


def _id_and_title(document: Document, index: int) -> Hashable:
    return _id(document, index), document.tasks[index].title


def _title_and_mark(document: Document, index: int) -> Hashable:
    return _title(document, index), document.tasks[index].done


def _title_and_place(document: Document, index: int) -> Hashable:
    return _title(document, index), document.entries[index].group, document.tasks[index].parent[:200]


def _all_but_id(document: Document, index: int) -> Hashable:
    return _title_and_place(document, index), document.tasks[index].done, _body(document, index)


def _body(document: Document, index: int) -> Hashable | None:
    task = document.tasks[index]
    body = (task.detail, task.criteria, task.check)
    return body if any(body) else None
