"""The sandbox of --confine, with the real bubblewrap, dummy files and a throw-away home."""

import os
import socket
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.settings import Settings
from ralph_hooks.system import home as state_home
from ralph_hooks.system import process
from ralph_hooks.workspace import confinement
from ralph_hooks.workspace.confinement import Guest, Sandbox, bubblewrap, watch
from tests.rig.scripted import commit_all, git, put

pytestmark = pytest.mark.linux


class Inside:
    def __init__(self, project, origin="", **settings):
        self.project = project
        self.sandbox = Sandbox(Settings({"confine": True, **settings}), project, str(origin))
        self.warnings = []
        self.sandbox.warn = self.warnings.append

    def run(self, script, guest=None, should_stop=lambda output: False, **options):
        output = bytearray()
        program = process.Program(script, self.project, merge_stderr=True, **options)
        self.outcome = self.sandbox.supervise(
            program, lambda stream, data: output.extend(data), lambda: should_stop(output), guest=guest or Guest()
        )
        return output.decode()

    def succeeding(self, *commands, guest=None):
        """Run each command, and list those that succeed."""
        script = "\n".join(f"if ({command}) >/dev/null 2>&1; then echo {n}; fi" for n, command in enumerate(commands))
        return [commands[int(number)] for number in self.run(script, guest).split()]


@pytest.fixture
def home():
    return Path.home()


@pytest.fixture
def inside(project):
    put(project, {"a.txt": "a"})
    commit_all(project)
    return Inside(project)


def test_only_the_project_and_the_named_folders_keep_what_is_written(project, home):
    put(home, {"data/old": "", ".bashrc": ""})
    inside = Inside(project, confine_write=["~/data"])
    allowed = ["touch made", "touch ~/data/new", "touch /tmp/scratch", "mktemp"]
    assert inside.succeeding(*allowed, "echo x >~/.bashrc", "touch ~/new", "echo x >>~/.gitconfig") == allowed
    assert (project / "made").exists()
    assert (home / "data/new").exists()
    assert inside.succeeding("test -e /tmp/scratch") == []


def test_credentials_and_ralphs_state_are_hidden(inside, home, monkeypatch, store):
    names = [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".git-credentials", ".pypirc"]
    names += [".kube/config", ".docker/config.json", ".codex/auth.json", ".claude/.credentials.json", "keys/gcp.json"]
    put(home, dict.fromkeys([*names, "notes.txt"], "dummy"))
    put(store.home, {"note": "dummy"})
    for name in ("AWS_SECRET_ACCESS_KEY", "GH_TOKEN", "GITLAB_TOKEN", "DATABASE_NAME"):
        monkeypatch.setenv(name, "dummy")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(home / "keys/gcp.json"))
    monkeypatch.setenv("SSH_AUTH_SOCK", str(home / "agent"))
    monkeypatch.chdir(home)
    search = 'cd; grep -rl dummy . "$RALPH_HOME"; env | grep dummy; test -S agent && echo socket'
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("agent")
        assert inside.run(search).split() == ["./notes.txt", "DATABASE_NAME=dummy"]
        assert set(inside.run(search, Guest("codex", ["aws"])).split()) == {
            *("./notes.txt", "./.codex/auth.json", "./.aws/credentials"),
            *("DATABASE_NAME=dummy", "AWS_SECRET_ACCESS_KEY=dummy"),
        }
        assert "AWS_SECRET" in Inside(inside.project, confine_write=["~/.aws"]).run(search)
        assert "auth.json" in Inside(inside.project, confine_write=["~/.codex"]).run(search)


def test_an_agent_keeps_its_state_and_its_login_but_changes_no_settings(inside, home):
    put(home, {".claude/settings.json": "{}", ".claude/hooks/stop.sh": "", ".claude/.credentials.json": "old"})
    put(home, {".claude.json": "{}"})
    inside.run(
        "cd ~/.claude; for f in settings.json hooks/stop.sh hooks/new CLAUDE.md ../.claude.json ../.profile "
        ".credentials.json projects/session; do echo new >$f; done",
        Guest("claude"),
    )
    changed = {path.name for path in home.rglob("*") if path.is_file() and path.read_text() == "new\n"}
    assert changed == {".credentials.json", "session"}


