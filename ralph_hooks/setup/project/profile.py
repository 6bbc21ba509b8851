"""What a project is made with, as far as its manifests say."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.workspace import detect

# A framework's package and name. One that is built on another comes first.
_NODE = {
    "next": "Next.js", "nuxt": "Nuxt", "@nestjs/core": "NestJS", "@angular/core": "Angular", "svelte": "Svelte",
    "vue": "Vue", "react": "React", "fastify": "Fastify", "express": "Express",
}  # fmt: skip
_PYTHON = {"django": "Django", "fastapi": "FastAPI", "flask": "Flask"}
_RUST = {"tauri": "Tauri", "axum": "Axum", "actix-web": "Actix Web", "rocket": "Rocket", "bevy": "Bevy"}
_GO = {"gin-gonic/gin": "Gin", "labstack/echo": "Echo", "gofiber/fiber": "Fiber", "go-chi/chi": "chi"}
_NODE_CHECK = "^(npm|pnpm|yarn)"
# What a check looks like, by the language whose tests it runs.
_CHECKS = {
    "python": "pytest|unittest|manage",
    "javascript": _NODE_CHECK,
    "typescript": _NODE_CHECK,
    "rust": "^cargo",
    "go": "^go ",
}


class Profile(NamedTuple):
    name: str
    type: str = ""
    framework: str = ""
    build: str = ""
    check: str = ""
    review: bool = False  # the user's choice, which no manifest shows
    confine: bool = False  # another such choice
    installs: tuple[str, ...] = ()  # the commands that install its packages
    may_install: bool = False  # the user has approved them for the agent

    @property
    def kind(self) -> str:
        """The language, with the framework if there is one."""
        language = self.type or "unknown"
        return f"{language} ({self.framework})" if self.framework else language

    @property
    def install_tools(self) -> str:
        """The install commands, as a value of ALLOWED_TOOLS."""
        return ",".join(f"Bash({command} *)" for command in self.installs)


class _Stack(NamedTuple):
    language: str
    framework: str = ""
    build: str = ""


def of(project: Path) -> Profile:
    if not project.is_dir():
        return Profile(project.name)
    check = detect.check_command(project)
    stacks = [stack for find in (_python, _node, _rust, _go) if (stack := find(project))]
    if not stacks and re.search(_CHECKS["python"], check):  # Python needs no manifest
        stacks = [_Stack("python")]
    installs = tuple(detect.install_commands(project))
    if not stacks:
        return Profile(project.name, check=check, installs=installs)
    # Where there are several, the one whose tests are run speaks for the project.
    tested = [stack for stack in stacks if re.search(_CHECKS[stack.language], check)]
    stack = (tested or stacks)[0]
    return Profile(project.name, stack.language, stack.framework, stack.build, check, installs=installs)


def _framework_in(manifest: str, frameworks: dict[str, str]) -> str:
    for package, name in frameworks.items():
        if re.search(rf"(?i)(?<![\w-]){package}(?![\w-])", manifest):
            return name
    return ""


def _python(project: Path) -> _Stack | None:
    manifests = [project / name for name in detect.PYTHON_MANIFESTS if (project / name).is_file()]
    if not manifests:
        return None
    text = "\n".join(detect.head(manifest) for manifest in manifests)
    return _Stack("python", _framework_in(text, _PYTHON))


def _node(project: Path) -> _Stack | None:
    if not (project / "package.json").is_file():
        return None
    packages = detect.package_table(project, "dependencies") | detect.package_table(project, "devDependencies")
    is_typescript = "typescript" in packages or (project / "tsconfig.json").is_file()
    framework = next((name for package, name in _NODE.items() if package in packages), "")
    build = ""
    if "build" in detect.package_table(project, "scripts"):
        build = f"{detect.package_manager(project)} run build"
    return _Stack("typescript" if is_typescript else "javascript", framework, build)


def _rust(project: Path) -> _Stack | None:
    manifest = project / "Cargo.toml"
    if not manifest.is_file():
        return None
    return _Stack("rust", _framework_in(detect.head(manifest), _RUST), "cargo build")


def _go(project: Path) -> _Stack | None:
    manifest = project / "go.mod"
    if not manifest.is_file():
        return None
    return _Stack("go", _framework_in(detect.head(manifest), _GO), "go build ./...")
