"""`ralph doctor`, and failing installs, with stand-ins for the hosts. tests/real_hosts has the real ones."""

import compileall
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ralph_hooks.setup.hosts import copies, doctor, hook_commands, install_project
from tests.rig.box import write

HOST = """#!/bin/sh
echo "$*" >> "$0.calls"
case "$*" in
  --version) cat "$0.version" ;;
  "plugin list --json") cat "$0.plugins" ;;
  "plugin marketplace list --json") cat "$0.markets" ;;
  *) printf 'Small print %0600d\\nNo room\\n' 0 >&2; exit 1 ;;
esac
"""
GOOGLES = {"context": {"includeDirectories": ["~/.gemini/extensions/ralph"]}}


class Machine:
    """Both hosts, each with a sound copy of Ralph."""

    def __init__(self, folder, project, staged):
        self.bin, self.project, self.state = folder, project, Path(os.environ["RALPH_HOME"])
        self.gemini, self.claude = Path.home() / ".gemini", Path.home() / ".claude"
        self.extension, self.plugin = self.gemini / "extensions/ralph", self.claude / "ralph-hooks/claude"
        for name, version in {"gemini": "0.72.0", "claude": "2.1.358 (Claude Code)"}.items():
            write(folder / name, HOST).chmod(0o755)
            write(folder / f"{name}.version", version)
        for name in ("sh", "bash", "cat", "git", "python3"):
            (folder / name).symlink_to(shutil.which(name))
        shutil.copytree(staged / "extension", self.extension)
        shutil.copytree(staged / "marketplace", self.plugin.parent)
        self.market(self.plugin.parent)
        self.plugins()

    def market(self, folder):
        write(self.bin / "claude.markets", [{"name": "ralph", "path": str(folder), "installLocation": str(folder)}])

    def plugins(self, *others, **changes):
        version = json.loads((self.plugin / copies.PLUGIN).read_text())["version"]
        ours = {"id": "ralph@ralph", "version": version, "enabled": True, "installPath": str(self.plugin), **changes}
        write(self.bin / "claude.plugins", [ours, *others])

    def googles(self):
        shutil.rmtree(self.extension)
        write(self.extension / "gemini-extension.json", {"name": "ralph", "version": "1.0.1"})
        write(self.extension / "hooks/stop-hook.sh", "")

    def found(self, level):
        report = doctor.examine(self.project)
        return [f"{head}: {one.text}" for head, findings in report.items() for one in findings if one.level == level]


@pytest.fixture(scope="session")
def staged(tmp_path_factory):
    """The hosts' copies, compiled. Otherwise each test's first hook would compile them."""
    folder = tmp_path_factory.mktemp("staged")
    copies.write(folder / "extension", copies.extension())
    copies.write(folder / "marketplace", copies.marketplace())
    compileall.compile_dir(folder, quiet=1)
    return folder


@pytest.fixture
def machine(tmp_path, project, monkeypatch, staged):
    made = Machine(tmp_path / "hosts", project, staged)
    monkeypatch.setenv("PATH", str(made.bin))
    return made


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_sound_machine_has_no_problem_and_is_left_alone(machine, ralph):
    before = contents(Path.home())
    done = ralph("doctor")
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("its hook runs") == 2
    assert contents(Path.home()) == before
    assert list(machine.project.iterdir()) == []


FAULTS = {
    "Gemini CLI is 0.9.0, and Ralph needs": lambda m: write(m.bin / "gemini.version", "0.9.0"),
    "clears the context only from 2.1.287": lambda m: write(m.bin / "claude.version", "2.1.286"),
    "Gemini CLI does not start": lambda m: (m.bin / "gemini.version").unlink(),
    "printed no list": lambda m: write(m.bin / "claude.plugins", "Usage"),
    "It has Ralph 0.0.1, and": lambda m: write(m.extension / "gemini-extension.json", {"version": "0.0.1"}),
    "Upgrade the ralph-hooks package": lambda m: m.plugins(version="99.0.0"),
    "lacks hooks/register.js": lambda m: (m.plugin / "hooks/register.js").unlink(),
    "hooks.json is damaged": lambda m: write(m.extension / "hooks/hooks.json", "{"),
    "has no BeforeAgent hook": lambda m: write(m.extension / "hooks/hooks.json", {}),
    "Python was not found": lambda m: replace(m.plugin / "hooks/hooks.json", hook_commands.interpreter(), "/gone"),
    "Ralph cannot run: broken": lambda m: write(m.extension / "ralph_hooks/__init__.py", "raise Exception('broken')"),
    "hooksConfig.enabled": lambda m: write(m.gemini / "settings.json", '{"hooksConfig": {"enabled": false}} // off'),
    "hooksConfig.disabled": lambda m: write(m.gemini / "settings.json", {"hooksConfig": {"disabled": ["ralph"]}}),
    "gemini extensions enable": lambda m: write(
        m.gemini / "extensions/extension-enablement.json", {"ralph": {"overrides": ["/*", f"!{m.project}/*"]}}
    ),
    "settings.json is not valid JSON": lambda m: write(m.gemini / "settings.json", "{,}"),
    "disableAllHooks": lambda m: write(m.project / ".claude/settings.local.json", {"disableAllHooks": True}),
    "claude plugin enable": lambda m: m.plugins(enabled=False),
    "claude plugin disable ralph-loop@official": lambda m: m.plugins({"id": "ralph-loop@official", "enabled": True}),
    "gemini extensions uninstall ralph": Machine.googles,
    "stop Gemini CLI from starting": lambda m: (shutil.rmtree(m.extension), write(m.gemini / "settings.json", GOOGLES)),
    "`git` is not installed": lambda m: (m.bin / "git").unlink(),
    "was corrupt and has been set aside": lambda m: write(m.state / "ralph.db", "rubbish" * 100),
    "Set RALPH_HOME": lambda m: write(m.state, "a file"),
}  # fmt: skip


