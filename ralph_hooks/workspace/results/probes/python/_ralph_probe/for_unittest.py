"""Records unittest's results, by listening to `TestResult`. Runners built on it, such as Django's, are heard too."""

import functools
import os
import re
import sys

from .report import Report

_EVENTS = (
    "startTest",
    "addSuccess",
    "addFailure",
    "addError",
    "addSkip",
    "addExpectedFailure",
    "addUnexpectedSuccess",
    "addSubTest",
    "stopTestRun",
)


def attach(result_module):
    result_class = result_module.TestResult
    start_run = result_class.startTestRun

    def start_run_and_record(result):
        report = Report.open("unittest")
        if report:
            _Recorder.current = _Recorder(report, result)
        return start_run(result)

    result_class.startTestRun = start_run_and_record
    for event in _EVENTS:
        setattr(result_class, event, _listening(getattr(result_class, event)))


def _listening(method):
    @functools.wraps(method)
    def call_and_record(result, *args, **kwargs):
        value = method(result, *args, **kwargs)
        recorder = _Recorder.current
        if recorder and recorder.result is result:
            getattr(recorder, method.__name__)(*args, *kwargs.values())
        return value

    return call_and_record


class _Recorder:
    """Has a method for each of `_EVENTS`, with the same arguments."""

    current = None

    def __init__(self, report, result):
        self.report = report
        self.result = result
        self.failed = set()
        self.folder = os.getcwd()  # a test may change it

    def startTest(self, test):
        self._add("started", test)

    def addSuccess(self, test):
        self._add("passed", test)

    def addFailure(self, test, error):
        self._add("failed", test, self.result._exc_info_to_string(error, test))

    addError = addFailure

    def addSkip(self, test, reason):
        self._add("skipped", test)

    addExpectedFailure = addSkip

    def addUnexpectedSuccess(self, test):
        self._add("failed", test, "It is marked as an expected failure, but passed.")

    def addSubTest(self, test, subtest, error):
        if error:
            self._add("failed", test, f"{subtest}\n{self.result._exc_info_to_string(error, test)}")

    def stopTestRun(self):
        _Recorder.current = None
        self.report.close()

    def _add(self, event, test, message=""):
        if type(test).__name__ == "_SubTest":
            test = test.test_case
        stand_in = _what_it_stands_for(test)
        if stand_in:
            if event == "failed":
                self.report.add("load_error", self._file_of(stand_in), stand_in, message)
            return
        name = test.id()
        if name in self.failed:
            return
        if event == "failed":
            self.failed.add(name)
        module = type(test).__module__
        file = ""
        if name.startswith(module + "."):  # a doctest's does not
            file = self._file_of(module)
        if file:
            name = name[len(module) + 1 :].replace(".", "::", 1)
        self.report.add(event, file, name, message)

    def _file_of(self, dotted_name):
        """Find the file of a module, or of a class in one. The module may have failed to import."""
        for name in (dotted_name, dotted_name.rpartition(".")[0]):
            file = getattr(sys.modules.get(name), "__file__", None)
            if file:
                return os.path.join(self.folder, file)
            for folder in sys.path:
                file = os.path.join(self.folder, folder, *name.split(".")) + ".py"
                if os.path.isfile(file):
                    return file
        return ""


def _what_it_stands_for(test):
    """unittest makes up a test for a module that did not import, or a class that was not set up. Return its name."""
    if type(test).__module__ == "unittest.loader":
        return test._testMethodName
    if type(test).__name__ == "_ErrorHolder":
        return re.sub(r".*\((.*)\)", r"\1", test.id())
    return ""
