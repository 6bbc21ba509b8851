"""The built package carries the host files, however it was built."""

import os
import subprocess
import sys
import zipfile

import pytest

from ralph_hooks.setup.hosts import copies
from tests.rig.box import copy_checkout

STAGE = """
import sys, pathlib
sys.path.insert(0, sys.argv[1])
from ralph_hooks.setup.hosts import copies
assert copies.PACKAGE.is_relative_to(sys.argv[1])
copies.write(pathlib.Path(sys.argv[2]), copies.extension() | copies.marketplace())
"""


@pytest.mark.parametrize("links", ["links", "plain text"])
@pytest.mark.parametrize("route", [["--wheel"], []], ids=["wheel", "wheel from the sdist"])
def test_a_wheel_gives_the_hosts_what_a_checkout_does(tmp_path, links, route):
    source = copy_checkout(tmp_path / "source")
    if links == "plain text":  # as git checks out on Windows
        for link in [path for path in source.glob("claude/**/*") if path.is_symlink()]:
            target = os.readlink(link)
            link.unlink()
            link.write_text(target)
        (source / "hooks/launch.sh").write_bytes((source / "hooks/launch.sh").read_bytes().replace(b"\n", b"\r\n"))
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", *route, source], check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        package = {path.relative_to(source).as_posix() for path in source.glob("ralph_hooks/**/*") if path.is_file()}
        assert package <= set(wheel.namelist())
    subprocess.run([sys.executable, "-c", STAGE, tmp_path / "site", tmp_path / "staged"], check=True)
    assert copies.differences(tmp_path / "staged", copies.extension() | copies.marketplace()) == []
