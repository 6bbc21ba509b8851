"""The helper programs are stand-ins, so that no test asks the real system for anything."""

import os
import subprocess
import sys

import pytest

from ralph_hooks.system import awake
from tests.rig.box import until, write
from tests.rig.scripted import is_alive

pytestmark = pytest.mark.posix


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """The folder in which the stand-in leaves its arguments and its pid."""
    folder = tmp_path / "helper"
    script = f'#!/bin/sh\ncd "{folder}"; echo "$@" >arguments; echo $$ >next; mv next pid; exec cat\n'
    for name in ("caffeinate", "systemd-inhibit"):
        write(folder / name, script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr(awake, "SYSTEMD_IS_RUNNING", folder)
    return folder


@pytest.mark.parametrize(("platform", "option"), [("darwin", "-i"), ("linux", "--what=idle")])
def test_the_helper_lives_as_long_as_the_block(helper, monkeypatch, platform, option):
    monkeypatch.setattr(sys, "platform", platform)
    with awake.kept_awake():
        until((helper / "pid").exists)
        assert is_alive(helper / "pid")
    assert option in (helper / "arguments").read_text().split()
    assert not is_alive(helper / "pid")


def test_the_helper_ends_with_a_process_that_is_killed(helper):
    code = (
        "import pathlib, sys; from ralph_hooks.system import awake\n"
        "awake.SYSTEMD_IS_RUNNING = pathlib.Path(sys.argv[1])\n"
        "with awake.kept_awake(): sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", code, helper], stdin=subprocess.PIPE) as process:
        until((helper / "pid").exists)
        process.kill()
    until(lambda: not is_alive(helper / "pid"))


def test_nothing_is_asked_of_a_linux_without_systemd(tmp_path, monkeypatch):
    monkeypatch.setattr(awake, "SYSTEMD_IS_RUNNING", tmp_path / "missing")
    assert awake.helper_command("linux") == []
