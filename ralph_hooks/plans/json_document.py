"""Task lists in JSON, such as prd.json, feature_list.json and Taskmaster's tasks.json."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import single_spaced
from ralph_hooks.plans import json_fields as fields
from ralph_hooks.plans import json_lists
from ralph_hooks.plans.document import Document, Edit, Entry, Redirect, priority_of, splice
from ralph_hooks.plans.json_entries import JsonTask
from ralph_hooks.plans.json_lists import Found, TaskList
from ralph_hooks.plans.jsontext import JsonText, Path, path_text
from ralph_hooks.plans.remarks import Kind, Remark


class Json(Document):
    def __init__(self, source: JsonText, name: str, found: Found) -> None:
        super().__init__(source.text, name)
        self.source = source
        self.format = found.format
        self.family = found.format
        self.tag = found.tag
        # A bare list of descriptions and `passes` comes from a harness whose rule is that nothing else changes.
        self.is_fixed = not found.lists[0].path and all(_is_bare_feature(item) for item in source.value[:1])
        self.paths: list[Path] = []
        self.objects: list[JsonTask] = []
        self._prefixes: dict[int, str] = {}  # by task: what its id was given, to tell it from those of other groups

        for task_list in found.lists:
            self._read_list(task_list, parent=None)
        self.refuse_mistakes()
        self._make_ids_unique()
        if self.format == "prd":
            self._put_unranked_last()
        self.make_tasks()
        self._remark_on_unknown_dependencies()
        self._remark_on_unread_lists(found)
        self._remark_on_unrun_checks(found)

    def _read_list(self, task_list: TaskList, parent: int | None) -> None:
        if isinstance(task_list.items, dict):
            self._mistake(task_list.path, f"this must be a list of tasks. {json_lists.NOT_KEYED}")
            return
        if not isinstance(task_list.items, list):
            self._mistake(task_list.path, "this must be a list of tasks.")
            return
        self.refuse_too_many(len(self.entries) + len(task_list.items))
        for number, value in enumerate(task_list.items):
            path = (*task_list.path, number)
            if not isinstance(value, dict):
                self._mistake(path, "this must be an object.")
                continue
            for key, problem in fields.mistakes(value):
                self._mistake((*path, key) if key else path, problem)
            task = JsonTask(value, prefers_status=self.format == "taskmaster", prefers_description=self.is_fixed)
            self._add(task, path, task_list, parent)
            if key := task.key(fields.SUBTASKS):
                self._read_list(TaskList((*path, key), value[key], task_list.group), len(self.entries) - 1)
        self.refuse_too_many(len(self.entries))

    def _add(self, source: JsonTask, path: Path, task_list: TaskList, parent: int | None) -> None:
        task = source.as_task(self.source.line(path), task_list.context)
        is_local_id = task.id.isdigit() or (self.format == "taskmaster" and "." not in task.id)
        if parent is not None and task.id and is_local_id:
            above = self.entries[parent].task
            task = task._replace(id=f"{above.id or above.title[: fields.LONGEST_ID]}.{task.id}")
        priority = priority_of(source.text(fields.PRIORITY))
        if priority is None and source.key(fields.PRIORITY):
            self.remarks.append(Remark(Kind.UNKNOWN_PRIORITY, task.line, f"priority: {source.text(fields.PRIORITY)}"))
        if source.is_marked_by_status and source.status not in fields.STATUS_WORDS:
            self.remarks.append(Remark(Kind.UNKNOWN_STATUS, task.line, source.text(fields.STATUS)))
        if key := source.mark_against_done:
            self.remarks.append(Remark(Kind.MARKS_DISAGREE, task.line, f"{key}: {fields.as_text(source.value[key])}"))
        self.entries.append(Entry(task, parent, priority, task_list.group[:200]))
        self.paths.append(path)
        self.objects.append(source)

    def _mistake(self, path: Path, problem: str) -> None:
        self.mistakes.append(f"line {self.source.line(path)}, {path_text(path)}: {problem}")

    def _make_ids_unique(self) -> None:
        """Where groups each number their tasks from 1, put the group's name before the ids."""
        ids = [entry.task.id for entry in self.entries if entry.task.id]
        if len(set(ids)) == len(ids):
            return
        if self.is_fixed:  # its ids mean nothing to its harness
            self.entries = [entry._replace(task=entry.task._replace(id="")) for entry in self.entries]
            return
        list_paths: list[Path] = []
        for entry, path in zip(self.entries, self.paths):
            list_paths.append(path[:-1] if entry.parent is None else list_paths[entry.parent])
        if len(set(list_paths)) == 1:
            return
        for index, (entry, path) in enumerate(zip(self.entries, list_paths)):
            self._prefixes[index] = entry.group or ".".join(str(step)[:60] for step in path)
            if entry.task.id:
                task = entry.task._replace(id=f"{self._prefixes[index]}.{entry.task.id}")
                self.entries[index] = entry._replace(task=task)

    def _put_unranked_last(self) -> None:
        ranks = [entry.priority for entry in self.entries if entry.priority is not None]
        last = max(ranks) + 1 if ranks else None
        for index, entry in enumerate(self.entries):
            if entry.priority is None and entry.parent is None:
                self.entries[index] = entry._replace(priority=last)

    def _remark_on_unknown_dependencies(self) -> None:
        for index, task in enumerate(self.tasks):
            for reference in self.references(index):
                if not task.done and self.find(index, reference) is None:
                    self.remarks.append(Remark(Kind.UNKNOWN_DEPENDENCY, task.line, f"depends on {reference}"))

    def _remark_on_unread_lists(self, found: Found) -> None:
        for tag in found.other_tags:
            self.remarks.append(Remark(Kind.OTHER_TAG, self.source.line((tag,)), tag))
        for path, items, *_ in (*found.passed_over, *self._keyed_sub_tasks()):
            members = items.values() if isinstance(items, dict) else items
            if not all(isinstance(item, dict) and JsonTask(item, False, False).is_done for item in members):
                self.remarks.append(Remark(Kind.OTHER_LIST, self.source.line(path), path_text(path)))

    def _keyed_sub_tasks(self) -> Iterator[TaskList]:
        for path, task in zip(self.paths, self.objects):
            for key, value in task.value.items():
                if key in json_lists.TASK_KEYS and json_lists.is_keyed_by_id(key, value):
                    yield TaskList((*path, key), value)

    def _remark_on_unrun_checks(self, found: Found) -> None:
        if self.text.count(f'"{fields.VERIFY.key}"') == sum(bool(task.check) for task in self.tasks):
            return  # which saves a walk through the whole file
        unread: set[Path] = {(tag,) for tag in found.other_tags}
        unread.update(task_list.path for task_list in found.passed_over)
        task_paths = set(self.paths)
        for path, command in json_lists.objects_with_checks(self.source.value, unread):
            if path not in task_paths:
                line = self.source.line((*path, fields.VERIFY.key))
                self.remarks.append(Remark(Kind.NOT_A_JSON_CHECK, line, command))

    def where(self, index: int) -> str:
        return path_text(self.paths[index])

    def references(self, index: int) -> list[str]:
        return self.objects[index].references

    def may_dangle(self, index: int) -> bool:
        """Outside Taskmaster, a key such as `dependencies` may as well list libraries."""
        return self.format != "taskmaster" and self.objects[index].key(fields.DEPENDS) != fields.DEPENDS.key

    def find(self, index: int, reference: str) -> int | None:
        name = single_spaced(reference)
        parent = self.entries[index].parent
        prefixes = [] if parent is None else [self.tasks[parent].id]
        if index in self._prefixes:
            prefixes.append(self._prefixes[index])
        for prefix in prefixes:
            sibling = self.ids.get(f"{prefix}.{name}", index)
            if sibling != index:
                return sibling
        return self.ids.get(name)

    def edit_to_mark(self, index: int, done: bool) -> Edit:
        key = self.objects[index].mark_key or self._usual_mark_key
        value: bool | str = done
        if key in (fields.STATUS.key, *fields.STATUS.other_keys):
            value = self._done_status if done else self._open_status
        return self.source.edit_to_set(self.paths[index], key, json.dumps(value, ensure_ascii=False))

    @cached_property
    def _usual_mark_key(self) -> str:
        """The key to add to a task that has no mark."""
        keys = Counter(task.mark_key for task in self.objects if task.mark_key)
        if keys:
            return keys.most_common(1)[0][0]
        return fields.STATUS.key if self.format == "taskmaster" else fields.DONE.key

    @cached_property
    def _done_status(self) -> str:
        uses_failing = any(task.status == "failing" for task in self.objects)
        return self._spelling(fields.DONE_WORDS) or ("passing" if uses_failing else fields.DONE_WORDS[0])

    @cached_property
    def _open_status(self) -> str:
        return self._spelling(fields.NOT_STARTED_WORDS) or fields.NOT_STARTED_WORDS[0]

    def _spelling(self, words: Sequence[str]) -> str:
        """Return the first of these statuses that the file uses, as it writes it."""
        spellings = {task.status: task.text(fields.STATUS) for task in self.objects}
        return next((spellings[word] for word in words if word in spellings), "")

    def edits_to_remove(self, indexes: Collection[int]) -> list[Edit]:
        by_list: dict[Path, set[int]] = {}
        for index in indexes:
            if self.entries[index].parent not in indexes:
                by_list.setdefault(self.paths[index][:-1], set()).add(int(self.paths[index][-1]))
        return [edit for path, members in by_list.items() for edit in self.source.edits_to_remove(path, members)]

    def edits_to_redirect(self, index: int, redirect: Redirect) -> list[Edit]:
        path = (*self.paths[index], self.objects[index].key(fields.DEPENDS))
        edits = []
        removed = set()
        for number, reference in enumerate(self.references(index)):
            names = redirect(reference)
            if names:
                span = self.source.span((*path, number))
                is_number = self.text[span.start] != '"'
                edits.append(Edit(*span, ", ".join(_as_json_id(name, is_number) for name in names)))
            elif names is not None:
                removed.add(number)
        if removed:
            edits += self.source.edits_to_remove(path, removed)
        return edits

    def edits_to_restore(self, old: Document, lost: Sequence[int], new_index: Mapping[int, int]) -> list[Edit]:
        assert isinstance(old, Json)
        wanted = set(lost)
        moved_lists = {old.paths[index][:-1]: self.paths[moved][:-1] for index, moved in new_index.items()}
        last_seen: dict[Path, int] = {}  # by list: the position of the last old task that is still in it
        sources: dict[Path, dict[int, list[str]]] = {}  # by list, then by the position that they go after
        for index, entry in enumerate(old.entries):
            old_list = old.paths[index][:-1]
            if entry.parent is None:
                path = moved_lists.get(old_list, old_list)
            elif entry.parent in new_index:
                path = (*self.paths[new_index[entry.parent]], old_list[-1])
            else:
                continue  # it comes back inside its parent
            if index in wanted:
                after = last_seen.get(path, -1)
                sources.setdefault(path, {}).setdefault(after, []).append(old.source.source(old.paths[index]))
            elif index in new_index and self.paths[new_index[index]][:-1] == path:
                last_seen[path] = int(self.paths[new_index[index]][-1])
        return [edit for path, added in sources.items() for edit in self._edits_to_insert(path, added)]

    def _edits_to_insert(self, path: Path, sources: Mapping[int, Sequence[str]]) -> list[Edit]:
        if path in self._list_paths:
            return self.source.edits_to_insert(path, sources)
        if not self.source.has_object_at(path[:-1]):
            raise UsageError(f"it had lost the tasks at {path_text(path)}.")
        return [self.source.edit_to_set(path[:-1], str(path[-1]), f"[{', '.join(sources[-1])}]")]

    @cached_property
    def _list_paths(self) -> set[Path]:
        return {path[:-1] for path in self.paths}

    def edits_to_revert(self, old: Document, new_index: Mapping[int, int]) -> dict[int, Edit]:
        assert isinstance(old, Json)
        if not old.is_fixed:
            return {}
        edits = {}
        no_mark = {fields.DONE.key: None}
        for index, moved in new_index.items():
            is_changed = {**old.objects[index].value, **no_mark} != {**self.objects[moved].value, **no_mark}
            if is_changed and not old.objects[index].key(fields.SUBTASKS):  # whose marks may change too
                start = old.source.span(old.paths[index]).start
                mark = old.edit_to_mark(index, self.tasks[moved].done)
                mark = mark._replace(start=mark.start - start, end=mark.end - start)
                original = splice(old.source.source(old.paths[index]), [mark])
                edits[index] = Edit(*self.source.span(self.paths[moved]), original)
        return edits


def _is_bare_feature(item: object) -> bool:
    return isinstance(item, dict) and "description" in item and fields.DONE.key in item


def _as_json_id(name: str, as_number: bool) -> str:
    if as_number and re.fullmatch("[1-9][0-9]*", name):
        return name
    return json.dumps(name)
