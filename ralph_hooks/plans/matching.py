"""Recognising a plan's tasks in a later version of it.

Where it is in doubt, it finds no match: a task that is put back costs an iteration, and one that is lost is not done.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Optional

from ralph_hooks.plans.document import Document

_Key = Callable[[Document, int], Optional[Hashable]]
_WORD = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:\.[a-z]{1,4}\b)?"  # a word, a file name, or a Chinese or kana sign
_FILLER = (
    "a an and as at be by for from in into is it of on or that the to with "
    "add build create do fix implement make set support up update write"
)
_MOST_WORDS = 30  # of a title
_MOST_USES = 10  # a word that more tasks share leads to none of them


class Matching:
    def __init__(self, old: Document, new: Document) -> None:
        self.old, self.new = old, new
        self.now: dict[int, int] = {}  # old index: new index; for a task that was split, its last part
        self.parts: dict[int, list[int]] = {}  # old index: the new tasks that replace it
        self.was: dict[int, int] = {}  # new index: old index, for every part
        self._pair(lambda doc, n: (doc.entries[n].task.id, doc.tasks[n].title), evenly=True)
        self._pair(lambda doc, n: (_title(doc, n), _surroundings(doc, n)), evenly=True)
        self._pair(lambda doc, n: (_title(doc, n), _surroundings(doc, n), doc.tasks[n].done, _body(doc, n)))
        self._pair(lambda doc, n: (_title(doc, n), doc.tasks[n].done))
        self._pair(_title)
        self._pair(lambda doc, n: doc.entries[n].task.id or None)
        if self.lost() and self.added():
            self._by_origin()
            self._by_words()
            bodies = Counter(_body(old, index) for index in range(len(old.tasks)))
            self._pair(lambda doc, n: _body(doc, n) if bodies[_body(doc, n)] == 1 else None, evenly=True)

    def lost(self) -> list[int]:
        return [index for index in range(len(self.old.tasks)) if index not in self.now]

    def added(self) -> list[int]:
        return [index for index in range(len(self.new.tasks)) if index not in self.was]

    def _take(self, index: int, places: list[int]) -> None:
        self.now[index] = places[-1]
        self.was.update(dict.fromkeys(places, index))
        if len(places) > 1:
            self.parts[index] = places

    def _pair(self, key: _Key, evenly: bool = False) -> None:
        """Pair tasks with the same key, in order. `evenly`: only where each version has as many."""
        after = _grouped((key(self.new, index), index) for index in self.added())
        for name, indexes in _grouped((key(self.old, index), index) for index in self.lost() if after).items():
            if not evenly or len(indexes) == len(after.get(name, ())):
                for index, place in zip(indexes, after.get(name, ())):
                    self._take(index, [place])

    def _by_origin(self) -> None:
        """T002 has become T002a and T002b, or a task has become the heading or bullet above its parts."""
        old, new, lost, added = self.old, self.new, self.lost(), set(self.added())
        ids = {old.entries[index].task.id: index for index in lost if old.entries[index].task.id}
        contexts = {_folded(entry.context) for entry in old.entries}
        titles = {_title(old, index): index for index in lost if _title(old, index) not in contexts}
        origins = []
        for place in sorted(added):
            entry = new.entries[place]
            if entry.parent not in added:
                stem = re.sub(r"(?:[.-]\w{1,3}|(?<=\d)[a-zA-Z])$", "", entry.task.id)
                origins.append((ids.get(stem, titles.get(_folded(entry.context))), place))
        for index, places in _grouped(origins).items():
            assert isinstance(index, int)
            if len(places) > 1:
                self._take(index, places)

    def _by_words(self) -> None:
        if not (self.lost() and self.added()):
            return
        filler = set(_FILLER.split())
        before = [_stems(task.title, filler) for task in self.old.tasks]
        after = {place: _stems(self.new.tasks[place].title, filler) for place in self.added()}
        uses = Counter(word for words in before for word in words)
        holders = _grouped((word, index) for index in self.lost() for word in before[index])
        old_gaps = _gaps(len(self.old.tasks), {index: index for index in self.now})
        new_gaps = _gaps(len(self.new.tasks), self.was)

        def share(index: int, words: set[str]) -> float:
            """How much of an old title these words cover. A word that many titles have says little."""
            weights = {word: uses[word] ** -2.0 for word in sorted(before[index])}
            return sum(weight for word, weight in weights.items() if word in words) / sum(weights.values())

        def in_place(index: int, place: int) -> bool:
            return any(a == b for a, b in zip(old_gaps[index], new_gaps[place]))

        nearest: dict[int, int] = {}
        for place, words in after.items():
            found = {
                index for word in words if len(holders.get(word, ())) <= _MOST_USES for index in holders.get(word, ())
            }
            if found:
                ranks = ((share(n, words), len(before[n] & words), in_place(n, place), -n) for n in found)
                nearest[place] = -max(ranks)[-1]

        for index, places in _grouped((index, place) for place, index in nearest.items()).items():
            assert isinstance(index, int)
            places = [place for place in places if nearest.get(self.new.entries[place].parent) != index]
            here = [place for place in places if in_place(index, place)]
            annotated = [place for place in here if _title(self.new, place).startswith(_title(self.old, index))]
            covered = share(index, {word for place in here for word in after[place]})
            if len(here) > 1 and len(annotated) != 1 and covered > 0.5:
                self._take(index, here)
                continue
            best = max(annotated or places, key=lambda place: (share(index, after[place]), in_place(index, place)))
            covered, common = share(index, after[best]), len(before[index] & after[best])
            if in_place(index, best):
                alike = covered > 0.5 or (covered > 0.3 and 1 < common == len(after[best]))  # or shortened
            else:
                alike = covered > 0.7 and (common > 1 or len(after[best]) == 1)
            if alike:
                self._take(index, [best])


def _grouped(pairs: Iterable[tuple[Hashable | None, int]]) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for key, index in pairs:
        if key is not None:
            groups.setdefault(key, []).append(index)
    return groups


def _gaps(count: int, matched: dict[int, int]) -> list[tuple[int, int]]:
    """For each task, the old indexes of the matched tasks on either side of it."""
    before, after = [-1], [-1]
    for index in range(count - 1):
        before.append(matched.get(index, before[-1]))
        after.append(matched.get(count - 1 - index, after[-1]))
    return list(zip(before, reversed(after)))


def _folded(text: str) -> str:
    return " ".join(text.casefold().split()).strip("*_~:. ") or text


def _title(document: Document, index: int) -> str:
    return _folded(document.tasks[index].title)


def _surroundings(document: Document, index: int) -> tuple[str, str]:
    return document.entries[index].context, document.tasks[index].parent[:200]


def _body(document: Document, index: int) -> Hashable | None:
    task = document.tasks[index]
    return (task.detail, task.criteria, task.check) if task.detail or task.criteria or task.check else None


def _stems(title: str, filler: set[str]) -> set[str]:
    words = re.findall(_WORD, title[:1000].casefold())
    words = [word for word in words if word not in filler] or words
    return {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word) for word in words[:_MOST_WORDS]}
