import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ralph_hooks.workspace import results
from ralph_hooks.workspace.checks import Shell
from tests.rig.box import CACHE, HOSTS
from tests.rig.scripted import put

USERS_ENVIRONMENT = dict(os.environ)  # the tests get one that is built from nothing


@pytest.fixture(scope="session")
def toolchains():
    """The folders of Node, Go and Rust."""
    path = USERS_ENVIRONMENT["PATH"]
    missing = [name for name in ("node", "go", "rustc") if not shutil.which(name, path=path)]
    if missing or not (HOSTS / "jest").exists():
        raise RuntimeError("A test runner is not installed; run `make setup-test`")
    # rustup's own commands do not work in a throw-away home.
    rust = subprocess.check_output(["rustc", "--print", "sysroot"], env=USERS_ENVIRONMENT, text=True).strip()
    return [f"{rust}/bin", *(str(Path(shutil.which(name, path=path)).parent) for name in ("node", "go")), str(HOSTS)]


@pytest.fixture
def run(project, tools, toolchains, monkeypatch):
    """Write some files, and run a check on them. Returns the results; `run.check` is the check."""
    monkeypatch.setenv("PATH", os.pathsep.join([str(tools), *toolchains, os.environ["PATH"]]))
    monkeypatch.setenv("GOCACHE", str(CACHE / "go-build"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def run(command, files, junit=(), timeout=200):
        put(project, files)
        run.check, found = results.run(Shell(project, timeout, "test", lambda: False), command, junit)
        return found

    return run
