"""`ralph run` and the commands around it, through the real command line."""

import json
import os
import signal
import subprocess
import time

import pytest

from ralph_hooks import engine
from ralph_hooks.core.model import Scratch
from ralph_hooks.runner import files, sessions
from ralph_hooks.system import processes
from tests.rig.box import RALPH, until
from tests.rig.scripted import SAY_DONE, ShellAgent, is_alive, put

WORK = "echo $n >>work.txt"
HANG = "echo unfinished >wip.txt; setsid sleep 300 & echo $! >../child; echo $$ >../pid; wait"


@pytest.fixture
def agent(tmp_path):
    return lambda *scripts: ShellAgent(tmp_path, *scripts)


@pytest.fixture
def background(project):
    started = []

    def start(*args):
        started.append(subprocess.Popen([RALPH, *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.communicate()


def has_started(project):
    return (project.parent / "pid").exists() and (project.parent / "pid").read_text()


def test_a_run_from_a_false_claim_to_done(ralph, project, agent, store):
    script = agent(SAY_DONE, f"touch ok; {SAY_DONE}")
    done = ralph("run", "Fix $(it) \x1b[31m", "--verify", "test -f ok", *script.options)
    assert done.returncode == 0
    assert [prompt.startswith("Fix $(it) \x1b[31m\n\n") for prompt in script.prompts] == [True, True]
    lines = ["Claim refused: `test -f ok` fails", "Proved: ", "done after 2 iterations", "ralph rollback 0"]
    assert all(line in done.stdout for line in lines)
    (loop,) = json.loads(ralph("status", "--json").stdout)["loops"]
    wanted = {"state": "done", "verified": True, "iteration": 2, "max_iterations": 100, "tokens": 0, "cost_usd": None}
    assert wanted.items() <= loop.items()
    assert "\x1b" not in ralph("status").stdout
    status = json.loads((project / ".ralph/status.json").read_text())
    assert {"loop_count": 2, "calls_made_this_hour": 2, "status": "completed"}.items() <= status.items()
    assert json.loads(ralph("-s").stdout).keys() == status.keys()
    assert "<promise>" in (project / f".ralph/logs/{loop['id']}-0002.log").read_text()


@pytest.mark.parametrize(
    ("script", "options", "code", "calls", "said"),
    [
        (WORK, ["--max-iterations", "2"], 3, 2, "ralph resume --max-iterations 4"),
        ("echo thinking", [], 4, 3, "No progress in 3 iterations"),
        ("echo it is broken >&2; exit 9", [], 4, 3, "it is broken"),
        ("echo '<blocked>Which port?</blocked>'", [], 5, 1, "Which port?"),
        ("echo 'Credit balance is too low' >&2; exit 1", [], 5, 1, "Credit balance"),
        (f"{WORK}; ralph pause", [], 6, 1, "Paused as asked"),
        (f"{SAY_DONE}; exit 1", ["--max-iterations", "1"], 3, 1, "agent failed"),
        (f"echo 'Claude AI usage limit reached|1900000000'; {SAY_DONE}", [], 0, 1, "Only claimed"),
        (WORK, ["--max-cost", "1"], 2, 0, "--max-tokens"),
        (WORK, ["--max-tokens", "1"], 2, 0, "reports no tokens"),
        ("echo $n >>.ralph/AGENT.md", [], 4, 3, "No progress"),
        (WORK, ["--verify", "no-such-check"], 2, 0, "cannot be started"),
        (WORK, ["--max-time", "soon"], 2, 0, "not a duration"),
    ],
)
def test_endings_and_exit_codes(ralph, agent, script, options, code, calls, said):
    script = agent(script)
    done = ralph("run", "Go", *options, *script.options)
    assert (done.returncode, len(script.prompts)) == (code, calls)
    assert said in done.stdout + done.stderr


@pytest.mark.parametrize("work", [WORK, "true"])
def test_an_agents_error_is_shown_once_for_each_iteration_that_it_ends(ralph, agent, work):
    done = ralph("run", "Go", "--max-iterations", "2", *agent(f"{work}; echo no disk $n >&2; exit 9").options)
    assert [(done.stdout + done.stderr).count(f"no disk {n}") for n in (1, 2)] == [1, 1]


def test_a_missing_agent_is_reported_before_the_loop(ralph, store):
    done = ralph("run", "Go", "--agent-cmd", "no-such-agent")
    assert (done.returncode, "no-such-agent" in done.stderr, store.loops()) == (1, True, [])


@pytest.mark.parametrize(
    ("typed", "way_out"),
    [
        (["stauts"], "Did you mean `ralph stats` or `ralph status`?"),
        (["fix the tests"], 'type `ralph run "the task"`'),
        (["run", "fix", "the", "tests"], "Put it in quotes"),
        (["run", "Go", "--model", "--confine"], "--model needs a value, but the option --confine follows it"),
        (["run", "Go", "--branch", "--verify", "true"], "--branch needs a value"),
        (["run", "fix it", "--verify", "npm", "test"], "any value with a space"),
    ],
)
def test_a_slip_on_the_command_line_names_the_way_out(ralph, store, typed, way_out):
    done = ralph(*typed)
    assert (done.returncode, way_out in done.stderr, store.loops()) == (2, True, [])


def test_json_lines_end_with_the_loop(ralph, agent):
    done = ralph("run", "Go", "--json", "--live", *agent(WORK, SAY_DONE).options)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["event"] for line in lines] == ["start", "begin", "iteration", "begin", "iteration", "end"]
    assert (lines[-1]["state"], lines[-1]["exit_code"]) == ("done", 0)


def test_live_output_is_shown_as_text_and_logged(ralph, project, agent):
    done = ralph("run", "Go", "--live", *agent(f"printf 'one\\033[2J [/bold]\\n'; {SAY_DONE}").options)
    assert "one\\x1b[2J [/bold]" in done.stdout
    assert "one\\x1b[2J" in (project / ".ralph/live.log").read_text()


def test_a_dry_run_shows_all_and_calls_nothing(ralph, project, agent, store):
    put(project, {".ralphrc": "MAX_CALLS_PER_HOUR=7\nVERIFY_COMMAND='touch ran'"})
    script = agent(WORK)
    shown = " ".join(ralph("run", "The task", "--dry-run", "-t", "90s", *script.options).stdout.split())
    assert all(text in shown for text in ("--calls 7 (.ralphrc)", "--timeout 1m30s (flag)", "agent.sh", "The task"))
    assert (script.prompts, store.loops(), [path.name for path in project.iterdir()]) == ([], [], [".ralphrc"])


def test_a_project_from_the_other_runner_runs_with_a_bare_command(ralph, project, agent):
    assert "Usage:" in ralph().stdout
    block = "printf '%s\\n' ---RALPH_STATUS--- 'EXIT_SIGNAL: true' ---END_RALPH_STATUS---"
    script = agent(block, f"echo '- [x] Count' >.ralph/fix_plan.md; {block}")
    put(project, {".ralph/PROMPT.md": "Build it", ".ralph/fix_plan.md": "- [ ] Count\n"})
    put(project, {".ralphrc": f"TEST_PERCENTAGE_THRESHOLD=30\nRALPH_AGENT_CMD='{script.options[1]}'\n"})
    refused = ralph()
    assert (refused.returncode, "--trust" in refused.stderr, script.prompts) == (2, True, [])
    done = ralph("--trust", "-c", "50", "--no-continue", "--output-format", "text", "-v")
    assert (done.returncode, len(script.prompts), "TEST_PERCENTAGE_THRESHOLD" in done.stdout) == (0, 2, True)
    assert "Count" in (project / ".ralph/progress.md").read_text()


def test_an_open_breaker_refuses_a_run_until_it_cools_or_is_reset(ralph, agent, monkeypatch):
    script = agent("true")
    assert ralph("run", "Go", *script.options).returncode == 4
    refused = ralph("run", "Go", *script.options)
    assert (refused.returncode, "--reset-circuit" in refused.stderr, len(script.prompts)) == (4, True, 3)
    assert "No progress in 3 iterations; the circuit breaker is open" in ralph("--circuit-status").stdout
    monkeypatch.setenv("CB_COOLDOWN_MINUTES", "0")
    assert (ralph("run", "Go", *script.options).returncode, len(script.prompts)) == (4, 4)
    monkeypatch.delenv("CB_COOLDOWN_MINUTES")
    assert (ralph("run", "Go", "--auto-reset-circuit", *script.options).returncode, len(script.prompts)) == (4, 7)
    ralph("--reset-circuit")
    assert "is closed" in ralph("--circuit-status").stdout


def test_the_hourly_limit_survives_a_restart(ralph, agent, background, store):
    script = agent(WORK)
    ralph("run", "Go", "--calls", "2", "--max-iterations", "1", *script.options)
    run = background("run", "Go", "--calls", "2", *script.options)
    until(lambda: store.loops()[0].state == "waiting")
    assert 3500 < store.loops()[0].wake_at - time.time() <= 3600
    assert ralph("pause").returncode == 0
    assert (run.wait(30), len(script.prompts)) == (6, 2)
    assert "hourly limit of 2 calls" in run.stdout.read()


def test_the_hourly_token_limit_lifts_as_calls_leave_the_hour(ralph, project, agent, store):
    now = time.time()
    for age, tokens in ((3595, 80), (10, 30)):
        store.set_call_tokens(store.add_call(project, now - age), tokens)
    done = ralph("run", "Go", "--hourly-tokens", "100", *agent(f"date +%s >../at; {SAY_DONE}").options)
    assert (done.returncode, int((project.parent / "at").read_text()) >= int(now + 5)) == (0, True)


def test_a_usage_limit_is_slept_through_and_uses_no_iteration(ralph, project, agent, store):
    limit = 'echo $(($(date +%s) + 3)) >../reset; echo "Claude AI usage limit reached|$(cat ../reset)" >&2; exit 1'
    script = agent(limit, f"test $(date +%s) -ge $(cat ../reset) && {SAY_DONE}")
    assert ralph("run", "Go", "--max-iterations", "1", *script.options).returncode == 0
    assert store.loops()[0].waited > 1


def test_a_wait_that_would_pass_a_budget_is_not_begun(ralph, agent):
    limit = "echo 'You have exhausted your daily quota on this model.' >&2; exit 1"
    done = ralph("run", "Go", "--max-time", "10m", *agent(limit).options)
    assert (done.returncode, "daily quota" in done.stdout) == (3, True)


def test_a_timeout_ends_the_agent_and_its_iteration_counts(ralph, project, agent, store):
    script = agent(HANG, SAY_DONE)
    assert ralph("run", "Go", "--timeout", "2s", *script.options).returncode == 0
    assert (store.loops()[0].finished, "cut short" in script.prompts[1]) == (2, True)
    assert not is_alive(project.parent / "child")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, "cancel"])
