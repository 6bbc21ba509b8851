import pytest

from tests.rig.scripted import SAY_DONE, commit_all, put

LATER = "GIT_COMMITTER_DATE=2099-01-01T00:00:00Z"  # git's dates are in whole seconds


@pytest.mark.parametrize("commits", [True, False])
def test_it_points_out_the_commits_that_stay(ralph, project, commits):
    put(project, {"app.py": "old\n"})
    commit_all(project)
    commit = f"{LATER} git commit -qam Work" if commits else "true"
    ralph("run", "Change it", "--agent-cmd", f"echo new >app.py; {commit}; {SAY_DONE}")
    said = ralph("rollback", "0", "--yes").stdout
    assert "Restored 1 file" in said
    assert ("your branch still has the 1 commit made since then" in said) == commits


def test_what_a_check_rewrote_before_a_refused_start_can_be_brought_back(ralph, project):
    put(project, {"app.py": "mine\n"})
    checks = ["--verify", "echo fixed >app.py", "--verify", "no-such-check"]
    refused = ralph("run", "Change it", *checks, "--agent-cmd", "true")
    assert refused.returncode == 2
    assert "cannot be started" in refused.stderr and "app.py changed" in refused.stderr
    command = refused.stderr.split("`")[-2].split()
    assert ralph(*command[1:], "--yes").returncode == 0
    assert (project / "app.py").read_text() == "mine\n"
