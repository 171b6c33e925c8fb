"""Delivery of deferred public replies, and the content of refusals."""

import asyncio

import pytest
from discord import ChannelType

from bot.interactions import routing
from core.errors import ErrorCode
from tests.support.actors import MessageView, Person

POSTED_NOTICE = "Posted in the channel."


@pytest.fixture
def slow(env, monkeypatch):
    contexts = env.bot.resources.contexts
    get_context = contexts.get_context

    async def get_context_slowly(requester):
        await asyncio.sleep(0.02)
        return await get_context(requester)

    monkeypatch.setattr(contexts, "get_context", get_context_slowly)
    monkeypatch.setattr(routing, "DEFER_AFTER_SECONDS", 0.001)


async def test_a_slow_answer_in_a_thread_is_a_message_of_its_own(env, club, ann, slow):
    env.backend.create_thread(club.channel.id, "Talk", ann.id, type=ChannelType.public_thread.value)
    await env.settle()
    thread = club.channel.threads[-1]

    placeholder = await Person(ann.actor, thread).slash("rate", film="Heat (1995)", stars=4)

    assert (placeholder.message.content, placeholder.followups) == (POSTED_NOTICE, [])
    assert ["rated it" in MessageView(m) for m in thread.history() if not m.flags.ephemeral] == [
        True
    ]
    *_, post_request, edit_request = env.http_requests
    assert (post_request.path, edit_request.method) == (f"/channels/{thread.id}/messages", "PATCH")


async def test_a_slow_answer_is_a_follow_up_where_the_bot_may_not_post(env, club, ann, slow):
    for role in env.bot.get_guild(club.id).me.roles:
        permissions = role.permissions
        permissions.send_messages = False
        env.backend.edit_role(club.id, role.id, {"permissions": permissions.value})
    await env.settle()

    placeholder = await ann.slash("rate", film="Heat (1995)", stars=4)

    [reply] = placeholder.followups
    assert (placeholder.message.content, reply.private) == (POSTED_NOTICE, False)
    assert "rated it" in reply


async def test_a_refusal_does_not_offer_another_film(ann):
    assert "Wrong film?" in (await ann.slash("nominate", film="Fargo")).buttons
    error_reply = await ann.slash("nominate", film="Fargo")
    assert error_reply.error_code is ErrorCode.DUPLICATE_FILM
    assert error_reply.buttons == []
