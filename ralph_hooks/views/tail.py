"""Following a log that may be cut short, renamed or not there yet."""

from __future__ import annotations

import codecs
import os
from pathlib import Path
from typing import BinaryIO

from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store
from ralph_hooks.workspace import layout

_CHUNK = 1 << 16


class Tail:
    """Reads what is added to a file. The file is open only during a read, since Windows cannot rename an open one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._inode = 0
        self._offset = 0
        self._last_bytes = b""  # those just before the offset
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self, most: int = 0) -> str:
        """Read the next piece, blank if nothing is new. With `most`, skip to the lines in that many last bytes."""
        try:
            if not self.path.is_file():
                return ""
            with self.path.open("rb") as file:
                data = self._read_on(file, most)
        except OSError:
            return ""
        return self._decoder.decode(data)

    def _read_on(self, file: BinaryIO, most: int) -> bytes:
        stat = os.fstat(file.fileno())
        # A file that was emptied may have grown past our place again, so its size does not tell.
        file.seek(self._offset - len(self._last_bytes))
        is_same_file = stat.st_ino == self._inode and file.read(len(self._last_bytes)) == self._last_bytes
        if not is_same_file:
            self._inode = stat.st_ino
            self._last_bytes = b""
            file.seek(0)

        unread = stat.st_size - file.tell()
        skips = most > 0 and unread > most
        if skips:
            self._last_bytes = b""
            file.seek(stat.st_size - most)
        data = file.read(most or _CHUNK)
        self._offset = file.tell()
        self._last_bytes = (self._last_bytes + data)[-64:]

        if skips:
            _, _, whole_lines = data.partition(b"\n")
            return whole_lines or data
        return data


def live_log(store: Store, loop: Loop) -> Path | None:
    """Find the project's live log, if this loop was the last to write it."""
    runs = [other for other in store.runs(Path(loop.user_folder)) if other.project == loop.project]
    latest = max(runs, key=lambda other: (other.active, other.updated), default=None)
    if latest and latest.id == loop.id:
        return layout.output_root(store.home, loop) / layout.LIVE_LOG
    return None
