"""Writes one run's records, in the format that `records.py` describes."""

import os
import sys
from contextlib import suppress

# Bound now, because a test may replace these or fake the whole file system.
from os import write


def _import_json():
    """Import the standard library's `json`, even in a project that has a module of that name."""
    path = sys.path[:]
    sys.path.insert(0, os.path.dirname(os.__file__))
    try:
        return __import__("json")
    finally:
        sys.path[:] = path


class Report:
    """The report of the outermost runner.

    While it is open, the environment is the user's own. So the tests do not see Ralph's variables, and a runner that
    a test starts, in this process or another, records nothing.
    """

    @classmethod
    def open(cls, runner):
        """Return a new report, or None if this runner was started by a test."""
        folder = os.environ.get("RALPH_PROBE_FOLDER")
        if not folder:
            return None
        try:
            return cls(runner, folder)
        except OSError:  # the check is in a sandbox, or has outlived its run
            return None

    def __init__(self, runner, folder):
        name = os.urandom(8).hex() + ".jsonl"
        self.descriptor = os.open(os.path.join(folder, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        json = _import_json()
        self.encode = json.JSONEncoder().encode
        self.runner = runner
        self.hidden = {}
        self._hide_variables(json.loads(os.environ.get("RALPH_PROBE_ADDED", "{}")))
        self.add("runner")

    def _hide_variables(self, added):
        for name in ("RALPH_PROBE_FOLDER", "RALPH_PROBE_ADDED"):
            self.hidden[name] = os.environ.pop(name, "")
        for name, addition in added.items():
            value = os.environ.get(name, "")
            if addition not in value:
                continue
            self.hidden[name] = value
            rest = value.replace(addition + os.pathsep, "").replace(addition, "").strip()
            if rest:
                os.environ[name] = rest
            else:
                del os.environ[name]

    def add(self, event, file="", name="", message=""):
        record = {"runner": self.runner, "event": event, "file": str(file), "name": name, "message": message}
        with suppress(OSError):  # a test closed every descriptor
            write(self.descriptor, (self.encode(record) + "\n").encode())

    def close(self):
        os.environ.update(self.hidden)  # for a script that goes on to run another suite
        with suppress(OSError):
            os.close(self.descriptor)
