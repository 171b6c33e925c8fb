"""Exactly-once message delivery that survives a crash at any point, and later message edits."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime

import discord

from bot.views.card import Card
from core.models.jobs import Job
from core.runtime.job_queue import JobQueue

MAX_CLOCK_SKEW_SECONDS = 120
"""The assumed maximum by which this host's clock is ahead of Discord's."""

MAX_SEARCHED_MESSAGES = 300
"""The maximum number of messages to search for the result of an unrecorded attempt."""

UNKNOWN_CHANNEL, THREAD_ARCHIVED = 10003, 50083


async def deliver_message(
    bot: discord.Client,
    job_queue: JobQueue,
    job: Job,
    render: Callable[[bool], Awaitable[Card | None]],
) -> int | None:
    """Send or edit the message of `job` and return its id, or None if `render` returns None.

    `render` receives whether attachments are allowed. Delivery is retried once after unarchiving
    a thread, or without attachments if Discord denies permission for a card that has them.
    """
    if (card := await render(True)) is None:
        return None
    try:
        return await _send_or_edit_message(bot, job_queue, job, card)
    except discord.HTTPException as error:
        if error.code == THREAD_ARCHIVED:
            await _unarchive_thread(bot, job.queue_key)
            card = await render(True)
        elif isinstance(error, discord.Forbidden) and card.files:
            card = await render(False)
        else:
            raise
    return await _send_or_edit_message(bot, job_queue, job, card) if card else None


def is_channel_inaccessible(error: Exception) -> bool:
    """Return True if `error` means that the channel is deleted, locked or forbidden to the bot."""
    return isinstance(error, discord.Forbidden) or is_channel_deleted(error)


def is_channel_deleted(error: Exception) -> bool:
    return isinstance(error, discord.NotFound) and error.code == UNKNOWN_CHANNEL


async def _unarchive_thread(bot: discord.Client, thread_id: int) -> None:
    """Unarchive the thread. Discord does so for a new message, but rejects an edit instead."""
    thread = await bot.fetch_channel(thread_id)
    if isinstance(thread, discord.Thread):
        await thread.edit(archived=False)


async def _send_or_edit_message(
    bot: discord.Client, job_queue: JobQueue, job: Job, card: Card
) -> int:
    channel = bot.get_partial_messageable(job.queue_key)
    card.container.id = _compute_container_id(job)
    if message_id := job.discord_object_id or await _find_delivered_message(bot, channel, job):
        await channel.get_partial_message(message_id).edit(
            view=card, attachments=card.files, allowed_mentions=discord.AllowedMentions.none()
        )
        return message_id
    await job_queue.mark_attempted(job)
    # For a few minutes, Discord deduplicates by nonce and returns the original message.
    nonce = f"{job.id}.{job.queue_key}"[:25]
    message = await channel.send(
        view=card, files=card.files, allowed_mentions=card.pings, nonce=nonce
    )
    return message.id


async def _find_delivered_message(
    bot: discord.Client, channel: discord.PartialMessageable, job: Job
) -> int | None:
    """Return the id of the message sent by an unrecorded earlier attempt, or None if not found."""
    if job.attempted_at is None:
        return None
    since = datetime.fromtimestamp(job.attempted_at - MAX_CLOCK_SKEW_SECONDS, UTC)
    with suppress(discord.Forbidden):
        async for message in channel.history(after=since, limit=MAX_SEARCHED_MESSAGES):
            container_ids = [
                component.id
                for component in message.components
                if isinstance(component, discord.Container)
            ]
            if message.author == bot.user and container_ids == [_compute_container_id(job)]:
                return message.id
    return None


def _compute_container_id(job: Job) -> int:
    """Return the invisible component id that links a message to `job`.

    It is at least 1000, to avoid the ids that Discord assigns by counting from 1.
    """
    return 1000 + job.id % 2_000_000_000
