"""Writing and locking files so that a crash leaves them whole."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


PARTIAL = ".ralph-partial"
_READER_WAIT = 1 if sys.platform == "win32" else 0  # seconds


def write_atomic(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file's content in one step. It keeps its permissions, and a link keeps pointing at it."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}{PARTIAL}")
    if mode is None and path.exists():
        mode = path.stat().st_mode & 0o7777
    try:
        with partial.open("xb") as file:
            if mode is not None:
                partial.chmod(mode)
            file.write(data)
        _replace(partial, path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def _replace(source: Path, target: Path) -> None:
    """Windows replaces no file that is open, so wait a little for a reader, such as the monitor or a virus scanner."""
    give_up = time.monotonic() + _READER_WAIT
    while time.monotonic() < give_up:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.01)
    return os.replace(source, target)


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except PermissionError:
        if path.is_dir():  # which is how Windows refuses to read a folder
            return None
        raise


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[int]:
    """Hold a lock that ends with its process, and yield its descriptor. Raises TimeoutError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        give_up = time.monotonic() + timeout
        while True:
            try:
                _try_lock(descriptor)
                break
            except OSError:
                if time.monotonic() >= give_up:
                    raise TimeoutError(f"{path} is locked") from None
                time.sleep(0.01)
        yield descriptor
    finally:
        os.close(descriptor)


def remove_tree(folder: Path) -> None:
    """Delete a folder and all that is in it, as far as that can be done."""
    if sys.platform == "win32":  # which will not delete git's read-only objects
        for path in folder.rglob("*"):
            with suppress(OSError):
                path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
