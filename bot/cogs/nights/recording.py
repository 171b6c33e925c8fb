"""The handler that previews and records a past night for /night record."""

from bot.actions.nights import RecordNight
from bot.interactions.club_access import resolve_post_channel
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.nights import recording as views
from core.services.nights.recording import NightRecordingService


class NightRecordingCog(BaseCog):
    @handle_action
    async def handle_record_night(self, ctx: InteractionContext, action: RecordNight) -> None:
        recording_service, channel_id = (
            NightRecordingService(self.resources),
            await resolve_post_channel(ctx),
        )
        film_id, start = action.film_id, action.start
        if action.confirmed:
            night = await recording_service.record_past_night(
                ctx.requester, channel_id, film_id, start, action.picker_id
            )
            await ctx.show(views.build_night_recorded_card(night))
        else:
            await ctx.show(
                views.build_record_preview_card(
                    action,
                    await recording_service.validate_past_night(ctx.requester, film_id, start),
                )
            )
