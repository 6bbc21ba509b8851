"""Telling from the words of their titles which new tasks are an old one, reworded or split."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from ralph_hooks.core.text import single_spaced
from ralph_hooks.plans.document import Document

K = TypeVar("K", bound=Hashable)
_WORD = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:\.[a-z]{1,4}\b)?"  # a word, a file name, or a Chinese or kana sign
_FILLER = {
    "a", "an", "and", "as", "at", "be", "by", "for", "from", "in", "into", "is", "it", "of", "on", "or", "that", "the",
    "to", "with", "add", "build", "create", "do", "fix", "implement", "make", "set", "support", "up", "update", "write",
}  # fmt: skip
_MOST_WORDS = 30  # of a title
_MOST_USES = 10  # a word that more tasks share leads to none of them


class _Neighbours(NamedTuple):
    """The old indexes of the matched tasks on either side of a task, or -1."""

    before: int
    after: int


class Similarity:
    """Compares the tasks that are not matched yet. `old_index` holds the matches so far, by new index."""

    def __init__(self, old: Document, new: Document, old_index: Mapping[int, int]) -> None:
        self.old = old
        self.new = new
        matched = set(old_index.values())
        self.old_words = [_stems(task.title) for task in old.tasks]
        self.new_words = {index: _stems(task.title) for index, task in enumerate(new.tasks) if index not in old_index}
        self.uses = Counter(word for words in self.old_words for word in words)
        lost = [index for index in range(len(old.tasks)) if index not in matched]
        self.lost_by_word = group((word, index) for index in lost for word in self.old_words[index])
        self.old_neighbours = _neighbours(len(old.tasks), {index: index for index in matched})
        self.new_neighbours = _neighbours(len(new.tasks), old_index)

    def successors(self) -> dict[int, list[int]]:
        """Return, for each lost task that is recognised, the new tasks that it has become."""
        nearest: dict[int | None, int | None] = {index: self._nearest_lost(index) for index in self.new_words}
        found = {}
        for earlier, candidates in group((nearest[index], index) for index in self.new_words).items():
            outermost = [index for index in candidates if nearest.get(self.new.entries[index].parent) != earlier]
            if chosen := self._choose(earlier, outermost):
                found[earlier] = chosen
        return found

    def _nearest_lost(self, index: int) -> int | None:
        words = self.new_words[index]
        candidates = set()
        for word in words:
            holders = self.lost_by_word.get(word, [])
            if len(holders) <= _MOST_USES:
                candidates.update(holders)

        def likeness(earlier: int) -> tuple[float, int, bool]:
            common = len(self.old_words[earlier] & words)
            return self._share(earlier, words), common, self._is_in_place(earlier, index)

        return max(sorted(candidates), key=likeness, default=None)

    def _choose(self, earlier: int, candidates: list[int]) -> list[int]:
        """Choose among the new tasks that are nearest to an old one: its parts, its new wording, or none."""
        in_place = [index for index in candidates if self._is_in_place(earlier, index)]
        old_title = folded(self.old.tasks[earlier].title)
        annotated = [index for index in in_place if folded(self.new.tasks[index].title).startswith(old_title)]
        all_words = {word for index in in_place for word in self.new_words[index]}
        if len(in_place) > 1 and len(annotated) != 1 and self._share(earlier, all_words) > 0.5:
            return in_place

        def likeness(index: int) -> tuple[float, bool]:
            return self._share(earlier, self.new_words[index]), self._is_in_place(earlier, index)

        best = max(annotated or candidates, key=likeness)
        return [best] if self._is_rewording(earlier, best) else []

    def _is_rewording(self, earlier: int, index: int) -> bool:
        words = self.new_words[index]
        share = self._share(earlier, words)
        common = len(self.old_words[earlier] & words)
        if not self._is_in_place(earlier, index):
            return share > 0.7 and (common > 1 or len(words) == 1)
        is_shortened = share > 0.3 and common > 1 and common == len(words)
        return share > 0.5 or is_shortened

    def _share(self, earlier: int, words: set[str]) -> float:
        """Say how much of an old title these words cover, from 0 to 1. A word that many titles have counts little."""
        weights = {word: self.uses[word] ** -2.0 for word in sorted(self.old_words[earlier])}
        return sum(weight for word, weight in weights.items() if word in words) / sum(weights.values())

    def _is_in_place(self, earlier: int, index: int) -> bool:
        then = self.old_neighbours[earlier]
        now = self.new_neighbours[index]
        return then.before == now.before or then.after == now.after


def group(pairs: Iterable[tuple[K | None, int]]) -> dict[K, list[int]]:
    """Collect indexes by their key, leaving out those that have none."""
    groups: dict[K, list[int]] = {}
    for key, index in pairs:
        if key is not None:
            groups.setdefault(key, []).append(index)
    return groups


def folded(text: str) -> str:
    """Reduce a title to what stays the same when it is restyled."""
    return single_spaced(text.casefold()).strip("*_~:. ") or text


def _neighbours(count: int, matched: Mapping[int, int]) -> list[_Neighbours]:
    before = [-1]
    after = [-1]
    for index in range(count - 1):
        before.append(matched.get(index, before[-1]))
        after.append(matched.get(count - 1 - index, after[-1]))
    return [_Neighbours(*pair) for pair in zip(before, reversed(after))]


def _stems(title: str) -> set[str]:
    words = re.findall(_WORD, title[:1000].casefold())
    telling = [word for word in words if word not in _FILLER] or words
    return {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word) for word in telling[:_MOST_WORDS]}
