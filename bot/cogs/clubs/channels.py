"""Detection of deleted channels, and warnings to members whose polls or nights were in them."""

import logging

import aiohttp
import discord

from bot.actions.clubs import MovePostsHere
from bot.interactions.club_access import resolve_post_channel
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.card import build_notice_card
from bot.views.clubs.channels import build_lost_channel_card
from core.services.clubs.channels import ChannelService

log = logging.getLogger(__name__)


class ChannelMonitorCog(BaseCog):
    @BaseCog.listener()
    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await ChannelService(self.resources).handle_lost_channel(
            channel.guild.id, channel.id, is_deleted=True
        )

    @BaseCog.listener()
    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await ChannelService(self.resources).handle_lost_channel(
            event.guild_id, event.thread_id, is_deleted=True
        )

    @BaseCog.listener()
    async def on_app_command_completion(self, interaction: discord.Interaction, _: object) -> None:
        """Send the member any pending lost-channel warnings as ephemeral follow-up messages."""
        warnings = await ChannelService(self.resources).pop_warnings(
            InteractionContext(interaction).requester
        )
        try:
            for channel_id, affected_posts in warnings.items():
                card = build_lost_channel_card(channel_id, affected_posts)
                await interaction.followup.send(view=card, ephemeral=True)
        except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
            log.warning(
                "Could not warn of a lost channel; the next failed post tries again: %r", error
            )

    @handle_action
    async def handle_move_posts_here(self, ctx: InteractionContext, action: MovePostsHere) -> None:
        channel_id = await resolve_post_channel(ctx)
        await ChannelService(self.resources).move_from_lost_channel(
            ctx.requester, action.lost_channel_id, channel_id
        )
        await ctx.show(build_notice_card(f"I post in <#{channel_id}> from now on."))
