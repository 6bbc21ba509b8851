"""One checkout's sandbox: what each command in it may write, may only read, and cannot see."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.settings import RC_FILE, Settings
from ralph_hooks.system import home, process
from ralph_hooks.system.processes import never_stop
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.confinement import bubblewrap, caches, credentials, places, repositories, veils, watch
from ralph_hooks.workspace.confinement.bubblewrap import View
from ralph_hooks.workspace.confinement.places import real
from ralph_hooks.workspace.git import configured, top_level

_PACKAGE = Path(__file__).resolve().parents[2]  # with the probes that a check loads
_TEMP = Path("/tmp")
_ERROR_SIZE = 1000
_STATUS = Path("/run/ralph")
# The sockets of the desktop, of ssh-agent and of Docker are in these.
_SHARED_FOLDERS = ("/var/tmp", "/run", "/var/run")
_SYSTEM_FILES = ("/etc/resolv.conf", "/run/current-system")  # which may be in one of those
# The programs that Ralph starts by name. An active virtualenv puts a folder of the project first on PATH.
_RALPHS_PROGRAMS = (
    "bwrap",
    "git",
    "git-lfs",
    "gh",
    "ssh",
    "sh",
    "bash",
    "zsh",
    "tmux",
    "notify-send",
    "systemd-inhibit",
)
_GIT_SETTINGS = ("~/.gitconfig", "$XDG_CONFIG_HOME/git", "$GIT_CONFIG_GLOBAL")


class Guest(NamedTuple):
    """What one command needs beyond what every command has."""

    agent: str = ""  # the product whose state it may write
    credentials: Sequence[str] = ()  # the kinds through which it reaches its model
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    cached: Mapping[str, str] = {}  # variables, each with the name in the sandbox's cache that it is to lead to
    is_read_only: bool = False  # it may not change the project


class Sandbox:
    def __init__(self, settings: Settings, project: Path, origin: str = "") -> None:
        """`origin` is the user's folder, where the project is in a worktree of Ralph's."""
        self.settings = settings
        self.project = real(project)
        self.user_folder = real(origin or project)
        self.warn: Callable[[str], None] | None = None  # is told of the files that are taken away
        self._is_worktree = self.user_folder != self.project

    def require_usable(self) -> None:
        """Raise RalphError unless commands can be confined here."""
        bubblewrap.require_working([self.user_folder])
        if self.settings.sandbox:
            raise UsageError("The agent's own --sandbox cannot be used inside --confine. Give only one of the two.")
        self._writable_folders(os.environ)

    def notices(self) -> list[str]:
        if not self._is_worktree and _PACKAGE.is_relative_to(self.project):
            return ["Ralph is installed inside this project, where a confined agent can change it. Install it apart."]
        return []

    def supervise(
        self,
        program: process.Program,
        on_output: process.OnOutput,
        should_stop: Callable[[], bool] = never_stop,
        on_start: Callable[[int], None] | None = None,
        guest: Guest = Guest(),  # noqa: B008
    ) -> process.Outcome:
        """Do as `process.supervise` does, inside the sandbox. Raises RalphError if that cannot start."""
        first_words = bytearray()

        def take(stream: process.Stream, data: bytes) -> None:
            first_words.extend(data[: _ERROR_SIZE - len(first_words)])
            on_output(stream, data)

        with tempfile.TemporaryDirectory(prefix="ralph-confined-") as name:
            scratch = real(name)
            with self._confined(program, guest, scratch) as confined:
                outcome = process.supervise(confined, take, should_stop, on_start)
            # Or bubblewrap's failure would pass for the command's, and a check that "fails" on old code for a proof.
            if outcome.ending == "exited" and not (scratch / "status/started").exists():
                raise bubblewrap.CannotConfine(first_words.decode(errors="replace"))
        return outcome

    @contextmanager
    def _confined(self, program: process.Program, guest: Guest, scratch: Path) -> Iterator[process.Program]:
        env = dict(os.environ if program.env is None else program.env)
        state = home.project_folder(home.writable_home(), self.project)
        cache = self._cache()
        self._tell(watch.recover(state))
        writable = self._writable_folders(env)
        hidden_kinds = self._hidden_kinds(guest, writable, env)
        inside = credentials.without(hidden_kinds, env) | caches.prepare(cache, env)
        inside |= {variable: str(cache / name) for variable, name in guest.cached.items()}
        inside |= configured(repositories.SETTINGS, inside)
        inside |= dict.fromkeys(("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"), str(_TEMP))

        view = self._view(guest, env, scratch)
        hidden = [*map(real, home.candidates()), *credentials.places_of(hidden_kinds, env)]
        hidden += [file for file in veils.logins(env, but_of=guest.agent) if file.parent not in writable]
        for folder in (*writable, cache, *map(real, guest.writes)):
            view.open(folder)
        top = top_level(self.project)
        if guest.is_read_only:
            view.show(writable[0])
        elif top:
            repositories.open_for_commits(view, top, scratch)
        _hide(view, [path for path in hidden if path not in writable], scratch)
        for path in guest.reads:
            view.show(real(path))
        watching = self._protect(view, writable[0], [*self._kept_paths(env), *hidden])

        command = ["/bin/sh", "-c", program.command] if isinstance(program.command, str) else program.command
        # bubblewrap makes the folder `started` last of all, so that is there only if the rest went well.
        status = ["--dir", f"{_STATUS}/started", "--remount-ro", str(_STATUS)]
        options = [*view.options(), *status, "--chdir", str(program.cwd or self.project)]
        wrapped = [bubblewrap.find([*writable, self.user_folder]), *options, "--", *command]
        watch.begin(watching, state, program.timeout)
        try:
            yield program._replace(command=wrapped, env=inside, is_wrapper=True)
        finally:
            self._tell(watch.finish(watching, state))

    def _cache(self) -> Path:
        """Return the folder for caches, which a repository shares with its worktrees."""
        top = top_level(self.user_folder)
        owner = repositories.folders(top)[1].parent if top else self.user_folder
        return real(home.project_folder(home.writable_home(), owner)) / "caches"

    def _tell(self, warning: str) -> None:
        if warning and self.warn:
            self.warn(warning)

    def _writable_folders(self, env: Mapping[str, str]) -> list[Path]:
        """List the project's folder, and then those of --confine-write."""
        folders = [(self._is_worktree and top_level(self.project)) or self.project]
        if places.home(env).is_relative_to(folders[0]):
            raise UsageError("--confine would leave your whole home folder writable. Start in a project's own folder.")
        for name in self.settings.confine_write:
            folder = real(self.user_folder / os.path.expanduser(name))
            if not folder.exists():
                raise UsageError(f"--confine-write: there is no {folder}. Make it first.")
            if places.home(env).is_relative_to(folder) or folder == _TEMP:
                raise UsageError(f"--confine-write: {folder} would open too much. Name a folder inside it.")
            if any(folder.is_relative_to(real(state)) for state in home.candidates()):
                raise UsageError(f"--confine-write: {folder} is Ralph's own state. Name another folder.")
            folders.append(folder)
        return folders

    @staticmethod
    def _hidden_kinds(guest: Guest, writable: Sequence[Path], env: Mapping[str, str]) -> list[str]:
        """List the kinds of credential that the command does not need, and that --confine-write does not name."""
        kinds = [kind for kind in credentials.KINDS if kind not in guest.credentials]
        return [kind for kind in kinds if set(writable).isdisjoint(credentials.places_of([kind], env))]

    def _view(self, guest: Guest, env: Mapping[str, str], scratch: Path) -> View:
        """Begin a view in which the folders that programs share are private."""
        view = View()
        shared = {folder for folder in (*map(real, _SHARED_FOLDERS), scratch.parent, real(_TEMP)) if folder.is_dir()}
        for folder in shared:
            view.empty(folder)
        for path, name in ((real(_TEMP), "tmp"), (_STATUS, "status")):
            (scratch / name).mkdir()
            view.replace(path, scratch / name)
        checkout = top_level(self.user_folder) or self.user_folder
        needed = [places.home(env), checkout, _PACKAGE, *map(real, _SYSTEM_FILES), *_program_folders(env)]
        needed += [*map(Path, _SYSTEM_FILES), *credentials.places_of(guest.credentials, env)]
        for path in sorted(needed):
            if view.access(path) == "private" and path not in shared:
                view.show(path)
        if guest.agent in PRODUCTS:
            veils.open_for_agent(view, PRODUCTS[guest.agent].folders, env, scratch)
        return view

    def _kept_paths(self, env: Mapping[str, str]) -> list[Path]:
        """List the paths, present or not, that decide what later runs outside the sandbox."""
        top = top_level(self.project)
        names = [RC_FILE, *(name for product in PRODUCTS.values() for name in product.project_settings)]
        paths = [folder / name for folder in {self.project, top or self.project} for name in names]
        paths += [path for template in _GIT_SETTINGS for path in places.find(template, env)]
        for folder in os.get_exec_path():
            paths += [real(self.project / folder) / name for name in _RALPHS_PROGRAMS]
        if self.settings.shell_init:
            paths.append(self.project / os.path.expanduser(os.path.expandvars(self.settings.shell_init)))
        if (self.project / layout.LOGS).is_dir():  # Ralph writes there while the agent runs
            paths.append(self.project / layout.LOGS)
        if top:
            paths += repositories.decisive_files(top)
        return paths

    def _protect(self, view: View, folder: Path, kept: Sequence[Path]) -> watch.Watch:
        """Make the kept paths read-only where they would be writable. Returns the watch for those that cannot be."""
        at_risk = {step for path in kept for step in _steps(path) if view.access(step) == "writable"}
        top = top_level(self.project)
        modules = str(repositories.folders(top)[0] / "modules") if top else ""
        names = filter(None, (layout.FOLDER, self.settings.prompt, self.settings.plan))
        followed = [str(self.project / name) for name in names]
        watching = watch.Watch(str(folder), modules, sorted(map(str, at_risk)), followed, {})
        before = watching.suspects()
        for name, link in before.items():
            path = Path(name)
            if view.access(path) == "writable":
                view.pin(path.parent)
                if not link:
                    view.show(path)
        return watching._replace(before=before)


def _steps(path: Path) -> list[Path]:
    """List the links that lead to a path, and the place where it really is."""
    links = [real(step.parent) / step.name for step in (path, *path.parents) if os.path.islink(step)]
    return [*links, real(path)]


def _program_folders(env: Mapping[str, str]) -> Iterator[Path]:
    """List the folders on PATH, each with the virtualenv or the packages that its programs belong to."""
    for folder in map(Path, filter(os.path.isabs, os.get_exec_path(env))):
        has_packages = folder.parent.name == "node_modules" or os.path.isdir(folder.parent / "lib")
        needed = folder.parent if has_packages else folder
        yield from (needed, real(needed))


def _hide(view: View, paths: Sequence[Path], scratch: Path) -> None:
    for path in sorted(paths):
        if view.access(path) not in ("read-only", "writable") or not os.path.exists(path):
            continue
        view.pin(path.parent)
        if path.is_dir():
            view.empty(path, "hidden")
        elif not path.is_char_device():  # a variable may name /dev/null
            (scratch / "nothing").touch()
            view.replace(path, scratch / "nothing", "hidden")
