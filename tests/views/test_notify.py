import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ralph_hooks.views.notify import Notifier, desktop_command
from tests.rig.box import RALPH, until, write
from tests.rig.scripted import SAY_DONE, ShellAgent
from tests.views.terminal import Terminal


@pytest.fixture(autouse=True)
def desktop(tmp_path, monkeypatch, environment):
    """A desktop that writes down what it is asked to show."""
    script = '#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/notice"\n[ ! -e "$HOME/no-desktop" ]\n'
    for name in ("notify-send", "osascript"):
        write(tmp_path / "desktop" / name, script).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "desktop"), prepend=":")
    return tmp_path / "home/notice"


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            served.got.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            served.answer.wait(60)
            self.send_response(500 if "broken" in self.path else 200)
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.got, served.answer, served.url = [], threading.Event(), f"json://127.0.0.1:{served.server_port}"
        served.answer.set()
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.answer.set()
        served.shutdown()


def notify(urls, title="Ralph: done", body="Verified."):
    notifier = Notifier(urls)
    notifier.send(title, body)
    notifier.close(60)


def test_the_desktop_gets_text_as_text(desktop):
    notify([], "--title", "$(touch x) \x1b[2J")
    *_, dashes, title, body = desktop.read_text().splitlines()
    assert (dashes, title, body.replace("\\\\", "\\")) == ("--", "--title", r"$(touch x) \x1b[2J")
    assert desktop_command("linux", "t", "<b>&\\033")[-1] == "&lt;b&gt;&amp;\\\\033"
    assert desktop_command("darwin", "t", '" & do shell script "x')[-2:] == ["t", '" & do shell script "x']


def test_the_bell_rings_where_there_is_no_desktop(desktop):
    write(desktop.with_name("no-desktop"), "")
    source = "from ralph_hooks.views.notify import Notifier; n = Notifier([]); n.send('t', 'b'); n.close()"
    with Terminal(sys.executable, "-c", source) as terminal:
        terminal.wait_for("[exit 0]")
        assert terminal.tmux("display-message", "-p", "#{window_bell_flag}").strip() == "1"


def test_urls_come_from_options_and_the_environment(server, monkeypatch):
    monkeypatch.setenv("RALPH_NOTIFY_URLS", f"{server.url}/one, {server.url}/two")
    notify([f"{server.url}/option"], body="<b>Verified</b>")
    assert sorted(path for path, _ in server.got) == ["/one", "/option", "/two"]
    assert {(sent["title"], sent["message"]) for _, sent in server.got} == {("Ralph: done", "<b>Verified</b>")}


def test_failures_are_warnings_that_keep_the_url_secret(server, capsys):
    notify(["nonsense://s3cret", f"{server.url}/broken/s3cret", f"{server.url}/fine"])
    warnings = capsys.readouterr().err
    assert "/fine" in dict(server.got)
    assert "does not understand" in warnings and "could not be delivered" in warnings
    assert "s3cret" not in warnings


def test_a_server_that_does_not_answer_holds_nothing_up(server):
    server.answer.clear()
    notifier, threads = Notifier([server.url]), set(threading.enumerate())
    notifier.send("t", "b")
    until(lambda: server.got)
    notifier.close(0.1)
    assert any("_attempt" in thread.name for thread in set(threading.enumerate()) - threads)


def test_without_apprise_the_desktop_still_hears(server, desktop, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "apprise", None)
    notify([server.url])
    assert "ralph-hooks[notify]" in capsys.readouterr().err
    assert (desktop.exists(), server.got) == (True, [])


def test_a_run_sends_its_ending_and_a_failed_notice_changes_nothing(ralph, tmp_path, server, desktop):
    urls = ("--notify-url", f"{server.url}/broken", "--notify-url", f"{server.url}/chat")
    done = ralph("run", "Go", *ShellAgent(tmp_path, SAY_DONE).options, "--notify", *urls)
    assert (done.returncode, "could not be delivered" in done.stderr) == (0, True)
    assert dict(server.got)["/chat"]["title"] == "Ralph: only claimed"
    assert "Only claimed" in desktop.read_text()


def test_a_long_wait_is_announced(tmp_path, desktop, project):
    agent = ShellAgent(tmp_path, "echo 'Usage limit reached. Try again in 2 hours' >&2; exit 1")
    with subprocess.Popen([RALPH, "run", "Go", *agent.options, "--notify"], stdout=subprocess.DEVNULL) as run:
        try:
            until(lambda: desktop.exists() and "Ralph is waiting" in desktop.read_text())
        finally:
            run.terminate()
    assert (run.returncode, "Ralph: cancelled" in desktop.read_text()) == (130, True)
