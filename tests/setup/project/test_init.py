import json
import os
import pty
import subprocess

import pytest

from tests.rig.box import write
from tests.setup.project.samples import PRD, planned, tree

AGENT = ["--agent-cmd", "touch called; echo '<promise>DONE</promise>'", "--max-iterations", "1"]


def git(*args, cwd=None):
    return subprocess.check_output(["git", *args], cwd=cwd, text=True)


def test_an_existing_project(project, ralph):
    write(project / "package.json", {"dependencies": {"express": "4"}, "scripts": {"test": "jest", "build": "tsc"}})
    git("init", "-q")
    done = subprocess.run(["ralph-enable-ci", "--json", "--project-name", "Zoë's $HOME"], capture_output=True)
    expected = {"name": "Zoë's $HOME", "type": "javascript", "framework": "Express", "verify": ["npm test"], "tasks": 0}
    assert expected.items() <= json.loads(done.stdout).items()
    assert "npm run build" in (project / ".ralph/AGENT.md").read_text()
    for name in ("status.json", "live.log", "logs/ralph.log"):
        write(project / ".ralph" / name, "")
    assert git("ls-files", "-o", "--exclude-standard").split() == [
        ".ralph/AGENT.md", ".ralph/PROMPT.md", ".ralph/fix_plan.md", ".ralphrc", "package.json",
    ]  # fmt: skip


def test_a_new_project_is_committed_and_does_not_run_until_it_has_a_task(project, ralph):
    assert subprocess.run(["ralph-setup", "my app"], stdin=subprocess.DEVNULL).returncode == 0
    new = project / "my app"
    assert (git("status", "--porcelain", cwd=new), git("log", "--format=%s", cwd=new)) == ("", "Set up Ralph\n")
    assert (new / ".ralph/specs").is_dir()
    run = ralph("run", *AGENT, cwd=new)
    assert run.returncode == 2 and "fix_plan.md" in run.stderr and "- [ ]" in run.stderr
    assert not (new / "called").exists()
    assert "there already" in ralph("init", "my app").stderr


def test_only_what_init_wrote_is_approved(project, ralph):
    write(project / "prd.md", PRD)
    write(project / "theirs/.ralphrc", "VERIFY_COMMAND='touch checked'\n")
    (project / "ours").mkdir()
    for name, code in (("ours", 3), ("theirs", 2)):
        init = ralph("init", "--yes", "--verify", "touch checked", "--prd", "../prd.md", cwd=project / name)
        assert init.returncode == 0
        assert ralph("run", *AGENT, cwd=project / name).returncode == code
        assert (project / name / "checked").exists() == (name == "ours")


def test_nothing_is_replaced_without_force_and_with_it_there_is_a_backup(project, ralph):
    mine = {".ralph/PROMPT.md": "Mine", ".ralph/fix_plan.md": "- [ ] Mine", ".ralphrc": "MAX_ITERATIONS=many"}
    for name, text in mine.items():
        write(project / name, text)
    write(project / "prd.md", PRD)
    done = ralph("init", "--yes")
    assert done.returncode == 0 and "cannot start yet" in done.stderr and "MAX_ITERATIONS" in done.stderr
    before = tree(project)
    assert "--force" in ralph("init", "--yes", "--from", "prd", "prd.md").stderr
    assert tree(project) == before
    assert ralph("init", "--quiet", "--from", "prd", "prd.md", "--force").stdout == ""
    (backup,) = (project / ".ralph/backups").iterdir()
    for name, text in mine.items():
        assert (backup / name).read_text() == text != (project / name).read_text()
    tasks = planned(project)
    assert ralph("init", "--yes", "--force").returncode == 0
    assert planned(project) == tasks


def test_a_review_is_offered_at_a_terminal(project):
    ours, theirs = pty.openpty()
    os.write(ours, b"true\nnone\nyes\nno\n")
    subprocess.run(["ralph", "init"], stdin=theirs, stdout=theirs, check=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert "\nRALPH_REVIEW=true" in (project / ".ralphrc").read_text()


@pytest.mark.parametrize(("answer", "mark"), [(b"yes", ""), (b"", "# ")])
def test_install_commands_are_allowed_only_if_they_are_approved(project, ralph, answer, mark):
    write(project / "package.json", "{}")
    ours, theirs = pty.openpty()
    os.write(ours, b"true\nnone\nno\n" + answer + b"\nno\n")
    subprocess.run(["ralph", "init"], stdin=theirs, stdout=theirs, check=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert f"\n{mark}ALLOWED_TOOLS='Bash(npm install *),Bash(npm ci *)'\n" in (project / ".ralphrc").read_text()


def test_without_questions_the_install_commands_are_only_proposed(project, ralph):
    write(project / "package.json", "{}")
    assert "Installs: not allowed. To let the agent run `npm install`" in ralph("init", "--yes").stdout
    assert "\nALLOWED_TOOLS" not in (project / ".ralphrc").read_text()


@pytest.mark.parametrize(("options", "line"), [([], "# RALPH_REVIEW=true"), (["--review"], "RALPH_REVIEW=true")])
def test_a_review_is_on_only_if_it_is_chosen(project, ralph, options, line):
    ralph("init", "--yes", *options)
    assert line in (project / ".ralphrc").read_text().splitlines()


def test_the_wizard_asks_again_after_a_wrong_answer(project):
    write(project / "my prd.md", PRD)
    answers = "true && true\njira\nprd\nmissing.md\n'my prd.md'\n"
    done = subprocess.run(["ralph-enable"], input=answers, text=True, capture_output=True)
    assert "Check: true && true" in done.stdout
    assert len(planned(project)) == 5


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        ([], "--yes"),
        (["--yes", "--from", "prd"], "--prd FILE"),
        (["new", "--prd", "missing.md"], "missing.md"),
        (["a", "b"], "one name"),
        (["--yes", "--verify", "a", "--verify", "b"], "one check"),
    ],
)
def test_a_mistake_writes_nothing(project, ralph, args, problem):
    done = ralph("init", *args)
    assert done.returncode == 2 and problem in done.stderr
    assert not list(project.iterdir())


def test_the_flat_layout_is_sent_to_migrate(project, ralph):
    write(project / "@fix_plan.md", "- [ ] One")
    assert "ralph migrate" in ralph("init", "--yes").stderr
    assert not (project / ".ralph").exists()
