"""What the real agents may run under a plain `ralph run`, and how the user allows more."""

import re

import pytest

from tests.rig.box import write
from tests.rig.hosted import steps
from tests.rig.model import Run, Say
from tests.rig.scripted import commit_all

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_the_projects_tools_run_and_the_endings_command_allows_the_rest(box, agent):
    write(box.home / ".claude/settings.json", {})  # the rig allows every command
    write(box.project / "Makefile", "lint:\n\ttouch linted\n")
    write(box.project / "pyproject.toml", "[tool.ruff]\n")
    write(box.bin / "ruff", '#!/bin/sh\ntouch "ruff-$1"\n').chmod(0o755)
    other = """make lint && python3 -c "open('other', 'w')" """
    replies = iter(
        [
            Run("ls -a && make lint 2>&1 | tail -5"),
            Run("ruff format ."),
            Run(other),
            Say("<blocked>I may not.</blocked>"),
        ]
    )
    box.model.script = lambda turn: next(replies)
    blocked = box.run("ralph", "run", "Go", "--agent", agent, "--allowed-tools", "WebFetch")
    assert blocked.returncode == 5
    assert "`make lint`, `ruff`" in box.model.turns[0].text
    assert {"linted", "ruff-format", "other"} & {path.name for path in box.project.iterdir()} == {
        "linted",
        "ruff-format",
    }

    (command,) = re.findall(r"(?m)^Resume: +(.*)", blocked.stdout)
    assert command.endswith('--allowed-tools "WebFetch,Bash(python3 -c *)"')
    replies = iter([Run(other), Say("<promise>DONE</promise>")])
    assert box.run("sh", "-c", command).returncode == 0
    assert (box.project / "other").exists()


def test_the_ending_names_an_ignored_file_that_an_allowed_command_deleted(box):
    write(box.home / ".claude/settings.json", {})
    write(box.project / ".gitignore", ".env\n")
    commit_all(box.project)
    write(box.project / ".env", "KEY=1\n")
    steps(box, Run("git clean -fdx"), Say("Finished."))
    options = ["--max-iterations", "1", "--allowed-tools", "Bash(git clean *)"]
    assert ".env (ignored, deleted)" in box.run("ralph", "run", "Tidy up", "--agent", "claude", *options).stdout
