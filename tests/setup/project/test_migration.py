import subprocess

import pytest

from tests.rig.box import write
from tests.setup.project.samples import tree

FLAT = {
    "PROMPT.md": "Goals",
    "@fix_plan.md": "- [ ] One\n",
    "@AGENT.md": "Build",
    "specs/deep/a.md": "Spec",
    "logs/ralph.log": "Log",
}


@pytest.fixture
def flat(project):
    for name, text in FLAT.items():
        write(project / name, text)
    return project


def test_files_move_with_a_backup_and_a_repeat_changes_nothing(flat, ralph):
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.run(["ralph-migrate"]).returncode == 0
    (backup,) = (flat / ".ralph/backups").iterdir()
    for name, text in FLAT.items():
        assert (flat / ".ralph" / name.lstrip("@")).read_text() == (backup / name).read_text() == text
    assert {path.name for path in flat.iterdir()} == {".git", ".ralph"}
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True).split()
    assert seen == [".ralph/AGENT.md", ".ralph/PROMPT.md", ".ralph/fix_plan.md", ".ralph/specs/deep/a.md"]

    write(flat / "logs/app.log", "The program's own")
    before, again = tree(flat), ralph("migrate")
    assert (again.returncode, tree(flat)) == (0, before)
    assert "Nothing to migrate" in again.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_references_are_mended_and_nothing_else(flat, ralph, encoding):
    same = "é src/specs/a my-logs/ the specs .ralph/specs/b OLD_PROMPT.md PROMPT.md.bak\r\n"
    (flat / "PROMPT.md").write_bytes(f"specs/* `@fix_plan.md`, @AGENT.md. ./logs/a @specs/a\r\n{same}".encode(encoding))
    write(flat / ".ralphrc", 'PROMPT_FILE="PROMPT.md"\n')
    assert ralph("migrate").returncode == 0
    mended = ".ralph/specs/* `.ralph/fix_plan.md`, .ralph/AGENT.md. .ralph/logs/a @.ralph/specs/a\r\n"
    assert (flat / ".ralph/PROMPT.md").read_bytes() == (mended + same).encode(encoding)
    assert (flat / ".ralphrc").read_text() == 'PROMPT_FILE=".ralph/PROMPT.md"\n'


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda flat: write(flat / ".ralph/fix_plan.md", "- [ ] Other"), "@fix_plan.md and .ralph/fix_plan.md"),
        (lambda flat: write(flat / ".ralph/logs", "a file"), "in the way"),
        (lambda flat: (flat / "specs/link").symlink_to("../README.md"), "relative link"),
    ],
)
def test_nothing_moves_unless_everything_can(flat, ralph, spoil, problem):
    spoil(flat)
    before, done = tree(flat), ralph("migrate")
    assert (done.returncode, tree(flat)) == (2, before)
    assert problem in done.stderr
