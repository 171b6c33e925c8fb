"""Synchronization of a Discord scheduled event with its night."""

from datetime import UTC, datetime
from typing import Any

import discord
from discord import ChannelType, EntityType, EventStatus

from bot.views.nights.nights import format_event_description, format_event_name
from core.models.jobs import Job
from core.models.nights import BEFORE_FILM_END_STATES, UPCOMING_STATES, Night, NightState
from core.runtime.job_queue import JobQueue

_VOICE_EVENT_PERMISSIONS = discord.Permissions(create_events=True, view_channel=True, connect=True)
_STAGE_EVENT_PERMISSIONS = discord.Permissions(
    create_events=True,
    view_channel=True,
    manage_channels=True,
    mute_members=True,
    move_members=True,
)
_EVENT_TYPES_BY_CHANNEL = {
    ChannelType.voice: (EntityType.voice, _VOICE_EVENT_PERMISSIONS),
    ChannelType.stage_voice: (EntityType.stage_instance, _STAGE_EVENT_PERMISSIONS),
}
"""The event type for each channel type, and the permissions needed to create such an event."""


async def sync_event(
    bot: discord.Client, job_queue: JobQueue, job: Job, night: Night
) -> int | None:
    """Create or update the scheduled event of `night`. Return its id, or None if there is none.

    If an earlier attempt's result was not recorded, look for its event before creating another.
    """
    await bot.wait_until_ready()
    if (guild := bot.get_guild(night.club_id)) is None:
        return None
    if job.discord_object_id:
        event = await guild.fetch_scheduled_event(job.discord_object_id, with_counts=False)
        if not _has_begun_before_postponement(event, night):
            await _update_event(event, guild, night)
            return event.id
        if event.status is EventStatus.active:
            await event.end()
    if job.attempted_at is not None:
        for event in await guild.fetch_scheduled_events(with_counts=False):
            if _is_event_of_night(event, guild, night) and not _has_begun_before_postponement(
                event, night
            ):
                await _update_event(event, guild, night)
                return event.id
    fields = _build_event_fields(guild, night)
    can_create = "channel" in fields or guild.me.guild_permissions.create_events
    if (
        not can_create
        or night.state not in UPCOMING_STATES
        or _get_start_datetime(night) <= discord.utils.utcnow()
    ):
        return None
    await job_queue.mark_attempted(job)
    privacy = discord.PrivacyLevel.guild_only
    event = await guild.create_scheduled_event(**fields, privacy_level=privacy)
    return int(event.id)


async def _update_event(event: discord.ScheduledEvent, guild: discord.Guild, night: Night) -> None:
    # Discord starts and ends only external events automatically, not those in a voice channel.
    needs_starting = event.entity_type is not EntityType.external
    if event.status is EventStatus.scheduled:
        if night.state in UPCOMING_STATES:
            fields = _build_event_fields(guild, night)
            compared_fields = ("name", "start_time", "end_time", "channel", "location")
            if any(getattr(event, name) != fields.get(name) for name in compared_fields):
                await event.edit(**fields)
        elif night.state is not NightState.SHOWING:
            await event.cancel()
        elif needs_starting:
            await event.start()
    elif event.status is EventStatus.active and night.state not in BEFORE_FILM_END_STATES:
        await event.end()


def _build_event_fields(guild: discord.Guild, night: Night) -> dict[str, Any]:
    return {
        "name": format_event_name(night),
        "description": format_event_description(night),
        "start_time": _get_start_datetime(night),
        "end_time": datetime.fromtimestamp(night.ends_at, UTC),
        **_build_location_fields(guild, night.plan.venue_id or night.channel_id),
    }


def _build_location_fields(guild: discord.Guild, channel_id: int) -> dict[str, Any]:
    """Return the fields that place the event in `channel_id`, if the bot has permission.

    Otherwise return an external location with the channel's name, or else the server's name.
    """
    location = guild.name
    if channel := guild.get_channel_or_thread(channel_id):
        permissions = channel.permissions_for(guild.me)
        if channel.type in _EVENT_TYPES_BY_CHANNEL:
            entity_type, required_permissions = _EVENT_TYPES_BY_CHANNEL[channel.type]
            if permissions >= required_permissions:
                return {"entity_type": entity_type, "channel": channel}
        if permissions.view_channel:  # Discord may hide the name of an unviewable channel.
            location = f"#{channel.name}"[:100]
    return {"entity_type": EntityType.external, "location": location}


def _is_event_of_night(event: discord.ScheduledEvent, guild: discord.Guild, night: Night) -> bool:
    return event.creator_id == guild.me.id and event.description == format_event_description(night)


def _has_begun_before_postponement(event: discord.ScheduledEvent, night: Night) -> bool:
    """Return True if `event` has started or completed but `night` was moved to a later time.

    Such an event cannot be rescheduled, so the night needs a new one.
    """
    has_begun = event.status in (EventStatus.active, EventStatus.completed)
    return (
        has_begun
        and night.state in UPCOMING_STATES
        and event.start_time != _get_start_datetime(night)
    )


def _get_start_datetime(night: Night) -> datetime:
    return datetime.fromtimestamp(night.starts_at, UTC)
