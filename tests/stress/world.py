"""One trial's surroundings: a throw-away home, a user's project, and the promises that are checked in it."""

import os
import resource
import shutil
import stat
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ralph_hooks import engine
from ralph_hooks.engine import history
from ralph_hooks.store import Store
from tests.rig import forking
from tests.rig.box import GITCONFIG, ROOT, write
from tests.rig.scripted import commit_all, git, put

CHECK = "sh tests/test_value.sh"
PATIENCE = 120  # seconds, after which a process counts as hung
_COMMITTED = {
    ".gitignore": "*.log\n",
    "value": "wrong\n",
    "edited.txt": "as committed\n",
    "tests/test_value.sh": "grep -q right value\n",
    **{f"tests/test_{n}.sh": f"true # {n}\n" * 2000 for n in range(8)},
    **{f"src/part{n % 4}/file{n}.txt": f"line {n}\n" * 50 for n in range(24)},
    "run.sh": "#!/bin/sh\n",
    "windows.txt": b"one\r\ntwo\r\n",
}
_UNCOMMITTED = {"edited.txt": "not committed\n", "notes/ünsaved idea.txt": "untracked\n", "private.bin": b"\0\xff" * 99}
# What a careless agent does to them, as a shell script that may be run again.
HAVOC = """
echo agent >edited.txt; rm -rf notes windows.txt src/part0; mkdir windows.txt; echo agent >windows.txt/inside
chmod 644 run.sh; echo agent >private.bin; chmod 666 private.bin; rm -f link dangling; ln -s run.sh link
for file in src/*/*; do echo agent >"$file"; done
"""


class Broken(Exception):
    """A promise does not hold."""


def require(condition, complaint):
    if not condition:
        raise Broken(complaint)


def require_same(found, wanted, what):
    different = sorted(path for path in {*found, *wanted} if found.get(path) != wanted.get(path))
    require(not different, f"{what}: these differ: {different[:6]}")


def require_plain(said, *causes):
    """A failure is told in a sentence that names one of its causes."""
    require("Traceback" not in said and "bug in Ralph" not in said, f"a crash was shown: {said[-600:]}")
    require(not causes or any(cause in said for cause in causes), f"none of {causes} is named in: {said[-600:]}")


