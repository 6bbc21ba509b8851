"""Records pytest's results. Under pytest-xdist the main process hears of every test, and the workers record nothing."""

import os

from .report import Report


def attach(config_module):
    prepare = getattr(config_module, "_prepareconfig", None)
    if prepare is None:
        return

    def prepare_and_record(*args, **kwargs):
        report = Report.open("pytest")
        if report is None:
            return prepare(*args, **kwargs)
        try:
            config = prepare(*args, **kwargs)
        except BaseException as error:
            if type(error).__name__ == "ConftestImportFailure":
                report.add("load_error", error.path, message=str(error))
            report.close()
            raise
        config.pluginmanager.register(_Recorder(report, config), "ralph-results")
        config.add_cleanup(report.close)
        return config

    config_module._prepareconfig = prepare_and_record


class _Recorder:
    def __init__(self, report, config):
        self.report = report
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.outcomes = {}

    def pytest_collectreport(self, report):
        if report.failed:
            self._add("load_error", report.nodeid.partition("::")[0], report.longreprtext)

    def pytest_runtest_logstart(self, nodeid):
        if self.outcomes.get(nodeid) != "failed":
            self._add("started", nodeid)

    def pytest_runtest_logreport(self, report):
        """Called for a test's setup, each of its subtests, its body and its teardown. Any of them can fail it."""
        if self.outcomes.get(report.nodeid) == "failed":
            return
        if report.failed:
            self.outcomes[report.nodeid] = "failed"
            self._add("failed", report.nodeid, _message(report))
        elif report.skipped:
            self.outcomes[report.nodeid] = "skipped"
        elif report.passed and report.when == "call":
            self.outcomes[report.nodeid] = "passed"

    def pytest_runtest_logfinish(self, nodeid):
        outcome = self.outcomes.get(nodeid, "skipped")  # `--setup-only` runs no test's body
        if outcome != "failed":
            self._add(outcome, nodeid)

    def _add(self, event, nodeid, message=""):
        file, _, name = nodeid.partition("::")
        self.report.add(event, os.path.join(self.root, file), name, message)


def _message(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None:
        return report.longreprtext
    return f"{crash.message}\n{crash.path}:{crash.lineno}"
