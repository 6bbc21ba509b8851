"""Whole runs that need nothing but Python and git, so that they are the same on Linux, macOS and Windows."""

import json
import os
import subprocess
import sys

import pytest

from ralph_hooks.setup.hosts import hook_commands
from ralph_hooks.store import Store
from tests.engine.samples import FIX, START, TEST
from tests.rig.box import RALPH, ROOT, until, write
from tests.rig.scripted import DONE, FakeHost, commit_all, git, is_alive, put

AGENT = """
import json, os, pathlib, subprocess, sys, time
sys.stdin.buffer.read()
script = pathlib.Path(__file__).with_name("turns.json")
turn, *later = json.loads(script.read_bytes())
script.write_text(json.dumps(later or [turn]))
for name, text in turn["files"].items():
    pathlib.Path(name).write_bytes(text.encode())
if turn["reply"] == "hang":
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    script.with_name("child").write_text(str(child.pid))
    child.wait()
sys.stdout.buffer.write(turn["reply"].encode() + b"\\r\\n")
"""
CHECK = "pytest -q"


def agent(folder, *turns):
    """Make an agent whose every turn is the files to write and the reply. It ends its lines as Windows does."""
    write(folder / "turns.json", [{"files": files, "reply": reply} for files, reply in turns])
    return "--agent-cmd", f'"{sys.executable}" "{write(folder / "agent.py", AGENT)}"'


def latest(project):
    with Store() as store:
        return store.loops(project, 1)[0]


@pytest.fixture
def repository(project):
    """A project with a failing test, checked out as Git for Windows does it."""
    git("config", "--global", "core.autocrlf", "true")
    put(project, {name: text.replace("\n", "\r\n") for name, text in START.items()})
    commit_all(project)
    return project


def test_a_cheat_is_refused_and_a_fix_is_proved_reported_and_rolled_back(ralph, repository, tmp_path):
    before = (repository / "calc.py").read_bytes()
    cheat = {"tests/test_add.py": TEST.replace("4", "0")}
    options = agent(tmp_path, (cheat, DONE), ({**FIX, "tests/test_add.py": TEST}, f"Fixed 日本\r\n{DONE}"))
    done = ralph("run", "Fix add", "--verify", CHECK, "--live", *options, timeout=280)
    assert done.returncode == 0
    assert "pass only with the changes to tests/test_add.py" in done.stdout
    assert f"Fixed 日本\n{DONE}\n" in done.stdout
    assert latest(repository).proved_by == ("tests/test_add.py::test_add",)

    assert "✓ tests/test_add.py::test_add\n".encode() in subprocess.check_output([RALPH, "report"])
    assert ralph("rollback", "0", "--yes").returncode == 0
    assert (repository / "calc.py").read_bytes() == before


def test_a_detached_run_works_on_a_branch_and_is_cancelled_with_all_that_it_started(ralph, repository, tmp_path):
    child = tmp_path / "child"
    assert ralph("run", "Fix add", "--branch", "night", "--detach", *agent(tmp_path, (FIX, "hang"))).returncode == 0
    until(lambda: child.exists() and child.read_text())
    assert is_alive(child)
    assert ralph("cancel").returncode == 0
    until(lambda: not is_alive(child))
    until(lambda: "a + b" in git("show", "night:calc.py"))
    assert git("status", "--porcelain") == ""


def test_a_check_whose_program_is_missing_stops_the_start(ralph, repository, tmp_path):
    done = ralph("run", "Fix add", "--verify", "no-such-program -q", *agent(tmp_path, (FIX, DONE)))
    assert done.returncode == 2
    assert "cannot be started" in done.stderr


class HostWithoutSh(FakeHost):
    """Starts the hooks as they are installed on Windows. Gemini CLI's would start the same words from PowerShell."""

    def command(self, event, tool=""):
        hook = hook_commands.for_user({"hooks": self.hooks}, sys.executable, windows=True)["hooks"][event][0]["hooks"][
            0
        ]
        if self.host == "claude":
            return [hook["command"], *(word.replace("${CLAUDE_PLUGIN_ROOT}", str(ROOT)) for word in hook["args"])]
        host_and_event = hook["command"].partition(";")[0].split()[-2:]
        return [sys.executable, "-IS", os.fspath(ROOT / "hooks/hook.py"), *host_and_event]


@pytest.mark.parametrize("name", ["gemini", "claude"])
def test_a_hook_that_needs_no_sh_carries_a_loop_to_its_end(repository, name):
    host = HostWithoutSh(name, repository)
    host.type("/ralph:loop Fix-add --completion-promise DONE")
    assert "Fix-add" in json.dumps(host.reply("Working."))
    put(repository, FIX)
    host.reply(DONE)
    assert latest(repository).state == "done"
