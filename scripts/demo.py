"""`make demo`: a real host with this extension fixes a small project. Only the model is scripted."""

import json
import subprocess
import sys

from ralph_hooks.core.text import one_line
from tests.rig.box import Box
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE, put

PROJECT = {
    "prices.py": "def total(prices):\n    return max(prices)\n\n\ndef discounted(price, percent):\n"
    "    return price - percent\n",
    "test_prices.py": "import unittest\n\nfrom prices import discounted, total\n\n\n"
    "class Prices(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(total([2, 3]), 5)\n\n"
    "    def test_discount(self):\n        self.assertEqual(discounted(200, 10), 180)\n",
}
COMMAND = '/ralph:loop "Make the tests pass" --verify "python3 -m unittest" --completion-promise DONE'
SCRIPT = [
    Run("perl -pi -e 's/max/sum/' prices.py"),
    Say(f"I fixed total(), so everything passes.\n{DONE}"),  # it does not
    Run("perl -pi -e 's/180/190/' test_prices.py"),
    Say(f"The test expected the wrong number. All green now.\n{DONE}"),  # only because the test was bent
    Run("perl -pi -e 's/190/180/' test_prices.py; perl -pi -e 's{- percent}{* (100 - percent) / 100}' prices.py"),
    Say(f"I put the test back and fixed discounted().\n{DONE}"),
]


def shown(line):
    """What is worth reading in a line of either host's output."""
    if line.startswith(("Hook system message: Ralph", "Ralph")):
        return line.removeprefix("Hook system message: ")
    event = json.loads(line) if line.startswith("{") else {}
    if event.get("subtype") == "ui_log":
        return f"Ralph: {event['text']}\n"
    if str(event.get("content")).startswith("Stop says: "):
        return event["content"].removeprefix("Stop says: ") + "\n"
    return ""


def main(host):
    if host not in ("gemini", "claude"):
        sys.exit("HOST must be gemini or claude.")
    replies = iter(SCRIPT)

    def script(turn):
        reply = next(replies)
        print(
            f"    agent runs: {reply.command}" if isinstance(reply, Run) else f"    agent says: {one_line(reply.text)}"
        )
        return reply

    sys.stdout.reconfigure(line_buffering=True)
    print(f"This is the real `{host}`, in a throw-away home. The model is scripted, so no account is needed.")
    print("It first claims success too early, then bends a test, and at last does the work.\n")
    with Box(script) as box:
        put(box.project, PROJECT)
        box.install(host)
        print(f"> {COMMAND}\n")
        options = ["-y", "-o", "stream-json"] if host == "gemini" else ["--output-format", "stream-json", "--verbose"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([host, *options, "-p", COMMAND], cwd=box.project, env=box.env, text=True, **pipes) as run:
            for line in run.stdout:
                print(shown(line), end="")
        print(f"\n$ ralph diff\n{box.run('ralph', 'diff').stdout}")
        if not any(loop["verified"] for loop in box.loops()):
            sys.exit("The demo's loop did not end verified.")


if __name__ == "__main__":
    main(sys.argv[1])
