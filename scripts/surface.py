"""Prints the public surface of the Ralph in the current folder, one fact a line.

It is also run on saved releases, so it may use only what they have too.
"""

import json
import re
from pathlib import Path

import click

from ralph_hooks import cli
from ralph_hooks.core import errors
from ralph_hooks.core.model import EXIT_CODES
from ralph_hooks.core.settings import SETTINGS


def commands(command, path):
    yield f"command {path}"
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for place, argument in enumerate(arguments, 1):
        yield f"argument {path} {place}"
        if not argument.required:
            yield f"argument {path} {place} is optional"
    for parameter in command.params:
        if parameter in arguments:
            continue
        value = "" if parameter.is_flag else " VALUE"
        for flag in (*parameter.opts, *parameter.secondary_opts):
            yield f"flag {path} {flag}{value}"
            if parameter.multiple:
                yield f"flag {path} {flag} repeats"
            for choice in getattr(parameter.type, "choices", ()):
                yield f"flag {path} {flag} {choice}"
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), f"{path} {name}")


def programs():
    for name in re.findall(r'(?m)^(ralph[\w-]*) = "ralph_hooks\.', Path("pyproject.toml").read_text("utf-8")):
        yield f"program {name}"
    for host, files in (("gemini", "commands/ralph/*.toml"), ("claude", "claude/commands/*.md")):
        for file in Path().glob(files):
            yield f"command {host} /ralph:{file.stem}"


def settings():
    for setting in SETTINGS.values():
        yield f"default {setting.name} {json.dumps(setting.default)}"
        if setting.run_default is not None:
            yield f"default {setting.name} {json.dumps(setting.run_default)} in a run"
        if setting.key:
            yield f"key {setting.key} sets {setting.name}"
        if setting.scope == "loop":
            for flag in filter(None, (setting.option, setting.short, setting.negation)):
                yield f"flag /ralph:loop {flag}"
                if setting.resumable:
                    yield f"flag /ralph:resume {flag}"


def exit_codes():
    for state, code in EXIT_CODES.items():
        yield f"exit {code} {state}"
    for error in (errors.RalphError, errors.UsageError, errors.BreakerOpen):
        yield f"exit {error.exit_code} {error.__name__}"


def fields(schema, path, definitions, inside=()):
    """Describe a JSON value and all that is in it. `inside` names the definitions above it, which may recur."""
    kinds = []
    for each in schema.get("anyOf", [schema]):
        name = each.get("$ref", "").rpartition("/")[2]
        each = definitions.get(name, each)
        kinds.append(each.get("type", "any"))
        if name in inside:
            continue
        below = (*inside, name) if name else inside
        for value in each.get("enum", ()):
            yield f"json {path} may be {json.dumps(value)}"
        for field, inner in each.get("properties", {}).items():
            yield from fields(inner, f"{path}.{field}", definitions, below)
        if "items" in each:
            yield from fields(each["items"], f"{path}[]", definitions, below)
    yield f"json {path} is {' or '.join(sorted(kinds))}"


def outputs():
    for file in Path("docs/schemas").glob("*.json"):
        schema = json.loads(file.read_text("utf-8"))
        yield from fields(schema, file.stem, schema.get("$defs", {}))


if __name__ == "__main__":
    print("\n".join(sorted({*commands(cli.ralph, "ralph"), *programs(), *settings(), *exit_codes(), *outputs()})))
