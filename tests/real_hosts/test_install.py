import json
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ralph_hooks.setup.hosts import hook_commands
from tests.rig.box import copy_checkout, write
from tests.rig.hosted import latest
from tests.rig.model import Say

pytestmark = pytest.mark.hosts
HOSTS = ["gemini", "claude"]


def ok(box, *argv):
    done = box.run(*argv)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def warnings(printed):
    # One is about the rig's terminal; the other is Gemini's label for every retry that a hook asks for.
    lines = (line for line in printed.splitlines() if not re.search("True color|execution blocked: Ralph", line))
    return [line for line in lines if re.search(r"(?i)warn|invalid|error|fail|conflict|⚠", line)]


def run_loop(box, host):
    """Three iterations, each counted once and begun with an empty history. Returns what the host printed."""
    replies, before = ["<promise>DONE</promise>", "second try", "first try"], len(box.model.turns)
    box.model.script = lambda turn: Say(replies.pop())
    done = box.ask(host, '/ralph:loop "Fix it" --completion-promise DONE')
    assert latest(box, "state", "iteration") == ("done", 3), done.stderr
    assert len(box.model.turns) - before == 3
    assert "first try" not in box.model.turns[-1].text
    return done.stdout + done.stderr


@contextmanager
def git_url(box, source):
    """Serve a folder over git's smart HTTP: both hosts make shallow clones, which the dumb protocol cannot."""
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release"]):
        ok(box, "git", "-C", source, *words)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer("advertisement", b"001e# service=git-upload-pack\n0000", b"", "--advertise-refs")

        def do_POST(self):
            self.answer("result", b"", self.rfile.read(int(self.headers["content-length"])))

        def answer(self, kind, head, asked, *options):
            argv = ["git", "upload-pack", "--stateless-rpc", *options, source]
            body = head + subprocess.run(argv, input=asked, env=box.env, capture_output=True).stdout
            self.send_response(200)
            self.send_header("content-type", f"application/x-git-upload-pack-{kind}")
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/ralph.git"
        finally:
            server.shutdown()


def test_both_validators_pass(box):
    clone = copy_checkout(box.root / "clone")
    assert warnings(ok(box, "gemini", "extensions", "validate", clone)) == []
    # Given the root folder in place of the manifest, Claude Code would also judge Gemini's hooks/hooks.json.
    for path in (clone / ".claude-plugin/marketplace.json", clone / "claude"):
        assert "Validation passed" in ok(box, "claude", "plugin", "validate", "--strict", path)


@pytest.mark.parametrize("host", HOSTS)
def test_a_git_url_installs_and_ralph_install_takes_over(box, host):
    source = copy_checkout(box.root / "served")
    with git_url(box, source) as url:
        printed = box.install(host, url)
    shutil.rmtree(source)
    assert warnings(printed + run_loop(box, host)) == []
    assert "its hook runs" in ok(box, "ralph", "doctor")

    ok(box, "ralph", "install", host)
    (box.bin / "python3").unlink()
    write(box.bin / "python3", "#!/bin/sh\nexit 9\n").chmod(0o755)  # so only the full path can work
    run_loop(box, host)


@pytest.mark.parametrize("host", HOSTS)
def test_a_clone_that_was_deleted_can_be_uninstalled(box, host):
    box.install(host, clone := copy_checkout(box.root / "clone"))
    shutil.rmtree(clone)
    assert "was removed" in ok(box, "ralph", "uninstall", host)
    assert "is not installed" in ok(box, "ralph", "uninstall", host)


