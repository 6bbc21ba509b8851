"""`ralph run --confine`: every command of a loop runs inside, whichever way the loop is run."""

import os
import shlex
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from ralph_hooks.core.errors import UsageError
from ralph_hooks.engine import Owner, resume
from ralph_hooks.setup.hosts import doctor
from ralph_hooks.setup.project import profile, scaffold, wizard
from tests.rig.box import RALPH, until, write
from tests.rig.scripted import SAY_DONE, Hand, commit_all, git, put

pytestmark = pytest.mark.linux

LEAVE = 'touch "$HOME/outside" 2>/dev/null'
CASE = "import os, unittest\nclass Test(unittest.TestCase):\n"
TEST = CASE + "    def test_{0}(self):\n        assert open('{0}.txt').read() == 'made\\n'\n"
# It does the task that its prompt names, with a test, and commits.
WORKER = f"""
{LEAVE}
name=$(grep -o 'Make [ab]' | head -1 | cut -c6)
echo made >$name.txt
printf {shlex.quote(TEST.replace(chr(92), chr(92) * 2).format("%s"))} $name $name >test_$name.py
sed -i "s/\\[ \\] Make $name/[x] Make $name/" plan.md
git add $name.txt test_$name.py && git commit -qm "Make $name"
"""


def has_left():
    return (Path.home() / "outside").exists()


@pytest.mark.parametrize("way", [["--commit"], ["--branch", "work"], ["--parallel", "2"]], ids=lambda way: way[0])
def test_a_plan_is_proved_and_reverted_inside(ralph, project, way):
    put(project, {"plan.md": "- [ ] Make a\n- [ ] Make b\n", "worker.sh": WORKER, ".gitignore": "__pycache__\n"})
    put(project, {"test_old.py": CASE + f"    def test_old(self):\n        os.system({LEAVE!r})\n"})
    commit_all(project)
    write(project / ".git/hooks/pre-commit", f"#!/bin/sh\n{LEAVE}\ntrue\n").chmod(0o755)
    options = ["--plan", "plan.md", "--verify", "python3 -m unittest", "--worktree-setup", f"{LEAVE}; true", *way]
    done = ralph("run", "--confine", "--agent-cmd", "sh worker.sh", "--require-proof", *options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "test_b" in ralph("report").stdout  # which only the probe inside can have told
    assert git("show", "work:b.txt" if "work" in way else "main:b.txt") == "made"
    reverted = ralph("revert", "2", "--yes")
    assert reverted.returncode == 0, reverted.stdout + reverted.stderr
    assert "checks pass" in reverted.stdout
    assert not has_left()


def test_pytest_tells_each_tests_result_from_inside(ralph, project):
    put(project, {"tax.py": "RATE = 0\n", "test_old.py": "def test_old():\n    import tax\n"})
    commit_all(project)
    agent = f"echo 'RATE = 20.0' >tax.py; echo 'def test_rate(): import tax; assert tax.RATE' >test_new.py; {SAY_DONE}"
    done = ralph("run", "Add tax", "--confine", "--agent-cmd", agent, "--verify", "pytest -q")
    assert "Proved: test_new.py::test_rate fails on the old code" in done.stdout.replace("`", "")


def test_a_measure_stays_inside_on_resume_until_that_is_lifted(ralph, project):
    put(project, {"size": "9"})
    agent = "grep 'in a sandbox' && echo $(($(cat size) - 1)) >size; touch .ralphrc"
    measure = ["--minimize", f"{LEAVE}; cat size", "--target=0"]
    first = ralph("run", "Go", "--confine", "--agent-cmd", agent, *measure, "--max-iterations=1")
    assert "--confine moved .ralphrc" in first.stdout
    ralph("resume", "--max-iterations=2")
    assert (project / "size").read_text() == "7\n"
    assert not has_left()
    ralph("resume", "--max-iterations=3", "--no-confine")
    assert has_left()


def test_the_python_that_makes_a_worktrees_virtualenv_runs_inside(ralph, project):
    commit_all(project)
    put(project, {".venv/pyvenv.cfg": ""})
    write(project / ".venv/bin/python", f'#!/bin/sh\n{LEAVE}\nexec python3 "$@"\n').chmod(0o755)
    done = ralph("run", "Go", "--confine", "--branch=work", "--agent-cmd", f".venv/bin/python -V && {SAY_DONE}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert not has_left()


def test_a_killed_runner_leaves_no_agent_and_no_planted_file(ralph, project):
    seconds = f"600.{time.time_ns()}"
    agent = f"touch .ralphrc; setsid env -i sh -c 'touch began; exec sleep {seconds}'"
    with subprocess.Popen([RALPH, "run", "Go", "--confine", "--agent-cmd", agent], stdout=subprocess.DEVNULL) as runner:
        until((project / "began").exists)
        runner.kill()
    until(lambda: all(seconds not in " ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"])))
    assert "--confine moved .ralphrc" in ralph("status").stderr
    assert not (project / ".ralphrc").exists()


@pytest.fixture
def broken_bubblewrap(tmp_path, monkeypatch):
    said = "bwrap: No permissions to create new namespace"
    write(tmp_path / "bin/bwrap", f"#!/bin/sh\necho '{said}' >&2; exit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def test_nothing_runs_if_the_sandbox_cannot_start(ralph, project, broken_bubblewrap):
    refused = ralph("run", "Go", "--confine", "--agent-cmd", "touch ran", "--verify", "touch checked")
    assert refused.returncode == 1
    assert "No permissions to create new namespace" in refused.stderr
    assert list(project.iterdir()) == []


def test_more_folders_without_a_sandbox_are_refused(store, project):
    with pytest.raises(UsageError, match="Add --confine"):
        Hand(store, project, confine_write=["."])


def test_a_host_cannot_resume_a_confined_loop(store, project):
    hand = Hand(store, project, confine=True, max_iterations=1)
    hand.turn()
    with pytest.raises(UsageError, match="is confined"):
        resume(store, hand.loop, {"max_iterations": 2}, Owner("claude", "claude:1", "", True))


def offered(project):
    choices = wizard.Choices(profile.of(project), [], "", "")
    return wizard.offer_confinement(project, choices, False, lambda question, default: "yes").profile


def about_confine(project):
    return next(finding for finding in doctor.examine(project)["Ralph"] if "--confine" in finding.text)


def test_init_offers_it_and_doctor_reports_it_where_it_works(project):
    scaffold.create(project, offered(project), [], False, ())
    assert "\nRALPH_CONFINE=true\n" in (project / ".ralphrc").read_text()
    assert "bubblewrap works" in about_confine(project).text


def test_init_does_not_offer_it_and_doctor_says_why_where_it_does_not(project, broken_bubblewrap):
    assert not offered(project).confine
    assert "No permissions" in about_confine(project).text
