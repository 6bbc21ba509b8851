"""An agent's process: its pipes as one stream of pieces, and its descendants.

Each pipe has a thread, since Windows cannot wait on several pipes at once. The caller waits on one queue.
"""

from __future__ import annotations

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ralph_hooks.system.processes import MARK, OWN_GROUP, end_tree

if TYPE_CHECKING:
    import psutil

_PIECE = 65536
_BACKLOG = 16  # pieces; beyond it the agent waits for us
_LAST_WORDS = 0.5  # seconds to wait on a pipe that something out of our reach holds open


class Process:
    def __init__(self, argv: list[str], cwd: Path, env: Mapping[str, str], mark: str, shell: bool = False) -> None:
        self.code: int | None = None
        self._mark, self._open, self._ended, self._left = mark, 2, False, False
        self._pieces: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
        self._room = threading.Semaphore(_BACKLOG)
        self._family: list[psutil.Process] = []
        self._next_look = 0.0
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            argv[0] if shell else argv,
            shell=shell, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, **OWN_GROUP,
        )  # fmt: skip
        self.pid = self._child.pid

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.end()
        finally:
            self._left = True
            self._room.release(2)
            self._child.poll()

    def send(self, data: bytes) -> None:
        """Give the whole input, and start listening."""
        _in_background(self._write, self._child.stdin, data)
        _in_background(self._listen, self._child.stdout, "stdout")
        _in_background(self._listen, self._child.stderr, "stderr")
        _in_background(self._wait)

    @property
    def over(self) -> bool:
        return self.code is not None and not self._open

    def read(self, patience: float) -> tuple[str, bytes]:
        """The next piece of stdout or stderr. The stream's name is blank when something else ended the wait."""
        try:
            stream, data = self._pieces.get(timeout=max(patience, 0))
        except queue.Empty:
            return "", b""
        if data:
            self._room.release()
            return stream, data
        if stream == "exit":
            self.code = self._child.returncode
        else:
            self._open -= 1
        return "", b""

    def rest(self) -> Iterator[tuple[str, bytes]]:
        """What was still in the pipes at the end. The time that the caller takes over it does not count."""
        patience, most = _LAST_WORDS, 50 * _BACKLOG * _PIECE
        while not self.over and patience > 0 and most > 0:
            began = time.monotonic()
            stream, data = self.read(patience)
            patience -= time.monotonic() - began
            most -= len(data)
            yield stream, data

    def remember_descendants(self) -> None:
        """One that detaches and clears its environment can only be recognised while its parent lives."""
        if time.monotonic() >= self._next_look:
            cost = self._look()
            self._next_look = time.monotonic() + 50 * cost

    def interrupt(self) -> bool:
        """Do as Ctrl+C does, and say whether that could be done."""
        self._look()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGINT)
                return True
        return False

    def end(self) -> None:
        if self._ended:
            return
        if self._family or self._child.returncode is None or sys.platform == "win32":
            self._look()
        try:
            end_tree(self.pid, self._mark, also=[member.pid for member in self._family])
        except BaseException:  # a second Ctrl+C, most likely
            end_tree(self.pid, self._mark, grace=0, also=[m.pid for m in self._family if m.is_running()])
            raise
        self._ended = True

    def _look(self) -> float:
        """Bring the family up to date. Returns the processor time that it took."""
        import psutil  # slow to import, and a quick call never needs it

        began, roots = time.thread_time(), list(self._family)
        if self._child.returncode is None:
            with suppress(psutil.Error):
                roots.insert(0, psutil.Process(self.pid))
        if sys.platform == "win32":  # where end_tree cannot read the mark
            everyone = psutil.process_iter(["environ"])
            roots += [one for one in everyone if (one.info["environ"] or {}).get(MARK) == self._mark]
        family: dict[psutil.Process, None] = {}
        for root in roots:
            with suppress(psutil.Error):
                if root not in family and root.is_running():
                    family.update(dict.fromkeys([root, *root.children(recursive=True)]))
        self._family = list(family)
        return time.thread_time() - began

    def _write(self, pipe: IO[bytes], data: bytes) -> None:
        with suppress(OSError), pipe:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(pipe.fileno(), rest) :]

    def _listen(self, pipe: IO[bytes], stream: str) -> None:
        with suppress(OSError), pipe:
            while (data := pipe.read(_PIECE)) and self._room.acquire() and not self._left:
                self._pieces.put((stream, data))
        self._pieces.put((stream, b""))

    def _wait(self) -> None:
        self._child.wait()
        self._pieces.put(("exit", b""))


def _in_background(job: Callable[..., None], *args: object) -> None:
    threading.Thread(target=job, args=args, daemon=True).start()
