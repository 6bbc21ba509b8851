import os
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from ralph_hooks.store import Store
from tests.rig.box import RALPH, Box
from tests.rig.environment import variables, write_tools

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a timeout or a screen."""
    return os.cpu_count() + 1


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """A PATH folder with this environment's Python and commands."""
    folder = tmp_path_factory.mktemp("bin")
    write_tools(folder)
    return folder


@pytest.fixture(autouse=True)
def environment(tmp_path, tools, monkeypatch):
    """Every test starts from an environment built from nothing, with a throw-away home."""
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in variables(tmp_path, tools).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder, which is the current one."""
    folder = tmp_path.resolve() / "my prøject"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def store():
    with Store() as opened:
        yield opened


@pytest.fixture
def ralph(project):
    """Run the real command in the project."""

    def run(*args, stdin="", cwd=None, timeout=120):
        argv = [RALPH, *map(str, args)]
        return subprocess.run(argv, input=stdin, cwd=cwd, encoding="utf-8", capture_output=True, timeout=timeout)

    return run


@pytest.fixture
def box():
    """The real hosts. Set `box.model.script` first, and mark the test `hosts`."""
    with Box() as opened:
        yield opened
