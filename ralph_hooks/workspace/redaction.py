"""Taking secrets and this machine's paths out of text that may be published: a pull request's, or a commit's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import decode
from ralph_hooks.workspace import layout

MARK = "[redacted]"
_SHORTEST = 8  # a shorter value, such as "true", would match ordinary words
_LARGEST_FILE = 100_000
_SECRET_NAME = r"(?i:key|token|secret|password|passwd|credential)"
_ASSIGNMENT = r"""(?m)[=:][ \t]*["']?([^\s"']+)"""
# In each pattern, the last group is the secret.
_SHAPES = (
    r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z))",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[abprs]-|npm_|pypi-|hf_|AIza|eyJ)(?=[\w.-]*\d)[\w.-]{20,})",
    r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
    r"://[^\s/:@]*:([^\s/@]+)(?=@)",
    r"\bBearer +([\w.~+/=-]{16,})",
    rf"""{_SECRET_NAME}\w{{0,20}}["']?[ \t]*[=:][ \t]*["']?((?=[\w+/=-]*\d)[\w+/=-]{{{_SHORTEST},}})""",
)


class Redactor:
    """Knows the secrets of the environment and of the projects' top folders, and what other secrets look like."""

    def __init__(self, loops: Iterable[Loop], environment: Mapping[str, str]) -> None:
        folders = {Path(folder) for loop in loops for folder in (loop.project, loop.origin) if folder}
        values = [value for name, value in environment.items() if re.search(_SECRET_NAME, name)]
        values += [value for folder in folders for value in _values_in_secret_files(folder)]

        # Longest first, as a shorter one may be part of a longer.
        self._secrets = sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)

        self._paths = {}
        for slash in {os.sep, "/"}:  # on Windows, git and Node write a path with either
            self._paths[Path.home().as_posix().replace("/", slash) + slash] = f"~{slash}"
            for folder in folders:
                spelled = folder.as_posix().replace("/", slash)
                self._paths[spelled + slash] = ""
                self._paths[spelled] = "."

    def clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MARK)
        for path in sorted(self._paths, key=len, reverse=True):
            if len(path) > 2:  # the home folder may be the root
                text = self._paths[path].join(re.split(_as_whole_path(path), text))
        for shape in _SHAPES:
            text = re.sub(shape, _without_secret, text)
        return text


def _as_whole_path(path: str) -> str:
    """Return a pattern that finds a folder such as /app, but not in src/app or /apple."""
    end = "" if path.endswith((os.sep, "/")) else r"(?![\w-])"
    return rf"(?<![\w.~-]){re.escape(path)}{end}"


def _without_secret(found: re.Match[str]) -> str:
    return found.string[found.start() : found.start(1)] + MARK


def _values_in_secret_files(folder: Path) -> Iterator[str]:
    """Yield what is assigned in files such as .env. A plain word, such as "production", is a setting."""
    for path in folder.glob("*"):
        if not layout.is_secret(path.name):
            continue
        with suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                for line in decode(path.read_bytes()).split("\n"):
                    values = re.findall(_ASSIGNMENT, line)
                    yield from (value for value in values if re.search(_SECRET_NAME, line) or not value.isalpha())
