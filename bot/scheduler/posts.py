"""Rendering of scheduled messages from the database's state at the time of sending or editing."""

from typing import assert_never

from bot.views.card import GREY, Card
from bot.views.clubs.welcome import build_welcome_card
from bot.views.diaries.posts import build_diary_post_card
from bot.views.nights import nights, verdicts
from bot.views.nights.date_polls import build_date_poll_card
from bot.views.polls import results
from bot.views.polls.poll_card import build_poll_card
from bot.views.sheets.columns import build_invitation_card
from bot.views.stats.year import build_year_offer_card
from core.models.jobs import Job, PostKind
from core.runtime.container import Resources
from core.services.clubs.settings import ClubSettingsService
from core.services.diaries.checks import DiaryPollingService
from core.services.nights.date_polls import DatePollService
from core.services.nights.nights import NightService
from core.services.nights.reveals import RevealService
from core.services.polls.polls import PollService
from core.services.sheets.columns import SheetColumnService
from core.services.stats.offers import YearOfferService

POSTER_TIMEOUT_SECONDS = 3
"""The TMDB timeout for posts. It is longer than for replies, as no member is waiting."""

_NIGHT_VIEWS = {
    PostKind.NIGHT_CARD: nights.build_night_card,
    PostKind.NIGHT_NEWS: nights.build_schedule_change_card,
    PostKind.FILM_NEWS: nights.build_film_change_card,
    PostKind.TURN: nights.build_turn_card,
}


async def render_post(
    resources: Resources, job: Job, post: PostKind, now: int, with_chart: bool
) -> Card | None:
    """Return the card for `job`, or None if the message is no longer needed."""
    card = await _build_post_card(resources, (job.club_id, job.subject_id), post, now, with_chart)
    # A grey card describes a finished poll or night, so it does not notify the role.
    should_notify = card and job.should_notify and card.container.accent_colour != GREY
    if (
        card
        and should_notify
        and (
            role := (await ClubSettingsService(resources).get_settings(job.club_id)).notify_role_id
        )
    ):
        card.add_role_mention(role)
    return card


async def _build_post_card(  # noqa: C901
    resources: Resources, ids: tuple[int, int], post: PostKind, now: int, with_chart: bool
) -> Card | None:
    match post:
        case PostKind.POLL_CARD:
            status = await PollService(resources).get_status(*ids)
            return build_poll_card(
                status,
                await PollService(resources).fetch_film_info(status.poll, POSTER_TIMEOUT_SECONDS),
            )
        case PostKind.POLL_RESULT:
            return await results.build_result_card(
                await PollService(resources).get_status(*ids), with_chart
            )
        case PostKind.DATE_CARD:
            return build_date_poll_card(await DatePollService(resources).find_poll_or_night(*ids))
        case PostKind.NIGHT_CARD | PostKind.NIGHT_NEWS | PostKind.FILM_NEWS | PostKind.TURN:
            return _NIGHT_VIEWS[post](await NightService(resources).get_details(*ids))
        case PostKind.REMINDER:
            return nights.build_reminder_card(await NightService(resources).get_details(*ids), now)
        case PostKind.RATING_CARD:
            return verdicts.build_rating_prompt_card(
                await RevealService(resources).get_rating_progress(*ids)
            )
        case PostKind.VERDICT:
            return await verdicts.build_verdict_card(
                await RevealService(resources).get_verdict(*ids), with_chart
            )
        case PostKind.DIARY:
            content = await DiaryPollingService(resources).get_post_content(ids[1])
            return build_diary_post_card(*content) if content else None
        case PostKind.SHEET_CARD:
            return build_invitation_card(await SheetColumnService(resources).find_invitation(*ids))
        case PostKind.WELCOME:
            return build_welcome_card(follows_diaries=resources.settings.feeds)
        case PostKind.YEAR_OFFER:
            return build_year_offer_card(await YearOfferService(resources).get_offer(*ids))
        case _:
            assert_never(post)
