"""Running a `ralph` command in a fork of the campaign, which has loaded Ralph already.

Most of a short command's time goes on imports, and no fault is aimed at those.
"""

import functools
import gc
import importlib
import os
import signal
import sys
import tempfile
import time
import traceback

from ralph_hooks import cli

_COMMANDS = ("run", "resume", "status", "cancel", "rollback", "revert", "rescue", "report")


@functools.cache
def load_ralph():
    for name in _COMMANDS:
        importlib.import_module(f"ralph_hooks.cli.{name}")


def become_ralph(args):
    """Serves as Popen's `preexec_fn`, and never returns. By then the pipes and the folder are in place."""
    code = 1
    try:
        gc.freeze()  # or the campaign's own files would be closed a second time
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # Popen returns once its own pipe is closed
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):  # Popen has just made them fatal
            signal.signal(ignored_by_python, signal.SIG_IGN)
        sys.stdin = open(0, encoding="utf-8")  # noqa: SIM115
        sys.stdout = open(1, "w", encoding="utf-8")  # noqa: SIM115
        sys.stderr = open(2, "w", encoding="utf-8")  # noqa: SIM115
        sys.argv = ["ralph", *args]
        tempfile.tempdir = None
        time.tzset()
        cli.main(args)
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
