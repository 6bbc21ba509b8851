"""What `ralph doctor` looks at. It changes nothing in the hosts, and one failed check never hides the others."""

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
from ralph_hooks.setup.hosts.host_base import Finding, Target
from ralph_hooks.setup.hosts.host_gemini import GeminiTarget
from ralph_hooks.store import Store, database, lookup
from ralph_hooks.system import crashes, home


def examine(project: Path) -> dict[str, list[Finding]]:
    """Findings by heading."""
    agents, targets = doctor_hosts.agents(project), {target.name: target for target in install.targets(project)}
    has_ralph: dict[str, bool] = {}
    checks = {"Ralph": _basics(project), "Store": _stores()}
    checks |= {agent.title: _host(agent, targets.get(agent.name), has_ralph) for agent in agents}
    with ThreadPoolExecutor() as pool:  # each host takes a while to start
        report = dict(zip(checks, pool.map(_gather, checks.values()), strict=True))
    # One host is enough, and so is Ralph in one of them.
    for agent in agents:
        if not agent.installed:
            level = "note" if any(other.installed for other in agents) else "problem"
            report[agent.title].append(Finding(level, f"Not on PATH. To use it: `npm install -g {agent.package}`."))
        elif has_ralph.get(agent.name) is False:
            text = f"Ralph is not installed, so there is no /ralph:loop. Run `ralph install {agent.name}`."
            report[agent.title].append(Finding("note" if any(has_ralph.values()) else "problem", text))
    return report


def _gather(check: Iterable[Finding]) -> list[Finding]:
    findings = []
    try:
        for finding in check:
            findings.append(finding)
    except RalphError as error:
        findings.append(Finding("problem", str(error)))
    except OSError as error:
        findings.append(Finding("problem", f"{error}. Check the path and its permissions."))
    return findings


def _basics(project: Path) -> Iterator[Finding]:
    yield Finding("ok", f"Version {__version__}, on Python {platform.python_version()} ({sys.executable}).")
    yield Finding("ok", f"{programs.output('git', '--version', cwd=project).strip()}.")


def _host(agent: Host, target: Target | None, has_ralph: dict[str, bool]) -> Iterator[Finding]:
    if not agent.installed:
        return
    yield doctor_hosts.program(agent)
    if not target:
        return
    copy = target.installed()
    in_project = isinstance(target, GeminiTarget) and install_project.is_installed(target.project)
    has_ralph[target.name] = bool(copy) or in_project
    if copy:
        yield from doctor_hosts.installation(target, copy)
    if in_project and isinstance(target, GeminiTarget):
        yield doctor_hosts.in_project(target)
        yield from target.twice()
    if copy or in_project:
        yield from target.switches()
    yield from target.rivals()


def _stores() -> Iterator[Finding]:
    folders, usual = lookup.homes(), home.candidates()[0]
    if folders[0] != usual:
        yield Finding("note", f"{usual} cannot be written, so state is in {folders[0]}. Mend its permissions.")
    for folder in folders:
        yield from _gather(_store(folder))
        if aside := sorted(path.name for path in folder.glob(f"{database.FILE}.corrupt-*[0-9]")):
            yield Finding("note", f"A corrupt store was set aside in {folder}. Delete {listed(aside, 3)} if unwanted.")
        if (log := folder / crashes.LOG).is_file() and log.stat().st_size:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(log.stat().st_mtime))
            yield Finding("note", f"The last error was logged on {when}. Read {log}, and delete it when done.")


def _store(folder: Path) -> Iterator[Finding]:
    with Store(folder) as store:
        number, verdict = store.health()
    if verdict != "ok":
        mend = f"End your loops and move {database.FILE}* out of that folder; a new store is then made."
        yield Finding("problem", f"{store.path} is damaged ({' '.join(verdict.split())}). {mend}")
    elif number > database.VERSION:
        yield Finding("note", f"{store.path} is sound, but from a newer Ralph. Upgrade ralph-hooks to see all of it.")
    else:
        yield Finding("ok", f"{store.path} is sound.")
