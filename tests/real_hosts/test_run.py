"""`ralph run` with the real agents, and on a real terminal."""

import time

import pytest

from tests.rig.box import until
from tests.rig.hosted import install, latest
from tests.rig.model import Fail, Run, Say
from tests.rig.scripted import DONE, SAY_DONE, ShellAgent, put

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("agent", ["claude", "gemini", "codex"])
def test_each_iteration_is_fresh_and_an_installed_extension_keeps_out(box, agent):
    replies = iter([Say(f"First try.\n{DONE}"), Run("touch made"), Say(DONE)])
    box.model.script = lambda turn: next(replies)
    if agent != "codex":
        install(box, agent)
    put(box.project, {"task.md": "/ralph:loop is only text here"})
    options = ["--yolo"] if agent == "codex" else ["--allowed-tools", "Bash(touch *)"]
    done = box.run("ralph", "run", "--agent", agent, "--prompt", "task.md", "--verify", "test -f made", *options)
    (loop,) = box.loops()
    assert (done.returncode, loop["iteration"], loop["verified"]) == (0, 2, True)
    assert "First try." not in box.model.starts[1].text
    assert loop["tokens"] >= sum(turn.size // 4 for turn in box.model.turns)
    assert (loop["cost_usd"] is not None) == (agent == "claude")
    if agent == "claude":
        assert "bills that API key" in done.stdout + done.stderr
        assert "bills that API key" not in box.run("ralph", "report").stdout


@pytest.mark.parametrize("agent", ["claude", "codex"])  # test_confine.py has --continue with every agent
def test_continue_keeps_one_conversation_until_it_is_reset(box, agent):
    box.model.script = lambda turn: Say(f"Answer {len(box.model.turns)}.")
    run = ["ralph", "run", "Go", "--agent", agent, "--continue", "--max-iterations"]
    box.run(*run, "2")
    assert "Answer 1." in box.model.turns[1].text
    assert "began" in box.run("ralph", "status").stdout
    box.run("ralph", "--reset-session")
    box.run(*run, "1")
    assert "Answer" not in box.model.turns[2].text


def test_claudes_usage_limit_is_slept_through(box):
    resets = []

    def script(turn):
        resets[:] = resets or [int(time.time()) + 4]
        if time.time() >= resets[0]:
            return Say(DONE)
        limit = {"status": "rejected", "reset": str(resets[0]), "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        return Fail(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Limit"}}, headers)

    box.model.script = script
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    done = box.run("ralph", "run", "Go", "--agent", "claude", "--max-iterations", "1")
    assert (done.returncode, "usage limit" in done.stdout) == (0, True)


def test_a_bad_key_blocks_at_once(box):
    box.model.script = lambda turn: Fail(
        401, {"type": "error", "error": {"type": "authentication_error", "message": "No"}}
    )
    done = box.run("ralph", "run", "Go", "--agent", "claude")
    assert (done.returncode, *latest(box, "iteration")) == (5, 0)


def test_repeated_denials_name_the_command_and_the_setting(box):
    box.model.script = lambda turn: Say("I may not.") if turn.after_tool else Run("git push")
    done = box.run("ralph", "run", "Go", "--agent", "claude")
    assert (done.returncode, "denied git push" in done.stdout, "ALLOWED_TOOLS" in done.stdout) == (5, True, True)


def shell(box, command):
    box.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", str(box.project), "bash --norc")
    box.tmux("send-keys", command, "Enter")


def test_at_a_terminal_it_asks_for_approval_counts_down_and_a_key_ends_the_wait(box):
    script = ShellAgent(box.root, "echo 'Your quota will reset after 7h5m9s.' >&2; exit 1", SAY_DONE)
    put(box.project, {".ralphrc": f"RALPH_AGENT_CMD='{script.options[1]}'"})
    shell(box, "ralph run Go; echo exit=$?")
    box.sees("Approve them?")
    box.tmux("send-keys", "y", "Enter")
    box.sees("waiting 7h5m; any key tries now")
    box.tmux("send-keys", "x")
    box.sees("exit=0")


def test_quitting_the_monitor_leaves_the_run_going(box):
    script = ShellAgent(box.root, f"until test -f ../go; do sleep 0.1; done; {SAY_DONE}")
    shell(box, f"ralph run 'Watch me' --monitor --agent-cmd '{script.options[1]}'; echo exit=$?")
    box.sees("RUNNING")
    box.tmux("send-keys", "q")
    box.sees("exit=0")
    (box.root / "go").touch()
    until(lambda: latest(box, "state") == ("done",))
