"""The text of the files that a new project starts with."""

from __future__ import annotations

import shlex
import textwrap

from ralph_hooks.core import rcfile
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import RC_FILE, SETTINGS
from ralph_hooks.core.text import decode, one_line
from ralph_hooks.setup.project.profile import Profile
from ralph_hooks.workspace import layout

GUIDE = layout.GUIDES[0]
SPECS = layout.GUIDES[1].rstrip("/")

# It has no task, not even one to get started: `ralph` refuses it, where a made-up task would end as done.
EMPTY_PLAN = f"""\
# Plan

<!--
Write one task a line, below this comment, each small enough for one sitting:

- [ ] Reject an empty name with a clear message

Or run `ralph import FILE`. To work from {layout.PROMPT} alone, delete this file.
-->
"""


def prompt(profile: Profile, goal: str) -> str:
    return f"""\
# {one_line(profile.name)}

{goal or "Build what the plan asks for."}

- Requirements are in {SPECS}/. Where the plan and the requirements differ, the requirements win.
- Search the code before you add to it: a part of your task may be there already.
- Finish the task in full, with tests. Leave no placeholder.
- When you find other work that is needed, add it to the plan as a new task.
- When you learn how to build, run or test this project, note it in {GUIDE}.
"""


def guide(profile: Profile) -> str:
    parts = [f"# How to work on {one_line(profile.name)}"]
    if profile.type:
        parts.append(f"Language: {one_line(profile.kind)}")
    if profile.build:
        parts += ["## Build", textwrap.indent(profile.build, "    ")]
    if profile.check:
        parts += ["## Test", textwrap.indent(profile.check, "    ")]
    else:
        parts += ["## Test", "There are no tests yet. Note their command here once there are."]
    return "\n\n".join(parts) + "\n"


def ralphrc(values: dict[str, str], install_tools: str = "") -> str:
    """Write the file for these settings, by name. It is read back, so that no value can turn into another."""
    wanted = {SETTINGS[name].key: value for name, value in values.items() if value}
    lines = ["# Ralph's settings for this project. Options and environment variables override them."]
    lines += [f"{key}={shlex.quote(value)}" for key, value in wanted.items()]
    if not values.get("verify"):
        lines += ["", "# The command that proves the work done:", f"# {SETTINGS['verify'].key}='make test'"]
    if install_tools and not values.get("allowed_tools"):
        proposal = f"# {SETTINGS['allowed_tools'].key}={shlex.quote(install_tools)}"
        lines += ["", "# Let the agent of `ralph run` install packages, which can run code as you:", proposal]
    if not values.get("confine"):
        comment = "# On Linux, run the agent and the checks in a sandbox, where every tool is allowed:"
        lines += ["", comment, f"# {SETTINGS['confine'].key}=true"]
    if not values.get("review"):
        lines += ["", "# Have a second agent compare the work with the task:", f"# {SETTINGS['review'].key}=true"]
    lines += ["", "# Limits of `ralph run`, with their defaults:"]
    for setting in (SETTINGS["max_iterations"], SETTINGS["calls"], SETTINGS["timeout"]):
        lines.append(f"# {setting.key}={setting.kind.show(setting.run_default or setting.default)}")
    text = "\n".join(lines) + "\n"
    entries = rcfile.parse(decode(text.encode(errors="replace")), {}).entries
    for key, value in wanted.items():
        if key not in entries or entries[key].value != value or "\0" in value:
            raise UsageError(f"{RC_FILE} cannot hold '{one_line(value, 60)}' as {key}. Use short, plain text.")
    return text
