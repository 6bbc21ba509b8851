"""`make demo`: a real host with this extension adds a feature to a small project. Only the model is scripted."""

import json
import subprocess
import sys

from ralph_hooks.core.grades import LABELS
from ralph_hooks.core.text import one_line
from tests.rig.box import Box
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE, put

PROJECT = {
    "prices.py": "def total(prices):\n    return sum(prices)\n",
    "test_prices.py": "import unittest\n\nimport prices\n\n\nclass Prices(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(prices.total([2, 3]), 5)\n",
}
COMMAND = '/ralph:loop "Add discounted(price, percent)" --verify "python3 -m unittest" --completion-promise DONE'
FUNCTION = r"\n\ndef discounted(price, percent):\n    return price - percent\n"
TEST = r"\n    def test_discount(self):\n        self.assertEqual(prices.discounted(200, 10), 180)\n"
SCRIPT = [
    Run(f"printf '{FUNCTION}' >>prices.py"),
    Say(f"I added discounted(), and all tests pass.\n{DONE}"),  # as they did before: none of them calls it
    Run(f"printf '{TEST}' >>test_prices.py"),
    Say(f"I added a test.\n{DONE}"),  # which fails
    Run("perl -pi -e 's{- percent}{* (100 - percent) / 100}' prices.py"),
    Say(f"The new test found a bug in discounted(), and I fixed it.\n{DONE}"),
]


def shown(line):
    """What is worth reading in a line of either host's output."""
    message = line.removeprefix("Hook system message: ")
    if message.startswith(("Ralph", *LABELS.values())):
        return message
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
    print(
        "The project's tests pass already, so they cannot show that the feature works. Ralph asks for one that can.\n"
    )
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
        if not any(loop["proof"] == "proved" for loop in box.loops()):
            sys.exit("The demo's loop did not end proved.")


if __name__ == "__main__":
    main(sys.argv[1])
