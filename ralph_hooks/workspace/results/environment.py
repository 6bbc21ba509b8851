"""The environment variables that load the probes, and that make `go test` name its tests."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.workspace.results import manifests

PROBES = Path(__file__).parent / "probes"
_RECIPE_FILES = ("GNUmakefile", "makefile", "Makefile", "package.json", "justfile")
_GO_FLAG = "-test.v=true"  # `-v` would reach `go build` and the other commands too


class _Probe(NamedTuple):
    variable: str
    value: str
    separator: str
    programs: tuple[str, ...]  # those that read the variable, or that pass it on


def _probes() -> list[_Probe]:
    script = json.dumps(str(PROBES / "node" / "probe.cjs"), ensure_ascii=False)  # Node quotes as JSON does
    python_programs = ("python", "python3", "pytest", "coverage", "uv", "poetry", "pdm")
    return [
        _Probe("PYTHONPATH", str(PROBES / "python"), os.pathsep, python_programs),
        _Probe("NODE_OPTIONS", f"--require={script}", " ", ("node",)),
    ]


def prepare(folder: Path, project: Path, command: str, current: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to add to the `current` ones. `folder` is empty, and the probes will write to it."""
    recipes = "\n".join([command, *(manifests.read(project / name) for name in _RECIPE_FILES)])
    variables = _go_variables(folder, current) | _tox_variables(project, current)
    added = {}  # a probe takes these out again, before the tests run
    wrappers = folder / "bin"

    for probe in _probes():
        added[probe.variable] = probe.value
        # A default, as in `PYTHONPATH ?= src`, would be lost if the variable were set here.
        has_default = re.search(rf"\b{probe.variable}(\s*\?=|:?-)", recipes)
        if current.get(probe.variable):
            variables[probe.variable] = probe.value + probe.separator + current[probe.variable]
        elif not has_default:
            variables[probe.variable] = probe.value
        if probe.variable in recipes and sys.platform != "win32":
            _write_wrappers(wrappers, probe, current.get("PATH", os.defpath))

    if wrappers.exists():
        added["PATH"] = str(wrappers)
        variables["PATH"] = str(wrappers) + os.pathsep + current.get("PATH", os.defpath)
    return {**variables, "RALPH_PROBE_FOLDER": str(folder), "RALPH_PROBE_ADDED": json.dumps(added)}


def _write_wrappers(wrappers: Path, probe: _Probe, path: str) -> None:
    """Write scripts that put a probe back, for a check that replaces its variable, as `PYTHONPATH=src pytest` does."""
    for program in probe.programs:
        if not shutil.which(program, path=path):
            continue
        wrappers.mkdir(exist_ok=True)
        script = _WRAPPER.format(
            wrappers=shlex.quote(f"{wrappers}:"),
            value=shlex.quote(probe.value),
            variable=probe.variable,
            separator=probe.separator,
            program=program,
        )
        (wrappers / program).write_bytes(os.fsencode(script))
        (wrappers / program).chmod(0o755)


_WRAPPER = """#!/bin/sh
wrappers={wrappers}
value={value}
case ${variable} in
  *"$value"*) ;;
  *) export {variable}="$value${{{variable}:+{separator}${variable}}}" ;;
esac
rest=${{PATH#*"$wrappers"}}
# A version manager such as pyenv may look on PATH for the system's program, and find this script again.
if [ "$RALPH_PROBE_WRAPPED" = $$ ]; then PATH=$rest; fi
export RALPH_PROBE_WRAPPED=$$
exec "$(PATH=$rest command -v {program})" "$@"
"""


def _tox_variables(project: Path, current: Mapping[str, str]) -> dict[str, str]:
    """Have tox let the probe's variables into its environments. It passes on only those that it is told to."""
    if os.environ.get("PYTHONPATH"):
        return {}  # tox would no longer keep the user's own search path out
    # Some versions of tox add only to the spelling that the file has.
    key = "passenv" if "passenv" in manifests.read(project / "tox.ini") else "pass_env"
    overrides = [current.get("TOX_OVERRIDE", "")]
    for section in ("testenv", "env_run_base", "tool.tox.env_run_base"):  # of tox.ini, tox.toml and pyproject.toml
        overrides.append(f"{section}.{key}+=RALPH_PROBE_*,PYTHONPATH")
    return {"TOX_OVERRIDE": ";".join(filter(None, overrides))}


def _go_variables(folder: Path, current: Mapping[str, str]) -> dict[str, str]:
    """Add the flag to Go's settings: to GOFLAGS if it is set, and otherwise to a copy of the file that `go env` keeps.

    Setting GOFLAGS afresh would hide that file's flags, and make would export a Makefile's own variable of that name.
    """
    if current.get("GOFLAGS"):
        return {"GOFLAGS": f"{_GO_FLAG} {current['GOFLAGS']}"}
    settings = manifests.read(_go_settings_file(current))
    flags = re.findall(r"(?m)^GOFLAGS=(.*)", settings)[-1:]
    copy = folder / "go-env"
    copy.write_bytes(os.fsencode(f"{settings}\nGOFLAGS={' '.join([_GO_FLAG, *flags])}\n"))
    return {"GOENV": str(copy)}


def _go_settings_file(current: Mapping[str, str]) -> Path:
    home = Path(current.get("HOME", ""))
    if current.get("GOENV") == "off":
        return Path(os.devnull)
    if current.get("GOENV"):
        return Path(current["GOENV"])
    if sys.platform == "win32":
        settings = Path(current.get("APPDATA", ""))
    elif sys.platform == "darwin":
        settings = home / "Library/Application Support"
    else:
        settings = Path(current.get("XDG_CONFIG_HOME") or home / ".config")
    return settings / "go/env"
