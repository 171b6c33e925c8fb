from discord import app_commands


async def test_help_lists_every_command_with_its_description(env, ann):
    @app_commands.command(description="Order a snack")
    async def popcorn(interaction): ...

    env.bot.tree.add_command(popcorn)
    card = await ann.slash("help")

    assert "`/popcorn` Order a snack" in card
    missing_commands = [c.name for c in env.bot.tree.get_commands() if f"`/{c.name}` " not in card]
    assert missing_commands == ["help"]
