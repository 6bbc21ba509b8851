"""Following a log that may be cut short, renamed or not there yet."""

from __future__ import annotations

import codecs
import os
from pathlib import Path

from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store
from ralph_hooks.workspace import layout

_CHUNK = 1 << 16


class Tail:
    """The file is open only while it is read, since Windows cannot rename an open one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._inode, self._offset, self._last = 0, 0, b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self, most: int = 0) -> str:
        """The next piece; blank when there is nothing new. With `most`, skip to the lines in that many last bytes."""
        try:
            if not self.path.is_file():
                return ""
            with self.path.open("rb") as file:
                stat = os.fstat(file.fileno())
                # A file that was emptied may have grown past our place again, so its size does not tell.
                file.seek(self._offset - len(self._last))
                if stat.st_ino != self._inode or file.read(len(self._last)) != self._last:
                    self._inode, self._last = stat.st_ino, b""
                    file.seek(0)
                if skips := 0 < most < stat.st_size - file.tell():
                    self._last = b""
                    file.seek(stat.st_size - most)
                data = file.read(most or _CHUNK)
                self._offset, self._last = file.tell(), (self._last + data)[-64:]
        except OSError:
            return ""
        return self._decoder.decode(data.partition(b"\n")[2] or data if skips else data)


def live_log(store: Store, loop: Loop) -> Path | None:
    """The project's live log, if this loop was the last to write it."""
    project = Path(loop.project)
    latest = max(store.runs(project), key=lambda other: (other.active, other.updated), default=None)
    return project / layout.LIVE_LOG if latest and latest.id == loop.id else None
