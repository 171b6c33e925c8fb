"""Action handlers for nights, shared by buttons and the /night commands."""

from dataclasses import replace

from bot.actions.nights import (
    CancelNight,
    ChooseNight,
    ChooseOfferedFilm,
    ConfirmNight,
    EditNight,
    ManageNight,
    MoveNight,
    NightAction,
    OfferFilms,
    OpenMoveForm,
    PassTurn,
    PickNightFilm,
    PlanNight,
    PreviewMove,
    PreviewNight,
    Reveal,
    SetRsvp,
    ShowHistory,
    ShowNight,
    ShowVerdict,
    SkipNight,
    SubmitMoveForm,
    SubmitPlanForm,
)
from bot.actions.polls import OpenPlanForm
from bot.interactions.club_access import resolve_post_channel
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.card import Card, build_notice_card
from bot.views.formatters import format_night_with_time, format_timestamp
from bot.views.nights import confirmations, date_polls, nights, planning, verdicts
from core.models.date_polls import DatePoll
from core.models.drafts import Draft
from core.models.nights import Night, NightTransition
from core.services.catalogue.drafts import DraftService
from core.services.clubs.settings import ClubSettingsService
from core.services.nights.date_polls import DatePollService
from core.services.nights.nights import NightService
from core.services.nights.permissions import UnconfirmedError
from core.services.nights.reveals import RevealService
from core.services.nights.steps import NightStepService


async def resolve_night_and_run(
    ctx: InteractionContext, action: NightAction | PickNightFilm, transition: NightTransition
) -> None:
    """Run `action`, first resolving its night if `action.night_id` is 0.

    If exactly one night allows `transition` and no date poll is open, use that night. Otherwise
    save `action` as a draft and ask the member to choose a night.
    """
    if not action.night_id:
        candidates = await NightService(ctx.resources).list_eligible_nights(
            ctx.requester, transition, None
        )
        has_date_polls = bool(
            await DatePollService(ctx.resources).list_open_date_polls(ctx.requester.club_id)
        )
        if len(candidates) > 1 or has_date_polls:
            draft = Draft(action.encode(), "")
            draft_id = await DraftService(ctx.resources).save_draft(ctx.requester.person_id, draft)
            await ctx.show(
                planning.build_night_choice_card(
                    draft_id, candidates, has_date_polls=has_date_polls
                )
            )
            return
        action = replace(action, night_id=candidates[0].id)
    await ctx.bot.router.run_action(ctx, action)


