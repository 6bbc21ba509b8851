"""What the hosts are given: the files, and the hook commands for each operating system."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ralph_hooks import __version__
from ralph_hooks.setup.hosts import copies, hook_commands
from tests.rig.box import ROOT

HELP = json.dumps({"session_id": "s", "prompt": "/ralph:help"})


def rewritten(under, python, windows):
    return list(hook_commands.each_hook(hook_commands.for_user(copies.shipped_hooks(under), python, windows)))


def test_the_manifests_carry_the_package_version():
    for name in ("gemini-extension.json", "claude/.claude-plugin/plugin.json", "codex/.codex-plugin/plugin.json"):
        assert json.loads((ROOT / name).read_text())["version"] == __version__
    market = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())
    assert {entry.get("version", __version__) for entry in (market, *market["plugins"])} == {__version__}


def test_a_copy_needs_nothing_but_the_standard_library(tmp_path):
    copies.write(tmp_path / "copy", files := copies.code())
    # A probe runs inside a user's test runner, and not in the hook.
    sources = [name for name in files if name.startswith("ralph_") and "/probes/" not in name]
    modules = [name[:-3].replace("/", ".").removesuffix(".__init__") for name in sources]
    modules.remove("ralph_hooks.system.processes_windows")
    program = f"import sys; sys.path.insert(0, 'copy'); import {', '.join(modules)}"
    subprocess.run([sys.executable, "-IS", "-c", program], cwd=tmp_path, check=True)
    assert "ralph_hooks.hosts.hook" in modules
    assert "ralph_hooks.cli" not in modules
    assert any(name.endswith(".cjs") for name in files)


@pytest.mark.parametrize(("under", "root"), [("", "${extensionPath}"), ("claude", "${CLAUDE_PLUGIN_ROOT}")])
def test_posix_hooks_run_the_named_python_whatever_its_path(tmp_path, monkeypatch, under, root):
    python = tmp_path / "Zoë's $HOME `x`/python"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\necho chosen >&2; exec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    copies.write(tmp_path / "a copy", copies.code())
    commands = [
        hook["command"].replace(root, str(tmp_path / "a copy")) for hook in rewritten(under, str(python), False)
    ]
    done = subprocess.run(["bash", "-c", commands[0]], input=HELP, text=True, capture_output=True, cwd=tmp_path)
    assert "/ralph:loop" in done.stdout
    assert done.stderr == "chosen\n"
    for command in commands:  # with no loop, none starts Python
        idle = subprocess.run(["bash", "-c", command], input="{}", text=True, capture_output=True)
        assert (idle.returncode, idle.stdout, idle.stderr) == (0, "", "")


def test_geminis_windows_form():
    hooks = rewritten("", "C:\\Users\\Zoë $1 `x\\python.exe", True)
    assert hooks[0]["command"] == (
        '& "C:/Users/Zoë `$1 ``x/python.exe" -IS "${extensionPath}/hooks/hook.py" gemini prompt; '
        "if ($LASTEXITCODE -ne 0) { exit 1 }"
    )
    shipped = list(hook_commands.each_hook(copies.shipped_hooks()))
    for hook, original in zip(hooks, shipped, strict=True):
        assert f" gemini {shlex.split(original['command'])[3]};" in hook["command"]
        assert {**hook, "command": ""} == {**original, "command": ""}


def test_claudes_windows_form_runs_and_never_blocks(tmp_path):
    hook = rewritten("claude", sys.executable, True)[0]
    argv = [
        hook["command"],
        *(word.replace("${CLAUDE_PLUGIN_ROOT}", str(tmp_path / "a copy")) for word in hook["args"]),
    ]
    assert subprocess.run(argv, input=HELP, text=True, capture_output=True).returncode == 1  # no script; 2 would block
    copies.write(tmp_path / "a copy", copies.code())
    assert "/ralph:loop" in json.loads(subprocess.check_output(argv, input=HELP, text=True))["stopReason"]


@pytest.mark.parametrize("copies", [[], ["--copies"]])
def test_the_interpreter_outlives_its_virtualenv(tmp_path, copies):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", *copies, tmp_path / "venv"], check=True)
    program = "from ralph_hooks.setup.hosts.hook_commands import interpreter; print(interpreter())"
    python = Path(subprocess.check_output([tmp_path / "venv/bin/python", "-c", program], cwd=ROOT, text=True).strip())
    assert python.is_absolute()
    assert python.is_file()
    assert not python.is_relative_to(tmp_path)


def test_the_plugins_version_changes_with_the_interpreter(monkeypatch):
    def version(python):
        monkeypatch.setattr(hook_commands, "interpreter", lambda: python)
        return json.loads(copies.plugin()[copies.PLUGIN])["version"]

    assert version("/one") != version("/two")
    assert version("/one").startswith(f"{__version__}+")
