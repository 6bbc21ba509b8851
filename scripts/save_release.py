"""Saves a release's code and its public surface in tests/released/: `python -m scripts.save_release COMMIT`.

The tests run that code beside today's. They cannot take it from git, since a clone may have no history.
"""

import lzma
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "tests/released"
CODE = ("ralph_hooks", "hooks", "claude/hooks/hooks.json")


def git(*args):
    return subprocess.check_output(["git", *args], cwd=ROOT)


def surface(folder):
    """List the public surface of the Ralph in a folder."""
    env = {**os.environ, "PYTHONPATH": str(folder)}
    return subprocess.check_output([sys.executable, ROOT / "scripts/surface.py"], cwd=folder, env=env, text=True)


def main(commit):
    version = re.search(r'__version__ = "(.*)"', git("show", f"{commit}:ralph_hooks/__init__.py").decode())[1]
    (FOLDER / f"{version}.tar.xz").write_bytes(lzma.compress(git("archive", commit, *CODE), preset=9))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "x"], input=git("archive", commit), cwd=folder, check=True)
        (FOLDER / f"{version}.txt").write_text(surface(folder), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
