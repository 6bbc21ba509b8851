"""Runs at the start of every Python process of a check, because Ralph puts this folder on PYTHONPATH.

It adds a recorder to pytest and to unittest if they are ever imported, and then runs the `sitecustomize` that it hides.
PYTEST_PLUGINS would be simpler, but it makes pytest fail under a command that sets its own PYTHONPATH.

This folder runs in the project's Python, so it imports nothing of Ralph's. Even Python 2 must parse this file.
"""

import os
import sys


def _run_hidden_sitecustomize():
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


def _start():
    if os.environ.get("RALPH_PROBE_FOLDER") and sys.version_info[:2] > (3, 5):
        __import__("_ralph_probe").install()
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    _run_hidden_sitecustomize()


_start()