class NightButtonCog(BaseCog):
    @handle_action
    async def handle_open_plan_form(self, ctx: InteractionContext, action: OpenPlanForm) -> None:
        await ctx.open_form(
            planning.build_time_form("Plan a night", SubmitPlanForm(action.film_id))
        )

    @handle_action
    async def handle_submit_plan_form(
        self, ctx: InteractionContext, action: SubmitPlanForm
    ) -> None:
        default_plan = (
            await ClubSettingsService(self.resources).get_settings(ctx.requester.club_id)
        ).night
        await self.handle_plan_night(
            ctx, PlanNight(action.film_id, ctx.form_values["when"], default_plan)
        )

    @handle_action
    async def handle_plan_night(self, ctx: InteractionContext, action: PlanNight) -> None:
        channel_id = await resolve_post_channel(ctx)
        drafts = await NightService(self.resources).create_drafts(
            ctx.requester, channel_id, action.time_text, action.plan, action.film_id
        )
        if len(drafts) > 1:
            await ctx.show(planning.build_series_choice_card(drafts))
        else:
            await self.handle_preview_night(ctx, PreviewNight(drafts[0].id))

    @handle_action
    async def handle_preview_night(self, ctx: InteractionContext, action: PreviewNight) -> None:
        if date_poll := await DatePollService(self.resources).preview_date_poll(
            ctx.requester, action.night_id
        ):
            await ctx.show(
                await self._add_theme_warning(
                    date_polls.build_date_poll_preview_card(date_poll), date_poll.night
                )
            )
            return
        details = await NightService(self.resources).preview_draft(ctx.requester, action.night_id)
        card = planning.build_night_preview_card(details, self.resources.clock())
        await ctx.show(await self._add_theme_warning(card, details.night))

    @handle_action
    async def handle_confirm_night(self, ctx: InteractionContext, action: ConfirmNight) -> None:
        night = await NightService(self.resources).confirm_draft(ctx.requester, action.night_id)
        await ctx.show(build_notice_card(f"The night is planned in <#{night.channel_id}>."))

    @handle_action
    async def handle_show_night(self, ctx: InteractionContext, action: ShowNight) -> None:
        night_key = (ctx.requester.club_id, int(ctx.selected_values[0]))
        if isinstance(
            date_poll := await DatePollService(self.resources).find_poll_or_night(*night_key),
            DatePoll,
        ):
            await ctx.send(date_polls.build_date_poll_card(date_poll))
        else:
            await ctx.send(
                nights.build_night_card(await NightService(self.resources).get_details(*night_key))
            )

    @handle_action
    async def handle_set_rsvp(self, ctx: InteractionContext, action: SetRsvp) -> None:
        details = await NightService(self.resources).submit_rsvp(
            ctx.requester, action.night_id, action.answer
        )
        await ctx.send(nights.build_rsvp_card(details, action.answer))

    @handle_action
    async def handle_manage_night(self, ctx: InteractionContext, action: ManageNight) -> None:
        night = await NightService(self.resources).authorize_transition(
            ctx.requester, action.night_id, NightTransition.CANCEL
        )
        await ctx.show(planning.build_night_controls_card(night))

    @handle_action
    async def handle_offer_films(self, ctx: InteractionContext, action: OfferFilms) -> None:
        night = await NightService(self.resources).authorize_transition(
            ctx.requester, action.night_id, NightTransition.PICK
        )
        await ctx.show(
            planning.build_film_suggestions_card(
                night, await NightStepService(self.resources).build_shortlist(night)
            )
        )

    @handle_action
    async def handle_choose_offered_film(
        self, ctx: InteractionContext, action: ChooseOfferedFilm
    ) -> None:
        await self.handle_pick_night_film(
            ctx, PickNightFilm(int(ctx.selected_values[0]), action.night_id)
        )

    @handle_action
    async def handle_pick_night_film(self, ctx: InteractionContext, action: PickNightFilm) -> None:
        if not action.night_id:
            await resolve_night_and_run(ctx, action, NightTransition.PICK)
            return
        try:
            night = await NightService(self.resources).pick_film(
                ctx.requester,
                action.night_id,
                action.film_id,
                checksum=action.checksum,
                mistaken_film_id=action.mistaken_id,
            )
        except UnconfirmedError as error:
            film = (await self.resources.contexts.get_context(ctx.requester)).get_film(
                action.film_id
            )
            await ctx.show(confirmations.build_pick_confirmation(error, action, film))
            return
        await ctx.show(planning.build_film_picked_card(night))

    @handle_action
    async def handle_choose_night(self, ctx: InteractionContext, action: ChooseNight) -> None:
        draft = await DraftService(self.resources).get_draft(
            ctx.requester.person_id, action.draft_id
        )
        command = ctx.bot.router.decode_action(draft.action)
        assert isinstance(command, NightAction | PickNightFilm)
        await ctx.bot.router.run_action(ctx, replace(command, night_id=action.night_id))

    @handle_action
    async def handle_edit_night(self, ctx: InteractionContext, action: EditNight) -> None:
        changes = {
            "repeat": action.repeat,
            "voting": action.voting,
            "theme": action.theme,
            **action.other_changes,
        }
        details = await NightService(self.resources).edit_night(
            ctx.requester, action.night_id, **changes
        )
        has_changes = action != EditNight(action.night_id)
        card = planning.build_night_edited_card(details, self.resources.clock(), saved=has_changes)
        await ctx.show(await self._add_theme_warning(card, details.night))

    async def _add_theme_warning(self, card: Card, night: Night) -> Card:
        if await NightStepService(self.resources).has_too_few_films(night):
            card.add_warning("Fewer than two films fit this theme. Try fewer filters.")
        return card

    @handle_action
    async def handle_pass_turn(self, ctx: InteractionContext, action: PassTurn) -> None:
        await NightService(self.resources).skip_turn(
            ctx.requester, action.night_id, action.picker_id
        )
        await ctx.show(build_notice_card("The turn has passed on."))

    @handle_action
    async def handle_open_move_form(self, ctx: InteractionContext, action: OpenMoveForm) -> None:
        await ctx.open_form(
            planning.build_time_form("Move the night", SubmitMoveForm(action.night_id))
        )

    @handle_action
    async def handle_submit_move_form(
        self, ctx: InteractionContext, action: SubmitMoveForm
    ) -> None:
        await self.handle_preview_move(ctx, PreviewMove(action.night_id, ctx.form_values["when"]))

    @handle_action
    async def handle_preview_move(self, ctx: InteractionContext, action: PreviewMove) -> None:
        new_time = await NightService(self.resources).parse_new_time(
            ctx.requester, action.night_id, action.time_text
        )
        await ctx.show(confirmations.build_move_confirmation(new_time))

    @handle_action
    async def handle_move_night(self, ctx: InteractionContext, action: MoveNight) -> None:
        await NightService(self.resources).reschedule_night(
            ctx.requester,
            action.night_id,
            action.start,
            move_series=action.series,
            replace_preceding=action.replacing,
            time_zone=action.time_zone,
        )
        await ctx.show(build_notice_card(f"Moved to {format_timestamp(action.start)}."))

    @handle_action
    async def handle_skip_night(self, ctx: InteractionContext, action: SkipNight) -> None:
        try:
            night, next_night = await NightService(self.resources).skip_night(
                ctx.requester, action.night_id, action.checksum
            )
        except UnconfirmedError as error:
            await ctx.show(confirmations.build_skip_confirmation(error))
            return
        next_night_text = (
            f" The next night is {format_timestamp(next_night.starts_at)}." if next_night else ""
        )
        await ctx.show(
            build_notice_card(f"Skipped {format_night_with_time(night)}.{next_night_text}")
        )

    @handle_action
    async def handle_cancel_night(self, ctx: InteractionContext, action: CancelNight) -> None:
        try:
            night = await NightService(self.resources).cancel_night(
                ctx.requester, action.night_id, action.checksum
            )
        except UnconfirmedError as error:
            moved_nights = await NightService(self.resources).list_nights_moved_after(error.night)
            await ctx.show(confirmations.build_cancel_confirmation(error, moved_nights))
            return
        prefix = (
            "The series is cancelled from" if night.plan.recurrence else "The night is cancelled:"
        )
        await ctx.show(build_notice_card(f"{prefix} {format_night_with_time(night)}."))

    @handle_action
    async def handle_reveal(self, ctx: InteractionContext, action: Reveal) -> None:
        reveal_service = RevealService(self.resources)
        try:
            await reveal_service.reveal_ratings(ctx.requester, action.night_id, action.checksum)
        except UnconfirmedError as error:
            progress = await reveal_service.get_rating_progress(
                ctx.requester.club_id, action.night_id
            )
            await ctx.show(confirmations.build_reveal_confirmation(error, progress))
            return
        await ctx.show(build_notice_card("The ratings are revealed."))

    @handle_action
    async def handle_show_history(self, ctx: InteractionContext, action: ShowHistory) -> None:
        page = await RevealService(self.resources).list_past_verdicts(
            ctx.requester.club_id, action.page
        )
        await ctx.show(verdicts.build_history_card(page))

    @handle_action
    async def handle_show_verdict(self, ctx: InteractionContext, action: ShowVerdict) -> None:
        night_id = int(ctx.selected_values[0])
        night_verdict = await RevealService(self.resources).get_past_verdict(
            ctx.requester.club_id, night_id
        )
        await ctx.send(await verdicts.build_verdict_card(night_verdict))