def test_an_interrupt_ends_the_agent_and_snapshots(ralph, project, agent, background, store, how):
    run = background("run", "Go", *agent(HANG).options)
    until(lambda: has_started(project))
    ralph("cancel") if how == "cancel" else run.send_signal(how)
    assert (run.wait(30), store.loops()[0].state) == (130, "cancelled")
    assert not (is_alive(project.parent / "pid") or is_alive(project.parent / "child"))
    assert "+unfinished" in ralph("diff").stdout


def test_after_a_kill_the_loop_is_paused_and_resumes_with_its_counters(ralph, project, agent, background, store):
    script = agent(WORK, HANG, WORK)
    run = background("run", "Go", "--max-iterations", "3", *script.options)
    until(lambda: has_started(project))
    second = ralph("run", "Other", *script.options)
    assert (second.returncode, f"pid {run.pid}" in second.stderr) == (1, True)
    run.kill()
    run.wait()
    assert store.loops()[0].state == "paused"
    assert (ralph("resume").returncode, len(script.prompts), store.loops()[0].finished) == (3, 4, 3)
    assert not (is_alive(project.parent / "pid") or is_alive(project.parent / "child"))


def test_a_stranger_with_the_agents_pid_is_left_alone(ralph, agent, store):
    ralph("run", "Go", *agent("ralph pause", SAY_DONE).options)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        earlier = f"{stranger.pid}:{processes.identity(os.getpid()).partition(':')[2]}"
        engine.update(store, store.loops()[0].id, lambda loop: loop._replace(scratch=Scratch(agent_process=earlier)))
        assert (ralph("resume").returncode, stranger.poll()) == (0, None)


