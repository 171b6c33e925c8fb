"""Handlers for the buttons of a date poll."""

from bot.actions.nights import (
    CancelDatePoll,
    ChooseDate,
    ManageDatePoll,
    OpenDatePoll,
    SetAvailability,
)
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.card import build_notice_card
from bot.views.formatters import format_timestamp
from bot.views.nights import date_polls as views
from core.services.nights.date_polls import DatePollService


class DatePollCog(BaseCog):
    @handle_action
    async def handle_open_date_poll(self, ctx: InteractionContext, action: OpenDatePoll) -> None:
        night = await DatePollService(self.resources).open_date_poll(ctx.requester, action.night_id)
        await ctx.show(build_notice_card(f"The times are posted in <#{night.channel_id}>."))

    @handle_action
    async def handle_set_availability(
        self, ctx: InteractionContext, action: SetAvailability
    ) -> None:
        poll = await DatePollService(self.resources).set_availability(
            ctx.requester, action.night_id, action.start, is_available=action.is_available
        )
        await ctx.show(views.build_availability_card(poll, ctx.requester.person_id))

    @handle_action
    async def handle_manage_date_poll(
        self, ctx: InteractionContext, action: ManageDatePoll
    ) -> None:
        poll = await DatePollService(self.resources).authorize_management(
            ctx.requester, action.night_id
        )
        await ctx.show(views.build_date_poll_controls_card(poll))

    @handle_action
    async def handle_choose_date(self, ctx: InteractionContext, action: ChooseDate) -> None:
        night = await DatePollService(self.resources).choose_date(
            ctx.requester, action.night_id, action.start
        )
        await ctx.show(
            build_notice_card(f"The night is planned for {format_timestamp(night.starts_at)}.")
        )

    @handle_action
    async def handle_cancel_date_poll(
        self, ctx: InteractionContext, action: CancelDatePoll
    ) -> None:
        date_poll_service = DatePollService(self.resources)
        if action.confirmed:
            await date_poll_service.cancel_date_poll(ctx.requester, action.night_id)
            await ctx.show(build_notice_card("The date poll is cancelled."))
        else:
            await ctx.show(
                views.build_cancel_confirmation(
                    await date_poll_service.authorize_management(ctx.requester, action.night_id)
                )
            )
