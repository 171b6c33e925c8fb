"""The /predict, /bias and /compare commands."""

import discord
from discord import app_commands

from bot.actions.predictions import Compare, Predict, ShowBias, ShowFilmBias
from bot.interactions import options
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.options import FilmText
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.sharing import resolve_requester, send_answer
from bot.views.predictions.bias import build_film_bias_card, build_member_bias_card
from bot.views.predictions.predictions import build_comparison_card, build_prediction_card
from core.errors import ErrorCode, MatineeError
from core.recommend.methods import Method
from core.services.predictions.biases import BiasService
from core.services.predictions.predictions import PredictionService


class PredictionCog(BaseCog):
    @app_commands.command(description="What you would give a film, and why")
    @app_commands.describe(
        film="Start typing its title", member="For whom (default: you)", method=options.METHOD_HELP
    )
    @app_commands.choices(method=options.METHOD_CHOICES)
    @handle_command
    async def predict(
        self,
        ctx: InteractionContext,
        film: FilmText,
        member: discord.User | None = None,
        method: str = Method.TASTE.value,
    ) -> None:
        action = Predict(person_id=member.id if member else None, method=Method(method))
        await resolve_film_and_run(ctx, film, action)

    @handle_action
    async def handle_predict(self, ctx: InteractionContext, action: Predict) -> None:
        requester = await resolve_requester(ctx, shared=action.shared, film_id=action.film_id)
        explanation = await PredictionService(self.resources).explain_prediction(
            requester, action.film_id, action.person_id, action.method
        )
        card = build_prediction_card(explanation, action, in_club=ctx.requester.is_in_club)
        await send_answer(ctx, card, shared=action.shared)

    @app_commands.command(description="How harsh or generous you are, or how well liked a film is")
    @app_commands.describe(
        member="Whose bias (default: yours)",
        film="A film's bias instead",
        method=options.METHOD_HELP,
    )
    @app_commands.choices(method=options.METHOD_CHOICES)
    @handle_command
    async def bias(
        self,
        ctx: InteractionContext,
        member: discord.User | None = None,
        film: FilmText | None = None,
        method: str = Method.TASTE.value,
    ) -> None:
        if member and film:
            raise MatineeError(
                "Name a member or a film, not both. /predict puts the two together.",
                ErrorCode.CONFLICTING_OPTIONS,
            )
        if film:
            await resolve_film_and_run(ctx, film, ShowFilmBias(method=Method(method)))
        else:
            await self.handle_show_bias(
                ctx, ShowBias(member.id if member else None, Method(method))
            )

    @handle_action
    async def handle_show_bias(self, ctx: InteractionContext, action: ShowBias) -> None:
        bias_report = await BiasService(self.resources).get_member_bias(
            ctx.requester.as_public(action.shared), action.person_id, action.method
        )
        card = await build_member_bias_card(bias_report, action, in_club=ctx.requester.is_in_club)
        await send_answer(ctx, card, shared=action.shared)

    @handle_action
    async def handle_show_film_bias(self, ctx: InteractionContext, action: ShowFilmBias) -> None:
        requester = await resolve_requester(ctx, shared=action.shared, film_id=action.film_id)
        bias_report = await BiasService(self.resources).get_film_bias(
            requester, action.film_id, action.method
        )
        card = await build_film_bias_card(bias_report, action, in_club=ctx.requester.is_in_club)
        await send_answer(ctx, card, shared=action.shared)

    @app_commands.command(description="Set your taste beside another member's")
    @app_commands.guild_only()
    @app_commands.describe(member="A member of this club")
    @handle_command
    async def compare(self, ctx: InteractionContext, member: discord.User) -> None:
        await self.handle_compare(ctx, Compare(member.id))

    @handle_action
    async def handle_compare(self, ctx: InteractionContext, action: Compare) -> None:
        requester = ctx.requester.as_public(action.shared)
        taste_match = await PredictionService(self.resources).compare_members(
            requester, action.person_id
        )
        await send_answer(ctx, build_comparison_card(taste_match, action), shared=action.shared)
