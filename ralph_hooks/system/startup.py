"""Start-up tuning: the modules that are loaded at their first use, and not when they are imported.

A host starts the hook afresh at every turn, and most of its time goes on imports. So the entry points call
`defer_slow_imports`, and all other code has plain imports at the top of the file.

`import shutil` and `from ralph_hooks import plans` can wait. `from shutil import rmtree` is a use, and cannot.
"""

from __future__ import annotations

import os
import sys
from _thread import RLock
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Each is slow to load, and is not needed by a turn's hook or by a quick command. `make bench` shows the effect.
DEFERRED = {
    "bisect",
    "difflib",
    "hashlib",
    "ipaddress",  # pathlib imports it, by way of urllib
    "locale",  # subprocess imports it
    "pypdf",
    "shutil",
    "traceback",
    "ralph_hooks.cli.monitored",
    "ralph_hooks.cli.obstacles",
    "ralph_hooks.core.attempts",
    "ralph_hooks.core.denials",
    "ralph_hooks.core.finishing",
    "ralph_hooks.core.gates.metric",
    "ralph_hooks.core.gates.new_tests",
    "ralph_hooks.core.gates.old_tests",
    "ralph_hooks.core.gates.review",
    "ralph_hooks.core.gates.task_checks",
    "ralph_hooks.core.grades",
    "ralph_hooks.core.grammar",
    "ralph_hooks.core.metric_text",
    "ralph_hooks.core.mid_turn",
    "ralph_hooks.core.noise",
    "ralph_hooks.core.numbers",
    "ralph_hooks.core.review_prompt",
    "ralph_hooks.core.review_turn",
    "ralph_hooks.core.test_changes",
    "ralph_hooks.core.titles",
    "ralph_hooks.engine.before_turn",
    "ralph_hooks.engine.branch_commits",
    "ralph_hooks.engine.check_outputs",
    "ralph_hooks.engine.guard",
    "ralph_hooks.engine.known_plan",
    "ralph_hooks.engine.measuring",
    "ralph_hooks.engine.moved_plan",
    "ralph_hooks.engine.new_loop",
    "ralph_hooks.engine.plan_review",
    "ralph_hooks.engine.revert",
    "ralph_hooks.engine.reviewing",
    "ralph_hooks.engine.safekeeping",
    "ralph_hooks.engine.secret_files",
    "ralph_hooks.engine.sharing",
    "ralph_hooks.engine.starting",
    "ralph_hooks.engine.test_record",
    "ralph_hooks.engine.workplace",
    "ralph_hooks.hosts.commands",
    "ralph_hooks.hosts.loop_commands",
    "ralph_hooks.plans",
    "ralph_hooks.runner.background_jobs",
    "ralph_hooks.runner.branch_run",
    "ralph_hooks.runner.circuit",
    "ralph_hooks.runner.files",
    "ralph_hooks.runner.parallel",
    "ralph_hooks.runner.run",
    "ralph_hooks.setup.hosts.doctor",
    "ralph_hooks.setup.hosts.gemini",
    "ralph_hooks.setup.hosts.install",
    "ralph_hooks.setup.hosts.install_project",
    "ralph_hooks.setup.project.documents",
    "ralph_hooks.setup.project.importing",
    "ralph_hooks.setup.project.migration",
    "ralph_hooks.setup.project.plan_from_agent",
    "ralph_hooks.setup.project.profile",
    "ralph_hooks.setup.project.scaffold",
    "ralph_hooks.setup.project.wizard",
    "ralph_hooks.setup.project.word",
    "ralph_hooks.store.lookup",
    "ralph_hooks.system.logs",
    "ralph_hooks.system.process",
    "ralph_hooks.system.watchdog",
    "ralph_hooks.views.console",
    "ralph_hooks.views.dry_run",
    "ralph_hooks.views.live_line",
    "ralph_hooks.views.logs",
    "ralph_hooks.views.monitor",
    "ralph_hooks.views.notify",
    "ralph_hooks.views.output",
    "ralph_hooks.views.report.data",
    "ralph_hooks.views.report.markdown",
    "ralph_hooks.views.report.page",
    "ralph_hooks.views.stats",
    "ralph_hooks.workspace.clean",
    "ralph_hooks.workspace.commits",
    "ralph_hooks.workspace.confinement",
    "ralph_hooks.workspace.detect",
    "ralph_hooks.workspace.globs",
    "ralph_hooks.workspace.guard.launchers",
    "ralph_hooks.workspace.guard.linters",
    "ralph_hooks.workspace.guard.remarks",
    "ralph_hooks.workspace.guard.rerun",
    "ralph_hooks.workspace.guard.suspects",
    "ralph_hooks.workspace.guard.swap",
    "ralph_hooks.workspace.guard.test_sections",
    "ralph_hooks.workspace.progress",
    "ralph_hooks.workspace.relocation",
    "ralph_hooks.workspace.restore",
    "ralph_hooks.workspace.results",
    "ralph_hooks.workspace.spelling",
}


def defer_slow_imports() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = _own_module(name, path[0]) if path and name.startswith("ralph_hooks.") else None
        if name not in DEFERRED:
            return spec
        spec = spec or PathFinder.find_spec(name, path)
        if spec:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


def _own_module(name: str, folder: str) -> ModuleSpec | None:
    """Find one of Ralph's plain modules, more quickly than Python's search does. Packages are left to that search."""
    stem = folder + os.sep + name.rpartition(".")[2]
    file = f"{stem}.py"
    if os.access(stem, os.F_OK) or not os.access(file, os.F_OK):
        return None
    spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
    spec.has_location = True
    return spec


class _Loader:
    """Stands in for a module's loader. `importlib.util.LazyLoader` would load it at a second `import`."""

    def __init__(self, real: Any) -> None:
        self.real = real
        self.lock = RLock()  # the workers of a parallel run are threads
        self.has_begun = False

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).pop("__path__", None)  # so that importing from a package is a use of it

        def load_and_get(name: str) -> object:
            with self.lock:
                if not self.has_begun:
                    self.has_begun = True
                    self._load(module)
                elif name not in vars(module):
                    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return getattr(module, name)

        vars(module)["__getattr__"] = load_and_get

    def _load(self, module: ModuleType) -> None:
        spec = module.__spec__
        assert spec
        spec.loader = module.__loader__ = self.real
        if spec.submodule_search_locations is not None:
            module.__path__ = spec.submodule_search_locations
        try:
            self.real.exec_module(module)
        except BaseException:
            self.has_begun = False
            raise
