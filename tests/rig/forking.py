"""Running `ralph` or `pytest` in a fork of a process that has loaded it already.

Most of a short command's time goes on imports. The fault campaign forks itself. A test's process has threads, patches
and open stores, so it asks a clean server, which is this file run as a script, through `fork_client.py`.
"""

import functools
import gc
import importlib
import io
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

CAN_FORK = sys.platform == "linux"  # Windows has no fork, and macOS's own libraries are not safe in one
_READ_AT_START = ("PYTHON", "LANG", "LC_")  # how the variables begin that Python reads only once


@functools.cache
def load_ralph():
    """Return its `main`."""
    cli = importlib.import_module("ralph_hooks.cli")
    for name in cli.COMMANDS:
        cli.ralph.get_command(None, name)
    return cli.main


def load_pytest():
    """Return what `python -m pytest` runs."""
    pytest = importlib.import_module("pytest")
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):  # much is loaded only by a run
        Path(folder, "pyproject.toml").touch()
        Path(folder, "test_warm_up.py").write_text("def test_failure():\n    assert 1 + 1 == 3\n")
        pytest.main([folder, "-p", "no:cacheprovider", "--import-mode=importlib"])

    def main():
        sys.path.insert(0, os.getcwd())
        sys.exit(pytest.main())

    return main


_LOADERS = {"ralph": load_ralph, "pytest": load_pytest}


def become(main, argv):
    """Be the program, in a fork whose pipes, folder and variables are in place. It never returns."""
    code = 1
    try:
        gc.freeze()  # or the parent's own files would be closed a second time
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # Popen returns once its own pipe is closed
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):  # Popen makes them fatal
            signal.signal(ignored_by_python, signal.SIG_IGN)
        sys.stdin = open(0, encoding="utf-8")  # noqa: SIM115
        sys.stdout = open(1, "w", encoding="utf-8")  # noqa: SIM115
        sys.stderr = open(2, "w", encoding="utf-8", buffering=1)  # noqa: SIM115
        sys.argv = argv
        tempfile.tempdir = None
        time.tzset()
        main()
    except SystemExit as ending:
        code = ending.code
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)


@contextmanager
def server(program, plain_command, env):
    """Start a server of forks, and yield the command that stands for the plain one.

    A client whose variables would start Python otherwise than `env` does gets the plain command after all.
    """
    with tempfile.TemporaryDirectory() as folder:
        with socket.socket(socket.AF_UNIX) as listener:
            opened = os.open(folder, os.O_PATH)
            listener.bind(f"/proc/self/fd/{opened}/socket")  # its whole path may be too long for an address
            os.close(opened)
            listener.listen()
            command = [sys.executable, __file__, program, str(listener.fileno()), *plain_command]
            process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
            )
        with process:
            yield [sys.executable, "-IS", str(Path(__file__).with_name("fork_client.py")), folder]


def _serve(program, descriptor, *plain_command):
    """Answer each client in a fork, until stdin closes."""
    del sys.path[0]  # this file's folder
    main = _LOADERS[program]()
    gc.freeze()
    listener = socket.socket(fileno=int(descriptor))
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if os.fork() == 0:
                _answer(client, main, plain_command)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _answer(client, main, plain_command):
    """Run the program in one more fork, and tell the client how it ended. It never returns."""
    try:
        _, streams, _, _ = socket.recv_fds(client, 1, 3)
        request = marshal.load(client.makefile("rb"))
        pid = os.fork()
        if pid == 0:
            _run(main, plain_command, streams, **request)
        threading.Thread(target=_kill_when_gone, args=(pid, client), daemon=True).start()
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        client.sendall(str(code).encode())
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _kill_when_gone(pid, client):
    with suppress(OSError):
        client.recv(1)
        os.kill(pid, signal.SIGKILL)


def _run(main, plain_command, streams, args, folder, env):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    if _read_at_start(env) != _read_at_start(os.environ):
        os.execve(plain_command[0], [*plain_command, *args], env)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = env.get("PYTHONPATH", "").split(":")[1:]
    become(main, [plain_command[-1], *args])


def _read_at_start(env):
    found = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
    found["PYTHONPATH"] = env.get("PYTHONPATH", "").split(":")[0]  # Ralph's probe; a fork can add what follows it
    return found


if __name__ == "__main__":
    _serve(*sys.argv[1:])