def test_a_closed_pipe_does_not_stop_the_run(agent, background, store):
    run = background("run", "Go", *agent(WORK, WORK, SAY_DONE).options)
    run.stdout.close()
    run.stdout = None
    run.wait(60)
    assert store.loops()[0].state == "done"


def test_steering_diff_rollback_and_prune(ralph, project, agent, store):
    put(project, {"mine.txt": "uncommitted\n"})
    script = agent("echo first >mine.txt; ralph steer 'Mind the gap'", f"echo second >mine.txt; touch new; {SAY_DONE}")
    ralph("run", "Go", *script.options)
    assert "Mind the gap" in script.prompts[1]
    assert "-first\n+second" in ralph("diff", "2").stdout
    assert "-uncommitted\n+second" in ralph("diff").stdout
    assert "no iteration 3" in ralph("diff", "3").stderr
    assert "after iteration 1" in ralph("rollback").stdout
    assert ralph("--rollback").stdout == ralph("rollback").stdout
    assert ("--yes" in ralph("rollback", "0").stderr, (project / "new").exists()) == (True, True)

    put(project, {"later.txt": "mine too"})
    undo = ralph("rollback", "0", "--yes").stdout.rpartition("To undo this: ralph ")[2].split()
    assert ((project / "mine.txt").read_text(), (project / "later.txt").exists()) == ("uncommitted\n", False)
    ralph(*undo, "--yes")
    assert ((project / "mine.txt").read_text(), (project / "later.txt").read_text()) == ("second\n", "mine too")

    assert "Nothing to prune" in ralph("prune", "--yes").stdout
    ralph("prune", "--keep", "0", "--yes")
    assert (store.loops(), list(store.home.glob("projects/*/snapshots.git"))) == ([], [])


