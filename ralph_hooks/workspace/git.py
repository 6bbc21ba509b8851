"""Running git, on a user's repository or on Ralph's private one."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import one_line
from ralph_hooks.system.processes import OWN_GROUP

# Inherited from a git hook or alias, these would point git at another repository or index.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")
FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")  # paths, as `join` writes them


class GitError(RalphError):
    pass


class GitMissing(GitError):
    pass


def failure(code: int, said: bytes) -> GitError:
    text = one_line(os.fsdecode(said), 400).rstrip(".") or f"exit code {code}"
    # Git does not always say why it could not write.
    hint = " Check the free disk space." if code < 0 or "unable to" in text else ""
    return GitError(f"git failed: {text}.{hint}")


def join(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def top_level(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


class Git:
    def __init__(self, folder: Path, variables: Mapping[str, str] = {}) -> None:
        self.folder, self.variables = folder, dict(variables)
        self.lock: tuple[int, ...] = ()  # git inherits it, so the lock outlives us if we are killed first

    def start(self, *args: str, **variables: str) -> subprocess.Popen[bytes]:
        inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        try:
            # In its own group, so that Ctrl+C never stops it half way.
            return subprocess.Popen(
                ["git", *args],
                cwd=self.folder,
                env={**inherited, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **self.variables, **variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=self.lock if os.name == "posix" else (),
                **OWN_GROUP,
            )
        except FileNotFoundError:
            if not self.folder.is_dir():
                raise GitError(f"The folder {self.folder} has been moved or deleted.") from None
            raise GitMissing("git is not installed, or is not on PATH. Install git.") from None

    @staticmethod
    def finish(process: subprocess.Popen[bytes], stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        output, errors = process.communicate(stdin)
        if process.returncode not in ok:
            raise failure(process.returncode, errors or output)
        return output

    def __call__(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,), **variables: str) -> bytes:
        return self.finish(self.start(*args, **variables), stdin, ok)

    def text(self, *args: str, ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self(*args, ok=ok)).strip()

    def head(self, limit: int, *args: str) -> tuple[bytes, bool]:
        """At most `limit` bytes of output, and whether there was more."""
        with self.start(*args) as process:
            assert process.stdout
            output = process.stdout.read(limit + 1)
            if len(output) > limit:
                process.kill()
            else:
                self.finish(process)
        return output[:limit], len(output) > limit
