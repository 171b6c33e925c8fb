"""Onboarding: the welcome message, the first steps in /help, and the notification role."""

import discord
import pytest

from core.errors import ErrorCode
from tests.support.actors import MessageView, Person
from tests.support.steps import (
    ALIEN,
    DAY,
    cast_vote,
    close_poll,
    list_mentioned_roles,
    open_poll,
    plan_night,
)


async def create_guild_with_closed_channel(env):
    """Create a guild whose first channel the bot has no permission to use."""
    guild = env.create_guild("New")
    deny_overwrite = discord.PermissionOverwrite(send_messages=False)
    rules = guild.create_text_channel("rules", overwrites={guild.default_role: deny_overwrite})
    general = guild.create_text_channel("general")
    await env.settle()
    return guild, rules, general


async def test_a_new_server_is_welcomed_once_and_set_up_from_there(env, restart, stored):
    guild, rules, general = await create_guild_with_closed_channel(env)
    await restart()
    await restart()
    assert rules.history() == []
    [card] = map(MessageView, general.history())
    role = guild.create_role("Manager", permissions=discord.Permissions(manage_guild=True))
    manager = Person(guild.add_member(env.create_user("Manager"), roles=[role]), general)
    ann = Person(guild.add_member(env.create_user("Ann")), general)

    assert (await ann.click(card, "Set up the club")).error_code is ErrorCode.PERMISSION_DENIED
    assert "Haven't seen" in (await ann.click(card, "Quick rate")).buttons
    assert "Bring your ratings" in await ann.click(card, "Import")
    setup = await manager.click(card, "Set up the club")
    setup = await manager.submit(await manager.click(setup, "Set the time zone"), zone="Paris")
    assert "where it is 01:00" in setup
    assert (await manager.pick(setup, rules)).error_code is ErrorCode.BOT_PERMISSION_MISSING
    setup = await manager.pick(setup, general)
    draft = await manager.submit(await manager.click(setup, "Plan a night"), when="friday 8pm")
    await manager.click(draft, "Plan it")
    assert stored("SELECT channel_id, plan ->> 'time_zone' FROM nights") == [
        (general.id, "Europe/Paris")
    ]


async def test_help_starts_from_what_is_not_done(club, ann, manager, monkeypatch):
    monkeypatch.setattr("bot.views.clubs.help.ONBOARDING_RATING_COUNT", 1)
    assert (await manager.slash("help")).buttons == ["Set up", "Quick rate", "Import", "Recommend"]
    await plan_night(club, manager)
    await manager.rate(ALIEN, 4)
    card = await manager.slash("help")
    assert card.buttons == ["Recommend"]
    assert "Put a film forward for the club with" in card
    await manager.slash("nominate", film=ALIEN)
    assert "Put a film forward for the club with" not in await manager.slash("help")


@pytest.fixture
async def role(club, manager):
    role = club.guild.create_role("Film fans", mentionable=True)
    assert "Saved" in await manager.slash("settings", notify_role=role)
    return role


async def test_only_a_new_poll_or_night_pings_the_role(env, club, ann, role, downtime):
    mention = f"<@&{role.id}>"
    poll = await open_poll(club, ann, question=mention)
    assert [[*map(int, ids)] for ids in list_mentioned_roles(env)] == [[role.id]]
    await cast_vote(ann, poll, "Alien")
    await ann.rate(ALIEN, 4, note=mention)
    await ann.slash("nominate", film="Jaws", pitch=mention)
    await close_poll(ann)
    assert len(list_mentioned_roles(env)) == 1

    await plan_night(club, ann)  # Planning the night also opens its poll.
    assert len(list_mentioned_roles(env)) == 2
    assert mention in await plan_night(club, ann, "next friday 8pm", poll_opens="2 days")
    assert len(list_mentioned_roles(env)) == 3
    await downtime(7 * DAY)
    assert len(list_mentioned_roles(env)) == 4


async def test_a_role_that_cannot_be_notified_is_refused(club, manager):
    error_reply = await manager.slash("settings", notify_role=club.guild.default_role)
    assert error_reply.error_code is ErrorCode.INVALID_OPTION
