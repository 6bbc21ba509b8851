"""Command-line options that are made from the settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from ralph_hooks.cli.common import F
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import SETTINGS, Setting


def setting_options(settings: Iterable[Setting[Any]], defaults: bool = True) -> Callable[[F], F]:
    """Add an option for each setting. Read them back with `given_settings`."""
    offered = [setting for setting in settings if setting.option]

    def decorate(function: F) -> F:
        for setting in reversed(offered):  # decorators apply from the last to the first
            function = _option(setting, defaults)(function)
        return function

    return decorate


def _option(setting: Setting[Any], show_default: bool) -> Callable[[F], F]:
    names = [setting.option]
    if setting.negation:
        names = [f"{setting.option}/{setting.negation}"]
    if setting.short:
        names.append(setting.short)

    text = setting.help
    default = setting.default if setting.run_default is None else setting.run_default
    if default and show_default:
        text += f"  [default: {setting.kind.show(default)}]"

    if setting.is_switch:
        return click.option(*names, setting.name, help=text, is_flag=True)
    metavar = setting.kind.metavar
    return click.option(*names, setting.name, help=text, metavar=metavar, multiple=True, callback=_require_values)


def _require_values(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """Refuse an option in a value's place. `--model $UNSET --confine` would otherwise run unconfined."""
    names = {name for each in context.command.params for name in (*each.opts, *each.secondary_opts)}
    for value in values:
        if value.startswith("--") and value in names:
            raise UsageError(f"{option.opts[0]} needs a value, but the option {value} follows it. Give it one.")
    return values


class Typed(NamedTuple):
    """The settings that were typed on the command line."""

    values: dict[str, Any]
    mistakes: list[UsageError]  # for those that are not in `values`


def read_typed(options: dict[str, Any]) -> Typed:
    context = click.get_current_context()
    typed = Typed({}, [])
    for name, text in options.items():
        if context.get_parameter_source(name) == ParameterSource.COMMANDLINE:
            try:
                typed.values[name] = _parse(SETTINGS[name], text)
            except UsageError as error:
                typed.mistakes.append(error)
    return typed


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Parse the settings that were typed on the command line, and refuse the first that is wrong."""
    typed = read_typed(options)
    if typed.mistakes:
        raise typed.mistakes[0]
    return typed.values


def _parse(setting: Setting[Any], typed: Any) -> Any:
    """Parse one option. When it is repeated, a list gets every value, and any other setting gets the last."""
    if setting.is_switch:
        return typed
    values = [setting.parse(text) for text in typed]
    if isinstance(values[0], list):
        return [item for value in values for item in value]
    return values[-1]
