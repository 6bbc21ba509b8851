"""Waits for a test runner to be imported, and then adds a recorder to it. Other programs are left as they are."""

import sys

# By the runner's module, the module here whose `attach` is given it.
RECORDERS = {"_pytest.config": "for_pytest", "unittest.result": "for_unittest"}


def install():
    sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in RECORDERS:
            return None
        for finder in sys.meta_path:
            if finder is _Finder or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec is None:
                continue
            if hasattr(spec.loader, "exec_module"):
                spec.loader = _Loader(spec.loader)
            return spec
        return None


class _Loader:
    def __init__(self, real):
        self.real = real

    def __getattr__(self, name):
        return getattr(self.real, name)

    def exec_module(self, module):
        module.__loader__ = self.real
        module.__spec__.loader = self.real
        self.real.exec_module(module)
        recorder = __import__(__name__ + "." + RECORDERS[module.__name__], fromlist=["attach"])
        recorder.attach(module)
