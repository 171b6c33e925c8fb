"""The /quickrate command and its buttons."""

from discord import app_commands

from bot.actions.predictions import StartQuickRate
from bot.actions.ratings import AnswerQuickRate, UndoQuickRate
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.views.ratings.quickrate import build_quick_rate_card
from core.services.ratings.quickrate import QuickRateService


class QuickRateCog(BaseCog):
    @app_commands.command(description="Teach me your taste: well-known films, one tap each")
    @handle_command
    async def quickrate(self, ctx: InteractionContext) -> None:
        await self.handle_start_quick_rate(ctx, StartQuickRate())

    @handle_action
    async def handle_start_quick_rate(
        self, ctx: InteractionContext, action: StartQuickRate
    ) -> None:
        next_question = await QuickRateService(self.resources).get_question(ctx.requester)
        await ctx.show(build_quick_rate_card(next_question, None, in_club=ctx.requester.is_in_club))

    @handle_action
    async def handle_answer_quick_rate(
        self, ctx: InteractionContext, action: AnswerQuickRate
    ) -> None:
        film = await QuickRateService(self.resources).submit_answer(
            ctx.requester, action.film_id, action.stars
        )
        next_question = await QuickRateService(self.resources).get_question(ctx.requester)
        last_answer = (film, action.stars) if film else None
        await ctx.show(
            build_quick_rate_card(next_question, last_answer, in_club=ctx.requester.is_in_club)
        )

    @handle_action
    async def handle_undo_quick_rate(self, ctx: InteractionContext, action: UndoQuickRate) -> None:
        await QuickRateService(self.resources).undo_answer(
            ctx.requester, action.film_id, action.stars
        )
        next_question = await QuickRateService(self.resources).get_question(
            ctx.requester, action.film_id
        )
        await ctx.show(build_quick_rate_card(next_question, None, in_club=ctx.requester.is_in_club))
