"""The handler for the decline button that all confirmation prompts share."""

from bot.actions.confirmation import Decline
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.card import build_notice_card


class ConfirmationCog(BaseCog):
    @handle_action
    async def handle_decline(self, ctx: InteractionContext, action: Decline) -> None:
        await ctx.show(build_notice_card("Nothing was changed."))
