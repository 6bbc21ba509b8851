import pytest

from ralph_hooks.workspace import commits
from tests.rig.scripted import SAY_DONE, ShellAgent, commit_all, git, put


@pytest.mark.parametrize(
    ("reply", "subject"),
    [("Fixed.", "Round the totals"), ("Done. I switched totals to Decimal.", "Switched totals to Decimal")],
)
def test_a_run_s_commit_describes_the_work(project, ralph, tmp_path, reply, subject):
    commit_all(project)
    agent = ShellAgent(tmp_path, f"touch total.py; echo '{reply}'; {SAY_DONE}")
    ralph("run", "Round the totals. Then say <promise>DONE</promise>", "--commit", *agent.options)
    assert git("log", "-1", "--format=%s") == subject
    assert "promise" not in git("log", "-1", "--format=%B")


def test_a_message_closes_no_issue():
    text = commits.message("Add tax", "Closes #12, fixes: o/r#3. See #4.")
    assert text == "Add tax\n\nCloses (#12), fixes (o/r#3). See #4.\n"


@pytest.mark.parametrize("staged_by_agent", [False, True])
def test_installed_packages_stay_out(project, staged_by_agent):
    commit_all(project)
    installed = ["env/pyvenv.cfg", "env/lib/six.py", "env/lib/cacert.pem", "web/node_modules/pad/index.js"]
    put(project, dict.fromkeys([*installed, "app.py", "environment/settings.py"], "x"))
    (project / "node_modules").symlink_to("web/node_modules")
    (project / ".venv").symlink_to("env")
    if staged_by_agent:
        git("add", "-A")
    assert commits.stage(project).secrets == []
    assert git("ls-files").split() == ["app.py", "environment/settings.py"]
    assert all((project / path).exists() for path in installed)


def test_packages_that_the_repository_tracks_are_committed(project):
    put(project, {"pyvenv.cfg": "", "fixtures/node_modules/a.js": "1"})
    commit_all(project)
    put(project, {"fixtures/node_modules/a.js": "2", "fixtures/node_modules/b.js": "1", "app.py": ""})
    git("add", "fixtures")
    assert commits.stage(project).paths == ["app.py", "fixtures/node_modules/a.js", "fixtures/node_modules/b.js"]