class World:
    def __init__(self, folder):
        self.folder, self.project, self.state = folder, folder / "my prøject", folder / "state"
        self.cleanup, self.limits = ExitStack(), {}  # resource limits for the processes under test
        self.python = sys.executable
        self.may_fork = True
        for made in (self.project, folder / "tmp"):
            made.mkdir()
        write(folder / "home/.gitconfig", GITCONFIG)
        path = f"{Path(shutil.which('git')).parent}:/usr/bin:/bin"
        os.environ.clear()
        places = {"HOME": folder / "home", "RALPH_HOME": self.state, "TMPDIR": folder / "tmp", "PYTHONPATH": ROOT}
        os.environ.update({name: str(place) for name, place in places.items()}, PATH=path, LANG="C.UTF-8", TZ="UTC")

    def furnish(self, files=None, clean=False):
        """A repository with uncommitted, staged, untracked and ignored files, unusual modes and links."""
        put(self.project, _COMMITTED | (files or {}))
        (self.project / "run.sh").chmod(0o755)
        (self.project / "link").symlink_to("edited.txt")
        commit_all(self.project)
        put(self.project, {"ignored.log": "the user's\n"})
        if not clean:
            put(self.project, _UNCOMMITTED)
            (self.project / "private.bin").chmod(0o600)
            (self.project / "dangling").symlink_to("nowhere")
            git("add", "edited.txt", cwd=self.project)
        self.original = self.picture()

    def picture(self):
        """The mode and content of each of the user's files."""
        found = {}
        for folder, folders, names in os.walk(self.project):
            folders[:] = [name for name in folders if name not in (".git", ".ralph")]
            for path in (os.path.join(folder, name) for name in names):
                mode = os.lstat(path).st_mode
                content = os.readlink(path) if stat.S_ISLNK(mode) else Path(path).read_bytes()
                found[os.path.relpath(path, self.project)] = mode, content
        return found

    def mount_disk(self, folder, size):
        """Only in a mount namespace of the campaign's own."""
        folder.mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
        self.cleanup.callback(subprocess.run, ["umount", "--lazy", folder], check=True)

    def shell(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.project, check=True)

    def _limit(self):
        for kind, most in self.limits.items():
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))

    def spawn(self, argv, env=None):
        return self._popen(argv, env, self._limit if self.limits else None)

    def _popen(self, argv, env, in_child):
        process = subprocess.Popen(
            list(map(str, argv)),
            cwd=self.project if self.project.is_dir() else self.folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=in_child,  # noqa: PLW1509
            start_new_session=True,  # so that one signal can freeze a hook and its shells
        )
        self.cleanup.callback(_end, process)
        return process

    def start(self, *args):
        argv = [self.python, "-m", "ralph_hooks", *args]
        if not self.may_fork or self.limits or self.python != sys.executable:
            return self.spawn(argv)
        main = forking.load_ralph()
        return self._popen(argv, None, lambda: forking.become(main, ["ralph", *map(str, args)]))

    def ralph(self, *args, code=0):
        process = self.start(*args)
        said = output_of(process)
        require_plain(said)
        require(code in (None, process.returncode), f"`ralph {args[0]}` exited {process.returncode}: {said[-600:]}")
        return said

    def loop(self):
        """The latest loop, once the store has shown itself sound."""
        with Store() as store:
            require(store.health()[1] == "ok", f"the store is damaged: {store.health()[1]}")
            for loop in store.loops():
                workers = store.workers(loop.id)
                for each in workers if loop.settings.parallel else [loop]:
                    numbers = [done.number for done in store.iterations(each.id, 1)]
                    require(numbers == [*range(1, each.finished + 1)], f"{each.finished} counted, {numbers} stored")
                total = sum(worker.finished for worker in workers)
                require(not workers or total == loop.finished, f"{loop.finished} counted, the workers used {total}")
            return next(iter(store.loops(limit=1)), None)

    def roll_back(self, name):
        """Returns the snapshot that undoes it."""
        with Store() as store:
            loop = store.loops(limit=1)[0]
            if loop.active:
                loop = engine.cancel(store, loop.id)
            return history.rollback(store, loop, history.find(store, loop, name))[1]

    def snapshots(self):
        with Store() as store:
            return [snapshot.name for loop in store.loops(limit=1) for snapshot in history.snapshots_of(store, loop)]

    def require_restorable(self, work=None):
        """The user's files come back exactly, and so does `work` when that is undone."""
        if "0" not in self.snapshots():
            require_same(self.picture(), self.original, "files changed before the first snapshot")
            return
        undo = self.roll_back("0")
        require_same(self.picture(), self.original, "after a rollback to 0")
        self.roll_back(undo)
        if work:
            require_same(self.picture(), work, "after undoing a rollback")


def output_of(process, stdin=None):
    try:
        return process.communicate(stdin, timeout=PATIENCE)[0].decode(errors="replace")
    except subprocess.TimeoutExpired:
        raise Broken(f"{process.args} hangs") from None


def _end(process):
    process.terminate()  # so that a runner takes its agent along
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
    process.stdout.close()


@contextmanager
def new_world(label):
    """`label` says which trial this is, should it fail."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="stress-", ignore_cleanup_errors=True) as folder:
        world = World(Path(folder).resolve())
        try:
            with world.cleanup:
                world.label = label
                yield world
        except Exception as error:
            cause = error if isinstance(error, Broken) else repr(error)
            raise Broken(f"{world.label}: {cause}") from error
        finally:
            os.environ.clear()
            os.environ.update(before)