def test_commands_work_from_a_subfolder(ralph, project, agent):
    ralph("run", "Go", *agent(f"mkdir sub; {SAY_DONE}").options)
    assert "done" in ralph("status", cwd=project / "sub").stdout
    assert "No loop" in ralph("status", cwd=project.parent).stdout
    assert str(project) in ralph("status", "--all", cwd=project.parent).stdout


def test_logs_are_capped_and_rotated(project, monkeypatch, store):
    monkeypatch.setattr(files, "LOG_SIZE", 100)
    monkeypatch.setattr(files, "LOGS_KEPT", 3)
    run, loop = files.RunFiles(project, project), engine.draft(project, "Go", {}, "runner").loop
    for n in range(50):
        run.live("x" * 30)
        run.iteration_log(loop._replace(finished=n)).touch()
    assert sum(path.stat().st_size for path in project.glob(".ralph/live.log*")) <= 240
    assert sorted(path.stem[-2:] for path in project.glob(".ralph/logs/*")) == ["48", "49", "50"]


def test_a_conversation_expires_and_its_history_is_bounded(store, project):
    for n in range(60):
        sessions.record(store, project, "claude", f"id{n}")
    assert sessions.current(store, project, "claude", 3600) == "id59"
    assert sessions.current(store, project, "claude", 1e-9) == ""
    history = sessions.load(store, project).history
    assert (len(history), history[-1][1]) == (50, "left id59: it expired")
