"""Make the README's pictures of the monitor and the report from a real `ralph run`.

The agent is this file again: it follows STEPS, and speaks Claude Code's event format so that there are tokens to show.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.rig.box import RALPH, until, write  # noqa: E402
from tests.views.browser import Browser  # noqa: E402
from tests.views.terminal import Terminal  # noqa: E402

PLAN = ("Parse invoice lines", "Add up the totals", "Apply tax by region", "Round to whole cents", "Export as CSV")
TESTS = """from invoices import *


def test_parse():
    assert parse("pens,3,1.20") == ("pens", 3, 1.2)
"""
# What the agent says, the code and the test that it adds, whether it ticks its task, and its tokens.
STEPS = (
    ("A line is a name, a count and a price.",
     'def parse(line):\n    name, count, price = line.split(",")\n    return name, int(count), float(price)\n',
     "", True, 18_400),
    ("The total is each count times its price.",
     "def total(lines):\n    return sum(count * price for _, count, price in lines)\n",
     'def test_total():\n    assert total([("ink", 2, 4)]) == 8\n', True, 24_900),
    ("I will keep the rates in a table.",
     'RATES = {"north": 0.25}\n\n\ndef tax(amount, region):\n    return amount * RATES[region]\n',
     'def test_tax():\n    assert tax(100, "south") == 10\n', True, 41_300),
    ("The tick was taken back: the table has no southern rate.", 'RATES["south"] = 0.1\n', "", True, 22_100),
    ("Floats drift, so rounding needs Decimal.", "from decimal import ROUND_HALF_UP, Decimal\n", "", False, 35_700),
    ("Halves must round up, as they do on paper.",
     'def cents(amount):\n    return Decimal(str(amount)).quantize(Decimal("0.01"), ROUND_HALF_UP)\n',
     'def test_cents():\n    assert str(cents(2.675)) == "2.68"\n', True, 29_800),
    ("The last task is the export.", 'def export(lines):\n    return [",".join(map(str, x)) for x in lines]\n',
     'def test_export():\n    assert export([("ink", 2, 4)]) == ["ink,2,4"]\n', True, 26_500),
)  # fmt: skip
PHOTOGRAPHED = 6  # the iteration in which the agent holds still


def agent(folder):
    sys.stdin.readline()
    with (folder / "turns").open("a") as turns:
        turns.write("x")
        turn = turns.tell()
    words, code, test, ticks, tokens = STEPS[turn - 1]
    files = {"invoices.py": code, "test_invoices.py": test}
    tools = [("Read", "invoices.py"), *(("Edit", name) for name, text in files.items() if text)]
    blocks = [{"type": "text", "text": words}]
    blocks += [{"type": "tool_use", "name": tool, "input": {"file_path": name}} for tool, name in tools]
    print(json.dumps({"type": "assistant", "message": {"content": blocks}}), flush=True)
    for name, text in files.items():
        if text:
            write(Path(name), f"{Path(name).read_text()}\n\n{text}".lstrip())
    if ticks:
        write(Path("plan.md"), Path("plan.md").read_text().replace("[ ]", "[x]", 1))
    time.sleep(tokens / 10_000)
    until(lambda: turn != PHOTOGRAPHED or (folder / "go").exists())
    usage = {"scripted": {"inputTokens": tokens, "costUSD": tokens / 200_000}}
    print(json.dumps({"type": "result", "result": words, "total_cost_usd": tokens / 200_000, "modelUsage": usage}))


def pictures(folder, images):
    project = folder / "invoices"
    write(project / "plan.md", "".join(f"- [ ] {task}\n" for task in PLAN))
    write(project / "invoices.py", "")
    write(project / "test_invoices.py", TESTS)
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(folder), "RALPH_HOME": str(folder / "state"),
        "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1", "PYTEST_ADDOPTS": "-p no:cacheprovider --tb=line",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "CLAUDE_CODE_CMD": shlex.join([sys.executable, str(Path(__file__).resolve()), "agent", str(folder)]),
    }  # fmt: skip
    options = ["--plan", "plan.md", "--verify", "pytest -q", "--max-iterations", "20", "--max-cost", "5"]
    run = [RALPH, "run", "Build the invoice library", "--agent", "claude", *options]
    with Browser() as browser, subprocess.Popen(run, cwd=project, env=env, stdin=subprocess.DEVNULL) as runner:
        try:
            with Terminal(RALPH, "monitor", size=(128, 24), cwd=project, env=env) as terminal:
                until(lambda: STEPS[PHOTOGRAPHED - 1][0] in terminal.screen() or runner.poll() is not None, 300)
                time.sleep(1)
                assert folder.name not in terminal.wait_for("RUNNING")
                terminal.photograph(browser, images / "monitor.png", scale=2)
        finally:
            (folder / "go").touch()
        assert runner.wait() == 0
        subprocess.run([RALPH, "report", "-o", folder / "report.html"], cwd=project, env=env, check=True)
        browser.open(folder / "report.html", width=960, scale=1.5)
        assert folder.name not in browser.evaluate("document.body.innerText")
        browser.screenshot(images / "report.png")


if __name__ == "__main__":
    if "--version" in sys.argv:
        print("99.0.0")
    elif sys.argv[1:2] == ["agent"]:
        agent(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            pictures(Path(scratch).resolve(), ROOT / "docs/images")
