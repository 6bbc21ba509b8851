"""prd.json, feature_list.json and Taskmaster's tasks.json. The files in ralph_hooks/schemas say the same."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.plans.document import Document, Edit, Entry, priority_of, spliced
from ralph_hooks.plans.jsontext import JsonText, Number, Path, path_text

SHAPES = (
    'Ralph reads a Markdown checklist ("- [ ] task"), prd.json ({"userStories": [...]}), feature_list.json '
    '([{"description": ..., "passes": false}]) and Taskmaster\'s tasks.json ({"tasks": [...]}).'
)
MOST_ID = 200  # each sub-task's id repeats its parent's
_DEPENDS = {"prd": "dependsOn", "taskmaster": "dependencies"}
_UNUSABLE = "[\0\ud800-\udfff]"  # JSON can spell these, but no command line or UTF-8 text can hold them


def shape(value: Any, name: str) -> tuple[str, Path]:
    """The format, and where its list of tasks is."""
    if isinstance(value, list) and all(isinstance(first, dict) for first in value[:1]):
        if not value or {"description", "passes"} & value[0].keys():
            return "feature-list", ()
    elif isinstance(value, dict):
        if "userStories" in value:
            return "prd", ("userStories",)
        tags = [tag for tag, inside in value.items() if isinstance(inside, dict) and "tasks" in inside]
        if "tasks" in value and "tasks" not in tags:
            return "taskmaster", ("tasks",)
        if "master" in tags or len(tags) == 1:
            return "taskmaster", ("master" if "master" in tags else tags[0], "tasks")
        if tags:
            raise UsageError(f"{name} has several Taskmaster tags and none is 'master'. Copy one to its own file.")
    raise UsageError(f"{name}: no task list found. {SHAPES}")


class Json(Document):
    def __init__(self, source: JsonText, name: str) -> None:
        super().__init__(source.text, name)
        self.source = source
        self.format, self.root = shape(source.value, name)
        self.family = self.format
        self.paths: list[Path] = []
        self.values: list[dict[str, Any]] = []
        self._references: list[list[str]] = []
        self._unusable = re.compile(_UNUSABLE)
        tasks = source.value
        for step in self.root:
            tasks = tasks[step]
        self._read(tasks, self.root, -1)
        if self.format == "prd" and (ranks := [x.priority for x in self.entries if x.priority is not None]):
            last = max(ranks) + 1
            self.entries = [x._replace(priority=last) if x.priority is None else x for x in self.entries]
        self.settle()

    def _read(self, tasks: Any, path: Path, parent: int) -> None:
        if not isinstance(tasks, list):
            raise self._wrong(path, "a list of tasks")
        self.count(len(self.entries) + len(tasks))
        for number, value in enumerate(tasks):
            here = (*path, number)
            if not isinstance(value, dict):
                raise self._wrong(here, "an object")
            self.entries.append(self._entry(value, here, parent))
            self.paths.append(here)
            self.values.append(value)
            self._references.append(self._texts(value, here, _DEPENDS.get(self.format), numbers=True))
            if self.format == "taskmaster" and value.get("subtasks") not in (None, []):
                if parent >= 0:
                    raise self._wrong((*here, "subtasks"), "empty, since a sub-task has none of its own")
                self._read(value["subtasks"], (*here, "subtasks"), len(self.entries) - 1)
        self.count(len(self.entries))

    def _entry(self, value: dict[str, Any], path: Path, parent: int) -> Entry:
        def text(key: str) -> str:
            return self._text(value[key], (*path, key)) if value.get(key) is not None else ""

        def needed(key: str) -> str:
            if found := " ".join(self._text(value.get(key, ""), (*path, key), numbers=key == "id").split()):
                return found
            raise self.error(path_text((*path, key)), "this is missing or blank. Every task needs one.")

        def switch(key: str, default: bool | None = False) -> bool:
            found = default if value.get(key) is None else value[key]
            if not isinstance(found, bool):
                raise self._wrong((*path, key), "true or false")
            return found

        status, priority = "", None
        if self.format == "feature-list":
            name, title, detail, done = "", needed("description"), "", switch("passes", None)
            criteria = self._texts(value, path, "steps")
        else:
            name, title, detail = needed("id"), needed("title"), text("description")
            if len(name) > MOST_ID:
                raise self._wrong((*path, "id"), f"at most {MOST_ID} characters")
            if (rank := value.get("priority")) is not None:
                priority = priority_of(rank) if isinstance(rank, str) else None
                if priority is None:
                    raise self._wrong((*path, "priority"), "a number, or high, medium or low")
            if self.format == "prd":
                done, criteria = switch("passes"), self._texts(value, path, "acceptanceCriteria")
            else:
                status, detail = text("status").lower(), f"{detail}\n{text('details')}".strip()
                done, criteria = status in ("done", "completed"), list(filter(None, [text("testStrategy")]))
                if parent >= 0 and "." not in name:
                    name = f"{self.entries[parent].task.id}.{name}"
        task = Task(
            name,
            title,
            done=done,
            optional=switch("optional") or status == "deferred",
            cancelled=status in ("cancelled", "canceled"),
            detail=detail,
            criteria=tuple(criteria),
            check=text("verify"),
            agent=text("agent"),
            model=text("model"),
            instructions=text("instructions"),
        )
        return Entry(task, parent, priority)

    def _text(self, value: Any, path: Path, numbers: bool = False) -> str:
        if not isinstance(value, str) or (isinstance(value, Number) and not numbers):
            raise self._wrong(path, "text or a number" if numbers else "text")
        return self._unusable.sub("\ufffd", value.strip())

    def _texts(self, value: dict[str, Any], path: Path, key: str | None, numbers: bool = False) -> list[str]:
        if key is None or value.get(key) is None:
            return []
        if not isinstance(value[key], list):
            raise self._wrong((*path, key), "a list")
        return [self._text(item, (*path, key, number), numbers) for number, item in enumerate(value[key])]

    def _wrong(self, path: Path, wanted: str) -> UsageError:
        return self.error(path_text(path), f"this must be {wanted}.")

    def where(self, index: int) -> str:
        return path_text(self.paths[index])

    def references(self, index: int) -> list[str]:
        return self._references[index]

    def find(self, index: int, reference: str) -> int | None:
        parent = self.entries[index].parent
        sibling = self.ids.get(f"{self.tasks[parent].id}.{reference}", index) if parent >= 0 else index
        return self.ids.get(" ".join(reference.split())) if sibling == index else sibling

    def marking(self, index: int, done: bool) -> Edit:
        if self.format == "taskmaster":
            return self.source.setting(self.paths[index], "status", '"done"' if done else '"pending"')
        return self.source.setting(self.paths[index], "passes", json.dumps(done))

    def cutting(self, indexes: Collection[int]) -> list[Edit]:
        lists: dict[Path, set[int]] = {}
        for index in indexes:
            if self.entries[index].parent not in indexes:
                lists.setdefault(self.paths[index][:-1], set()).add(int(self.paths[index][-1]))
        return [edit for path, members in lists.items() for edit in self.source.removing(path, members)]

    def mending(self, index: int, change: Callable[[str], Sequence[str] | None]) -> list[Edit]:
        changes = {n: new for n, name in enumerate(self._references[index]) if (new := change(name)) is not None}
        if not changes:
            return []
        path, edits = (*self.paths[index], _DEPENDS[self.format]), []
        for number, names in changes.items():
            span = self.source.span((*path, number))
            bare = self.text[span.start] != '"'
            written = [x if bare and re.fullmatch("[1-9][0-9]*", x) else json.dumps(x) for x in names]
            edits += [Edit(*span, ", ".join(written))] if names else []
        return edits + self.source.removing(path, {number for number, names in changes.items() if not names})

    def restoring(self, old: Document, lost: Sequence[int], now: Mapping[int, int]) -> list[Edit]:
        assert isinstance(old, Json)
        wanted, last = set(lost), dict[Path, int]()
        lists: dict[Path, dict[int, list[str]]] = {}
        for index, entry in enumerate(old.entries):
            if entry.parent >= 0 and entry.parent not in now:
                continue  # it comes back inside its parent
            path = (*self.paths[now[entry.parent]], "subtasks") if entry.parent >= 0 else self.root
            if index in wanted:
                lists.setdefault(path, {}).setdefault(last.get(path, -1), []).append(
                    old.source.source(old.paths[index])
                )
            elif index in now and self.paths[now[index]][:-1] == path:
                last[path] = int(self.paths[now[index]][-1])
        filled, edits = {path[:-1] for path in self.paths}, []
        for path, sources in lists.items():
            if path in filled:
                edits += self.source.inserting(path, sources)
            else:
                edits.append(self.source.setting(path[:-1], "subtasks", f"[{', '.join(sources[-1])}]"))
        return edits

    def reverting(self, old: Document, now: Mapping[int, int]) -> dict[int, Edit]:
        assert isinstance(old, Json)
        edits = {}
        for index, place in now.items() if self.format == "feature-list" else ():
            if {**old.values[index], "passes": None} != {**self.values[place], "passes": None}:
                start, mark = old.source.span(old.paths[index]).start, old.marking(index, self.tasks[place].done)
                mark = mark._replace(start=mark.start - start, end=mark.end - start)
                source = spliced(old.source.source(old.paths[index]), [mark])
                edits[index] = Edit(*self.source.span(self.paths[place]), source)
        return edits
