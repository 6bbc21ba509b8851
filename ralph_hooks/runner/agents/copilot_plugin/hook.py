"""Copilot CLI runs this script before each shell command. If it fails, the command is denied."""

import json
import os
import sys

from ralph_hooks.runner.agents import shell_rules
from ralph_hooks.runner.agents.permissions import Grants, Tool


def main() -> None:
    prefixes, exact, tools, forbidden = json.loads(os.environ["RALPH_HOOK_GRANTS"])
    grants = Grants(prefixes, exact, [Tool(*tool) for tool in tools], forbidden)
    command = json.load(sys.stdin.buffer)["toolArgs"]["command"]
    if ruling := shell_rules.rule_on(command, grants):
        reason = "The commands that this run allows decide it."
        json.dump({"permissionDecision": ruling, "permissionDecisionReason": reason}, sys.stdout)


if __name__ == "__main__":
    main()
