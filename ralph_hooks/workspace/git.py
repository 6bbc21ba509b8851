"""Running git, on a user's repository or on Ralph's private one."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.text import one_line
from ralph_hooks.system.processes import OWN_GROUP

# Inherited from a git hook or alias, these would point git at another repository or index.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")
FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")  # paths, as `join` writes them
_POLL_SECONDS = 0.2


class GitError(RalphError):
    pass


class GitMissing(GitError):
    pass


class Result(NamedTuple):
    """How a git command ended."""

    code: int
    output: bytes
    errors: bytes

    def checked(self, ok: tuple[int, ...] = (0,)) -> Result:
        """Raise GitError unless the exit code is one of `ok`."""
        if self.code in ok:
            return self
        text = one_line(decode(self.errors or self.output), 400).rstrip(".") or f"exit code {self.code}"
        message = f"git failed: {text}."
        if self.code < 0 or "unable to" in text:  # git does not always say why it could not write
            message += " Check the free disk space."
        raise GitError(message)


def decode(output: bytes) -> str:
    """Read git's output as file names are read. On Windows, `os.fsdecode` would raise for what is not UTF-8."""
    return output.decode(sys.getfilesystemencoding(), "surrogateescape")


def join(paths: Iterable[str]) -> bytes:
    """Write paths as git reads them with -z."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(listing: bytes) -> list[str]:
    """Read the fields that git writes with -z."""
    return decode(listing).split("\0")[:-1]


def top_level(folder: Path) -> Path | None:
    """Return the nearest folder, from this one upwards, that is the top of a work tree."""
    for candidate in (folder, *folder.parents):
        dot_git = candidate / ".git"
        if dot_git.exists() and not _is_empty_folder(dot_git):  # Codex's sandbox leaves empty ones, even in /tmp
            return candidate
    return None


def _is_empty_folder(path: Path) -> bool:
    try:
        return not os.listdir(path)
    except OSError:
        return False


def git_folder(top: Path) -> Path:
    """Return where a work tree's index and HEAD are, without starting git."""
    dot_git = top / ".git"
    if not dot_git.is_file():
        return dot_git
    # A linked worktree or a submodule has a file there, which names the folder.
    return top / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()


def borrowing_from(objects: Path) -> dict[str, str]:
    """Return the variable that lets git read another folder of objects as well as its own."""
    quoted = str(objects).replace("\\", "\\\\").replace('"', '\\"')  # or a colon in the path would end it
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}


def configured(settings: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that give git these settings, after those that an environment gives it already."""
    inherited = int(env.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(inherited + len(settings))}
    for index, (key, value) in enumerate(settings.items(), inherited):
        variables[f"GIT_CONFIG_KEY_{index}"] = key
        variables[f"GIT_CONFIG_VALUE_{index}"] = value
    return variables


class Git:
    """Runs git in one folder. Calling it returns the output; keyword arguments are environment variables."""

    def __init__(self, folder: Path, variables: Mapping[str, str] = {}) -> None:
        self.folder = folder
        self.variables = dict(variables)
        self.lock: tuple[int, ...] = ()  # git inherits it, so the lock outlives us if we are killed first
        self._poll: Callable[[], object] | None = None

    @contextmanager
    def polling(self, poll: Callable[[], object]) -> Iterator[None]:
        """Inside, `poll` is called a few times a second while git runs. If it raises, git is ended."""
        self._poll = poll
        try:
            yield
        finally:
            self._poll = None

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

    def _wait(self, process: subprocess.Popen[bytes], stdin: bytes = b"") -> Result:
        if not self._poll:
            output, errors = process.communicate(stdin)
            return Result(process.returncode, output, errors)
        # In a thread, since `communicate` does not go on writing its input after a timeout.
        streams: list[bytes] = []
        reader = threading.Thread(target=lambda: streams.extend(process.communicate(stdin)), daemon=True)
        reader.start()
        try:
            reader.join(_POLL_SECONDS)
            while reader.is_alive():
                self._poll()
                reader.join(_POLL_SECONDS)
        except BaseException:
            process.terminate()  # git removes its lock files
            process.wait()
            raise
        return Result(process.returncode, *streams)

    def finish(self, process: subprocess.Popen[bytes]) -> bytes:
        """Wait for a command that was started, and return its output."""
        return self._wait(process).checked().output

    def run(self, *args: str, stdin: bytes = b"", **variables: str) -> Result:
        """Run a command that may fail."""
        return self._wait(self.start(*args, **variables), stdin)

    def __call__(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,), **variables: str) -> bytes:
        return self.run(*args, stdin=stdin, **variables).checked(ok).output

    def text(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return decode(self(*args, stdin=stdin, ok=ok)).strip()

    def head(self, limit: int, *args: str) -> tuple[bytes, bool]:
        """Return at most `limit` bytes of output, and whether there was more."""
        with self.start(*args) as process:
            assert process.stdout
            output = process.stdout.read(limit + 1)
            if len(output) > limit:
                process.kill()
            else:
                self.finish(process)
        return output[:limit], len(output) > limit

    def resolve(self, revision: str) -> str:
        """Return the id that a revision names, or "" if it names nothing."""
        return self.text("rev-parse", "--quiet", "--verify", revision, ok=(0, 1))

    def current_branch(self) -> str:
        """Return the branch that is checked out, as refs/heads/NAME, or "" if HEAD is detached."""
        return self.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))

    def stage(self, paths: Iterable[str]) -> None:
        """Make the index have these files as the disk has them, whether new, changed or deleted."""
        self("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join(paths))

    def unstage(self, paths: Iterable[str]) -> None:
        """Take files out of the index, and leave them on the disk."""
        self("update-index", "--force-remove", "-z", "--stdin", stdin=join(paths))