@pytest.mark.parametrize("words", FAULTS)
def test_each_fault_is_one_problem(machine, words):
    FAULTS[words](machine)
    (problem,) = machine.found("problem")
    assert words in problem


def test_what_does_no_harm_is_a_note(machine, store):
    (machine.bin / "claude").unlink()
    write(machine.gemini / "settings.json", {**GOOGLES, "hooksConfig": {"enabled": False}})
    write(machine.project / ".gemini/settings.json", {"hooksConfig": {"enabled": True}})
    write(machine.state / "errors.log", "Traceback")
    write(machine.state / "ralph.db.corrupt-17", "")
    with closing(sqlite3.connect(store.path)) as database:
        database.execute("PRAGMA user_version = 99")
    assert machine.found("problem") == []
    notes = "\n".join(machine.found("note"))
    for words in ("Claude Code: Not on PATH", "includeDirectories", "errors.log", "corrupt-17", "newer Ralph"):
        assert words in notes


def test_one_host_with_ralph_is_enough_and_none_is_not(machine, ralph):
    machine.plugins({"id": "ralph-loop@official", "enabled": False}, id="other@other")
    assert machine.found("problem") == []
    shutil.rmtree(machine.extension)
    assert [text.rpartition("Run ")[2] for text in machine.found("problem")] == [
        "`ralph install gemini`.",
        "`ralph install claude`.",
    ]
    for name in ("gemini", "claude"):
        (machine.bin / name).unlink()
    assert ralph("doctor").returncode == 1
    assert "There is no `gemini` or `claude` on PATH" in ralph("install").stderr
    assert ralph("uninstall", "gemini").returncode == 0


def test_a_projects_copy_is_checked_but_never_run(machine):
    install_project.install(machine.project)
    assert machine.found("problem") == []
    assert any("--scope workspace" in note for note in machine.found("note"))
    ran = machine.project / "ran"
    write(machine.project / ".gemini/ralph/json.py", f"open({str(ran)!r}, 'w')")
    (machine.bin / "python3").unlink()
    assert "needs sh and python3" in machine.found("problem")[0]
    (machine.bin / "python3").symlink_to(sys.executable)
    assert machine.found("problem") == []
    write(machine.project / ".gemini/ralph/hooks/launch.sh", f': > "{ran}"')
    assert "ralph install gemini --project" in machine.found("problem")[0]
    assert not ran.exists()


def test_a_failed_install_keeps_the_earlier_copies_and_says_so(machine, ralph):
    for folder in (machine.extension, machine.plugin):
        write(folder / "hooks/hook.py", "older")
    before = contents(Path.home())
    done = ralph("install")
    assert done.returncode == 1
    assert done.stderr.count("No room") == 2
    assert "earlier copy of Ralph is still installed" in done.stderr
    assert "plugins are as they were" in done.stderr
    assert contents(Path.home()) == before


def test_a_failure_that_cannot_be_undone_is_owned_up_to(machine, ralph):
    machine.market("/an/old/clone")
    switch = '*" add "*ralph-hooks) echo \'[{"name": "ralph", "path": "new"}]\' > "$0.markets" ;;\n  *) printf'
    replace(machine.bin / "claude", "*) printf", switch)
    done = ralph("install", "claude")
    assert done.returncode == 1
    assert "half installed" in done.stderr
    assert "Its source was /an/old/clone" in done.stderr


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_others_with_the_same_name_are_left_alone(machine, ralph, tmp_path, command):
    machine.googles()
    shutil.rmtree(machine.plugin.parent)
    machine.market(write(tmp_path / "theirs/.claude-plugin/marketplace.json", {"name": "ralph"}).parents[1])
    before = contents(Path.home())
    done = ralph(command)
    assert done.returncode == (command == "install")
    assert (done.stdout + done.stderr).count("only one can have" if command == "install" else "is not installed") == 2
    assert contents(Path.home()) == before
    assert not (machine.bin / "gemini.calls").exists()
    assert all(call.endswith("list --json") for call in (machine.bin / "claude.calls").read_text().splitlines())


def test_uninstalling_without_the_hosts_says_what_is_left(machine, ralph):
    for name in ("gemini", "claude"):
        (machine.bin / name).unlink()
    write(machine.gemini / "settings.json", GOOGLES)
    done = ralph("uninstall")
    assert done.returncode == 1
    assert not machine.extension.exists()
    assert "stop Gemini CLI from starting" in done.stderr
    assert f"delete {machine.plugin.parent}" in done.stderr
