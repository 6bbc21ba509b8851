import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ralph_hooks.core.model import Turn
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner import agents
from ralph_hooks.runner.call import ACTIVITY_SIZE, Call, run
from ralph_hooks.runner.call_output import LOG_END, LOG_START
from ralph_hooks.system.processes import identity
from tests.rig.box import write

# Writes its pid and stays, deaf to SIGTERM if asked.
LINGER = """import os, signal, sys, time
if "detach" in sys.argv: os.setsid()
if "deaf" in sys.argv: signal.signal(signal.SIGTERM, signal.SIG_IGN)
open("pid.new", "w").write(str(os.getpid())); os.rename("pid.new", "pid"); time.sleep(200)
"""
STARTED = "until [ -f pid ]; do sleep 0.01; done"


@pytest.fixture
def call(project):
    write(project / "linger.py", LINGER)

    def call(command, prompt="", watcher=None, timeout=60, **options):
        agent = agents.choose(Settings({"agent_cmd": command, "timeout": timeout}))
        return run(agent, Call(prompt, project, **options), watcher)

    return call


class Watch:
    def __init__(self, stop=lambda: False):
        self.stop, self.texts, self.threads = stop, [], set()

    def started(self, pid):
        self.pid = pid

    def activity(self, kind, text):
        self.threads.add(threading.current_thread())
        self.texts = [*self.texts[-100:], text]

    def spent(self, tokens, cost_usd):
        raise AssertionError("a command reports no spending")

    def should_stop(self):
        self.threads.add(threading.current_thread())
        return self.stop()


def lingers(project):
    return bool(identity(int((project / "pid").read_text())))


def test_the_prompt_goes_in_and_the_reply_comes_out(call):
    prompt, watch = "/é $(touch x) `y` @z 🙂\n" * 20_000, Watch()
    assert call("cat", prompt, watch).turn == Turn(prompt)
    assert watch.texts and all(len(text) <= ACTIVITY_SIZE and "\ufffd" not in text for text in watch.texts)


def test_the_environment_and_folder(call, project):
    result = call('echo "$RALPH_RUN $RALPH_PROCESS_MARK $EXTRA $(pwd)"', mark="m1", env={"EXTRA": "e"}, timeout=0)
    assert result.turn.reply == f"1 m1 e {project}\n"


def test_an_agent_need_not_read_its_prompt(call):
    assert call("echo hi", "x" * 5_000_000).turn == Turn("hi\n")
    assert call("sleep 200", "x" * 5_000_000, timeout=0.1).turn.fault.kind == "timeout"


@pytest.mark.parametrize(
    ("command", "kind", "text"),
    [
        ("echo '<promise>DONE</promise>'; echo broke >&2; exit 3", "error", "Exit code 3: broke"),
        ("echo 'usage limit reached'; exit 1", "error", "Exit code 1"),
        ("echo 'usage limit reached' >&2; exit 1", "limit", "usage limit reached"),
        ("echo 'Not logged in' >&2; exit 1", "account", "Not logged in"),
        ("echo ECONNREFUSED >&2; exit 1", "error", "Exit code 1: ECONNREFUSED"),
        ("kill -9 $$", "error", "Ended by signal 9"),
    ],
)
def test_a_failure_has_a_fault_and_no_reply(call, command, kind, text):
    turn = call(command).turn
    assert (turn.reply, turn.fault.kind, turn.fault.text) == ("", kind, text)


def test_a_success_is_never_a_limit(call):
    assert call("echo 'usage limit reached' | tee /dev/stderr").turn.fault is None


def test_a_folder_that_has_gone_is_a_fault(project):
    agent = agents.choose(Settings({"agent_cmd": "cat"}))
    assert "Cannot start" in run(agent, Call("", project / "gone")).turn.fault.text


@pytest.mark.parametrize("how", ["", "detach", "detach >/dev/null 2>&1"])
def test_what_an_agent_leaves_behind_is_ended_and_its_reply_kept(call, project, how):
    assert call(f"python3 linger.py {how} & {STARTED}; echo hi").turn == Turn("hi\n")
    assert not lingers(project)


def test_a_descendant_that_hides_is_remembered(call, project):
    ticks = []

    def stop():
        ticks.extend(project.glob("pid"))
        if len(ticks) == 8:
            (project / "go").touch()

    hidden = f"env -i {sys.executable} linger.py detach >/dev/null 2>&1"
    call(f"sh -c '{hidden} & until [ -f go ]; do sleep 0.01; done'", watcher=Watch(stop))
    assert not lingers(project)


def test_a_stop_is_polite_and_then_by_force(call, project):
    command = "trap 'touch told; exit' TERM; python3 linger.py detach deaf & wait"
    result = call(command, watcher=Watch((project / "pid").exists))
    assert (result.stopped, result.turn) == (True, Turn())
    assert (project / "told").exists() and not lingers(project)


def test_a_flood_holds_off_neither_a_stop_nor_the_timeout(call):
    watch = Watch(lambda: True)
    assert call("yes", watcher=watch).stopped
    assert watch.threads == {threading.current_thread()}
    assert call("yes >&2", timeout=0.3).turn.fault.kind == "timeout"


def test_an_exception_ends_the_agent(call, project):
    def stop():
        if (project / "pid").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        call("python3 linger.py detach & wait", watcher=Watch(stop))
    assert not lingers(project)


def test_much_output_keeps_its_end_as_the_reply_and_both_ends_in_the_log(call, project):
    log = write(project / "logs/1.log", "earlier\n")
    reply = call("echo first; head -c 20000000 /dev/zero | tr '\\0' x; echo; echo last", log=log).turn.reply
    assert reply.startswith("[…] x") and reply.endswith("x\nlast\n") and len(reply) < 1_100_000
    kept = log.read_text()
    assert kept.startswith("earlier\nfirst\n") and kept.endswith("x\nlast\n") and "bytes left out" in kept
    assert len(kept) < LOG_START + LOG_END + 100


def test_a_log_that_cannot_be_written_fails_nothing(call, project):
    assert call("echo hi", log=project / "linger.py/1.log").turn == Turn("hi\n")


def test_calls_on_several_threads_keep_apart(project):
    agent = agents.choose(Settings({"agent_cmd": "cat"}))
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda n: run(agent, Call(str(n), project)).turn.reply, range(40))
    assert list(replies) == list(map(str, range(40)))


def test_a_command_needs_no_pydantic(project):
    code = (
        "import sys; from ralph_hooks.core.settings import Settings; from ralph_hooks.runner import agents, call\n"
        "call.run(agents.choose(Settings({'agent_cmd': 'cat'})), call.Call('', '.')); print('pydantic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
