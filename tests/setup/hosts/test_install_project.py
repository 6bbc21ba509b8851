import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_hooks.core.errors import UsageError
from ralph_hooks.setup.hosts import hook_commands, install_project
from ralph_hooks.setup.hosts.settings_file import SettingsFile
from tests.rig.box import write

MINE = {"hooks": [{"type": "command", "command": "echo // not a comment"}]}
COMMENTED = """// top
{
    "ui": {"theme": "Zoë"}, /* "hooks": {} */
    "hooks": { // mine
        "AfterAgent": [
            {"hooks": [{"type": "command", "command": "true"}]} // last
        ]
    },
    "n": 1.10
}
"""


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save(project, data):
    path = write(project / install_project.SETTINGS, "")
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    "data",
    [
        COMMENTED.encode(),
        COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"),
        COMMENTED.encode("utf-16"),
        b'{"a":1}',
        b'{\n\t"a": 1 // why\n}',
        b"{\n  // nothing yet\n}\n",
        json.dumps({"hooks": {"BeforeTool": [MINE], "BeforeAgent": [MINE]}}, indent=2).encode(),
    ],
)
def test_other_settings_and_comments_come_back_byte_for_byte(project, data):
    path = save(project, data)
    install_project.install(project)
    assert install_project.is_current(project)
    once = contents(project)
    install_project.install(project)
    assert contents(project) == once
    assert install_project.uninstall(project)
    assert contents(project) == {install_project.SETTINGS: data}
    assert not install_project.uninstall(project)
    assert path.read_bytes() == data


@given(st.data())
def test_no_comment_is_lost_wherever_it_stands(tmp_path_factory, data):
    ours = install_project.hooks()["hooks"]["AfterAgent"][0]["hooks"][0]
    groups = st.lists(st.sampled_from([[ours], MINE["hooks"], [ours, *MINE["hooks"]]]), min_size=1, max_size=3)
    events = data.draw(st.dictionaries(st.sampled_from(["AfterAgent", "BeforeTool"]), groups, min_size=1))
    value = {"hooks": {event: [{"hooks": hooks} for hooks in lists] for event, lists in events.items()}, "z": 1}
    lines = json.dumps(value, indent=1).splitlines()
    places = data.draw(st.sets(st.integers(0, len(lines) - 1), max_size=8))
    notes = {at: data.draw(st.sampled_from([f'// <{at}>, "', f"/* <{at}> }}, */"])) for at in places}
    project = tmp_path_factory.mktemp("project")
    path = save(project, "\n".join(line + notes.get(at, "") for at, line in enumerate(lines)).encode())
    install_project.uninstall(project)
    assert all(note in path.read_text() for note in notes.values())
    kept = {event: [MINE for hooks in lists if hooks != [ours]] for event, lists in events.items()}
    kept = {event: groups for event, groups in kept.items() if groups}
    assert SettingsFile(path).value == {"z": 1, **({"hooks": kept} if kept else {})}


def test_an_empty_project_is_empty_again(ralph, project):
    assert ralph("install", "gemini", "--project").returncode == 0
    assert json.loads((project / install_project.SETTINGS).read_text()) == install_project.hooks()
    done = ralph("uninstall", "gemini", "--project")
    assert os.environ["RALPH_HOME"] in done.stdout
    assert list(project.iterdir()) == []


def test_it_runs_after_a_move_and_keeps_its_caches_out_of_git(project):
    install_project.install(project)
    assert not any(hook_commands.interpreter().encode() in data for data in contents(project).values())
    moved = project.rename(project.with_name("Zoë's $mount"))
    command = SettingsFile(moved / install_project.SETTINGS).value["hooks"]["BeforeAgent"][0]["hooks"][0]["command"]
    event, env = '{"session_id": "s", "prompt": "/ralph:help"}', {**os.environ, "GEMINI_PROJECT_DIR": str(moved)}
    assert "/ralph:loop" in subprocess.check_output(["bash", "-c", command], input=event, text=True, env=env)
    assert list(moved.rglob("*.pyc"))
    listing = subprocess.check_output("git init -q && git ls-files -o --exclude-standard", shell=True, cwd=moved)
    assert set(listing.decode().splitlines()) == {*install_project.files(), install_project.SETTINGS}


def test_an_upgrade_replaces_only_what_is_ralphs(project):
    install_project.install(project)
    others = [write(project / f".gemini/{name}", "mine") for name in ("ralph/state.json", "commands/ralph/mine.toml")]
    old = [
        write(project / ".gemini/ralph/ralph_hooks/gone.py", ""),
        write(project / ".gemini/commands/ralph/gone.toml", 'prompt = "[ralph:gone]"'),
    ]
    settings = project / install_project.SETTINGS
    settings.write_text(settings.read_text().replace("gemini turn", "gemini older"))
    install_project.install(project)
    assert install_project.is_current(project)
    assert not any(path.exists() for path in old)
    install_project.uninstall(project)
    assert {path for path in project.rglob("*") if path.is_file()} == set(others)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("settings.json", '{"a": 1,}', "not valid JSON.*line 1"),
        ("settings.json", "[]", "not an object"),
        ("settings.json", '{"hooks": []}', "object of lists"),
        ("settings.json", '{"hooks": {"AfterAgent": null}}', "object of lists"),
        ("commands/ralph/loop.toml", 'prompt = "mine"', "not Ralph's"),
    ],
)
def test_a_refusal_changes_nothing(project, name, text, cause):
    write(project / ".gemini" / name, text)
    with pytest.raises(UsageError, match=cause):
        install_project.install(project)
    assert contents(project) == {f".gemini/{name}": text.encode()}


def test_a_failed_upgrade_leaves_the_old_copy(project, monkeypatch):
    install_project.install(project)
    write(project / ".gemini/ralph/hooks/hook.py", "older")
    before = contents(project)

    def full_disk(self):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(SettingsFile, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        install_project.install(project)
    assert contents(project) == before


@pytest.mark.parametrize("action", [install_project.install, install_project.uninstall])
def test_a_link_never_leads_out_of_the_project(project, tmp_path, action):
    precious = write(tmp_path / "elsewhere/ralph_hooks/work.py", "mine")
    (project / ".gemini").mkdir()
    (project / ".gemini/ralph").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(UsageError, match="through a link"):
        action(project)
    assert precious.read_text() == "mine"


def test_project_is_for_a_gemini_project_only(ralph):
    assert "container sandbox" in ralph("install", "claude", "--project").stderr
    done = ralph("install", "gemini", "--project", cwd=Path.home())
    assert done.returncode == 2
    assert not (Path.home() / ".gemini").exists()
