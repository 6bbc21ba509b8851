"""The test commands of Rust, Go, Maven and Gradle projects."""

from __future__ import annotations

import posixpath
import re
import sys

from ralph_hooks.workspace.detect.folder import Folder, Suite, is_plain

JVM_MANIFESTS = ("pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_JVM_TEST = r"(^|/)src/test/.*\.(java|kt|groovy|scala)$"


def suites(root: Folder) -> list[Suite]:
    return [*_cargo(root), *_go(root), *_jvm(root)]


def _cargo(root: Folder) -> list[Suite]:
    crates = root.parts("Cargo.toml")
    workspaces = [crate for crate in crates if "[workspace]" in crate.text("Cargo.toml")]
    found = []
    for crate in crates:
        is_member = any(crate.is_inside(workspace) for workspace in workspaces)
        if is_member or not crate.any_file(r"\.rs$", r"#\[(\w+::)*(rs)?test\b"):
            continue
        if crate in workspaces:
            found.append(Suite("cargo test --workspace", crate.name))
        else:
            found.append(Suite("cargo test", crate.name))
    return found


def _go(root: Folder) -> list[Suite]:
    """`./...` stops at the edge of a module, even in a workspace. So each module is named."""
    if root.has("go.work"):
        text = re.sub(r"//.*", "", root.text("go.work"))
        lists = re.findall(r"(?m)^use\s*(\([^)]*\)|.*)", text)
        modules = [posixpath.normpath(name) for name in re.findall(r'[^\s()"]+', " ".join(lists))]
        patterns = [posixpath.normpath(f"{name}/...") for name in modules if is_plain(name)]
        if patterns and _has_go_tests(root):
            return [Suite("go test " + " ".join(f"./{pattern}" for pattern in patterns))]
    return [Suite("go test ./...", module.name) for module in root.parts("go.mod") if _has_go_tests(module)]


def _has_go_tests(folder: Folder) -> bool:
    return folder.any_file(r"_test\.go$", r"(?m)^func (Test|Example|Fuzz)")


def _jvm(root: Folder) -> list[Suite]:
    builds = root.parts(*JVM_MANIFESTS)
    found = []
    for build in builds:
        is_module = any(build.is_inside(other) for other in builds)
        if is_module or not any(re.search(_JVM_TEST, path) for path in build.files):
            continue
        if build.has("pom.xml"):
            command = f"{jvm_program(build)} --batch-mode test"
        else:
            # Without `cleanTest`, Gradle skips tests that it takes to be up to date, and writes no results.
            command = f"{jvm_program(build)} cleanTest test"
        found.append(Suite(command, build.name))
    return found


def jvm_program(build: Folder) -> str:
    if build.has("pom.xml"):
        return _wrapper(build, "mvnw", "cmd") or "mvn"
    return _wrapper(build, "gradlew", "bat") or "gradle"


def _wrapper(build: Folder, name: str, windows_ending: str) -> str:
    """Return the command for the script that fetches the project's own version of its build tool, if it has one."""
    if sys.platform == "win32":
        script = f"{name}.{windows_ending}"
        return script if build.has(script) else ""
    return f"./{name}" if build.has(name) else ""
