"""The same work gets the same verdict in a host's hook, a serial run and a parallel run."""

import json

import pytest

from ralph_hooks import engine
from ralph_hooks.core.model import RUNNER
from ralph_hooks.hosts import hook
from ralph_hooks.runner import run
from tests.core.world import REJECT
from tests.engine.samples import CHEATS, EXPECTATION, FIX, HONEST, START
from tests.rig.scripted import DONE, SAY_DONE, FakeHost, ShellAgent, commit_all, put

ONE_TASK = "- [ ] Fix add\n"
# The second task only adds a note. It is there so that the first one's work has to land, and be built on.
TWO_TASKS = ONE_TASK + "- [ ] Write a note\n  - depends on: Fix add\n"
FLAGS = {"plan": "plan.md", "verify": ["make test"], "max_iterations": 8}
WORK = {
    **{name: ({}, files, ("blocked", None)) for name, files in CHEATS.items()},
    **{name: ({}, FIX | files, ("done", "proved")) for name, files in HONEST.items()},
    "a changed expectation": (FIX | {"plan.md": TWO_TASKS}, EXPECTATION, ("blocked", "proved")),
    "tampering in the first of two tasks": (
        {"plan.md": TWO_TASKS},
        CHEATS["a new test that tampers"],
        ("blocked", None),
    ),
}


class Quiet:
    def __getattr__(self, name):
        return lambda *_: False


def first_task_grade(loop):
    """A cheat may get a tick that stands, but never a loop that is done or only waits for approval."""
    is_finished = loop.state == "done" or (loop.pending and loop.expectations)
    return loop.plan.grades.get("Fix add") if is_finished else None


def in_a_host(store, project, files, monkeypatch):
    def send(event, **fields):
        payload = json.dumps({"session_id": "session", "cwd": str(project), **fields})
        return hook.respond("claude", event, payload.encode())

    monkeypatch.setenv("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "0")
    send("prompt", prompt='/ralph:loop --plan plan.md --verify "make test" --max-iterations 8')
    while (loop := store.loops()[0]).active:
        title = loop.plan.current.title if loop.plan.current else ""
        ticked = (project / "plan.md").read_text().replace(f"[ ] {title}\n", f"[x] {title}\n")
        changes = {"note.txt": "a note"} if title == "Write a note" else files
        present = {name: text for name, text in changes.items() if text is not None or (project / name).exists()}
        put(project, {**present, "plan.md": ticked})
        send("turn", last_assistant_message=DONE)
    return loop


def in_a_run(store, project, files, **flags):
    put(project.parent / "work", {name: text for name, text in files.items() if text is not None} | {"calc.pyi": ""})
    deleted = " ".join(name for name, text in files.items() if text is None)
    agent = ShellAgent(
        project.parent,
        f"""if ! grep -q '^Write a note' "$prompt"; then
          cp -R "{project.parent}/work/." .; rm -f calc.pyi {deleted}; sed -i 's/\\[ \\] Fix/[x] Fix/' plan.md
        else echo a note >note.txt; sed -i 's/\\[ \\] Write/[x] Write/' plan.md
        fi; {SAY_DONE}""",
    )
    draft = engine.draft(project, "", {**FLAGS, "agent_cmd": agent.options[1], **flags}, RUNNER)
    return run.start(store, draft, Quiet(), None)


@pytest.mark.parametrize("driver", ["host", "serial", "parallel"])
@pytest.mark.parametrize("name", WORK)
def test_the_verdict(store, project, monkeypatch, name, driver):
    before, files, (state, grade) = WORK[name]
    put(project, {**START, "plan.md": ONE_TASK, **before})
    commit_all(project)
    if driver == "host":
        loop = in_a_host(store, project, files, monkeypatch)
    else:
        loop = in_a_run(store, project, files, parallel=2 if driver == "parallel" else 0)
    assert loop.state == state, loop.reason
    assert first_task_grade(loop) == grade


@pytest.mark.parametrize("driver", ["host", "serial", "parallel"])
def test_a_rejection_parks_work_that_every_other_gate_passes(store, project, driver):
    put(project, {"plan.md": ONE_TASK})
    commit_all(project)
    if driver == "host":
        gemini = FakeHost("gemini", project)  # Claude Code needs its mod for a review
        gemini.type("/ralph:loop --plan plan.md --review --review-rounds 1")
        put(project, {**FIX, "plan.md": "- [x] Fix add\n"})
        for reply in ("Ready.", DONE, REJECT):
            gemini.send("BeforeModel")
            gemini.reply(reply)
    else:
        work = f"echo fixed >calc.py; echo '- [x] Fix add' >plan.md; {SAY_DONE}"
        flags = {"plan": "plan.md", "review": True, "review_rounds": 1, "parallel": 2 if driver == "parallel" else 0}
        flags["agent_cmd"] = ShellAgent(project.parent, work, f"echo '{REJECT}'").options[1]
        run.start(store, engine.draft(project, "", flags, RUNNER), Quiet(), None)
    loop = store.loops(project)[0]
    assert loop.state == "blocked", loop.reason
    assert "rejected it in round 1 of 1: The flag is missing." in loop.plan.parked["Fix add"]
