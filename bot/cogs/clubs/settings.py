"""The /settings command, with time zone and region autocomplete."""

import asyncio
from collections.abc import Mapping
from itertools import islice

import discord
from discord import app_commands
from discord.app_commands import Choice, Range

from bot.actions.clubs import ChooseZone, ClearSetting
from bot.cogs.clubs.night_options import CLUB_OPTIONS, parse_plan_changes
from bot.interactions.club_access import require_access
from bot.interactions.context import InteractionContext
from bot.interactions.options import VOTING_CHOICES, DurationText
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.shared_options import add_options
from bot.views.card import MAX_CHOICES
from bot.views.clubs.settings import build_settings_card, build_time_zone_choice_card
from core.errors import ErrorCode, MatineeError
from core.models.settings import ClubSettings
from core.services.clubs.channels import ChannelService
from core.services.clubs.night_options import apply_plan_options
from core.services.clubs.settings import ClubSettingsService
from core.services.polls.ballots import MAX_FILMS
from core.time_parser.parser import parse_duration
from core.time_parser.zones import find_zones, suggest_regions, suggest_zones
from core.voting.tally import VotingMethod


async def _suggest_zones(interaction: discord.Interaction, text: str) -> list[Choice[str]]:
    return _build_choices(await asyncio.to_thread(suggest_zones, text))


async def _suggest_regions(interaction: discord.Interaction, text: str) -> list[Choice[str]]:
    return _build_choices(await asyncio.to_thread(suggest_regions, text))


def _build_choices(labels: dict[str, str]) -> list[Choice[str]]:
    return [Choice(name=label, value=key) for key, label in islice(labels.items(), MAX_CHOICES)]


async def resolve_time_zone(text: str) -> str | dict[str, str]:
    """Return the time zone that `text` identifies, or candidate labels by zone if it is ambiguous.

    Raise `MatineeError` if there are no candidates.
    """
    if len(zones := await asyncio.to_thread(find_zones, text)) == 1:
        return zones[0]
    if not (labels := await asyncio.to_thread(suggest_zones, text)):
        raise MatineeError(
            f"“{text}” does not name one time zone. Try a large city near you, or your country.",
            ErrorCode.INVALID_TIME_ZONE,
        )
    return labels


def _require_mentionable(role: discord.Role) -> None:
    if role.is_default():
        raise MatineeError(
            "notify_role cannot be everyone. Make a role for those who want the news.",
            ErrorCode.INVALID_OPTION,
        )
    if not role.mentionable and not role.guild.me.guild_permissions.mention_everyone:
        raise MatineeError(
            "Discord would not notify that role. In the role's settings, turn on "
            "“Allow anyone to mention this role”, and choose it again.",
            ErrorCode.BOT_PERMISSION_MISSING,
        )


class SettingsCog(BaseCog):
    @app_commands.command(description="See or change this club's settings")
    @app_commands.guild_only()
    @app_commands.default_permissions(manage_guild=True)
    @app_commands.describe(
        time_zone="In which the times of nights are read. Type a city or a country",
        region="The country whose streaming services /film shows",
        channel="Where polls and nights are posted",
        diary_channel="Where members' Letterboxd entries are posted, if they say yes",
        organiser_role="Who may start polls and nights, and manage everyone's",
        notify_role="Who is mentioned when a poll opens or a night is planned",
        voting="The usual way to vote",
        duration="How long a poll usually lasts: 30 minutes, 2 days, 1 week…",
        size="How many films a ballot usually has",
        hide_counts="Whether counts are usually hidden until the end",
        nominations="How many films a member may have in the backlog",
    )
    @app_commands.choices(voting=VOTING_CHOICES)
    @app_commands.autocomplete(time_zone=_suggest_zones, region=_suggest_regions)
    @add_options(CLUB_OPTIONS)
    @handle_command
    async def settings(
        self,
        ctx: InteractionContext,
        /,
        time_zone: Range[str, 1, 100] | None = None,
        region: Range[str, 1, 100] | None = None,
        channel: discord.TextChannel | None = None,
        diary_channel: discord.TextChannel | None = None,
        organiser_role: discord.Role | None = None,
        notify_role: discord.Role | None = None,
        voting: str | None = None,
        duration: DurationText | None = None,
        size: Range[int, 2, MAX_FILMS] | None = None,
        hide_counts: bool | None = None,
        nominations: Range[int, 1, MAX_CHOICES] | None = None,
        **options: object,
    ) -> None:
        ctx.require_manager()
        for selected_channel in filter(None, (channel, diary_channel)):
            require_access(
                selected_channel.permissions_for(selected_channel.guild.me), selected_channel.id
            )
        if notify_role:
            _require_mentionable(notify_role)
        default_plan = (
            await ClubSettingsService(self.resources).get_settings(ctx.requester.club_id)
        ).night
        night_changes = parse_plan_changes(options)
        zone = await resolve_time_zone(time_zone) if time_zone else None
        option_values = {
            "time_zone": zone if isinstance(zone, str) else None,
            "region": region,
            "diary_channel_id": diary_channel and diary_channel.id,
            "organiser_role_id": organiser_role and organiser_role.id,
            "notify_role_id": notify_role and notify_role.id,
            "voting": voting and VotingMethod(voting),
            "poll_length": duration and parse_duration(duration),
            "ballot_size": size,
            "hidden_counts": hide_counts,
            "nomination_limit": nominations,
            "night": apply_plan_options(default_plan, **night_changes) if night_changes else None,
        }
        changes = {name: value for name, value in option_values.items() if value is not None}
        if changes or channel or not time_zone:
            await self._apply_changes(ctx, changes, channel)
        if time_zone and isinstance(zone, dict):
            await ctx.send(
                build_time_zone_choice_card(time_zone, zone, self.resources.clock(), ChooseZone())
            )

    @handle_action
    async def handle_choose_zone(self, ctx: InteractionContext, action: ChooseZone) -> None:
        ctx.require_manager()
        await self._apply_changes(ctx, {"time_zone": ctx.selected_values[0]})

    @handle_action
    async def handle_clear_setting(self, ctx: InteractionContext, action: ClearSetting) -> None:
        ctx.require_manager()
        await self._apply_changes(ctx, {action.name: getattr(ClubSettings(), action.name)})

    async def _apply_changes(
        self,
        ctx: InteractionContext,
        changes: Mapping[str, object],
        channel: discord.TextChannel | None = None,
    ) -> None:
        settings_service, club_id = ClubSettingsService(self.resources), ctx.requester.club_id
        if changes:
            await settings_service.update_settings(club_id, **changes)
        moved_count = (
            await ChannelService(self.resources).set_club_channel(club_id, channel.id)
            if channel
            else 0
        )
        settings, region = (
            await settings_service.get_settings(club_id),
            await settings_service.get_region(club_id),
        )
        now, saved = self.resources.clock(), bool(changes or channel)
        zones = (
            await settings_service.list_differing_series_zones(club_id)
            if "time_zone" in changes
            else []
        )
        await ctx.show(
            build_settings_card(settings, region, now, zones, saved=saved, moved_count=moved_count)
        )
