"""Onboarding: the welcome message for a new server and its setup buttons."""

from datetime import timedelta

import discord

from bot.actions.clubs import AskZone, PickChannel, PickZone, ShowSetup, SubmitZone
from bot.cogs.clubs.settings import resolve_time_zone
from bot.interactions.club_access import require_access
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.clubs import welcome as views
from bot.views.clubs.settings import build_time_zone_choice_card
from core.errors import ErrorCode, MatineeError
from core.services.clubs.channels import ChannelService
from core.services.clubs.onboarding import OnboardingService
from core.services.clubs.settings import ClubSettingsService

NEW_GUILD_MAX_AGE = timedelta(days=1)


class WelcomeCog(BaseCog):
    @BaseCog.listener()
    async def on_guild_join(self, guild: discord.Guild) -> None:
        if (channel := _find_welcome_channel(guild)) and (joined_at := guild.me.joined_at):
            await OnboardingService(self.resources).schedule_welcome(
                guild.id, channel.id, int(joined_at.timestamp())
            )

    @BaseCog.listener()
    async def on_ready(self) -> None:
        """Welcome servers that added the bot while it was offline, which fires no join event."""
        cutoff = discord.utils.utcnow() - NEW_GUILD_MAX_AGE
        for guild in self.bot.guilds:
            is_new = not guild.unavailable and (guild.me.joined_at or cutoff) > cutoff
            if is_new and not await OnboardingService(self.resources).is_club_known(guild.id):
                await self.on_guild_join(guild)

    @handle_action
    async def handle_show_setup(self, ctx: InteractionContext, action: ShowSetup) -> None:
        ctx.require_manager()
        settings = await ClubSettingsService(self.resources).get_settings(ctx.requester.club_id)
        has_nights = (
            await OnboardingService(self.resources).get_progress(ctx.requester)
        ).club_has_nights
        await ctx.show(
            views.build_setup_card(settings, self.resources.clock(), has_nights=has_nights)
        )

    @handle_action
    async def handle_ask_zone(self, ctx: InteractionContext, action: AskZone) -> None:
        await ctx.open_form(views.build_time_zone_form())

    @handle_action
    async def handle_submit_zone(self, ctx: InteractionContext, action: SubmitZone) -> None:
        query_text = ctx.form_values["zone"]
        if isinstance(zone := await resolve_time_zone(query_text), str):
            await self._set_zone(ctx, zone)
        else:
            await ctx.show(
                build_time_zone_choice_card(query_text, zone, self.resources.clock(), PickZone())
            )

    @handle_action
    async def handle_pick_zone(self, ctx: InteractionContext, action: PickZone) -> None:
        await self._set_zone(ctx, ctx.selected_values[0])

    @handle_action
    async def handle_pick_channel(self, ctx: InteractionContext, action: PickChannel) -> None:
        ctx.require_manager()
        guild = ctx.interaction.guild
        if not guild or not (channel := guild.get_channel(int(ctx.selected_values[0]))):
            raise MatineeError(
                "I cannot find that channel. Choose another.", ErrorCode.CHANNEL_NOT_FOUND
            )
        require_access(channel.permissions_for(guild.me), channel.id)
        await ChannelService(self.resources).set_club_channel(guild.id, channel.id)
        await self.handle_show_setup(ctx, ShowSetup())

    async def _set_zone(self, ctx: InteractionContext, zone: str) -> None:
        ctx.require_manager()
        await ClubSettingsService(self.resources).update_settings(
            ctx.requester.club_id, time_zone=zone
        )
        await self.handle_show_setup(ctx, ShowSetup())


def _find_welcome_channel(guild: discord.Guild) -> discord.TextChannel | None:
    """Return a channel in which the bot may post, or None if there is none.

    Prefer channels in which everyone may post, and among those the system channel.
    """
    candidates = filter(None, [guild.system_channel, *guild.text_channels])
    writable_channels = [
        channel for channel in candidates if channel.permissions_for(guild.me).send_messages
    ]
    public_channels = [
        channel
        for channel in writable_channels
        if channel.permissions_for(guild.default_role).send_messages
    ]
    return next(iter(public_channels or writable_channels), None)
