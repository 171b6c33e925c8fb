"""Every boolean option and choice of every command, run on a nearly empty database."""

import pytest
from discord import AppCommandOptionType
from discord.app_commands import Command

from tests.support.steps import ALIEN, HEAT

REQUIRED_OPTION_VALUES = {"film": HEAT, "stars": 4, "when": "friday 8pm"}
NO_MATCH_OPTIONS = {"years": "1850-1851"}


def iter_option_combinations(command):
    names = {parameter.display_name for parameter in command.parameters}
    required = {parameter.display_name for parameter in command.parameters if parameter.required}
    if required - REQUIRED_OPTION_VALUES.keys():
        return
    variants = [{}]
    for parameter in command.parameters:
        is_boolean = parameter.type is AppCommandOptionType.boolean
        values = [not parameter.default] if is_boolean else [c.value for c in parameter.choices]
        if not parameter.required:
            variants += [{parameter.display_name: value} for value in values[:6]]
    for variant in variants:
        yield {name: REQUIRED_OPTION_VALUES[name] for name in required} | variant
        if "years" in names:
            yield (
                {name: REQUIRED_OPTION_VALUES[name] for name in required}
                | variant
                | NO_MATCH_OPTIONS
            )


@pytest.mark.parametrize("has_ratings", [False, True])
async def test_no_option_fails_for_want_of_data(simcord_bot, manager, bob, has_ratings):
    if has_ratings:
        await manager.rate(ALIEN, 5)
        await bob.rate(ALIEN, 2)
    commands = [
        tree_command
        for tree_command in simcord_bot.tree.walk_commands()
        if isinstance(tree_command, Command)
    ]
    # This runs last, so that the other commands see a club without ratings.
    commands.sort(key=lambda command: command.qualified_name == "rate")
    invocations = [
        (tree_command.qualified_name, options)
        for tree_command in commands
        for options in iter_option_combinations(tree_command)
    ]
    assert ("together", {"watchlists": True}) in invocations
    for name, options in invocations:
        assert "Something went wrong" not in await manager.slash(name, **options), (name, options)
