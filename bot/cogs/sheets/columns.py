"""Handlers with which a member accepts, declines or unlinks their column of an imported sheet."""

from bot.actions.sheets import AcceptColumn, DeclineColumn, ShowColumn, UnmatchColumn
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.card import build_notice_card
from bot.views.sheets import columns as views
from core.services.sheets.columns import SheetColumnService


class SheetColumnCog(BaseCog):
    @handle_action
    async def handle_show_column(self, ctx: InteractionContext, action: ShowColumn) -> None:
        column = await SheetColumnService(self.resources).get_member_column(
            ctx.requester, action.sheet_id, action.page
        )
        await ctx.show(views.build_own_column_card(column))

    @handle_action
    async def handle_accept_column(self, ctx: InteractionContext, action: AcceptColumn) -> None:
        stored_count, kept_count = await SheetColumnService(self.resources).accept_column(
            ctx.requester, action.sheet_id
        )
        await ctx.show(views.build_column_accepted_card(stored_count, kept_count))

    @handle_action
    async def handle_unmatch_column(self, ctx: InteractionContext, action: UnmatchColumn) -> None:
        await SheetColumnService(self.resources).unlink_column(ctx.requester, action.sheet_id)
        await ctx.show(build_notice_card("That column is no longer matched to you."))

    @handle_action
    async def handle_decline_column(self, ctx: InteractionContext, action: DeclineColumn) -> None:
        if action.confirmed:
            await SheetColumnService(self.resources).decline_column(ctx.requester, action.sheet_id)
            await ctx.show(build_notice_card("Your column is deleted."))
        else:
            await ctx.show(views.build_decline_confirmation(action))
