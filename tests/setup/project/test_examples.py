import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.rig.box import ROOT, write

NODE = shutil.which("node")  # found before a test empties PATH
SLUGIFY = """
import re, unicodedata
def slugify(title, limit=None):
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", plain.lower()))
    return slug if not limit or len(slug) <= limit else slug[: limit + 1].rpartition("-")[0] or slug[:limit]
"""
CART = """
export function total(items, percentOff = 0) {
  if (percentOff > 100) throw new RangeError("too much");
  return Math.round(items.reduce((sum, x) => sum + x.price * x.quantity, 0) * (1 - percentOff / 100));
}
export const format = (cents) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });
"""


@pytest.mark.parametrize(
    ("source", "solution", "plan", "tick"),
    [
        ("slugify/slugify.py", SLUGIFY, ".ralph/fix_plan.md", ("[ ]", "[x]")),
        ("cart/cart.js", CART, "prd.json", ("false", "true")),
    ],
    ids=["slugify", "cart"],
)
def test_an_example_fails_until_a_run_does_its_work(
    project, ralph, tmp_path, monkeypatch, source, solution, plan, tick
):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(NODE).parent}")
    shutil.copytree(ROOT / "examples" / Path(source).parent, project, dirs_exist_ok=True)
    assert subprocess.run('. ./.ralphrc; sh -c "$VERIFY_COMMAND"', shell=True, capture_output=True).returncode == 1
    # It ticks one task an iteration, however often it is sent back in that iteration.
    agent = write(
        tmp_path / "agent.py",
        f"import re, sys\nfrom pathlib import Path\nPath({Path(source).name!r}).write_text({solution!r})\n"
        "iteration = int(re.search(r'Ralph loop \\w+, iteration (\\d+)', sys.stdin.read())[1])\n"
        f"Path({plan!r}).write_text({(project / plan).read_text()!r}.replace(*{tick}, iteration))\n",
    )
    done = ralph("--trust", "--agent-cmd", f"python3 {agent}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "done after 3 iterations" in done.stdout + done.stderr