def test_a_temp_folder_in_the_home_stays_private(inside, home, monkeypatch):
    put(home, {"tmp/another-call": ""})
    monkeypatch.setattr(tempfile, "tempdir", str(home / "tmp"))
    assert inside.run("ls ~/tmp", Guest("claude")) == ""


def test_git_commits_but_its_hooks_and_configuration_stay(inside, project):
    put(project, {".husky/_/pre-commit": "", ".husky/pre-commit": "", "scripts/push.sh": "", "tools/clean.sh": "cat"})
    put(project, {".ralphrc": "", ".claude/settings.json": "{}", "team.gitconfig": ""})
    (project / ".git/hooks/pre-push").symlink_to("../../scripts/push.sh")
    git("config", "core.hooksPath", ".husky/_")
    git("config", "include.path", "../team.gitconfig")
    git("config", "filter.tidy.clean", "sh tools/clean.sh")
    git("config", "commit.gpgSign", "true")
    files = [".git/config", ".git/hooks/post-commit", ".husky/pre-commit", ".husky/_/post-commit", "scripts/push.sh"]
    files += ["tools/clean.sh", "team.gitconfig", ".ralphrc", ".claude/settings.json"]
    moves = [f"mv {folder} moved" for folder in (".git", ".git/hooks", ".husky", "scripts", ".claude")]
    allowed = ["git add -A && git commit -m Work", "git switch -c other", "touch scripts/new .claude/notes.md"]
    assert inside.succeeding(*(f"echo >>{file}" for file in files), *moves, *allowed) == allowed
    assert git("log", "-1", "--format=%s") == "Work"
    assert inside.warnings == []


def test_a_worktree_commits_and_reaches_no_other_checkout(inside, project, store):
    mine, other = store.home / "worktrees/mine", store.home / "worktrees/other"
    git("worktree", "add", "-b", "mine", mine)
    git("worktree", "add", "-b", "other", other)
    shared = f"'{project}/.git'"
    allowed = ["echo b >a.txt && git stash && git stash pop && git commit -am Work", f"cat '{project}/a.txt'"]
    denied = [
        "echo >>.git",
        "rm .git",
        "git config a.b c",
        "git pack-refs --all",
        f"ls {other}",
        f"rm '{project}/a.txt'",
    ]
    denied += [f"echo >>{shared}/{name}" for name in ("worktrees/mine/commondir", "worktrees/other/HEAD", "index")]
    assert Inside(mine, project).succeeding(*allowed, *denied) == allowed
    assert git("log", "-1", "--format=%s", "mine") == "Work"
    assert git("branch", "--format=%(refname:short)").split() == ["main", "mine", "other"]


PLANTED = {
    ".ralphrc": "echo RALPH_CONFINE=false >.ralphrc",
    ".claude/settings.local.json": "mkdir .claude; echo {} >.claude/settings.local.json",
    ".git/commondir": "echo ../elsewhere >.git/commondir",
    ".git/config.worktree": "touch .git/config.worktree",
    "lib/.git/config": "git init -q lib; git -C lib config core.fsmonitor ./run",
    "lib/.git/hooks/post-commit": "touch lib/.git/hooks/post-commit",
    "shut/lib/.git/config": "git init -q shut/lib; git -C shut/lib config core.pager ./run; chmod u-r shut",
    "pointer/.git": "mkdir pointer; echo 'gitdir: ../x' >pointer/.git",
    ".venv/bin/git": "mkdir -p .venv/bin; touch .venv/bin/git",
    ".ralph/progress.md": "mkdir .ralph; ln -s ~/.gitconfig .ralph/progress.md",
    "plan.md": "ln -s ~/.gitconfig plan.md",
    ".gemini": "ln -s ~/.gemini .gemini",
}


def test_new_files_that_would_act_outside_are_moved_away(inside, project, home, store, monkeypatch):
    put(home, {".gemini/settings.json": "{}"})
    monkeypatch.setenv("PATH", f"{project}/.venv/bin:{os.environ['PATH']}")
    inside = Inside(project, plan="plan.md")
    inside.run("git clone -q . plain\n" + "\n".join(PLANTED.values()))
    (project / "shut").chmod(0o755)
    (aside,) = store.home.glob("projects/*/refused/*")
    assert [name for name in PLANTED if os.path.lexists(project / name)] == []
    assert [name for name in PLANTED if not os.path.lexists(aside / name)] == []
    assert str(aside) in inside.warnings[0]
    assert (project / "plain/.git/config").exists()
    assert (home / ".gemini/settings.json").exists()


