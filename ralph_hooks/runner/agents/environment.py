"""The environment in which an agent is found and started."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import one_line
from ralph_hooks.system.processes import OWN_GROUP, end_tree, new_mark

PATIENCE = 60
_DUMP = "import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], 'w'))"
# The file may change the arguments, and its last command may well fail, as `[ -f x ] && . x` does.
_SOURCE = '_ralph=("$@"); set --; . "${_ralph[@]:0:1}"; exec "${_ralph[@]:1}"'


def sourced(init_file: str, root: Path) -> dict[str, str]:
    """The environment that RALPH_SHELL_INIT_FILE leaves behind."""
    import tempfile

    path = root / os.path.expanduser(os.path.expandvars(init_file))
    if not path.is_file():
        raise RalphError(f"RALPH_SHELL_INIT_FILE: there is no file {path}. Correct the setting, or remove it.")
    shell = ("zsh" in path.name and shutil.which("zsh")) or shutil.which("bash")
    if not shell:
        raise RalphError("RALPH_SHELL_INIT_FILE needs bash. Install it, or remove the setting.")
    # Files, not pipes: an init file may start a daemon, such as ssh-agent, that keeps them open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        dump, said = Path(folder, "environment"), Path(folder, "output")
        argv = [shell, "-c", _SOURCE, shell, str(path), sys.executable, "-I", "-S", "-c", _DUMP, str(dump)]
        with said.open("wb") as output:
            child = subprocess.Popen(
                argv, cwd=root, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **OWN_GROUP
            )
        try:
            child.wait(PATIENCE)
            return dict(json.loads(dump.read_bytes()))
        except subprocess.TimeoutExpired:
            problem = f"did not finish within {PATIENCE} seconds"
        except (OSError, ValueError):
            problem = f"ended the shell ({one_line(said.read_text(errors='replace')[-200:]) or 'with no message'})"
        finally:
            if child.poll() is None:
                end_tree(child.pid, new_mark())
                child.wait()
    raise RalphError(f"RALPH_SHELL_INIT_FILE: {path} {problem}. Name a file that only sets variables.")
