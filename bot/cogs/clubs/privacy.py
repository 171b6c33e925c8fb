"""The /privacy command: sharing settings, leaving a club and erasing personal data."""

from discord import app_commands

from bot.actions.clubs import EraseData, LeaveClub, SetSharing, ShowPrivacy
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.views.card import build_notice_card
from bot.views.clubs import privacy as views
from core.services.clubs.privacy import PrivacyService


class PrivacyCog(BaseCog):
    @app_commands.command(description="See what is stored, choose what is shared, leave or erase")
    @handle_command
    async def privacy(self, ctx: InteractionContext) -> None:
        await self._show_overview(ctx)

    @handle_action
    async def handle_show_privacy(self, ctx: InteractionContext, action: ShowPrivacy) -> None:
        await self._show_overview(ctx)

    @handle_action
    async def handle_set_sharing(self, ctx: InteractionContext, action: SetSharing) -> None:
        await PrivacyService(self.resources).set_sharing(ctx.requester, share_all=action.everything)
        await self._show_overview(ctx, "**Saved.**")

    @handle_action
    async def handle_leave_club(self, ctx: InteractionContext, action: LeaveClub) -> None:
        if not action.confirmed:
            participation = await PrivacyService(self.resources).count_participation(
                ctx.requester.club_id, ctx.requester.person_id
            )
            await ctx.show(views.build_leave_confirmation(participation))
            return
        await PrivacyService(self.resources).leave_club(
            ctx.requester.club_id, ctx.requester.person_id
        )
        await self._show_overview(ctx, "**You have left this club.**")

    @handle_action
    async def handle_erase_data(self, ctx: InteractionContext, action: EraseData) -> None:
        if not action.confirmed:
            await ctx.show(views.build_erase_confirmation())
            return
        await PrivacyService(self.resources).erase_person(ctx.requester.person_id)
        await ctx.show(build_notice_card("Everything that I stored about you is erased."))

    async def _show_overview(self, ctx: InteractionContext, status_text: str | None = None) -> None:
        await ctx.show(
            views.build_privacy_card(
                await PrivacyService(self.resources).get_privacy_report(ctx.requester), status_text
            )
        )
