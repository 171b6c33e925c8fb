"""A decorator that adds a reusable set of options to several slash commands."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from discord import app_commands
from discord.app_commands import Choice


class Option(NamedTuple):
    """The type annotation, description and choices of one optional slash command option."""

    type: object
    help: str
    choices: list[Choice[Any]] | None = None


def add_options[F: Callable[..., Any]](options: Mapping[str, Option]) -> Callable[[F], F]:
    """Return a decorator that replaces `**kwargs` in a command's signature with `options`.

    discord.py builds a command from its signature. The options are inserted before the command's
    own keyword-only parameters, and an omitted option is passed as None.
    """

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        *own_parameters, var_keyword = signature.parameters.values()
        shared_parameters = []
        for name, option in options.items():
            shared_parameters.append(
                inspect.Parameter(
                    name, var_keyword.KEYWORD_ONLY, default=None, annotation=option.type
                )
            )
            app_commands.describe(**{name: option.help})(command)
            if option.choices:
                app_commands.choices(**{name: option.choices})(command)
        parameters = sorted(
            [*shared_parameters, *own_parameters], key=lambda parameter: parameter.kind
        )
        command.__dict__["__signature__"] = signature.replace(parameters=parameters)
        return command

    return decorate
