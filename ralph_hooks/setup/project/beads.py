"""Tasks from beads, through `bd` or from its JSONL export."""

from __future__ import annotations

import shutil
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import decode, one_line
from ralph_hooks.setup import programs
from ralph_hooks.setup.project.work import Work

EXPORT = ".beads/issues.jsonl"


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

    def links(self, kind: str) -> list[str]:
        return [link.to for link in self.dependencies or () if link.type == kind]


def fetch(folder: Path, wanted: str) -> Work:
    if not shutil.which("bd") and (folder / EXPORT).is_file():
        beads = parse(decode((folder / EXPORT).read_bytes()), EXPORT)
    else:
        # The filter is applied here, because a bead that it leaves out may block one that it takes.
        beads = parse(programs.output("bd", "list", "--json", "--limit", "0", cwd=folder), "The answer of `bd list`")
    found = tasks(beads, wanted)
    taken = {task.id for task in found}
    spec = "\n".join(
        f"# {bead.id}: {bead.title}\n\n{bead.description or ''}\n\n{bead.acceptance_criteria or ''}\n"
        for bead in beads
        if bead.id in taken or (bead.issue_type == "epic" and bead.status != "tombstone")
    )
    return Work(found, {"beads.md": spec}, "beads")


def parse(text: str, name: str) -> list[Bead]:
    where, beads = name, []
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


def tasks(beads: list[Bead], wanted: str = "") -> list[Task]:
    """The unfinished beads that the filter takes, and those that block them."""
    live = {bead.id: bead for bead in beads if bead.status not in ("closed", "tombstone")}
    children: dict[str, list[str]] = {}
    for bead in live.values():
        for parent in bead.links("parent-child"):
            children.setdefault(parent, []).append(bead.id)
    parents = {name: bead.links("parent-child") for name, bead in live.items()}

    def reach(names: list[str], steps: dict[str, list[str]]) -> list[str]:
        found = list(dict.fromkeys(name for name in names if name in live))
        seen = set(found)
        for name in found:
            new = [step for step in dict.fromkeys(steps.get(name, ())) if step in live and step not in seen]
            found += new
            seen.update(new)
        return found

    # An epic only holds other beads: what blocks it blocks them, and what waits for it waits for them.
    needs = {}
    for name in live:
        if live[name].issue_type != "epic":
            blockers = reach([to for above in reach([name], parents) for to in live[above].links("blocks")], children)
            needs[name] = [to for to in blockers if live[to].issue_type != "epic" and to != name]
    chosen = [name for name in needs if _matches(live[name], wanted)]
    taken = set(reach(chosen, needs))
    if not taken:
        matching = f" that matches '{one_line(wanted)}'" if wanted else ""
        raise UsageError(f"There is no unfinished bead{matching}. Add one, or take the tasks from elsewhere.")
    return [
        Task(
            bead.id,
            bead.title,
            priority=bead.priority,
            depends=tuple(needs[bead.id]),
            detail=bead.description or "",
            criteria=tuple((bead.acceptance_criteria or "").splitlines()),
        )
        for bead in live.values()
        if bead.id in taken
    ]


def _matches(bead: Bead, wanted: str) -> bool:
    fields = {
        "status": [bead.status], "type": [bead.issue_type], "priority": [str(bead.priority)],
        "assignee": [bead.assignee or ""], "label": bead.labels or [],
    }  # fmt: skip
    terms: dict[str, set[str]] = {}
    for term in wanted.replace(",", " ").split():
        key, _, value = term.partition(":")
        if key not in fields or not value:
            raise UsageError(f"BEADS_FILTER: '{one_line(term, 60)}' is not KEY:VALUE. Keys: {', '.join(fields)}.")
        terms.setdefault(key, set()).add(value)
    return all(values.intersection(fields[key]) for key, values in terms.items())
