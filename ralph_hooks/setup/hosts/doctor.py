"""The checks of `ralph doctor`. They change nothing in the hosts, and one that fails never hides the others."""

from __future__ import annotations

import platform
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ralph_hooks import __version__
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import listed
from ralph_hooks.runner.agents.host import Host
from ralph_hooks.setup import programs
from ralph_hooks.setup.hosts import doctor_hosts, install, install_project
from ralph_hooks.setup.hosts.gemini import GeminiTarget
from ralph_hooks.setup.hosts.target import Finding, Target
from ralph_hooks.store import Store, database, lookup
from ralph_hooks.system import crashes, home
from ralph_hooks.workspace import confinement


def examine(project: Path) -> dict[str, list[Finding]]:
    """Run every check, and return the findings by heading."""
    targets = {target.name: target for target in install.targets(project)}
    hosts = [_HostCheck(agent, targets.get(agent.name)) for agent in doctor_hosts.agents(project)]
    checks = {"Ralph": _check_basics(project), "Store": _check_stores()}
    for host in hosts:
        checks[host.agent.title] = host.run()
    with ThreadPoolExecutor() as pool:  # each host takes a while to start
        report = dict(zip(checks, pool.map(_collect, checks.values()), strict=True))
    for host in hosts:
        report[host.agent.title] += host.what_is_missing(hosts)
    return report


class _HostCheck:
    """Checks one agent, and Ralph's installation in it if it is a host."""

    def __init__(self, agent: Host, target: Target | None) -> None:
        self.agent = agent
        self.target = target
        self.has_ralph: bool | None = None  # None unless `run` has found out

    def run(self) -> Iterator[Finding]:
        if not self.agent.installed:
            return
        yield doctor_hosts.check_program(self.agent)
        target = self.target
        if not target:
            return
        copy = target.installed()
        is_in_project = isinstance(target, GeminiTarget) and install_project.is_installed(target.project)
        self.has_ralph = bool(copy) or is_in_project
        if copy:
            yield from doctor_hosts.check_copy(target, copy)
        if is_in_project and isinstance(target, GeminiTarget):
            yield doctor_hosts.check_project_copy(target)
            yield from target.installed_twice()
        if self.has_ralph:
            yield from target.switches()
        yield from target.rivals()

    def what_is_missing(self, hosts: list[_HostCheck]) -> list[Finding]:
        """Report a missing agent or installation. One agent is enough, and so is Ralph in one host."""
        if not self.agent.installed:
            text = f"Not on PATH. To use it: `npm install -g {self.agent.package}`."
            another_will_do = any(host.agent.installed for host in hosts)
        elif self.has_ralph is False:
            text = f"Ralph is not installed, so there is no /ralph:loop. Run `ralph install {self.agent.name}`."
            another_will_do = any(host.has_ralph for host in hosts)
        else:
            return []
        if another_will_do:
            return [Finding("note", text)]
        return [Finding("problem", text)]


def _collect(check: Iterable[Finding]) -> list[Finding]:
    """Run a check. If it fails, the error is its last finding."""
    findings = []
    try:
        for finding in check:
            findings.append(finding)
    except RalphError as error:
        findings.append(Finding("problem", str(error)))
    except OSError as error:
        findings.append(Finding("problem", f"{error}. Check the path and its permissions."))
    return findings


def _check_basics(project: Path) -> Iterator[Finding]:
    yield Finding("ok", f"Version {__version__}, on Python {platform.python_version()} ({sys.executable}).")
    yield Finding("ok", f"{programs.output('git', '--version', cwd=project).strip()}.")
    try:
        confinement.require_working()
    except RalphError as error:
        yield Finding("note", str(error))
    else:
        yield Finding("ok", "bubblewrap works, so `ralph run --confine` can be used.")


def _check_stores() -> Iterator[Finding]:
    folders = lookup.homes()
    usual = home.candidates()[0]
    if folders[0] != usual:
        yield Finding("note", f"{usual} cannot be written, so state is in {folders[0]}. Fix its permissions.")
    for folder in folders:
        yield from _collect(_check_store(folder))
        corrupt = sorted(path.name for path in folder.glob(f"{database.FILE}.corrupt-*[0-9]"))
        if corrupt:
            fix = f"Delete {listed(corrupt, 3)} if unwanted."
            yield Finding("note", f"A corrupt store was set aside in {folder}. {fix}")
        log = folder / crashes.LOG
        if log.is_file() and log.stat().st_size:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(log.stat().st_mtime))
            yield Finding("note", f"The last error was logged on {when}. Read {log}, and delete it when done.")


def _check_store(folder: Path) -> Iterator[Finding]:
    with Store(folder) as store:
        format_version, verdict = store.health()
    if verdict != "ok":
        fix = f"End your loops and move {database.FILE}* out of that folder; a new store is then made."
        yield Finding("problem", f"{store.path} is damaged ({' '.join(verdict.split())}). {fix}")
    elif format_version > database.VERSION:
        yield Finding("note", f"{store.path} is sound, but from a newer Ralph. Upgrade ralph-hooks to see all of it.")
    else:
        yield Finding("ok", f"{store.path} is sound.")
