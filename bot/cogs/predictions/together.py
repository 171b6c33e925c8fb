"""The /together command: recommendations for a group of members."""

import asyncio
from contextlib import suppress

import discord
from discord import app_commands
from discord.app_commands import Choice, Range

from bot.actions.predictions import ChooseGroupMembers
from bot.interactions.context import InteractionContext
from bot.interactions.filter_options import FILTER_OPTIONS, REWATCHES_HELP, parse_filter_options
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.shared_options import add_options
from bot.interactions.sharing import publish_card
from bot.views.catalogue.status import format_stale_warning
from bot.views.predictions.recommendations import MODE_LABELS
from bot.views.predictions.together import (
    AIM_LABELS,
    build_ambiguous_members_card,
    build_group_picks_card,
)
from core.errors import ErrorCode, MatineeError
from core.member_names import ParsedMemberList, parse_member_list
from core.recommend.ranking.group_ranking import GroupObjective
from core.recommend.ranking.member_ranking import RankingMode
from core.services.catalogue.status import CatalogueStatusService
from core.services.predictions.groups import GroupQuery, GroupService

PICK_COUNT = 6
AIM_CHOICES = [Choice(name=name, value=aim.value) for aim, name in AIM_LABELS.items()]
MODE_CHOICES = [
    Choice(name=MODE_LABELS[mode], value=mode.value)
    for mode in (RankingMode.BEST_BETS, RankingMode.NEW_RELEASES)
]
GROUP_CHOICES = [
    Choice(name="My voice channel", value="voice"),
    Choice(name="The club", value="club"),
]

MAX_MEMBER_SEARCHES = 5
"""The limit on member searches per command. Each is a rate-limited gateway request."""

SEARCH_TIMEOUT_SECONDS = 2


class TogetherCog(BaseCog):
    @app_commands.command(description="Films for several people at once")
    @app_commands.guild_only()
    @app_commands.describe(
        members="Who is watching with you: Ann, Bob or @Ann @Bob",
        group="Or a whole group (default: your voice channel if you are in one, else the club)",
        aim="Avoid what one person will dislike (default), or go by the average alone",
        mode="Best bets (default) or new releases",
        rewatches=REWATCHES_HELP,
        watchlists="Only films that they want to see, the most wanted first",
    )
    @app_commands.choices(group=GROUP_CHOICES, aim=AIM_CHOICES, mode=MODE_CHOICES)
    @add_options(FILTER_OPTIONS)
    @handle_command
    async def together(
        self,
        ctx: InteractionContext,
        /,
        members: Range[str, 1, 1000] | None = None,
        group: str | None = None,
        aim: str = GroupObjective.FAIR.value,
        mode: str = RankingMode.BEST_BETS.value,
        *,
        rewatches: bool = False,
        watchlists: bool = False,
        **filter_options: object,
    ) -> None:
        filters, only_new = (
            parse_filter_options(ctx, filter_options),
            mode == RankingMode.NEW_RELEASES,
        )
        group_query = GroupQuery(GroupObjective(aim), filters, rewatches, only_new, watchlists)
        if members and group:
            raise MatineeError("Give members or a group, not both.", ErrorCode.CONFLICTING_OPTIONS)
        if not members:
            await self._post_picks(ctx, _resolve_group_ids(ctx, group), group_query)
        elif (member_list := await self._resolve_members(ctx, members)).unresolved_names:
            await ctx.send(build_ambiguous_members_card(member_list, group_query))
        else:
            await self._post_picks(
                ctx, [ctx.requester.person_id, *member_list.person_ids], group_query
            )

    @handle_action
    async def handle_choose_group_members(
        self, ctx: InteractionContext, action: ChooseGroupMembers
    ) -> None:
        await self._post_picks(
            ctx, [ctx.requester.person_id, *map(int, ctx.selected_values)], action.group_query
        )

    async def _post_picks(
        self, ctx: InteractionContext, person_ids: list[int] | None, group_query: GroupQuery
    ) -> None:
        group = await GroupService(self.resources).load_group(ctx.requester.club_id, person_ids)
        group_picks = await GroupService(self.resources).recommend_films(
            group, group_query, PICK_COUNT
        )
        warning = None
        if group_query.only_new:
            warning = format_stale_warning(
                CatalogueStatusService(self.resources).get_fetch_status()
            )
        card = build_group_picks_card(
            group, group_picks, group_query, whole_club=person_ids is None, warning=warning
        )
        await (publish_card(ctx, card) if group_picks else ctx.send(card))

    async def _resolve_members(self, ctx: InteractionContext, text: str) -> ParsedMemberList:
        """Resolve the names in `text` among club members, then search the server for the rest."""
        names = [
            *(
                await GroupService(self.resources).get_club_context(ctx.requester.club_id)
            ).names.items()
        ]
        member_list = parse_member_list(text, names)
        if member_list.unresolved_names and (guild := ctx.interaction.guild):
            with suppress(TimeoutError):
                async with asyncio.timeout(SEARCH_TIMEOUT_SECONDS):
                    for name_prefix in member_list.unresolved_names[:MAX_MEMBER_SEARCHES]:
                        for member in await guild.query_members(
                            name_prefix, limit=100, cache=False
                        ):
                            names += [(member.id, member.display_name), (member.id, member.name)]
            member_list = parse_member_list(text, names)
        return member_list


def _resolve_group_ids(ctx: InteractionContext, group: str | None) -> list[int] | None:
    """Return the ids of the members in the requester's voice channel, or None for the whole club.

    If `group` is None, use the voice channel only if at least two people are in it.
    """
    voice_member_ids = _list_voice_member_ids(ctx.interaction.user)
    if group == "voice" and not voice_member_ids:
        raise MatineeError(
            "You are not in a voice channel. Join one, or name the members.",
            ErrorCode.NOT_IN_VOICE_CHANNEL,
        )
    return (
        voice_member_ids
        if group == "voice" or (group is None and len(voice_member_ids) > 1)
        else None
    )


def _list_voice_member_ids(user: discord.User | discord.Member) -> list[int]:
    channel = user.voice.channel if isinstance(user, discord.Member) and user.voice else None
    if channel is None:
        return []
    bot_ids = {member.id for member in channel.members if member.bot}
    return [person_id for person_id in channel.voice_states if person_id not in bot_ids]
