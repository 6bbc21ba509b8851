"""Saves a store made by this release in tests/store/releases/. Run it once for each release."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from ralph_hooks import __version__
from tests.rig.box import RALPH, ROOT
from tests.rig.scripted import FakeHost, put

FOLDER = Path("/tmp/ralph-example")  # fixed, since a store records its projects' paths
AGENT = r"perl -pi -e 's/\[ \] Clock/[x] Clock/' plan.md; echo $$ >>work.txt; echo Worked."


def anonymous(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def main():
    project, state = FOLDER / "project", FOLDER / "state"
    project.mkdir(parents=True)
    try:
        os.environ["RALPH_HOME"] = str(state)
        put(project, {"plan.md": "- [ ] Clock\n- [ ] Timer\n  - verify: `test -f timer`\n", "mine.txt": "Zoë's work\n"})
        (project / "mine.txt").chmod(0o600)
        host = FakeHost("gemini", project)
        host.type("/ralph:loop Say héllo --completion-promise DONE")
        host.reply("<promise>DONE</promise>")
        options = ["--plan", "plan.md", "--verify", "test -f work.txt", "--trust", "--max-iterations", "2"]
        subprocess.run([RALPH, "run", *options, "--agent-cmd", AGENT], cwd=project)
        subprocess.run([RALPH, "steer", "Mind the gap"], cwd=project, check=True)
        with tarfile.open(ROOT / f"tests/store/releases/{__version__}.tar.gz", "x:gz") as archive:
            archive.add(state, "state", filter=anonymous)
    finally:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
