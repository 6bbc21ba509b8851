"""The supervisor: runs one check, agent or helper program, and leaves nothing of it running.

`supervise` passes the output to its caller piece by piece, on the caller's own thread. The deadline is kept on
another thread, so it holds even while the caller is busy or blocked. Each pipe has a thread too, because Windows
cannot wait on several pipes at once.
"""

from __future__ import annotations

import math
import os
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Literal, NamedTuple

from ralph_hooks.system import watchdog
from ralph_hooks.system.processes import MARK, OWN_GROUP, Family, never_stop, new_mark

POLL = 0.2  # seconds between calls of `should_stop`
_PIPE_GRACE = 0.5  # seconds for a descendant that holds the output open after the program has exited
_INTERRUPT_GRACE = 2.0  # seconds for a program to answer Ctrl+C
_PIECE_SIZE = 65536
_BACKLOG = 16  # pieces that may wait for the caller; beyond that the program waits
_MOST_LEFTOVER_PIECES = 800

Stream = Literal["stdout", "stderr"]
Ending = Literal["exited", "timeout", "stopped"]
OnOutput = Callable[[Stream, bytes], None]


class Program(NamedTuple):
    """What to run, and how."""

    command: str | Sequence[str]  # a string is a line for the system's shell
    cwd: Path | None = None
    env: Mapping[str, str] | None = None  # by default, this process's own
    stdin: bytes = b""
    more_stdin: Iterable[bytes] = ()  # sent after that, from another thread; stdin stays open until it ends
    timeout: float = 0  # in seconds; 0 is none
    mark: str = ""  # whatever carries this mark is ended with the program; by default, a new one
    merge_stderr: bool = False
    interrupt_first: bool = False  # press Ctrl+C before ending it, and listen to what it says
    spare_descendants: bool = False  # if it exits by itself, what it started may stay
    is_wrapper: bool = False  # a signal would make it kill what it has started, which is to be asked politely first


class Outcome(NamedTuple):
    ending: Ending
    code: int | None  # None unless it exited by itself
    seconds: float


class Captured(NamedTuple):
    code: int | None  # None if it was ended for taking too long
    stdout: str
    stderr: str


def supervise(
    program: Program,
    on_output: OnOutput,
    should_stop: Callable[[], bool] = never_stop,
    on_start: Callable[[int], None] | None = None,
) -> Outcome:
    """Run a program until it exits, times out or should stop. Raises OSError if it cannot be started."""
    program = program._replace(mark=program.mark or new_mark())
    watchdog.watch(program.mark, 0, program.timeout)  # first, in case we are killed as it starts
    try:
        with closing(_Child(program)) as child:
            watchdog.watch(program.mark, child.pid, program.timeout)
            if on_start:
                on_start(child.pid)
            child.follow(on_output, should_stop)
    finally:
        watchdog.forget(program.mark)
    return child.outcome


def capture(program: Program, run: Callable[[Program, OnOutput], Outcome] = supervise) -> Captured:
    """Run a helper program that says little, and return all that it said."""
    said = {"stdout": bytearray(), "stderr": bytearray()}
    outcome = run(program, lambda stream, data: said[stream].extend(data))
    return Captured(outcome.code, said["stdout"].decode(errors="replace"), said["stderr"].decode(errors="replace"))


class _Piece(NamedTuple):
    stream: Stream
    data: bytes


