"""The /watchlist command, and handlers for lists of marked films."""

from discord import app_commands
from discord.app_commands import Choice

from bot.actions.ratings import AddToWatchlist, RemoveFromList, ShowList
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.filter_options import FILTER_OPTIONS, parse_filter_options
from bot.interactions.options import FilmText
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.shared_options import add_options
from bot.views.ratings.lists import build_marked_films_card
from bot.views.text import format_film_title
from core.models.ratings import Mark
from core.services.ratings.lists import MarkService

BEST_FIRST_SORT = "best"
SORT_CHOICES = [
    Choice(name="Best for me first", value=BEST_FIRST_SORT),
    Choice(name="Latest first", value="latest"),
]


class ListCog(BaseCog):
    @app_commands.command(description="See the films that you want to watch, or add one")
    @app_commands.describe(add="A film to add", sort="In which order")
    @app_commands.choices(sort=SORT_CHOICES)
    @add_options(FILTER_OPTIONS)
    @handle_command
    async def watchlist(
        self,
        ctx: InteractionContext,
        /,
        add: FilmText | None = None,
        sort: str = BEST_FIRST_SORT,
        **filter_options: object,
    ) -> None:
        if add:
            await resolve_film_and_run(ctx, add, AddToWatchlist())
        else:
            await self.handle_show_list(
                ctx,
                ShowList(
                    Mark.WATCHLIST,
                    0,
                    parse_filter_options(ctx, filter_options),
                    sort == BEST_FIRST_SORT,
                ),
            )

    @handle_action
    async def handle_add_to_watchlist(
        self, ctx: InteractionContext, action: AddToWatchlist
    ) -> None:
        film = await MarkService(self.resources).add_mark(
            ctx.requester, action.film_id, Mark.WATCHLIST
        )
        await self.handle_show_list(
            ctx, ShowList(Mark.WATCHLIST), f"Added **{format_film_title(film)}**."
        )

    @handle_action
    async def handle_remove_from_list(
        self, ctx: InteractionContext, action: RemoveFromList
    ) -> None:
        await MarkService(self.resources).remove_mark(
            ctx.requester, int(ctx.selected_values[0]), action.mark
        )
        await self.handle_show_list(ctx, action)

    @handle_action
    async def handle_show_list(
        self, ctx: InteractionContext, action: ShowList, status_text: str | None = None
    ) -> None:
        film_list = await MarkService(self.resources).list_marked_films(
            ctx.requester, action.mark, action.page, action.filters, best_first=action.best_first
        )
        await ctx.show(build_marked_films_card(film_list, action, status_text))
