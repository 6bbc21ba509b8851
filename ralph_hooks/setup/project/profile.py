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


class Profile(NamedTuple):
    name: str
    type: str = ""
    framework: str = ""
    build: str = ""
    check: str = ""

    @property
    def kind(self) -> str:
        return f"{self.type or 'unknown'}{f' ({self.framework})' if self.framework else ''}"


def of(project: Path) -> Profile:
    if not project.is_dir():
        return Profile(project.name)
    check = detect.check_command(project)
    kinds = [kind for kind in (_python(project), _node(project), _rust(project), _go(project)) if kind]
    # Where there are several, the one whose tests are run speaks for the project.
    runs = {"python": "pytest|unittest|manage", "rust": "^cargo", "go": "^go "}
    kinds.sort(key=lambda kind: not re.search(runs.get(kind[0], "^(npm|pnpm|yarn)"), check))
    language, framework, build = kinds[0] if kinds else ("python" if re.search(runs["python"], check) else "", "", "")
    return Profile(project.name, language, framework, build, check)


def _named(manifest: str, frameworks: dict[str, str]) -> str:
    found = (name for word, name in frameworks.items() if re.search(rf"(?i)(?<![\w-]){word}(?![\w-])", manifest))
    return next(found, "")


def _python(project: Path) -> tuple[str, str, str] | None:
    if not any((project / name).is_file() for name in detect.PYTHON_MANIFESTS):
        return None
    return "python", _named("\n".join(detect.head(project / name) for name in detect.PYTHON_MANIFESTS), _PYTHON), ""


def _node(project: Path) -> tuple[str, str, str] | None:
    if not (project / "package.json").is_file():
        return None
    packages = detect.package_table(project, "dependencies") | detect.package_table(project, "devDependencies")
    return (
        "typescript" if "typescript" in packages or (project / "tsconfig.json").is_file() else "javascript",
        next((name for package, name in _NODE.items() if package in packages), ""),
        f"{detect.package_manager(project)} run build" if "build" in detect.package_table(project, "scripts") else "",
    )


def _rust(project: Path) -> tuple[str, str, str] | None:
    manifest = project / "Cargo.toml"
    return ("rust", _named(detect.head(manifest), _RUST), "cargo build") if manifest.is_file() else None


def _go(project: Path) -> tuple[str, str, str] | None:
    manifest = project / "go.mod"
    return ("go", _named(detect.head(manifest), _GO), "go build ./...") if manifest.is_file() else None