def test_the_users_own_submodule_and_links_stay(inside, project, tmp_path):
    git("clone", project, tmp_path / "library")
    git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "library")
    put(project, {"shared.rc": "MAX_ITERATIONS=3"})
    (project / ".ralphrc").symlink_to("shared.rc")
    allowed = ["git status", "echo b >library/a.txt", "ln -sf a.txt .ralphrc"]
    assert inside.succeeding(*allowed, "git -C library config a.b c", "echo >shared.rc") == allowed
    assert (project / ".ralphrc").read_text() == "MAX_ITERATIONS=3"
    assert git("-C", "library", "status", "--short") == "M a.txt"


def test_what_a_crash_left_is_moved_away_later(inside, project, store, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(watch, "finish", lambda *_: "")
        killed.setattr(watch.processes, "identity", lambda pid: "")
        inside.run("touch .ralphrc")
    assert ".ralphrc" in confinement.recover(state_home.project_folder(store.home, project))
    assert not (project / ".ralphrc").exists()


def test_a_read_only_call_changes_nothing(inside):
    commands = ["git log", "touch new", "git commit --allow-empty -m New"]
    assert inside.succeeding(*commands, guest=Guest(is_read_only=True)) == ["git log"]


def test_a_descendant_that_hides_ends_with_the_command(inside):
    seconds = f"600.{time.time_ns()}"
    inside.run(f"(env -i setsid sh -c 'touch began; exec sleep {seconds}' &); until [ -e began ]; do :; done")
    assert [each for each in psutil.process_iter(["cmdline"]) if seconds in " ".join(each.info["cmdline"] or [])] == []


@pytest.mark.parametrize(("interrupt_first", "signal"), [(True, "SIGINT"), (False, "SIGTERM")])
def test_a_command_that_is_stopped_has_time_to_answer(inside, interrupt_first, signal):
    code = (
        "import signal, time\n"
        f"signal.signal(signal.{signal}, lambda *_: (time.sleep(0.2), print('bye'), exit()))\n"
        "print('ready', flush=True); time.sleep(60)"
    )
    said = inside.run(["python3", "-c", code], should_stop=bool, interrupt_first=interrupt_first)
    assert said.split() == ["ready", "bye"]


def test_package_managers_have_caches_of_their_own_that_last(inside, home):
    put(home, {".cargo/config.toml": "# mirror"})
    folders = "$XDG_CACHE_HOME $npm_config_cache $GOMODCACHE $CARGO_HOME"
    inside.run(f"for folder in {folders}; do mkdir -p $folder; echo kept >$folder/file; done")
    assert inside.run(f"for folder in {folders}; do cat $folder/file; done").split() == ["kept"] * 4
    assert inside.run("cat $CARGO_HOME/config.toml") == "# mirror"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"confine_write": ["absent"]}, "Make it first"),
        ({"confine_write": ["~"]}, "would open too much"),
        ({"confine_write": ["../state"]}, "Ralph's own state"),
        ({"sandbox": True}, "only one of the two"),
    ],
)
def test_settings_that_cannot_hold_are_refused(project, store, settings, message):
    with pytest.raises(RalphError, match=message):
        Inside(project, **settings).sandbox.require_usable()


def test_other_systems_are_pointed_to_the_agents_own_sandbox(project, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_IS_LINUX", False)
    with pytest.raises(RalphError, match=r"only on Linux\. Use --sandbox"):
        Inside(project).sandbox.require_usable()


def test_a_bubblewrap_in_the_project_does_not_count(project, monkeypatch):
    put(project, {"bin/bwrap": "#!/bin/sh\n"})
    (project / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(project / "bin"))
    with pytest.raises(RalphError, match="apt install bubblewrap"):
        Inside(project).sandbox.require_usable()


def test_a_sandbox_that_does_not_start_is_no_failure_of_the_command(inside, project):
    with pytest.raises(RalphError, match=r"cannot start its sandbox \(bwrap: "):
        inside.run("touch ran", Guest(writes=[project / "absent"]))
    assert not (project / "ran").exists()
