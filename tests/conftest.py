import os
import shlex
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from ralph_hooks.store import Store
from ralph_hooks.workspace.results.environment import prepare
from tests.rig import forking
from tests.rig.box import RALPH, Box, write
from tests.rig.environment import variables, write_tools

# Each run of pytest sets these up anew, and no sample project uses them.
_IDLE_PLUGINS = (
    "cacheprovider", "doctest", "faulthandler", "legacypath", "logging", "pastebin", "setuponly", "setupplan",
    "threadexception", "unraisableexception",
)  # fmt: skip

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-forks", action="store_true", help="start every `ralph` and `pytest` afresh, as a user does")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a timeout or a screen."""
    return os.cpu_count() + 1


def pytest_collection_modifyitems(items):
    """Start with the slow tests, so that no worker is left with them at the end while the others are idle."""
    items.sort(key=lambda item: not (item.get_closest_marker("hosts") or item.path.parent.name == "stress"))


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


@pytest.fixture(scope="session")
def may_fork(pytestconfig):
    return forking.CAN_FORK and not pytestconfig.getoption("no_forks")


@pytest.fixture(scope="session")
def ralph_command(may_fork, tools, tmp_path_factory):
    """The words that run `ralph`: in a fork that has loaded it, where that can be done."""
    if not may_fork:
        yield [RALPH]
        return
    with forking.server("ralph", [RALPH], variables(tmp_path_factory.mktemp("ralph"), tools)) as command:
        yield command


@pytest.fixture(scope="session")
def quick_tools(may_fork, tools, tmp_path_factory):
    """A PATH folder whose `pytest` runs in a fork that has loaded it and Ralph's probe, where that can be done."""
    if not may_fork:
        yield tools
        return
    folder = tmp_path_factory.mktemp("pytest")
    env = variables(folder, tools) | prepare(folder, folder, "pytest", {})
    with forking.server("pytest", [tools / "pytest"], env) as command:
        words = shlex.join([*command, *(f"-pno:{plugin}" for plugin in _IDLE_PLUGINS)])
        write(folder / "bin/pytest", f'#!/bin/sh\nexec {words} "$@"\n').chmod(0o755)
        yield folder / "bin"


@pytest.fixture
def quick_pytest(environment, quick_tools, monkeypatch):
    """For tests that run `pytest` as a check. A fork is no descendant of the check, and is outside any sandbox."""
    monkeypatch.setenv("PATH", str(quick_tools), prepend=os.pathsep)


@pytest.fixture
def ralph(project, ralph_command):
    """Run the real command in the project."""

    def run(*args, stdin="", cwd=None, timeout=120):
        argv = [*ralph_command, *map(str, args)]
        return subprocess.run(argv, input=stdin, cwd=cwd, encoding="utf-8", capture_output=True, timeout=timeout)

    return run


@pytest.fixture
def box():
    """The real hosts. Set `box.model.script` first, and mark the test `hosts`."""
    with Box() as opened:
        yield opened
