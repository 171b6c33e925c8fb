"""Channel selection and permission checks for the messages that the bot posts in a club."""

import discord

from bot.interactions.context import InteractionContext
from bot.views.card import MarkdownError
from core.services.clubs.settings import ClubSettingsService


async def resolve_post_channel(ctx: InteractionContext) -> int:
    """Return the channel id for a new poll or night: the club's channel, or else the current one.

    Raise `MarkdownError` if the bot cannot post there.
    """
    interaction = ctx.interaction
    settings = await ClubSettingsService(ctx.resources).get_settings(ctx.requester.club_id)
    guild = interaction.guild
    if guild and (channel := guild.get_channel(settings.channel_id or 0)):
        require_access(channel.permissions_for(guild.me), channel.id)
        return channel.id
    channel_id, permissions = interaction.channel_id or 0, interaction.app_permissions
    if isinstance(interaction.channel, discord.Thread):
        await _require_thread_access(permissions, interaction.channel)
    else:
        require_access(permissions, channel_id)
    return channel_id


def require_access(permissions: discord.Permissions, channel_id: int) -> None:
    """Raise `MarkdownError` unless `permissions` include View Channel and Send Messages."""
    if not (permissions.view_channel and permissions.send_messages):
        raise _build_access_error(
            channel_id, "A manager can give me View Channel and Send Messages there"
        )


async def _require_thread_access(permissions: discord.Permissions, thread: discord.Thread) -> None:
    if not (permissions.view_channel and permissions.send_messages_in_threads):
        remedy = "A manager can give me View Channel and Send Messages in Threads there"
        raise _build_access_error(thread.id, remedy)
    if permissions.manage_threads:
        return
    if thread.locked:
        raise _build_access_error(thread.id, "A manager can unlock that thread")
    if thread.is_private():
        try:
            await thread.fetch_member(thread.guild.me.id)
        except discord.NotFound, discord.Forbidden:
            remedy = "Mention me in this private thread to add me to it"
            raise _build_access_error(thread.id, remedy) from None


def _build_access_error(channel_id: int, remedy: str) -> MarkdownError:
    """Return the error for a channel in which the bot cannot post.

    It uses a mention, because Discord hides the name of a channel that the bot cannot view.
    """
    return MarkdownError(
        f"I cannot post in <#{channel_id}>. {remedy}, or choose another channel in `/settings`."
    )
