"""The /top command."""

from discord import app_commands

from bot.actions.stats import ListTopFilms
from bot.interactions.context import InteractionContext
from bot.interactions.filter_options import FILTER_OPTIONS, parse_filter_options
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.shared_options import add_options
from bot.views.stats.top import build_top_films_card
from core.services.stats.top import TopFilmsPage, TopFilmsService


class TopFilmsCog(BaseCog):
    @app_commands.command(description="The club's best films")
    @app_commands.guild_only()
    @app_commands.describe(together="Only the films of the club's nights, by their verdicts")
    @add_options(FILTER_OPTIONS)
    @handle_command
    async def top(
        self, ctx: InteractionContext, /, *, together: bool = False, **filter_options: object
    ) -> None:
        action = ListTopFilms.from_filters(
            parse_filter_options(ctx, filter_options), together=together
        )
        ranking = await self._get_ranking(ctx, action)
        await ctx.send(build_top_films_card(ranking, action), public=bool(ranking.page.items))

    @handle_action
    async def handle_list_top_films(self, ctx: InteractionContext, action: ListTopFilms) -> None:
        """Show the requested page ephemerally, so that paging leaves the public card unchanged."""
        await ctx.show(build_top_films_card(await self._get_ranking(ctx, action), action))

    async def _get_ranking(self, ctx: InteractionContext, action: ListTopFilms) -> TopFilmsPage:
        return await TopFilmsService(self.resources).list_top_films(
            ctx.requester, action.filters, action.page, nights_only=action.together
        )
