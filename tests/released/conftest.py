"""The code of release 0.1.0, which `python -m scripts.save_release` saved, ready to run beside today's."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The release's folder, as a host would have copied it."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    for name in ("hooks/launch.sh", "hooks/hook.py", "ralph_hooks"):
        (folder / "claude" / name).symlink_to(folder / name)
    return folder


@pytest.fixture
def old(release, project):
    """Run the release's `ralph` in the project. A test's agent can kill it by the id in $RUNNER_PID."""
    start = (
        f"import os, sys; sys.path.insert(0, {str(release)!r}); os.environ['RUNNER_PID'] = str(os.getpid()); "
        "from ralph_hooks.cli import main; main()"
    )

    def run(*args, stdin="", cwd=None):
        argv = [sys.executable, "-c", start, *map(os.fspath, args)]
        return subprocess.run(argv, input=stdin, cwd=cwd, encoding="utf-8", capture_output=True, timeout=120)

    return run
