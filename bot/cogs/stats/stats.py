"""The /stats and /year commands."""

import discord
from discord import app_commands
from discord.app_commands import Range

from bot.actions.stats import ShowYear
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.sharing import send_answer
from bot.views.stats.boards import build_leaderboards_card
from bot.views.stats.year import build_empty_year_card, build_partly_hidden_card, build_year_card
from core.services.stats.boards import StatsService
from core.services.stats.years import FIRST_YEAR, LAST_YEAR, YearReviewService


class StatsCog(BaseCog):
    @app_commands.command(description="Who picks best, who comes most, and who surprises me")
    @app_commands.guild_only()
    @handle_command
    async def stats(self, ctx: InteractionContext) -> None:
        leaderboards = await StatsService(self.resources).get_leaderboards(ctx.requester)
        await ctx.send(build_leaderboards_card(leaderboards), public=not leaderboards.is_empty)

    @app_commands.command(description="A year of the club's films, or a member's, as a picture")
    @app_commands.describe(
        year="Which year (default: this one, or in January the last)",
        member="Whose year (default: the club's)",
    )
    @handle_command
    async def year(
        self,
        ctx: InteractionContext,
        year: Range[int, FIRST_YEAR, LAST_YEAR] | None = None,
        member: discord.User | None = None,
    ) -> None:
        requester = ctx.requester
        person_id = member.id if member else None if requester.is_in_club else requester.person_id
        await self.handle_show_year(ctx, ShowYear(year or 0, person_id))

    @handle_action
    async def handle_show_year(self, ctx: InteractionContext, action: ShowYear) -> None:
        requester = ctx.requester.as_public(action.shared)
        review = await YearReviewService(self.resources).get_review(
            requester, action.person_id, action.year
        )
        if action.shared and action.person_id == requester.person_id and not action.confirmed:
            private_review = await YearReviewService(self.resources).get_review(
                ctx.requester, action.person_id, action.year
            )
            if private_review.film_count > review.film_count:
                await ctx.show(
                    build_partly_hidden_card(action, private_review.film_count, review.film_count)
                )
                return
        if not review.film_count:
            await ctx.show(build_empty_year_card(review, requester))
            return
        guild = ctx.interaction.guild
        card = await build_year_card(
            review, requester, guild.name if guild else "", shared=action.shared
        )
        await send_answer(ctx, card, shared=action.shared)
