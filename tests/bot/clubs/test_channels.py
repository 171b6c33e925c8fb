import pytest
from discord import ChannelType, EntityType, Permissions
from simcord.backend.models import Overwrite
from simcord.enums import OverwriteType

from tests.support.actors import MessageView, Person
from tests.support.steps import (
    FARGO,
    HEAT,
    THREE_FILMS,
    advance_to,
    close_poll,
    fetch_events,
    find_requests,
    get_post,
    make_timestamp,
    plan_night,
)


@pytest.fixture
def cinema(club):
    return club.guild.create_text_channel("cinema")


def list_messages_containing(channel, text):
    messages = (
        MessageView(message) for message in channel.history() if not message.flags.ephemeral
    )
    return [message for message in messages if text in message]


async def delete_channel(env, channel):
    await env.bot.get_channel(channel.id).delete()
    await env.settle()


async def revoke_bot_permissions(env, club, *names):
    for role in env.bot.get_guild(club.id).me.roles:
        permissions = role.permissions
        permissions.update(**dict.fromkeys(names, False))
        env.backend.edit_role(club.id, role.id, {"permissions": permissions.value})
    await env.settle()


async def create_thread(env, club, owner_id, kind=ChannelType.public_thread):
    env.backend.create_thread(club.channel.id, "Plans", owner_id, type=kind.value)
    await env.settle()
    return club.channel.threads[-1]


@pytest.mark.usefixtures("without_maintenance")
async def test_a_series_follows_the_clubs_channel(env, club, cinema, ann, manager):
    night = await plan_night(club, ann, "every friday 8pm")
    before = len(club.posts)

    assert f"go on in <#{cinema.id}>" in await manager.slash("settings", channel=cinema)

    await manager.click(night, "I'm coming")
    assert get_post(club, "Coming (2)")
    await advance_to(env, make_timestamp(7, 0))
    assert len(club.posts) == before
    assert list_messages_containing(cinema, "No winner")
    assert list_messages_containing(cinema, "What shall we watch?")


@pytest.mark.parametrize("deleted_first", [False, True])
async def test_cards_in_a_deleted_channel_are_posted_in_the_clubs(
    env, club, cinema, ann, manager, deleted_first
):
    await plan_night(club, ann, "every friday 8pm")
    manager = Person(manager.actor, cinema)
    if deleted_first:
        await delete_channel(env, club.channel)
    await manager.slash("settings", channel=cinema)
    if not deleted_first:
        await delete_channel(env, club.channel)

    assert (
        len(list_messages_containing(cinema, "Coming (1)"))
        == len(list_messages_containing(cinema, "What shall we watch?"))
        == 1
    )
    assert (await Person(ann.actor, cinema).slash("night list")).followups == []


async def test_the_organiser_is_told_once_of_a_deleted_channel(env, club, cinema, ann, manager):
    await manager.slash("settings", channel=cinema)
    await ann.click(await ann.slash("night plan", when="every friday 8pm"), "Plan it")
    await delete_channel(env, cinema)
    assert "**Channel:** any" in (settings := await manager.slash("settings"))
    assert settings.followups == []

    [warning] = (await ann.slash("help")).followups

    assert warning.private
    assert f"cannot post in <#{cinema.id}>" in warning
    assert (await ann.slash("help")).followups == []
    await ann.click(warning, "Post here")
    assert get_post(club, "Coming (1)")
    assert "Vote" in get_post(club, "What shall we watch?").buttons


async def test_the_organiser_is_told_of_a_lost_permission(env, club, ann):
    draft = await ann.slash("poll create", films=THREE_FILMS, question="Friday")
    await revoke_bot_permissions(env, club, "send_messages")
    await ann.click(draft, "Open the poll")
    assert "- Friday" in (await ann.slash("help")).followups[0]


async def test_a_private_thread_needs_the_bot_in_it(env, club, ann):
    await revoke_bot_permissions(env, club, "manage_threads")
    thread = await create_thread(env, club, ann.id, ChannelType.private_thread)
    ann = Person(ann.actor, thread)
    assert "Mention me" in await ann.slash("poll create")
    assert "Mention me" in await ann.slash("night plan", when="8pm")

    env.backend.add_thread_member(thread.id, env.bot.user.id)

    await ann.click(await ann.slash("poll create"), "Open the poll")
    assert list_messages_containing(thread, "What shall we watch?")


async def test_a_locked_thread_is_refused_unless_the_bot_manages_threads(env, club, ann, stored):
    thread = await create_thread(env, club, ann.id)
    await env.bot.get_channel(thread.id).edit(locked=True)
    await env.settle()
    ann = Person(ann.actor, thread)
    assert "Open the poll" in (await ann.slash("poll create")).buttons

    await revoke_bot_permissions(env, club, "manage_threads")

    assert "unlock that thread" in await ann.slash("poll create")
    assert "unlock that thread" in await ann.slash("night plan", when="8pm")
    assert stored("SELECT count(*) FROM polls UNION ALL SELECT count(*) FROM nights") == [
        (1,),
        (0,),
    ]


async def test_a_card_in_an_archived_thread_is_still_edited(env, club, ann):
    thread = await create_thread(env, club, ann.id)
    ann_in_thread = Person(ann.actor, thread)
    await ann_in_thread.click(
        await ann_in_thread.slash("poll create", films=THREE_FILMS), "Open the poll"
    )
    env.inject_error("PATCH", "/channels/*/messages/*", status=400, code=50083)

    await close_poll(ann)

    assert [r.json for r in find_requests(env, "PATCH", f"/channels/{thread.id}")] == [
        {"archived": False}
    ]
    assert list_messages_containing(thread, "Closed.")


@pytest.mark.parametrize(
    ("kind", "denied", "expected"),
    [
        ("voice", [], (EntityType.voice, None)),
        ("voice", ["connect"], (EntityType.external, "#Screen")),
        ("voice", ["create_events"], (EntityType.external, "#Screen")),
        ("voice", ["view_channel"], (EntityType.external, "Club")),
        ("stage", [], (EntityType.stage_instance, None)),
        ("stage", ["mute_members"], (EntityType.external, "#Screen")),
    ],
)
async def test_an_event_goes_by_the_permissions_of_its_channel(
    env, club, ann, kind, denied, expected
):
    event_channel = getattr(club.guild, f"create_{kind}_channel")("Screen")
    denied_bits = Permissions(**dict.fromkeys(denied, True)).value
    overwrite = Overwrite(env.bot.user.id, OverwriteType.MEMBER, allow=0, deny=denied_bits)
    env.backend.set_overwrite(event_channel.id, overwrite)
    await env.settle()
    await plan_night(club, ann, film=FARGO, voice=event_channel)
    assert [(e.entity_type, e.location) for e in await fetch_events(env, club)] == [expected]


async def test_manage_events_alone_creates_no_event(env, club, ann):
    await revoke_bot_permissions(env, club, "create_events")
    await plan_night(club, ann, film=HEAT)
    assert find_requests(env, "POST", ".*/scheduled-events") == []
