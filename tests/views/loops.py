"""Loops written straight into the store, for states that a real run is slow to reach."""

import time

from ralph_hooks.core.model import Check, Event, Iteration, Loop, PlanState
from ralph_hooks.core.settings import Settings

# Each part would be obeyed by a page, by Rich or Textual, by a terminal or by Markdown.
HOSTILE = "<script>alert(1)</script>[/bold][@click=app.quit]x\x1b]0;t\x07\x1b[2J|*b*\udcff"
SPELT = r"<script>alert(1)</script>[/bold][@click=app.quit]x\x1b]0;t\x07\x1b[2J|*b*\udcff"
FAILING = Check("pytest -q", 1, "FAILED test_total.py::test_tax\n1 failed", 2.0)
PASSING = Check("pytest -q", 0, "4 passed", 2.0)


def add(store, project, name="a1", iterations=(), events=(), settings=None, **fields):
    now = time.time()
    fields = {"task": "Add tax to the totals", "created": now, "updated": now, "finished": len(iterations), **fields}
    loop = Loop(name, str(project), settings=Settings(settings), **fields)
    with store.transaction():
        store.save(loop, events)
        for number, iteration in enumerate(iterations, 1):
            store.add_iteration(name, iteration._replace(number=number, ended=iteration.ended or now))
    return loop


def worked(count=3):
    step = Iteration(seconds=30, tokens=1500, files=2, added=10, removed=3, checks=(FAILING,), checked=True)
    return [step._replace(outcome="progress", reply=f"Reply {n}.") for n in range(1, count + 1)]


def hostile(store, project, **fields):
    checks = (Check(HOSTILE, 1, f"```\n{HOSTILE}"),)
    iteration = Iteration(checks=checks, reply=HOSTILE, task=HOSTILE, outcome="claim refused")
    return add(
        store,
        project,
        iterations=[iteration] * 2,
        events=[Event(kind, HOSTILE, 1) for kind in ("refused", "tests", "warning")],
        task=HOSTILE,
        state="blocked",
        reason=HOSTILE,
        detail=HOSTILE,
        checks=checks,
        plan=PlanState(parked={"T1": HOSTILE}),
        **fields,
    )


def parallel(store, project, **fields):
    """Two workers, of which the second finished an iteration first."""
    run = add(store, project, "run", settings={"parallel": 2}, **{"finished": 3, **fields})
    for name, state, moments in (("Parser", "done", (20, 30)), ("Printer", "running", (10,))):
        steps = [step._replace(ended=moment) for step, moment in zip(worked(), moments, strict=False)]
        events = [Event("refused", f"Claim refused in {name}.", 1)]
        plan = PlanState(focus=name)
        add(store, project / name, name.lower(), steps, events, parent="run", state=state, verified=True, plan=plan)
    return run
