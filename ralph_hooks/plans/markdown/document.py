"""Markdown checklists, with the conventions of spec-kit and Kiro."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import single_spaced
from ralph_hooks.plans.document import Document, Edit, Entry, Redirect, add_context
from ralph_hooks.plans.markdown import boxes, numbering, placeholders, restore, unread
from ralph_hooks.plans.markdown.checks import unquote
from ralph_hooks.plans.markdown.fields import Fields, as_name
from ralph_hooks.plans.markdown.parts import Item, Line
from ralph_hooks.plans.markdown.scanner import Scanner
from ralph_hooks.plans.markdown.sections import Section, sections
from ralph_hooks.plans.remarks import Kind, Remark

_NO_DEPENDENCY = ("none", "nothing", "n/a", "-", "—")


class Markdown(Document):
    family = "markdown"

    def __init__(self, text: str, name: str, optional_sections: Collection[str]) -> None:
        super().__init__(text, name)
        scanner = Scanner(text)
        for count in scanner.scan():
            self.refuse_too_many(count)
        if scanner.unclosed_line is not None:
            problem = "this code fence or comment is never closed, so it hides the tasks after it. Close it."
            raise self.error(f"line {scanner.unclosed_line}", problem)
        self._tidy_text = scanner.text
        self.headings = scanner.headings
        self.has_boxes = bool(scanner.items)
        self.items = self._without_placeholders(scanner.items)
        self._sections = sections(self.headings, optional_sections)
        self._fields = [Fields(item) for item in self.items]
        self._read_entries()
        self.make_tasks()

        self.mistakes += [mistake for fields in self._fields for mistake in fields.mistakes]
        self.remarks += unread.stray_boxes(scanner.other_lines)
        self.remarks += unread.indented_boxes(scanner.indented_lines)
        self.remarks += unread.nested_fences(scanner.nested_fences)
        self.remarks += unread.boxless_sections(self.headings, self._sections, scanner.items)
        self.remarks += self._unrun_checks(scanner.other_lines)

    def _unrun_checks(self, other_lines: Sequence[Line]) -> list[Remark]:
        """Return one remark for each line that reads like a check but gave none."""
        check_lines = {number for fields in self._fields for number in fields.check_lines}
        by_line = {remark.line: remark for remark in unread.unrun_checks(other_lines, check_lines)}
        for item, fields in zip(self.items, self._fields):
            for remark in unread.checks_in_text(item, fields.detail):
                by_line.setdefault(remark.line, remark)
        return [by_line[number] for number in sorted(by_line)]

    def _without_placeholders(self, items: Sequence[Item]) -> list[Item]:
        parents = {item.parent for item in items}
        kept: list[Item] = []
        new_index: dict[int | None, int] = {}
        for index, item in enumerate(items):
            if index in parents or item.body or not self._is_placeholder(item):
                new_index[index] = len(kept)
                kept.append(item._replace(parent=new_index.get(item.parent)))
            elif placeholders.is_doubtful(item.box.title) and not self._is_done(item):
                self.remarks.append(Remark(Kind.PLACEHOLDER, item.line.number, item.box.title))
        return kept

    def _is_done(self, item: Item) -> bool:
        return boxes.is_done(self._tidy_text[item.box.start : item.box.end])

    def _is_placeholder(self, item: Item) -> bool:
        """Say whether an item says that there is no task, as "None" does, or explains a mark in a legend."""
        title = item.box.title
        if len(title) > 100:
            return False
        if placeholders.may_be_one(title) and (placeholders.is_bare(title) or placeholders.is_doubtful(title)):
            return True
        return boxes.names_a_state(title) and bool(re.search(r"(?i)legend|\bkey\b", self._group_of(item)))

    def _group_of(self, item: Item) -> str:
        if item.label or item.heading is None:
            return item.label[:200]
        return self.headings[item.heading].text[:200]

    def _read_entries(self) -> None:
        given_ids = [fields.names.get("id", "") for fields in self._fields]
        self.format, names = numbering.read([item.box.title for item in self.items], given_ids)
        numbered: dict[str, int] = {}
        for index, (item, name) in enumerate(zip(self.items, names)):
            parent = item.parent
            if name.is_in_title:
                if parent is None:
                    parent = numbered.get(name.id.rpartition(".")[0])  # 1.2 is part of 1, even when not indented
                numbered[name.id] = index
            self.entries.append(self._entry(item, self._fields[index], name, parent))

    def _entry(self, item: Item, fields: Fields, name: numbering.Name, parent: int | None) -> Entry:
        section = Section() if item.heading is None else self._sections[item.heading]
        task = Task(
            id=name.id,
            title=single_spaced(numbering.without_dependencies(name.title, self.format)),
            done=self._is_done(item),
            optional=item.box.is_starred or section.optional or fields.optional,
            phase=section.phase if self.format == "spec-kit" else 0,
            detail=fields.detail_text,
            criteria=tuple(fields.criteria),
            check=fields.check,
            agent=fields.names.get("agent", ""),
            model=fields.names.get("model", ""),
            instructions="\n".join(fields.instructions),
            line=item.line.number,
            context=self._context(item, section, parent),
        )
        priority = fields.priority
        if priority is None and parent is None:
            priority = section.priority
        return Entry(task, parent, priority, self._group_of(item))

    def _context(self, item: Item, section: Section, parent: int | None) -> tuple[str, ...]:
        """Return what a task stands under, apart from what it inherits from its parent."""
        context = section.context
        if item.form == "heading":
            context = context[:-1]  # the last part is the task itself
        parent_heading = None if parent is None else self.items[parent].heading
        if parent_heading is not None:
            context = context[len(self._sections[parent_heading].context) :]
        if item.label:
            context = add_context(context, item.label)
        return context

    def where(self, index: int) -> str:
        return f"line {self.items[index].line.number}"

    @cached_property
    def _titles(self) -> dict[str, int | None]:
        """Each task's index by its title and by its label, or None where several share one."""
        titles: dict[str, int | None] = {}
        for index, task in enumerate(self.tasks):
            for name in {task.title.casefold(), task.label.casefold()}:
                titles[name] = None if name in titles else index
        return titles

    def find(self, index: int, reference: str) -> int | None:
        if reference in self.ids and not reference.startswith("`"):
            return self.ids[reference]
        for name in (unquote(reference), reference, single_spaced(reference.strip("\"'“”."))):
            found = self.ids.get(name)
            if found is None:
                found = self._titles.get(name.casefold())
            if found is not None:
                return found
        return None

    def _split(self, index: int, value: str) -> list[str]:
        """Split a field's value into references. A title may hold a comma, so the whole value is tried first."""
        if self.find(index, value) is not None or unquote(value) != value:
            return [value]
        if value.lower().strip(".") in _NO_DEPENDENCY:
            return []
        return [part.strip() for part in value.split(",") if part.strip()]

    def references(self, index: int) -> list[str]:
        references = []
        for found in numbering.DEPENDS_IN_TITLE.finditer(self.items[index].box.title):
            references += numbering.ids_in(found[1], self.format)
        for field in self._fields[index].depends:
            references += self._split(index, field.value)
        return references

    def edit_to_mark(self, index: int, done: bool) -> Edit:
        box = self.items[index].box
        return Edit(box.start, box.end, "x" if done else " ")

    def edits_to_remove(self, indexes: Collection[int]) -> list[Edit]:
        edits = []
        for index in indexes:
            item = self.items[index]
            edits += [Edit(*span) for span in restore.spans(self.text, item)]
            # Unindented text stays, but a check among it would pass to the task above.
            check_lines = self._fields[index].check_lines
            edits += [Edit(line.start, line.end) for line in item.below if line.number in check_lines]
        return edits

    def edits_to_redirect(self, index: int, redirect: Redirect) -> list[Edit]:
        edits = []
        text = self._tidy_text
        line = self.items[index].line
        for found in numbering.DEPENDS_IN_TITLE.finditer(text, line.start, line.end):
            value = _redirected(numbering.ids_in(found[1], self.format), redirect)
            if value:
                edits.append(Edit(*found.span(1), value))
            elif value is not None:
                has_space = text[found.start() - 1] == " "
                edits.append(Edit(found.start() - has_space, found.end()))
        for field in self._fields[index].depends:
            value = _redirected([field.value], redirect)
            if value is None:
                value = _redirected(self._split(index, field.value), redirect)
            if value:
                start = text.rindex(field.value, field.line.start, field.line.end)
                edits.append(Edit(start, start + len(field.value), value))
            elif value is not None:
                edits.append(Edit(field.line.start, field.line.end))
        return edits

    def edits_to_restore(self, old: Document, lost: Sequence[int], new_index: Mapping[int, int]) -> list[Edit]:
        assert isinstance(old, Markdown)
        return restore.edits(self._layout(), old._layout(), lost, new_index)

    def _layout(self) -> restore.Layout:
        return restore.Layout(self.text, self.items, [entry.parent for entry in self.entries], self.headings)


def _redirected(references: Sequence[str], redirect: Redirect) -> str | None:
    """Return a list of references as it should now be written, or None if it stays as it is."""
    changes = [redirect(reference) for reference in references]
    if all(change is None for change in changes):
        return None
    written = []
    for reference, change in zip(references, changes):
        if change is None:
            written.append(reference)
        else:
            written += [as_name(name) for name in change]
    return ", ".join(written)
