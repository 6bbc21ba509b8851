"""Markdown checklists, with the conventions of spec-kit and Kiro."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line
from ralph_hooks.plans import placing
from ralph_hooks.plans.document import PRIORITIES, Document, Edit, Entry, priority_of
from ralph_hooks.plans.fields import SWITCH, Field, as_name, fields, unquoted
from ralph_hooks.plans.scanner import Heading, Item, Line, Scanner

_SPEC_ID = r"T\d{3,9}[a-z]?(?:\.\d{1,9})?"
_NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,9}"
LEADING_ID = rf"(\*\*|)(?:({_SPEC_ID}):?|(?=\d+\.)({_NUMBER})(\.?))\1:?\s+(?=\S)"
DEPENDS = r"\((?i:depends on):? ([^()]{1,2000})\)"


class Section(NamedTuple):
    """What the headings above a task say about it."""

    level: int = 0
    optional: bool = False
    priority: float | None = None
    phase: int = 0


def sections(headings: Sequence[Heading], optional: Collection[str]) -> list[Section]:
    """One for each heading, and a last one for tasks under none."""
    names, found, chain, phase = {_words(name) for name in optional}, [], [Section()], 0
    for heading in headings:
        while chain[-1].level >= heading.level:
            chain.pop()
        words = _words(heading.text)
        rank = re.search(r"\b(critical|high|medium|low) priority\b|^priority (critical|high|medium|low)\b", words)
        priority = PRIORITIES[rank[1] or rank[2]] if rank else chain[-1].priority
        phase += words.startswith("phase ")
        chain.append(Section(heading.level, chain[-1].optional or words in names, priority, phase))
        found.append(chain[-1])
    return [*found, Section()]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _dedented(lines: Sequence[Line]) -> str:
    margin = min(line.indent for line in lines)
    return "\n".join(" " * min(x.indent - margin, 16) + "- " * (x.kind == "bullet") + x.text for x in lines)


class Markdown(Document):
    family = "markdown"

    def __init__(self, text: str, name: str, optional_sections: Collection[str]) -> None:
        super().__init__(text, name)
        scanner = Scanner(text)
        self.items: list[Item] = []
        for item in scanner.items():
            self.items.append(item)
            self.count(len(self.items))
        if scanner.unclosed is not None:
            problem = "this code fence or comment is never closed, so it hides the tasks after it. Close it."
            raise self.error(self._line_at(scanner.unclosed), problem)
        self.headings, self._scanned = scanner.headings, scanner.text
        self._needs: list[list[Field]] = []
        self._leading, self._depends = re.compile(LEADING_ID), re.compile(rf"(?<!\\){DEPENDS}")
        self._read(sections(self.headings, optional_sections))
        self.settle()

    def _read(self, under: Sequence[Section]) -> None:
        said = [list(fields(item.body)) if item.body else [] for item in self.items]
        given = [next((field.value for field in found if field.key == "id"), "") for found in said]
        leads = [None if name else self._leading.match(item.line.text) for item, name in zip(self.items, given)]
        numbers = [lead for lead in leads if lead and lead[3]]
        # In a list that is not numbered, "2.0 release notes" is a title.
        kiro = any(lead[4] for lead in numbers) or len(numbers) * 2 > len(leads)
        spec_kit = any(lead and lead[2] for lead in leads) or any(re.fullmatch(_SPEC_ID, x) for x in given if x)
        self.format = "spec-kit" if spec_kit else "kiro" if kiro else "markdown"
        numbered: dict[str, int] = {}
        for index, (item, name, lead) in enumerate(zip(self.items, given, leads)):
            title, parent, section = item.line.text, item.parent, under[item.heading]
            if lead and (lead[2] or kiro):
                name, title = lead[2] or lead[3], title[lead.end() :]
                parent = parent if parent >= 0 else numbered.get(name.rpartition(".")[0], -1)
                numbered[name] = index
            if "(" in title:
                title = self._depends.sub(lambda found: "" if self._inline(found[1]) else found[0], title) or title
                title = re.sub(rf"\\(?={DEPENDS})", "", title)
            task = Task(
                name,
                " ".join(title.split()),
                done=self._scanned[slice(*item.box)].strip(" \ufe0f") in ("x", "X", "✓", "✔", "✅", "☑"),
                optional=item.starred or section.optional,
                phase=section.phase if spec_kit else 0,
            )
            context = item.bullet or (self.headings[item.heading].text if item.heading >= 0 else "")
            entry = Entry(task, parent, section.priority if parent < 0 else None, context[:200])
            self.entries.append(self._described(entry, said[index]) if said[index] else entry)
            self._needs.append([field for field in said[index] if field.key == "depends" and field.value])

    def _described(self, entry: Entry, said: Sequence[Field]) -> Entry:
        values: dict[str, list[str]] = {}
        priority, detail = entry.priority, list[Line]()
        for key, value, lines in said:
            values.setdefault(key, []).append(value)
            if key == "priority" and (priority := priority_of(value)) is None:
                problem = f"'{one_line(value, 40)}' is not a priority. Write high, medium, low or a number."
                raise self.error(self._line_at(lines[0].start), problem)
            if not key:
                detail += [line for line in lines if line.kind != "comment"]
        given: dict[str, Any] = {key: values[key][0] for key in ("agent", "model") if key in values}
        if checks := values.get("check"):
            given["check"] = checks[0] if len(checks) == 1 else " && ".join(f"({check})" for check in checks)
        if detail:
            given["detail"] = _dedented(detail)
        task = entry.task._replace(
            optional=entry.task.optional or SWITCH[values.get("optional", ["no"])[0]],
            criteria=tuple(values.get("criteria", ())),
            instructions="\n".join(values.get("instructions", ())),
            **given,
        )
        return Entry(task, entry.parent, priority, entry.context)

    def _inline(self, text: str) -> list[str]:
        """The ids in "(depends on ...)". With none it is prose."""
        if self.format == "kiro" and re.fullmatch(r"(?:[\d.,& ]|and|tasks?)+", text):
            return re.findall(_NUMBER, text)
        return re.findall(rf"\b{_SPEC_ID}\b", text) if self.format == "spec-kit" else []

    def _line_at(self, position: int) -> str:
        breaks = sum(self.text.count(end, 0, position) for end in "\r\n") - self.text.count("\r\n", 0, position)
        return f"line {breaks + 1}"

    def where(self, index: int) -> str:
        return self._line_at(self.items[index].line.start)

    @cached_property
    def _titles(self) -> dict[str, int | None]:
        titles: dict[str, int | None] = {}
        for index, task in enumerate(self.tasks):
            for name in {task.title.casefold(), task.label.casefold()}:
                titles[name] = None if name in titles else index
        return titles

    def find(self, index: int, reference: str) -> int | None:
        if reference in self.ids and reference[0] != "`":
            return self.ids[reference]
        for name in (unquoted(reference), reference, " ".join(reference.strip("\"'“”.").split())):
            if (found := self.ids.get(name)) is not None or (found := self._titles.get(name.casefold())) is not None:
                return found
        return None

    def _split(self, index: int, value: str) -> list[str]:
        """A title may hold a comma, so the whole value is tried first."""
        if self.find(index, value) is not None or unquoted(value) != value:
            return [value]
        if value.lower().strip(".") in ("none", "nothing", "n/a", "-", "—"):
            return []
        return [name for part in value.split(",") if (name := part.strip())]

    def references(self, index: int) -> list[str]:
        inline = [name for text in self._depends.findall(self.items[index].line.text) for name in self._inline(text)]
        return inline + [name for field in self._needs[index] for name in self._split(index, field.value)]

    def marking(self, index: int, done: bool) -> Edit:
        return Edit(*self.items[index].box, "x" if done else " ")

    def cutting(self, indexes: Collection[int]) -> list[Edit]:
        return [Edit(*span) for index in indexes for span in placing.spans(self.text, self.items[index])]

    def mending(self, index: int, change: Callable[[str], Sequence[str] | None]) -> list[Edit]:
        def mended(names: Sequence[str]) -> str | None:
            changes = [change(name) for name in names]
            kept = [[name] if new is None else list(map(as_name, new)) for name, new in zip(names, changes)]
            return None if all(new is None for new in changes) else ", ".join(x for part in kept for x in part)

        edits, line = [], self.items[index].line
        for found in self._depends.finditer(self._scanned, line.start, line.end):
            if (value := mended(self._inline(found[1]))) is not None:
                start = found.start() - (self._scanned[found.start() - 1] == " ")
                edits.append(Edit(*found.span(1), value) if value else Edit(start, found.end()))
        for field in self._needs[index]:
            value, line = mended([field.value]), field.lines[0]
            if value is not None or (value := mended(self._split(index, field.value))) is not None:
                start = self._scanned.rindex(field.value, line.start, line.end)
                edits.append(Edit(start, start + len(field.value), value) if value else Edit(line.start, line.end))
        return edits

    def restoring(self, old: Document, lost: Sequence[int], now: Mapping[int, int]) -> list[Edit]:
        assert isinstance(old, Markdown)
        return placing.restoring(self, old, lost, now)
