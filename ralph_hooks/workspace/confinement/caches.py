"""Caches of the sandbox's own for package managers. The user's hold code that runs outside, so they stay read-only."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ralph_hooks.workspace.confinement import places

# Each variable, and the folder in the cache that it names.
_OWN = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "NPM_CONFIG_CACHE": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": "go-build",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
}
# What the user has installed in their cache, and which a check would no longer find.
_INSTALLED = {
    "PLAYWRIGHT_BROWSERS_PATH": "$XDG_CACHE_HOME/ms-playwright",
    "CYPRESS_CACHE_FOLDER": "$XDG_CACHE_HOME/Cypress",
    "POETRY_VIRTUALENVS_PATH": "$XDG_CACHE_HOME/pypoetry/virtualenvs",
}


def prepare(cache: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Make the cache's folder, and return the variables that send package managers there."""
    cache.mkdir(parents=True, exist_ok=True)
    _link_cargo_settings(cache / _OWN["CARGO_HOME"], env)
    variables = {name: str(cache / folder) for name, folder in _OWN.items()}
    variables["MAVEN_OPTS"] = f"{env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={cache / 'maven'}".strip()
    for name, template in _INSTALLED.items():
        folder = places.find(template, env)[0]
        if name not in env and folder.is_dir():
            variables[name] = str(folder)
    return variables


def _link_cargo_settings(own: Path, env: Mapping[str, str]) -> None:
    """Cargo keeps its settings, such as a mirror, in the same folder as its cache."""
    users = Path(env.get("CARGO_HOME") or places.home(env) / ".cargo")
    for name in ("config", "config.toml"):
        if (users / name).is_file() and not own.is_symlink():
            with suppress(OSError):  # it is there from the last time
                own.mkdir(exist_ok=True)
                (own / name).symlink_to(users / name)
