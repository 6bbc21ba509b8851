"""Taking away what a confined command has left that would act outside the sandbox.

A file that exists can be mounted read-only. One that does not exist yet cannot, and nor can a link. So those are noted
before the command, and whatever differs afterwards is moved into Ralph's state folder.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.text import listed
from ralph_hooks.system import processes
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.system.home import CONFINED_JOURNAL
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.confinement import repositories
from ralph_hooks.workspace.confinement.places import real

_SLACK = 10  # seconds in which a command that has timed out is ended


class Watch(NamedTuple):
    """What to look at after one command. It is stored as JSON, so that a crash does not skip the look."""

    folder: str  # the checkout's writable folder
    modules: str  # where its submodules' git folders are
    kept: list[str]  # paths that must not appear, or become other links
    followed: list[str]  # the files that Ralph itself reads and writes there
    before: dict[str, str]  # each suspect that was there already, and where it leads if it is a link
    process: str = ""
    until: float = 0  # when the command has certainly ended; 0 if that is not known

    def suspects(self) -> dict[str, str]:
        armed = repositories.armed_files(Path(self.folder), Path(self.modules) if self.modules else None)
        paths = [*self.kept, *map(str, armed), *map(str, self._links_out())]
        return {path: os.readlink(path) if os.path.islink(path) else "" for path in paths if os.path.lexists(path)}

    def _links_out(self) -> Iterator[Path]:
        """List the links through which Ralph would read or write a file that is not the project's."""
        for path in map(Path, self.followed):
            if path.name == layout.FOLDER and not os.path.islink(path):
                steps = [path, *path.glob("*")]
            else:
                steps = [path, *path.parents]
            for step in steps:
                target = real(step)
                is_ordinary = target.is_relative_to(self.folder) and ".git" not in target.parts
                if os.path.islink(step) and step.is_relative_to(self.folder) and not is_ordinary:
                    yield step


def begin(watch: Watch, state: Path, timeout: float) -> None:
    until = time.time() + timeout + _SLACK if timeout else 0
    noted = watch._replace(process=processes.identity(os.getpid()), until=until)
    write_atomic(state / CONFINED_JOURNAL, json.dumps(noted._asdict()).encode())


def finish(watch: Watch, state: Path) -> str:
    """Take away what is new, and put back the links that were changed. Returns what there is to say."""
    now = watch.suspects()
    new = sorted({_first_link(path) for path, link in now.items() if watch.before.get(path) != link})
    if watch.until:  # a later file is a person's
        new = [path for path in new if os.lstat(path).st_ctime <= watch.until]
    said = _set_aside(new, watch.folder, state) if new else ""
    for path, link in watch.before.items():
        if link and path in watch.kept and not os.path.lexists(path) and os.path.isdir(os.path.dirname(path)):
            os.symlink(link, path)
    (state / CONFINED_JOURNAL).unlink(missing_ok=True)
    return said


def recover(state: Path) -> str:
    """Finish the watch of a process that was killed, if there is one."""
    content = read_if_present(state / CONFINED_JOURNAL)
    if not content:
        return ""
    fields = json.loads(content)
    watch = Watch(**{name: fields[name] for name in Watch._fields})
    return "" if processes.pid_of(watch.process) else finish(watch, state)


def _first_link(path: str) -> str:
    """Return the first link on the way to a path, or else the path. What lies beyond a link may be the user's."""
    return next((str(step) for step in reversed(Path(path).parents) if step.is_symlink()), path)


def _set_aside(paths: list[str], folder: str, state: Path) -> str:
    (state / "refused").mkdir(exist_ok=True)
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=state / "refused"))
    names = []
    for path in paths:
        if not os.path.lexists(path):  # it went with its folder
            continue
        name = path.removeprefix(f"{folder}/")
        target = aside / name.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        parent = Path(path).parent
        if not os.access(parent, os.W_OK):
            parent.chmod(parent.stat().st_mode | 0o200)
        shutil.move(path, target)
        names.append(name)
    return f"--confine moved {listed(names, 10)} to {aside}, as such a file could act outside the sandbox."