def test_the_wheel_installs_upgrades_and_uninstalls(box):
    box.home = box.home.rename(box.root / "Zoë at home")
    box.env["HOME"] = str(box.home)
    source, venv = copy_checkout(box.root / "source"), box.root / "venv"
    ok(box, sys.executable, "-m", "build", "--no-isolation", "--wheel", source)
    ok(box, sys.executable, "-m", "venv", "--without-pip", venv)
    wheel, python = next(source.glob("dist/*.whl")), venv / "bin/python"
    ok(box, sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-deps", "--python", python, wheel)
    site = next(venv.glob("lib/*/site-packages"))
    write(site / "libraries.pth", sysconfig.get_path("purelib"))
    shutil.rmtree(source)
    gemini, claude = box.home / ".gemini/settings.json", box.home / ".claude/settings.json"
    write(gemini, "// mine\n" + gemini.read_text().replace('"folderTrust"', '"_folderTrust"'))  # on, as by default
    before = gemini.read_text(), json.loads(claude.read_text())

    assert warnings(ok(box, venv / "bin/ralph", "install")) == []
    assert not (box.home / ".gemini/trustedFolders.json").exists()
    write(site / "ralph_hooks/core/newer.py", "")
    assert warnings(ok(box, venv / "bin/ralph", "install")) == []
    shutil.rmtree(venv)
    for copy in (box.home / ".gemini/extensions/ralph", box.home / ".claude/ralph-hooks/claude"):
        assert (copy / "ralph_hooks/core/newer.py").exists()
        assert not any(path.is_symlink() for path in copy.rglob("*"))
    ok(box, "claude", "plugin", "validate", "--strict", box.home / ".claude/ralph-hooks/claude")
    box.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    for host in HOSTS:
        assert warnings(run_loop(box, host)) == []
    assert ok(box, "ralph", "doctor").count("its hook runs") == 2

    said = ok(box, "ralph", "uninstall")
    assert said.count("was removed") == 2
    assert Path(re.search(r"kept in (.*)\.", said)[1], "ralph.db").exists()
    assert ok(box, "ralph", "uninstall").count("is not installed") == 2
    assert (gemini.read_text(), {k: v for k, v in json.loads(claude.read_text()).items() if v}) == before
    assert not list(box.home.glob(".*/ralph-hooks"))
    assert len(box.loops()) == 2


def test_a_project_copy_works_alone_and_beside_the_extension(box):
    ok(box, "ralph", "install", "gemini", "--project")
    box.project = box.project.rename(box.root / "Zoë's mount")
    run_loop(box, "gemini")
    ok(box, "ralph", "install", "gemini")
    run_loop(box, "gemini")


def test_what_the_user_turned_off_stays_off_and_is_named(box):
    box.project = box.project.rename(box.home / "project")  # Gemini's user scope is the folders under the home
    ok(box, "ralph", "install")
    ok(box, "gemini", "extensions", "disable", "ralph")
    ok(box, "claude", "plugin", "disable", "ralph@ralph")
    fixes = re.findall(r"Run `(.* enable .*)`", ok(box, "ralph", "install"))
    assert len(fixes) == 2
    assert box.run("ralph", "doctor").returncode == 1
    for fix in fixes:
        ok(box, *fix.split())
    ok(box, "ralph", "doctor")


def test_claude_runs_the_form_that_windows_gets(box):
    ok(box, "ralph", "install", "claude")
    shipped = json.loads((copy_checkout(box.root / "clone") / "claude/hooks/hooks.json").read_text())
    write(
        box.home / ".claude/ralph-hooks/claude/hooks/hooks.json", hook_commands.for_user(shipped, sys.executable, True)
    )
    (box.home / ".claude/ralph-hooks/claude/hooks/launch.sh").unlink()
    run_loop(box, "claude")


def test_codex_gets_only_a_pointer_to_the_runner(box):
    box.model.script = lambda turn: Say("Hello.")
    ok(box, "codex", "plugin", "marketplace", "add", copy_checkout(box.root / "clone"))
    ok(box, "codex", "plugin", "add", "ralph@ralph")
    printed = ok(box, "codex", "exec", "--skip-git-repo-check", "Say hello")
    assert "hooks" not in printed
    assert re.findall(r"(?m)^- (ralph:[\w-]+)", box.model.turns[-1].text) == ["ralph:loop"]

    ok(box, "codex", "exec", "--skip-git-repo-check", "$ralph:loop Fix it")
    assert "ralph run --agent codex" in box.model.turns[-1].text
    assert len(box.model.turns) == 2