class _Child:
    """A running program and the threads that attend to it."""

    def __init__(self, program: Program) -> None:
        env = os.environ if program.env is None else program.env
        self._program = program
        self._began = time.monotonic()
        self._process = subprocess.Popen(
            program.command,
            shell=isinstance(program.command, str),
            cwd=program.cwd,
            env={**env, MARK: program.mark},
            stdin=subprocess.PIPE if program.stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if program.merge_stderr else subprocess.PIPE,
            bufsize=0,
            **OWN_GROUP,
        )
        self.pid = self._process.pid
        self.outcome = Outcome("stopped", None, 0)
        self._family = Family(self.pid, program.mark)
        if program.is_wrapper:
            self._family.spare_leader()
        # Not a SimpleQueue: in Python 3.9 its `get` can wait for ever once the timeout has passed.
        self._pieces: queue.Queue[_Piece | None] = queue.Queue()  # None only wakes the caller
        self._room = threading.Semaphore(_BACKLOG)
        self._time_to_end = threading.Event()
        self._has_ended = threading.Event()
        self._is_closed = False

        self._listeners = [_start_thread(self._listen, self._process.stdout, "stdout")]
        if self._process.stderr:
            self._listeners.append(_start_thread(self._listen, self._process.stderr, "stderr"))
        if self._process.stdin:
            _start_thread(self._write, self._process.stdin)
        self._waiter = _start_thread(self._wait)
        _start_thread(self._keep_deadline)

    def follow(self, on_output: OnOutput, should_stop: Callable[[], bool]) -> None:
        """Pass the output on until the program and its descendants have gone."""
        next_poll = time.monotonic() + POLL
        while not self._has_ended.is_set():
            if piece := self._next_piece(next_poll - time.monotonic()):
                on_output(piece.stream, piece.data)
            if time.monotonic() >= next_poll:
                if not self._time_to_end.is_set() and should_stop():
                    self._time_to_end.set()
                next_poll = time.monotonic() + POLL
        self._drain(on_output)

    def _drain(self, on_output: OnOutput) -> None:
        """Pass on what is left in the pipes. Something out of our reach may hold them open, so this is bounded."""
        time_left = _PIPE_GRACE
        for _ in range(_MOST_LEFTOVER_PIECES):
            if self._pieces.empty():
                began = time.monotonic()
                self._wait_for_pipes(0.01)
                time_left -= time.monotonic() - began
            is_over = time_left <= 0 or not any(listener.is_alive() for listener in self._listeners)
            if piece := self._next_piece(0):
                on_output(piece.stream, piece.data)
            elif is_over and self._pieces.empty():
                return

    def close(self) -> None:
        self._time_to_end.set()
        self._is_closed = True
        self._room.release(len(self._listeners))
        try:
            self._has_ended.wait()
        except BaseException:  # a second Ctrl+C, most likely
            self._family.end(grace=0)
            raise

    def _next_piece(self, timeout: float) -> _Piece | None:
        try:
            piece = self._pieces.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        if piece:
            self._room.release()
        return piece

    def _wait_for_pipes(self, timeout: float) -> None:
        give_up = time.monotonic() + timeout
        for listener in self._listeners:
            listener.join(max(0, give_up - time.monotonic()))

    # Each of the methods below runs on a thread of its own.

    def _keep_deadline(self) -> None:
        try:
            ending = self._await_ending()
            code = self._process.returncode if ending == "exited" else None
            self.outcome = Outcome(ending, code, time.monotonic() - self._began)
            self._end_family(ending)
        finally:
            self._has_ended.set()
            self._pieces.put(None)

    def _await_ending(self) -> Ending:
        deadline = self._began + (self._program.timeout or math.inf)
        while not self._time_to_end.wait(min(POLL, deadline - time.monotonic())):
            if time.monotonic() >= deadline:
                return "timeout"
            self._family.remember()
        code = self._process.returncode
        if code is None:
            return "stopped"
        if code < 0 and time.monotonic() >= deadline:  # the watchdog ended it while we were suspended
            return "timeout"
        return "exited"

    def _end_family(self, ending: Ending) -> None:
        if ending == "exited":
            self._wait_for_pipes(_PIPE_GRACE)
            if self._program.spare_descendants:
                self._family.release()
            else:
                self._family.end()
        elif self._program.interrupt_first and self._family.interrupt():
            self._waiter.join(_INTERRUPT_GRACE)
            self._family.end(grace=1)  # it has had its warning
        else:
            self._family.end()

    def _wait(self) -> None:
        self._process.wait()
        self._time_to_end.set()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for data in chain([self._program.stdin], self._program.more_stdin):
                rest = memoryview(data)
                while rest:
                    written = os.write(pipe.fileno(), rest)
                    rest = rest[written:]

    def _listen(self, pipe: IO[bytes], stream: Stream) -> None:
        with suppress(OSError), pipe:
            while data := pipe.read(_PIECE_SIZE):
                if not self._is_closed:  # after that, nobody is left to take it
                    self._room.acquire()
                    self._pieces.put(_Piece(stream, data))


def _start_thread(job: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=args, daemon=True)
    thread.start()
    return thread
