"""The /recommend command, its pagination, and the buttons on each recommended film."""

from contextlib import suppress
from dataclasses import replace

from discord import app_commands
from discord.app_commands import Choice

from bot.actions.predictions import (
    MarkPick,
    OpenRatePick,
    PageHistory,
    Recommend,
    RedrawRecommendations,
    ShowMoreRecommendations,
)
from bot.actions.ratings import OpenRateForm
from bot.interactions import options
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.filter_options import FILTER_OPTIONS, REWATCHES_HELP, parse_filter_options
from bot.interactions.options import FilmText
from bot.interactions.redrawing import redraw_card
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.shared_options import add_options
from bot.interactions.sharing import resolve_requester, send_answer
from bot.views.catalogue.status import format_stale_warning
from bot.views.predictions.recommendations import (
    MODE_LABELS,
    build_recommendations_card,
    format_moved_to_list,
)
from core.errors import MatineeError
from core.models.drafts import Draft
from core.recommend.methods import Method
from core.recommend.ranking.member_ranking import RankingMode
from core.services.catalogue.drafts import DraftService
from core.services.catalogue.films import FilmService
from core.services.catalogue.status import CatalogueStatusService
from core.services.predictions.recommendations import (
    PageFilmIds,
    RecommendationQuery,
    RecommendationService,
)
from core.services.ratings.lists import MarkService

MODE_CHOICES = [Choice(name=name, value=mode.value) for mode, name in MODE_LABELS.items()]


class RecommendationCog(BaseCog):
    @app_commands.command(description="Films that you will probably like")
    @app_commands.describe(
        mode="Best bets (default), hidden gems, club favourites, new releases or your watchlist",
        like="Films like this one",
        method=options.METHOD_HELP,
        rewatches=REWATCHES_HELP,
    )
    @app_commands.choices(mode=MODE_CHOICES, method=options.METHOD_CHOICES)
    @add_options(FILTER_OPTIONS)
    @handle_command
    async def recommend(
        self,
        ctx: InteractionContext,
        /,
        mode: str = RankingMode.BEST_BETS.value,
        like: FilmText | None = None,
        *,
        rewatches: bool = False,
        method: str = Method.TASTE.value,
        **filter_options: object,
    ) -> None:
        filters = parse_filter_options(ctx, filter_options)
        action = Recommend(
            query=RecommendationQuery(Method(method), RankingMode(mode), filters, rewatches)
        )
        await (
            resolve_film_and_run(ctx, like, action) if like else self.handle_recommend(ctx, action)
        )

    @handle_action
    async def handle_recommend(
        self, ctx: InteractionContext, action: Recommend, status_text: str | None = None
    ) -> None:
        requester = await resolve_requester(ctx, shared=action.shared, film_id=action.film_id)
        # A shared list ignores the page history, which depends on data hidden from the club.
        page_history = [] if action.shared else await self._load_page_history(ctx)
        recommendations = await RecommendationService(self.resources).get_page(
            requester, action.query, action.film_id, action.page, page_history
        )
        if page_history and (recommendations.pages != page_history or not action.pages_id):
            draft = Draft(PageHistory(recommendations.pages).encode(), query_text="")
            action = replace(
                action,
                pages_id=await DraftService(self.resources).save_draft(requester.person_id, draft),
            )
        warning = None
        if action.query.mode is RankingMode.NEW_RELEASES:
            warning = format_stale_warning(
                CatalogueStatusService(self.resources).get_fetch_status()
            )
        card = build_recommendations_card(
            recommendations,
            action,
            in_club=ctx.requester.is_in_club,
            status_text=status_text,
            warning=warning,
        )
        await send_answer(ctx, card, shared=action.shared)

    @handle_action
    async def handle_show_more_recommendations(
        self, ctx: InteractionContext, action: ShowMoreRecommendations
    ) -> None:
        await self.handle_recommend(ctx, action.to_page_action(action.page + 1))

    @handle_action
    async def handle_redraw_recommendations(
        self, ctx: InteractionContext, action: RedrawRecommendations
    ) -> None:
        more_action = ctx.find_card_action(ShowMoreRecommendations) or ShowMoreRecommendations()
        like_id = await FilmService(self.resources).resolve_film_id(more_action.film_id)
        await self.handle_recommend(
            ctx,
            replace(more_action.to_page_action(more_action.page), film_id=like_id),
            action.status_text,
        )

    @handle_action
    async def handle_mark_pick(self, ctx: InteractionContext, action: MarkPick) -> None:
        list_service, status_text = MarkService(self.resources), None
        if action.is_marked:
            film = await list_service.add_mark(ctx.requester, action.film_id, action.mark)
            status_text = format_moved_to_list(film, action.mark)
        else:
            await list_service.remove_mark(ctx.requester, action.film_id, action.mark)
        await redraw_card(
            ctx, RedrawRecommendations(status_text).encode(), fallback_text=status_text or "Saved."
        )

    @handle_action
    async def handle_open_rate_pick(self, ctx: InteractionContext, action: OpenRatePick) -> None:
        form_action = OpenRateForm(action.film_id, RedrawRecommendations().encode())
        await ctx.bot.router.run_action(ctx, form_action)

    async def _load_page_history(self, ctx: InteractionContext) -> PageFilmIds:
        """Return the film ids of each page already shown by the card that was clicked.

        If the history has no stored draft, only the card's current page is known, and earlier
        pages are empty lists.
        """
        more_action = ctx.find_card_action(ShowMoreRecommendations)
        if more_action is None:
            return []
        with suppress(MatineeError):
            draft = await DraftService(self.resources).get_draft(
                ctx.requester.person_id, more_action.pages_id
            )
            return PageHistory.decode(draft.action).pages
        card_film_ids = [pick.film_id for pick in ctx.list_card_actions(OpenRatePick)]
        return [*([] for _ in range(more_action.page)), card_film_ids]
