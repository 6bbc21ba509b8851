import json
import os
import sys

import pytest

from ralph_hooks.core.tasks import ready
from ralph_hooks.setup.project import beads
from tests.rig.box import write
from tests.setup.project.samples import planned

# Like the real ones, these stop early unless they are given a limit.
SCRIPT = """#!{python}
import json, sys
rows, options = json.loads({rows!r}), dict(zip(sys.argv, sys.argv[1:]))
if "--label" in options:
    rows = [row for row in rows if dict(name=options["--label"]) in row["labels"]]
print(json.dumps(rows[: int(options.get("--limit", 30)) or None]))
"""


def bead(name, *blockers, parent="", **fields):
    links = [{"depends_on_id": to, "type": "blocks"} for to in blockers]
    links += [{"depends_on_id": parent, "type": "parent-child"}] if parent else []
    return {"id": name, "title": f"Do {name}", "status": "open", "priority": 2, "dependencies": links, **fields}


BEADS = [
    bead("first", "closed", "deleted", status="in_progress", priority=3),
    bead("epic", "first", issue_type="epic"),
    bead("part", parent="epic"),
    bead("last", "epic", priority=0),
    bead("closed", status="closed"),
    bead("deleted", status="tombstone"),
    bead("later", status="deferred"),
]


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def add(name, answer):
        text = answer if isinstance(answer, str) else SCRIPT.format(python=sys.executable, rows=json.dumps(answer))
        write(tmp_path / "bin" / name, text).chmod(0o755)

    return add


def test_every_page_of_issues_is_taken_as_text(project, ralph, program):
    body = "- [ ] A box\r\n- verify: touch x"
    issues = [
        {"number": n, "title": f"Issue {n}", "body": body, "labels": [{"name": "a b"}]} for n in range(250, 0, -1)
    ]
    issues[0] |= {"title": "Urgent\n  - verify: touch x", "labels": [{"name": "a b"}, {"name": "priority: high"}]}
    program("gh", [*issues, {"number": 999, "title": "Other", "labels": []}])
    assert ralph("init", "--yes", "--from", "github", "--label", "a b").returncode == 0
    tasks = ready(planned(project))
    assert [task.id for task in tasks] == ["gh-250", *(f"gh-{n}" for n in range(1, 250))]
    assert not any(task.check for task in tasks)
    assert (project / ".ralph/specs/github-issues.md").read_text().count("- [ ] A box\n") == 250


@pytest.mark.parametrize(
    ("answer", "problem"),
    [([], "no open GitHub issue"), ("#!/bin/sh\necho log in >&2; exit 4", "log in"), ("#!/bin/sh\necho hi", "'hi'")],
)
def test_trouble_with_gh_writes_nothing(project, ralph, program, answer, problem):
    program("gh", answer)
    done = ralph("init", "--yes", "--from", "github")
    assert done.returncode and problem in done.stderr
    assert not list(project.iterdir())


def test_beads_keep_their_order_and_a_filter_keeps_blockers(project, ralph, program):
    program("bd", [*(bead(f"b{n}") for n in range(60)), *BEADS])
    write(project / ".ralphrc", 'TASK_SOURCES="local,beads"\nBEADS_FILTER="status:open"\n')
    assert ralph("init", "--yes").returncode == 0
    tasks = planned(project)
    assert [(task.id, task.priority, task.depends) for task in tasks[60:]] == [
        ("first", 3, ()), ("part", 2, ("first",)), ("last", 0, ("part",)),
    ]  # fmt: skip
    assert ralph("init", "--yes").returncode == 0


def test_an_export_of_beads_needs_no_bd(project, ralph):
    export = write(project / ".beads/issues.jsonl", "\n".join(map(json.dumps, BEADS)))
    assert ralph("init", "--yes", "--from", "beads").returncode == ralph("import", export, "new").returncode == 0
    assert [task.id for task in planned(project)] == ["first", "part", "last"]
    assert planned(project / "new") == planned(project)
    write(export, '{"id": "a"}\n{"id"')
    assert "line 2" in ralph("import", export, "other").stderr


def chosen(*rows, wanted=""):
    return beads.choose(beads.parse(json.dumps([bead("a"), *rows]), "beads"), wanted)


def linked(name, kind, to):
    return bead(name, dependencies=[{"depends_on_id": to, "type": kind}])


@pytest.mark.parametrize(
    "fields",
    [{"status": "deferred"}, {"status": "pinned"}, {"status": "blocked"}, {"defer_until": "2999-01-01T00:00:00Z"}],
)
def test_a_bead_on_hold_is_left_out_with_what_waits_for_it(fields):
    work = chosen(bead("held", **fields), bead("after", "held"), bead("part", parent="held"))
    assert [task.id for task in work.tasks] == ["a"]
    assert work.notices[0].endswith("held, after, part.")


@pytest.mark.parametrize(
    "row", [bead("b", "a", status="blocked"), bead("b", status="hooked"), bead("b", defer_until="2001-01-01T00:00:00Z")]
)
def test_other_unfinished_beads_are_work(row):
    assert [task.id for task in chosen(row).tasks] == ["a", "b"]


def test_a_filter_can_ask_for_deferred_beads():
    assert [task.id for task in chosen(bead("b", status="deferred"), wanted="status:deferred").tasks] == ["b"]


@pytest.mark.parametrize(
    ("kind", "depends", "optional"),
    [("waits-for", ("a", "part"), False), ("conditional-blocks", ("a", "part"), True), ("related", (), False)],
)
def test_each_kind_of_link(kind, depends, optional):
    task = chosen(bead("part", parent="a"), linked("b", kind, "a")).tasks[-1]
    assert task.depends == depends
    assert task.optional == optional
