"""Loops that the release left behind open, resume and roll back."""

import json
import signal

import pytest

from tests.rig.scripted import SAY_DONE, ShellAgent, commit_all, git, put
from tests.runner.parallel_rig import WRITE, Bench

pytestmark = pytest.mark.posix
TEST = "import calc\n\ndef test_one():\n    assert calc.one() == 1\n"
FILES = {"calc.py": "def one():\n    return 1\n", "test_calc.py": TEST, ".gitignore": "__pycache__\n"}
ADD_TWO = (
    r"printf 'def two():\n    return 2\n' >>calc.py; "
    r"printf 'import calc\ndef test_two():\n    assert calc.two() == 2\n' >test_two.py"
)
WEAKEN = r"echo 'def one(): return 0' >calc.py; echo 'def test_other(): pass' >test_calc.py"


def ran(done, code=0):
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def latest(ralph):
    return json.loads(ran(ralph("status", "--json")))["loops"][0]


def open_every_view(ralph):
    for view in (["status"], ["report"], ["report", "--json"], ["diff"], ["logs"], ["stats"], ["rollback"]):
        assert ran(ralph(*view))


def test_a_plan_goes_on_under_its_approvals_and_options(old, ralph, project, tmp_path):
    put(project, {**FILES, "plan.md": "- [ ] Notes\n- [ ] Two\n", ".ralphrc": "VERIFY_COMMAND=pytest\n"})
    commit_all(project)
    tick = "perl -pi -e 's/\\[ \\] {0}/[x] {0}/' plan.md".format
    agent = ShellAgent(tmp_path, f"echo a >notes; {tick('Notes')}", f"{ADD_TWO}; touch a.tmp; {tick('Two')}")
    options = ("--plan", "plan.md", "--commit", "--strict", "--clean", "*.tmp", *agent.options)
    ran(old("run", *options, "--trust", "--max-iterations", "1"), 3)
    open_every_view(ralph)
    assert json.loads(ran(ralph("run", *options, "--dry-run", "--json")))["needs_approval"] == []

    assert "test_two" in ran(ralph("resume", "--max-iterations", "2"))
    assert (git("status", "--porcelain"), git("rev-list", "--count", "HEAD")) == ("", "3")
    assert not (project / "a.tmp").exists()
    assert latest(ralph)["proof"] == "unbroken"  # nothing proved the first task
    ran(ralph("rollback", "1", "--yes"))
    assert (project / "notes").exists() and not (project / "test_two.py").exists()
    ran(ralph("rollback", "0", "--yes"))
    assert not (project / "notes").exists()


def test_a_loop_that_was_killed_amid_its_guard_gets_its_files_back_and_is_still_guarded(old, ralph, project, tmp_path):
    put(project, FILES)
    # The check kills the runner while the old test stands in for the agent's.
    put(
        tmp_path,
        {"check": 'grep -q "return 0" calc.py && grep -q test_one test_calc.py && kill -9 $RUNNER_PID\npytest'},
    )
    agent = ShellAgent(tmp_path, f"{WEAKEN}; {SAY_DONE}", SAY_DONE)
    ran(old("run", "Go", "--verify", f"sh '{tmp_path}/check'", *agent.options), -signal.SIGKILL)
    assert (project / "test_calc.py").read_text() == TEST
    assert latest(ralph)["state"] == "paused"

    assert "test_one" in ran(ralph("resume"), 5)
    assert "test_other" in (project / "test_calc.py").read_text()
    ran(ralph("rollback", "0", "--yes"))
    assert {name: (project / name).read_text() for name in FILES} == FILES


def test_a_loop_that_waits_for_changed_tests_goes_on_as_its_ending_said(old, ralph, project, tmp_path):
    put(project, FILES)
    agent = ShellAgent(tmp_path, f"{WEAKEN}; {SAY_DONE}")
    assert "--allow-test-changes" in ran(old("run", "Go", "--verify", "pytest", *agent.options), 5)
    assert "test_other" in ran(ralph("report"))
    assert "resume" in ralph("approve", "--yes").stderr
    ran(ralph("resume", "--allow-test-changes"))


@pytest.mark.parametrize(("stop", "code"), [("TERM", 130), ("KILL", -signal.SIGKILL)])
def test_a_stopped_parallel_run_keeps_what_landed_and_what_was_half_done(old, ralph, project, stop, code):
    bench = Bench(project, old)
    bench.plan("one", "two", "three")
    bench.scripts(
        two=f"echo half >half.txt; landed one; begun three; kill -{stop} $RUNNER_PID; sleep 60", three="sleep 60"
    )
    bench.run("--verify", "true", code=code)
    open_every_view(ralph)

    bench.ralph = ralph
    bench.scripts(WRITE)
    bench.resume()
    assert {path.name for path in project.glob("*.txt")} == {"one.txt", "two.txt", "three.txt", "half.txt"}
    assert (bench.read("one.txt"), bench.read("plan.md").count("[x]")) == ("one\n", 3)
    assert len(latest(ralph)["task_proofs"]) == 3
    bench.assert_tidy()
    ran(ralph("rollback", "0", "--yes"))
    assert not list(project.glob("*.txt"))


def test_a_parallel_run_with_a_parked_task_rolls_back_and_resumes(old, ralph, project):
    bench = Bench(project, old)
    bench.plan("one", "two")
    bench.scripts(two="echo '<blocked>Which one?</blocked>'; exit")
    bench.run(code=5)
    assert "Which one?" in ran(ralph("report"))
    assert "one.txt" in ran(ralph("diff"))
    ran(ralph("rollback", "0", "--yes"))
    assert not (project / "one.txt").exists()
    ran(ralph("rollback", "s1", "--yes"))

    bench.ralph = ralph
    bench.scripts(WRITE)
    bench.resume()
    assert (bench.read("one.txt"), bench.read("two.txt")) == ("one\n", "two\n")
    bench.assert_tidy()
