"""The /rate, /unrate and /ratings commands."""

import discord
from discord import app_commands
from discord.app_commands import Choice, Range

from bot.actions.ratings import (
    DropNote,
    ListRatings,
    OpenRateForm,
    Rate,
    SortRatings,
    SubmitRateForm,
    Unrate,
)
from bot.interactions import options
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.options import FilmText
from bot.interactions.redrawing import redraw_card
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.sharing import announce_rating, send_answer
from bot.views.card import build_notice_card
from bot.views.ratings import ratings as views
from bot.views.text import format_film_title
from core.errors import ErrorCode, MatineeError
from core.models.ratings import RatingSort
from core.services.ratings.ratings import MAX_NOTE_LENGTH, RatingService

SORT_CHOICES = [Choice(name=name, value=order.value) for order, name in views.SORT_LABELS.items()]


class RatingCog(BaseCog):
    @app_commands.command(description="Rate a film")
    @app_commands.describe(
        film="Start typing its title", stars="From ½ to 5", note="A few words for the club"
    )
    @app_commands.choices(stars=options.STAR_CHOICES)
    @handle_command
    async def rate(
        self,
        ctx: InteractionContext,
        film: FilmText,
        stars: float,
        note: Range[str, 1, MAX_NOTE_LENGTH] | None = None,
    ) -> None:
        await resolve_film_and_run(ctx, film, Rate(stars=stars, note=note))

    @handle_action
    async def handle_rate(self, ctx: InteractionContext, action: Rate) -> None:
        saved_rating = await RatingService(self.resources).rate_film(
            ctx.requester, action.film_id, action.stars, action.note
        )
        success_text = f"Rated **{format_film_title(saved_rating.film)}**."
        if ctx.is_on_private_card and action.redraw:
            await redraw_card(ctx, action.redraw, fallback_text=success_text)
        elif ctx.is_on_private_card:  # Replace the answered "did you mean" prompt.
            await ctx.update(build_notice_card(success_text))
        await announce_rating(ctx, saved_rating)

    @handle_action
    async def handle_open_rate_form(self, ctx: InteractionContext, action: OpenRateForm) -> None:
        form_defaults = await RatingService(self.resources).get_current_rating(
            ctx.requester, action.film_id
        )
        await ctx.open_form(views.build_rate_form(action, *form_defaults))

    @handle_action
    async def handle_submit_rate_form(
        self, ctx: InteractionContext, action: SubmitRateForm
    ) -> None:
        await self.handle_rate(ctx, views.parse_rate_form(action, ctx.form_values))

    @handle_action
    async def handle_drop_note(self, ctx: InteractionContext, action: DropNote) -> None:
        requester = ctx.requester
        if action.person_id != requester.person_id:
            raise MatineeError("Only its author can drop a note.", ErrorCode.PERMISSION_DENIED)
        film = await RatingService(self.resources).delete_note(
            requester, action.film_id, action.checksum
        )
        is_public = requester.is_in_club and not ctx.is_on_private_card
        await ctx.update(
            views.build_note_dropped_card(film, requester.name, action, in_club=is_public)
        )

    @app_commands.command(description="Take a rating back")
    @app_commands.describe(film="Start typing its title")
    @handle_command
    async def unrate(self, ctx: InteractionContext, film: options.RatedFilmText) -> None:
        await resolve_film_and_run(ctx, film, Unrate(), may_add=False, rated_only=True)

    @handle_action
    async def handle_unrate(self, ctx: InteractionContext, action: Unrate) -> None:
        rating = await RatingService(self.resources).unrate_film(ctx.requester, action.film_id)
        await ctx.show(views.build_unrated_card(rating))

    @app_commands.command(description="List your ratings, or a member's")
    @app_commands.describe(member="Whose ratings (default: yours)", sort="In which order")
    @app_commands.choices(sort=SORT_CHOICES)
    @handle_command
    async def ratings(
        self,
        ctx: InteractionContext,
        member: discord.User | None = None,
        sort: str = RatingSort.NEWEST.value,
    ) -> None:
        await self.handle_list_ratings(
            ctx, ListRatings(member.id if member else None, RatingSort(sort))
        )

    @handle_action
    async def handle_sort_ratings(self, ctx: InteractionContext, action: SortRatings) -> None:
        await self.handle_list_ratings(
            ctx, ListRatings(action.person_id, RatingSort(ctx.selected_values[0]))
        )

    @handle_action
    async def handle_list_ratings(self, ctx: InteractionContext, action: ListRatings) -> None:
        rating_list = await RatingService(self.resources).list_ratings(
            ctx.requester.as_public(action.shared), action.person_id, action.order, action.page
        )
        card = views.build_ratings_card(rating_list, action, in_club=ctx.requester.is_in_club)
        if action.shared and not rating_list.page.items:
            await ctx.send(card)
        else:
            await send_answer(ctx, card, shared=action.shared)
