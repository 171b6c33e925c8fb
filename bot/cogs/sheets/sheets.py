"""Handlers for /manage import-sheet. `SheetService` checks the Manage Server permission."""

from bot.actions.sheets import (
    ApplySheet,
    CancelSheet,
    ConfirmPeople,
    MatchName,
    RepostSheet,
    ResolveAllTitles,
    ResolveTitle,
    SetDateOrder,
    SetOmissions,
    SetSheetScale,
    ShowNames,
    ShowSheet,
    ShowTitles,
    UndoSheet,
)
from bot.interactions.club_access import resolve_post_channel
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.card import build_notice_card
from bot.views.sheets import pickers
from bot.views.sheets import preview as views
from core.services.sheets.sheets import SheetService


class SheetCog(BaseCog):
    @property
    def _sheet_service(self) -> SheetService:
        return SheetService(self.resources)

    @handle_action
    async def handle_show_sheet(self, ctx: InteractionContext, action: ShowSheet) -> None:
        await ctx.show(
            views.build_sheet_preview_card(
                await self._sheet_service.preview_sheet(ctx.requester, action.sheet_id)
            )
        )

    @handle_action
    async def handle_set_sheet_scale(self, ctx: InteractionContext, action: SetSheetScale) -> None:
        scale = {"low_scale" if action.for_low_tabs else "scale": int(ctx.selected_values[0])}
        await self._sheet_service.update_answers(ctx.requester, action.sheet_id, **scale)
        await self.handle_show_sheet(ctx, ShowSheet(action.sheet_id))

    @handle_action
    async def handle_set_omissions(self, ctx: InteractionContext, action: SetOmissions) -> None:
        await self._sheet_service.set_omissions(
            ctx.requester, action.sheet_id, action.menu_index, ctx.selected_values
        )
        await self.handle_show_sheet(ctx, ShowSheet(action.sheet_id))

    @handle_action
    async def handle_confirm_people(self, ctx: InteractionContext, action: ConfirmPeople) -> None:
        await self._sheet_service.update_answers(
            ctx.requester, action.sheet_id, are_people_confirmed=True
        )
        await self.handle_show_sheet(ctx, ShowSheet(action.sheet_id))

    @handle_action
    async def handle_set_date_order(self, ctx: InteractionContext, action: SetDateOrder) -> None:
        day_first = ctx.selected_values[0] == views.DAY_FIRST
        await self._sheet_service.update_answers(
            ctx.requester, action.sheet_id, day_first=day_first
        )
        await self.handle_show_sheet(ctx, ShowSheet(action.sheet_id))

    @handle_action
    async def handle_show_names(self, ctx: InteractionContext, action: ShowNames) -> None:
        sheet, columns = await self._sheet_service.list_columns(ctx.requester, action.sheet_id)
        await ctx.show(pickers.build_name_matching_card(sheet, columns, action.page))

    @handle_action
    async def handle_match_name(self, ctx: InteractionContext, action: MatchName) -> None:
        person_id = int(ctx.selected_values[0]) if ctx.selected_values else None
        await self._sheet_service.assign_column(
            ctx.requester, action.sheet_id, action.position, person_id
        )
        await self.handle_show_names(ctx, ShowNames(action.sheet_id, action.page))

    @handle_action
    async def handle_show_titles(self, ctx: InteractionContext, action: ShowTitles) -> None:
        sheet_preview = await self._sheet_service.preview_sheet(ctx.requester, action.sheet_id)
        await ctx.show(pickers.build_title_matching_card(sheet_preview, action.page))

    @handle_action
    async def handle_resolve_title(self, ctx: InteractionContext, action: ResolveTitle) -> None:
        film_id = (
            None
            if ctx.selected_values[0] == pickers.OMIT_OPTION_VALUE
            else int(ctx.selected_values[0])
        )
        await self._sheet_service.update_answers(
            ctx.requester, action.sheet_id, films={action.position: film_id}
        )
        await self.handle_show_titles(ctx, ShowTitles(action.sheet_id, action.page))

    @handle_action
    async def handle_resolve_all_titles(
        self, ctx: InteractionContext, action: ResolveAllTitles
    ) -> None:
        await self._sheet_service.resolve_all_titles(
            ctx.requester, action.sheet_id, use_source_titles=action.as_written
        )
        await self.handle_show_titles(ctx, ShowTitles(action.sheet_id))

    @handle_action
    async def handle_apply_sheet(self, ctx: InteractionContext, action: ApplySheet) -> None:
        channel_id = await resolve_post_channel(ctx)
        sheet_preview = await self._sheet_service.apply_import(
            ctx.requester, action.sheet_id, channel_id
        )
        await ctx.show(views.build_sheet_imported_card(sheet_preview, channel_id))

    @handle_action
    async def handle_cancel_sheet(self, ctx: InteractionContext, action: CancelSheet) -> None:
        await self._sheet_service.cancel_import(ctx.requester, action.sheet_id)
        await ctx.show(build_notice_card("Cancelled. Nothing was imported."))

    @handle_action
    async def handle_repost_sheet(self, ctx: InteractionContext, action: RepostSheet) -> None:
        channel_id = await resolve_post_channel(ctx)
        await self._sheet_service.repost_invitation(ctx.requester, action.sheet_id, channel_id)
        await ctx.show(build_notice_card(f"Its card is on the way to <#{channel_id}>."))

    @handle_action
    async def handle_undo_sheet(self, ctx: InteractionContext, action: UndoSheet) -> None:
        if action.confirmed:
            card = views.build_sheet_undone_card(
                await self._sheet_service.undo_import(ctx.requester, action.sheet_id)
            )
        else:
            sheet = await self._sheet_service.get_undoable_sheet(ctx.requester, action.sheet_id)
            card = views.build_undo_confirmation(action, sheet)
        await ctx.show(card)
