"""The benchmarks. Each gets a throw-away home as its environment, and yields figures."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import psutil

from ralph_hooks import plans
from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store
from ralph_hooks.workspace.snapshots import Snapshots
from tests.rig.box import RALPH, copy_checkout
from tests.rig.model import Run, Say
from tests.rig.scripted import SAY_DONE, FakeHost, commit_all, put

PYTHON = sys._base_executable
HOSTS = {
    "gemini": ("BeforeAgent", "BeforeModel", "BeforeTool", "AfterAgent"),
    "claude": ("UserPromptSubmit", "PostToolBatch", "Stop"),
}
ENDLESS = ["--max-iterations", "0", "--stall-after", "0"]


class Figure(NamedTuple):
    name: str
    measured: float
    baseline: float
    target: float
    unit: str = "ms"
    at_least: bool = False


def run(*argv, code=0, **options):
    done = subprocess.run(argv, capture_output=True, **options)
    assert done.returncode == code, done
    return done.stdout


def bare():
    run(PYTHON, "-IS", "-c", "pass")


def timed(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def side_by_side(action, baseline=bare, rounds=40, before=lambda: None):
    """The median of each, taken in turns so that a busy moment weighs on both."""
    pairs = []
    for _ in range(rounds + 3):
        before()
        pairs.append((timed(action), timed(baseline)))
    return [statistics.median(column) for column in zip(*pairs[3:], strict=True)]


def small_project(box):
    put(box.project, {f"src/module{n}.py": f"value = {n}\n" * 40 for n in range(30)})
    commit_all(box.project)
    edits = itertools.count()
    return lambda: put(box.project, {"src/module0.py": f"value = {next(edits)}\n"})


def idle(box):
    for name, events in HOSTS.items():
        host = FakeHost(name, box.project, python=PYTHON)
        for event in events:
            payload = host.payload(event, prompt="An ordinary prompt")
            yield Figure(f"idle hook, {name} {event}", *side_by_side(lambda: host.raw(event, payload)), 0.6)  # noqa: B023


def active(box):
    edit, root = small_project(box), copy_checkout(box.root / "installed")
    for name, megabytes in itertools.product(HOSTS, (0, 100)):
        host = FakeHost(name, box.project, root, PYTHON)
        host.type(f"/ralph:loop Work {' '.join(ENDLESS)}")
        filler = json.dumps({"type": "user", "content": "x" * 1000})
        host.record(*[filler] * (megabytes * 1000))

        def turn(host=host):
            assert host.reply("More to do.")["decision"]

        label = f"active hook, {name}{f', {megabytes} MB transcript' if megabytes else ''}"
        yield Figure(label, *side_by_side(turn, before=edit), 8)
        host.type("/ralph:cancel")


def runner(box):
    small_project(box)
    agent = "echo $$ >>work.txt"

    def loop(count):
        run(RALPH, "run", "Work", "--agent-cmd", agent, "--calls", "0", "--max-iterations", str(count), code=3)

    long, short = side_by_side(lambda: loop(60), lambda: loop(10), rounds=3)
    own, baseline = side_by_side(lambda: run("sh", "-c", agent))
    yield Figure("runner, per iteration", (long - short) / 50 - own, baseline, 5)


def requests(box):
    box.model.script = lambda turn: Say("More.") if turn.after_tool else Run(f"seq 2000; echo {turn.at} >>work.txt")
    for host in HOSTS:
        box.model.turns.clear()
        box.install(host)
        box.ask(host, "/ralph:loop Work --max-iterations 10")
        sizes = [turn.size for turn in box.model.starts]
        yield Figure(f"request bytes, iteration 10 against 2, {host}", sizes[9], sizes[1], 1.05, "bytes")


def status(box):
    full, empty = box.root / "full", box.root / "empty"
    full.mkdir()
    with Store(full) as store, store.transaction():
        for n in range(10_000):
            store.save(Loop(f"{n:08x}", str(box.project), "A task " * 30, state="done", created=n))

    def show(home):
        return lambda: run(RALPH, "status", env={**box.env, "RALPH_HOME": str(home)})

    yield Figure("ralph status, 10,000 loops against none", *side_by_side(show(full), show(empty), 20), 1.2)


def snapshot(box):
    put(box.project, {f"d{n // 100}/f{n}.txt": str(n) for n in range(50_000)})
    edit = small_project(box)
    with Store() as store:
        snapshots = Snapshots(store.home, box.project)
    snapshots.take()
    time.sleep(1.1)  # git rereads files that are as new as its index
    run("git", "status")
    times = side_by_side(snapshots.take, lambda: run("git", "status"), 15, edit)
    yield Figure("warm snapshot, 50,000 files, one changed, against git status", *times, 2)


def parallel(box):
    def with_workers(count):
        put(box.project, {"plan.md": "".join(f"- [ ] Task {count}.{n}\n" for n in range(8))})
        commit_all(box.project)
        agent = f"sleep 10; echo $$ >$$.txt; {SAY_DONE}"
        return timed(lambda: run(RALPH, "run", "--plan", "plan.md", "--parallel", str(count), "--agent-cmd", agent))

    yield Figure("eight 10 s tasks, --parallel 1 against 4", with_workers(1), with_workers(4), 3.5, at_least=True)


def plan(box):
    stories = [
        {"id": f"T{n}", "title": f"Task {n}", "passes": False, "dependsOn": [f"T{n // 2}"] * bool(n)}
        for n in range(10_000)
    ]
    put(
        box.project,
        {"plan.md": "".join(f"- [ ] Task {n}\n" for n in range(10_000)), "prd.json": {"userStories": stories}},
    )

    def load_afresh(name):
        plans.plan.parse.cache_clear()
        plans.load(box.project / name)

    for name in ("plan.md", "prd.json"):
        took = statistics.median(timed(lambda: load_afresh(name)) for _ in range(5))  # noqa: B023
        yield Figure(f"loading 10,000 tasks, {name}, against a second", took, 1000, 1)


def flood(box):
    for name, source in (("in lines", "yes"), ("in one line", "tr '\\0' x </dev/zero")):
        agent = f"{source} | head -c 1000000000; echo; {SAY_DONE}"
        process, peak = psutil.Popen([RALPH, "run", "Work", "--agent-cmd", agent], stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        assert process.returncode == 0
        yield Figure(f"runner's memory, 1 GB {name}, against 150 MB", peak / 1e6, 150, 1, "MB")


BENCHMARKS = [idle, active, runner, requests, status, snapshot, parallel, plan, flood]
