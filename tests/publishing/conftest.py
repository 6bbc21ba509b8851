import os

import pytest

from tests.publishing.forge import GH, Forge
from tests.rig.scripted import commit_all, git, put


@pytest.fixture
def forge(project, tmp_path, monkeypatch, environment):
    """The project is a repository with a plan, whose main branch has been pushed."""
    assert GH, "These tests need gh."
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gh").symlink_to(GH)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    put(project, {"plan.md": "- [ ] Add tax\n- [ ] Print totals\n"})
    commit_all(project)
    git("branch", "-M", "main")
    with Forge(tmp_path) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        server.add_as_origin()
        git("push", "-q", "-u", "origin", "main")
        yield server
        server.shutdown()
