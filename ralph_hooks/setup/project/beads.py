"""Tasks from beads, through `bd` or from its JSONL export."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import decode, listed, one_line
from ralph_hooks.setup import programs
from ralph_hooks.setup.project.work import Work

EXPORT = ".beads/issues.jsonl"
_FINISHED = ("closed", "tombstone")
_ON_HOLD = ("deferred", "pinned")  # a pinned bead stays open for good, as a notice does
_CONDITIONAL = "conditional-blocks"  # the bead is done only if the other one fails
_BLOCKING = ("blocks", "waits-for", _CONDITIONAL)


class _Link(BaseModel):
    to: str = Field(validation_alias=AliasChoices("depends_on_id", "id"))
    type: str = Field("blocks", validation_alias=AliasChoices("type", "dependency_type", "dep_type"))


class Bead(BaseModel):
    id: str
    title: str = ""
    status: str = "open"
    priority: int = 2
    issue_type: str = "task"
    assignee: str | None = None
    description: str | None = None
    acceptance_criteria: str | None = None
    labels: list[str] | None = None
    dependencies: list[_Link] | None = None
    defer_until: datetime | None = None

    def links(self, *kinds: str) -> list[str]:
        return [link.to for link in self.dependencies or () if link.type in kinds]

    @property
    def is_epic(self) -> bool:
        return self.issue_type == "epic"


def fetch(folder: Path, wanted: str) -> Work:
    if not shutil.which("bd") and (folder / EXPORT).is_file():
        beads = parse(decode((folder / EXPORT).read_bytes()), EXPORT)
    else:
        # The filter is applied here, because a bead that it leaves out may block one that it takes.
        beads = parse(programs.output("bd", "list", "--json", "--limit", "0", cwd=folder), "The answer of `bd list`")
    work = choose(beads, wanted)
    taken = {task.id for task in work.tasks}
    spec = "\n".join(
        f"# {bead.id}: {bead.title}\n\n{bead.description or ''}\n\n{bead.acceptance_criteria or ''}\n"
        for bead in beads
        if bead.id in taken or (bead.is_epic and bead.status != "tombstone")
    )
    return work._replace(specs={"beads.md": spec})


def parse(text: str, name: str) -> list[Bead]:
    """Read a JSON list of beads, or one bead a line."""
    where = name
    beads = []
    try:
        if text.lstrip().startswith(("[", "null")):
            return TypeAdapter(list[Bead] | None).validate_json(text) or []
        for number, line in enumerate(text.split("\n"), 1):
            where = f"{name}, line {number},"
            if line.strip():
                beads.append(Bead.model_validate_json(line))
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        raise UsageError(f"{where} is not in the form of beads ({one_line(problem)}). Export it again.") from None
    return beads


def choose(beads: Sequence[Bead], wanted: str = "") -> Work:
    """Take the unfinished beads that the filter matches and those that block them, unless they are on hold."""
    terms = _parse_filter(wanted)
    graph = _Graph(beads)
    matching = [name for name in graph.needs if _matches(graph.beads[name], terms)]
    on_hold = graph.with_dependents(graph.on_hold(asked_for=terms.get("status", set())))
    conditional = graph.with_dependents(name for name in graph.needs if graph.conditions(name))
    taken = set(graph.reach([name for name in matching if name not in on_hold], graph.needs))
    if not taken:
        that_matches = f" that matches '{one_line(wanted)}'" if wanted else ""
        raise UsageError(
            f"There is no unfinished bead{that_matches} to work on. Add one, or take the tasks from elsewhere."
        )
    tasks = [graph.task(name)._replace(optional=name in conditional) for name in graph.beads if name in taken]
    notices = []
    if left_out := [name for name in matching if name in on_hold]:
        notices.append(f"Left out as deferred, pinned or blocked, or waiting for such a bead: {listed(left_out)}.")
    if optional := [task.id for task in tasks if task.optional]:
        notices.append(f"Made optional, since they are to be done only if another bead fails: {listed(optional)}.")
    return Work(tasks, {}, "beads", notices=notices)


class _Graph:
    """The unfinished beads, and what each waits for."""

    def __init__(self, beads: Sequence[Bead]) -> None:
        self.beads = {bead.id: bead for bead in beads if bead.status not in _FINISHED}
        self.parents = {name: bead.links("parent-child") for name, bead in self.beads.items()}
        self.children = _reversed(self.parents)
        self.needs = {name: self._needs(name) for name, bead in self.beads.items() if not bead.is_epic}

    def _needs(self, name: str) -> list[str]:
        # An epic only holds other beads: what blocks it blocks them, and what waits for it waits for them.
        direct = [to for above in self.reach([name], self.parents) for to in self.beads[above].links(*_BLOCKING)]
        return [to for to in self.reach(direct, self.children) if to != name and not self.beads[to].is_epic]

    def reach(self, names: Iterable[str], steps: Mapping[str, Sequence[str]]) -> list[str]:
        """Return the unfinished beads among these, and all that the steps lead to from them."""
        found = [name for name in dict.fromkeys(names) if name in self.beads]
        seen = set(found)
        for name in found:  # which grows meanwhile
            for step in steps.get(name, ()):
                if step in self.beads and step not in seen:
                    found.append(step)
                    seen.add(step)
        return found

    def with_dependents(self, names: Iterable[str]) -> set[str]:
        return set(self.reach(names, _reversed(self.needs)))

    def conditions(self, name: str) -> list[str]:
        return self.beads[name].links(_CONDITIONAL)

    def on_hold(self, asked_for: set[str]) -> list[str]:
        """Return the beads that nobody should start now, with their children. A status that is asked for is taken."""
        held = []
        for name, bead in self.beads.items():
            is_postponed = bead.defer_until is not None and bead.defer_until.timestamp() > time.time()
            waits_for_a_person = bead.status == "blocked" and not self._needs(name)
            is_held_by_status = bead.status in _ON_HOLD or waits_for_a_person
            if is_postponed or (is_held_by_status and bead.status not in asked_for):
                held.append(name)
        return self.reach(held, self.children)

    def task(self, name: str) -> Task:
        bead = self.beads[name]
        detail = bead.description or ""
        if conditions := self.conditions(name):
            detail = f"Do this only if {', '.join(conditions)} failed.\n{detail}"
        return Task(
            name,
            bead.title,
            priority=bead.priority,
            depends=tuple(self.needs[name]),
            detail=detail,
            criteria=tuple((bead.acceptance_criteria or "").splitlines()),
        )


def _reversed(links: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    back: dict[str, list[str]] = {}
    for name, targets in links.items():
        for target in targets:
            back.setdefault(target, []).append(name)
    return back


def _filter_values(bead: Bead) -> dict[str, list[str]]:
    return {
        "status": [bead.status],
        "type": [bead.issue_type],
        "priority": [str(bead.priority)],
        "assignee": [bead.assignee or ""],
        "label": bead.labels or [],
    }


def _parse_filter(wanted: str) -> dict[str, set[str]]:
    keys = _filter_values(Bead(id="")).keys()
    terms: dict[str, set[str]] = {}
    for term in wanted.replace(",", " ").split():
        key, _, value = term.partition(":")
        if key not in keys or not value:
            raise UsageError(f"BEADS_FILTER: '{one_line(term, 60)}' is not KEY:VALUE. Keys: {', '.join(keys)}.")
        terms.setdefault(key, set()).add(value)
    return terms


def _matches(bead: Bead, terms: Mapping[str, set[str]]) -> bool:
    values = _filter_values(bead)
    return all(allowed.intersection(values[key]) for key, allowed in terms.items())
