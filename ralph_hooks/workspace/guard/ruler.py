"""Finding edits to the ruler: the files that decide what the number of --minimize or --maximize means.

They are the scripts that its command runs, the settings of the tools that it runs, and what --protect names.
"""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Collection, Sequence

from ralph_hooks.core.text import decode
from ralph_hooks.workspace import globs
from ralph_hooks.workspace.guard import launchers, linters, remarks, suspects, test_files, test_sections
from ralph_hooks.workspace.snapshots import Snapshots

# What may stand before the program in a step.
_WRAPPERS = r"(?<![\w./-])(?:(?:/usr/bin/)?(?:time|env|nice|exec|npx)(?: +-\S+)*|timeout +\S+) +"
_MODULE = r"-m +([\w.]+)"
_MOST_STEPS = 200


class Ruler:
    def __init__(self, snapshots: Snapshots, base: str, command: str, protect: Sequence[str]) -> None:
        """`base` is a snapshot with the ruler as it should be. A glob of `protect` that starts with `!` frees files."""
        self.snapshots = snapshots
        self.base = base
        self.command = command
        self.protect = protect
        self.files = set(snapshots.paths(base))
        self.route = launchers.follow([command], self.files, lambda path: snapshots.read(base, path))
        self.runs_a_linter = bool(linters.in_use(self.route.words, self.files))

    def scripts(self) -> list[str]:
        """List the scripts that the command runs, itself or through make or package.json."""
        steps = [re.sub(_WRAPPERS, "", step) for step in self._steps()]
        found = set(remarks.scripts_run(steps, sorted(self.files)))
        for module in re.findall(_MODULE, "\n".join(steps)):
            stem = module.replace(".", "/")
            found |= self.files & {f"{stem}.py", f"{stem}/__main__.py"}
        if not self.runs_a_linter:  # a test that is named is then a benchmark
            named = {word.partition("::")[0] for step in steps for word in test_files.words(step)}
            found.update(path for path in named & self.files if test_files.is_test(path))
        return self._without_freed(found)

    def edits(self, now: str, exempt: Collection[str], tests_may_go: bool) -> list[str]:
        """List the parts of the ruler that differ in the snapshot `now`."""
        differences = self.snapshots.differences(self.base, now)
        found = suspects.find_suspects(self.snapshots, self.base, now, [self.command], self.protect, exempt)
        edited = {*found.for_linters().names, *found.protected, *differences.keys() & set(self.scripts())}
        if "pytest" in self.route.words:
            edited.update(path for path in found.altered if posixpath.basename(path) == "conftest.py")
        if not tests_may_go:
            edited.update(path for path in found.altered if self._has_lost_tests(path, now))
        if self.runs_a_linter:  # most linters pass over what git ignores
            rules = [path for path in differences if posixpath.basename(path) in (".gitignore", ".ignore")]
            if rules and remarks.hidden_sources(self.snapshots, self.base, now, rules, since=math.inf):
                edited.update(rules)
        return self._without_freed(edited.difference(exempt))

    def _without_freed(self, paths: Collection[str]) -> list[str]:
        freed = [glob[1:] for glob in self.protect if glob.startswith("!")]
        return sorted(path for path in paths if not globs.matches(path, freed))

    def _has_lost_tests(self, path: str, now: str) -> bool:
        """Tests may be added and tidied, which is often the work. One that is gone can no longer fail, or be slow."""
        before = test_files.test_names(self.snapshots.read(self.base, path))
        after = test_files.test_names(self.snapshots.read(now, path))
        return test_files.is_test(path) and len(after) < len(before)

    def _steps(self) -> list[str]:
        """List the command's lines, and those of the make targets and package scripts that it leads to."""
        package = test_sections.scripts_of(self.snapshots.read(self.base, "package.json"))
        recipes = [path for path in sorted(self.route.launchers) if launchers.is_recipe_file(path, self.route.words)]
        recipe_text = "\n".join(decode(self.snapshots.read(self.base, path) or b"") for path in recipes)
        steps = self.command.splitlines()
        seen: set[str] = set()
        for step in steps:  # which grows meanwhile
            for word in sorted(test_files.words(step) - seen):
                seen.add(word)
                if word in package and len(steps) < _MOST_STEPS:
                    steps.append(str(package[word]))
                if recipe_text and len(steps) < _MOST_STEPS:
                    steps += _recipe_of(word, recipe_text)
        return steps


def _recipe_of(target: str, recipes: str) -> list[str]:
    found = re.search(rf"(?m)^{re.escape(target)}:.*\n((?:[ \t].*\n?)*)", recipes)
    if not found:
        return []
    lines = [line.strip().lstrip("@-") for line in found[1].splitlines()]
    return [re.sub(r"^\$[({]\w+[)}] +", "", line) for line in lines]  # as in $(PYTHON) bench.py
