import asyncio
import os
import re
import subprocess
import time

import pytest

from ralph_hooks.core.model import Breaker
from ralph_hooks.store import Store
from ralph_hooks.system import processes
from ralph_hooks.views.monitor.app import Monitor
from tests.rig.box import RALPH, until, write
from tests.views import loops
from tests.views.terminal import Terminal


def screen(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


@pytest.fixture
def watch(project):
    """Run the monitor under the pilot. A step is a function to call, a tuple of keys or a text to wait for."""

    def run(*steps, size=(80, 24)):
        async def drive(app):
            async with app.run_test(size=size, notifications=True) as pilot:
                for step in steps:
                    if callable(step):
                        step(app)
                    elif isinstance(step, tuple):
                        await pilot.press(*step)
                    give_up = time.monotonic() + 30
                    while isinstance(step, str) and step not in screen(app):
                        assert time.monotonic() < give_up, f"{step} never showed:\n{screen(app)}"
                        await pilot.pause(0.05)
                await pilot.pause()
                return screen(app)

        with Store() as own:
            return asyncio.run(drive(Monitor(own, project)))

    return run


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
def test_everything_fits(store, project, watch, size):
    limits = {"max_iterations": 50, "max_time": 7200, "max_tokens": 2_000_000, "max_cost": 5, "hourly_tokens": 90_000}
    store.set_call_tokens(store.add_call(project, time.time()), 4000)
    write(project / ".ralph/live.log", "".join(f"output {n}\n" for n in range(500)))
    waiting = {"state": "waiting", "wake_at": time.time() + 5459, "reason": "At its usage limit"}
    spent = {"tokens": 45_000, "cost_usd": 1.5, "breaker": Breaker("half-open", idle=2), "checks": (loops.FAILING,)}
    loops.add(store, project, iterations=loops.worked(30), settings=limits, **waiting, **spent)
    shown = watch("output 499", "30  · progress", "q Quit", size=size)
    expected = ("WAITING", "Goes on in 1h30m", "At its usage limit", "30 of 50", "of 2h", "45k of 2M", "$1.50 of $5.00")
    for text in (*expected, "1 of 100", "4k of 90k", "half-open", "2 files +10 -3", "✗ fail", "1.5k", "q Quit"):
        assert text in shown, shown


def test_it_waits_for_a_loop_follows_it_and_stays_at_the_end(store, project, watch):
    def finish(app):
        store.add_iteration("a1", loops.worked(1)[0]._replace(number=1, outcome="done"))
        store.save(store.find("a1")._replace(state="done", finished=1, reason="There is no check."))

    start = lambda app: loops.add(store, project)  # noqa: E731
    shown = watch("No loop has run here", tuple("prcsde"), start, "RUNNING", finish, "ONLY CLAIMED", "1  ✓ done")
    assert "There is no check." in shown and "Pause" not in shown and "Resume" not in shown


def test_a_dead_owner_is_noticed_though_it_writes_nothing(store, project, watch):
    with subprocess.Popen(["sleep", "60"]) as owner:
        loops.add(store, project, process=processes.identity(owner.pid))
        assert "has gone" in watch("RUNNING", lambda app: owner.kill(), "PAUSED")


def test_an_idle_monitor_reads_nothing(store, project, watch):
    loops.add(store, project, iterations=loops.worked(), state="done")
    queries = []

    def idle(app):
        app.store._db.set_trace_callback(queries.append)
        for _ in range(5):
            app.poll()

    watch("ONLY CLAIMED", idle)
    assert set(queries) == {"PRAGMA data_version"}


def test_untrusted_text_stays_text(store, project, watch):
    loops.hostile(store, project)
    write(project / ".ralph/live.log", "live [/bold]\x1b[2J\n")
    shots = []
    keep = lambda app: shots.append(screen(app))  # noqa: E731
    watch(
        *(r"live [/bold]\x1b[2J", keep),
        *(("enter",), "The agent's reply", keep, ("escape",)),
        *(("e",), "Back", keep, ("escape",)),
        *(("l",), "enter watch", keep),
        size=(200, 40),
    )
    assert all(shot.count(loops.SPELT[:42]) >= 3 and "\x1b" not in shot for shot in shots), "\n".join(shots)


def test_steering_and_cancelling_reach_the_loop(store, project, watch):
    loops.add(store, project, driver="claude", owner="conversation")
    declined = lambda app: store.find("a1").active or pytest.fail("cancelled without a yes")  # noqa: E731
    watch(
        *(("s", *"[/b] pq", "enter"), "gets your note"),
        *(("c",), "Cancel this loop?", ("n",), declined),
        *(("c", "y"), "CANCELLED"),
        *(("r",), "Type /ralph:resume"),
    )
    assert store.find("a1").queued_steering == ("[/b] pq",)


def test_a_refused_resume_says_why(project, ralph, agent, watch):
    ralph("run", "Go", "--max-iterations", 1, *agent("print('hello')"))
    assert "EXHAUSTED" in watch(("r",), "Raise it to resume")


def test_switching_keeps_to_the_chosen_loop(store, project, watch):
    loops.add(store, project, "old", loops.worked(), task="The old task", state="stalled")
    loops.add(store, project, "new", task="The new task")
    newest = lambda app: (loops.add(store, project, "newest"), app.poll())  # noqa: E731
    shown = watch("The new task", ("l", "down", "enter"), "STALLED", newest)
    assert "The old task" in shown and "3  · progress" in shown


def test_without_a_terminal_the_status_is_printed_once(store, project, ralph):
    assert ralph("monitor").returncode == 2
    loops.parallel(store, project)
    result = ralph("monitor")
    assert result.returncode == 0
    assert re.findall(r"(?m)^(\w+)  (\w+)", result.stdout) == [
        ("run", "running"), ("parser", "Nothing"), ("printer", "running"),
    ]  # fmt: skip


def test_a_real_run_in_a_real_terminal(store, project, agent, tmp_path):
    write(project / "plan.md", "- [ ] First job\n- [ ] Second job\n")
    write(project / "click.py", "raise SystemExit('the project was imported')")
    source = """
print(f"working on turn {turn}")
while not (here / f"go{turn}").exists():
    time.sleep(0.05)
Path(f"made{turn}.txt").write_text(f"line of turn {turn}\\n")
Path("plan.md").write_text(Path("plan.md").read_text().replace("[ ]", "[x]", 1))
"""
    runner = subprocess.Popen([RALPH, "run", "--plan", "plan.md", "--verify", "true", *agent(source)])
    try:
        with Terminal(RALPH, "monitor") as terminal:
            terminal.wait_for("RUNNING", "▶ First job", "0 of 2", "working on turn 1")
            terminal.press("p")
            terminal.wait_for("pauses when this iteration ends")
            (tmp_path / "go1").touch()
            terminal.wait_for("PAUSED", "= First job", "nothing broke", "1 of 2")
            assert runner.wait(30) == 6
            terminal.press("d")
            terminal.wait_for("+line of turn 1")
            terminal.press("q")
            terminal.wait_for("Resume")
            terminal.press("r")
            terminal.wait_for("RUNNING", "working on turn 2")
            terminal.press("q")
            terminal.wait_for("[exit 0]")
        assert store.loops(project)[0].state == "running"
    finally:
        for name in ("go1", "go2"):
            (tmp_path / name).touch()
        runner.wait(30)
    until(lambda: store.loops(project)[0].state == "done")


def test_each_worker_of_a_real_parallel_run_shows(project, ralph, agent, watch, tmp_path):
    write(project / "plan.md", "- [ ] T001 [P] Parser\n- [ ] T002 [P] Printer\n- [ ] T003 [P] Manual\n")
    subprocess.run("git init -q && git add . && git commit -qm Start", shell=True, check=True)
    source = """
line = next(line for line in Path("plan.md").read_text().splitlines() if "[ ]" in line and line[6:10] in prompt)
while "T001" not in line and not (here / "go").exists():
    time.sleep(0.05)
Path(line[6:10]).write_text(f"work on {line[6:10]}\\n")
Path("plan.md").write_text(Path("plan.md").read_text().replace(line, line.replace("[ ]", "[x]")))
"""
    with subprocess.Popen([RALPH, "run", "--plan", "plan.md", "--parallel", "2", *agent(source)]) as runner:
        try:
            shown = watch("1 of 3", "▶ T003 [P] Manual", "2 workers", "✓ done")
        finally:
            (tmp_path / "go").touch()
    assert re.findall(r"▶ T00\d \[P\] (\w+) +iteration 1", shown) == ["Printer", "Manual"], shown
    assert runner.returncode == 0
    ralph("report", "-o", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    for number, title in enumerate(("Parser", "Printer", "Manual"), 1):
        assert rf"| T00{number} \[P\] {title} | only claimed" in report and f"+work on T00{number}" in report


@pytest.mark.parametrize("no_color", [False, True])
def test_it_uses_the_terminals_own_colours_or_none(store, project, no_color):
    loops.add(store, project, iterations=loops.worked())
    with Terminal(RALPH, "monitor", env=os.environ | ({"NO_COLOR": "1"} if no_color else {})) as terminal:
        terminal.wait_for("3  · progress", "Quit")
        codes = set(";".join(re.findall(r"\x1b\[([\d;]*)m", terminal.screen(colours=True))).split(";"))
    assert "7" in codes and not codes & {"38", "48"}  # a reversed cursor, and no fixed colour
    assert any(re.fullmatch("[349][0-7]", code) for code in codes) != no_color
