"""Confirmation prompts for moving, skipping, cancelling or revealing a night, or picking a film."""

from dataclasses import replace

from discord import ButtonStyle

from bot.actions.nights import CancelNight, MoveNight, PickNightFilm, Reveal, SkipNight
from bot.views import formatters
from bot.views.card import Card, build_button, build_row
from bot.views.confirmation import build_confirmation_card
from bot.views.formatters import format_timestamp
from bot.views.nights.planning import format_later_dates, format_night_summary, format_parsed_time
from bot.views.text import format_count, format_film_title, format_subtext, join_lines
from core.catalogue.film import Film
from core.models.nights import Night
from core.services.nights.nights import RescheduleProposal
from core.services.nights.permissions import UnconfirmedError
from core.services.nights.reveals import RatingProgress
from core.services.scheduling import iter_later_starts


def build_move_confirmation(new_time: RescheduleProposal) -> Card:
    night, overtaken_starts = new_time.night, new_time.preceding_starts
    single_move_action = MoveNight(
        night.id, new_time.start, time_zone=new_time.series_plan.time_zone
    )
    question = (
        join_lines("### Move this night?", format_night_summary(night)),
        f"To {format_parsed_time(new_time.start, single_move_action.time_zone)}",
    )
    if not night.is_series_head:
        return Card(
            *question, build_row(build_button("Move it", single_move_action, ButtonStyle.success))
        )
    conflict_text = None
    choices = [build_button("Move this one", single_move_action, ButtonStyle.success)]
    if overtaken_starts:
        overtaken_text = format_count(len(overtaken_starts), "later night")
        conflict_text = (
            f"That reaches {overtaken_text} of its series, "
            f"from {format_timestamp(overtaken_starts[0])}. Keep or skip?"
        )
        choices = [
            build_button(
                f"Move it and keep {overtaken_text}", single_move_action, ButtonStyle.success
            ),
            build_button(
                f"Move it and skip {overtaken_text}", replace(single_move_action, replacing=True)
            ),
        ]
        if new_time.overlaps:
            conflict_text = (
                "Its series has a night then, "
                f"{format_timestamp(overtaken_starts[-1])}, which cannot be kept."
            )
            del choices[0]
    return Card(
        *question,
        conflict_text,
        build_row(
            *choices, build_button("Move later ones too", replace(single_move_action, series=True))
        ),
        format_subtext(
            "Moved too, the later ones follow "
            f"{formatters.format_recurrence(new_time.series_plan.recurrence)} from then"
        ),
    )


def build_skip_confirmation(error: UnconfirmedError) -> Card:
    night = error.night
    series_text = "The later nights go on."
    if night.is_series_head:
        series_text = (
            f"The series goes on {format_timestamp(next(iter_later_starts(night, error.now)))}."
        )
    action = SkipNight(night.id, checksum=error.checksum)
    consequences = join_lines(
        format_night_summary(night), _describe_cancellation_effects(error), series_text
    )
    return build_confirmation_card(action, "Skip this night?", consequences, "Skip it")


def build_cancel_confirmation(error: UnconfirmedError, moved_nights: list[Night]) -> Card:
    night = error.night
    action = CancelNight(night.id, checksum=error.checksum)
    consequences = join_lines(format_night_summary(night), _describe_cancellation_effects(error))
    if not night.is_series_head:
        consequences = join_lines(
            consequences, "The later nights go on." if night.plan.recurrence else None
        )
        return build_confirmation_card(action, "Cancel this night?", consequences, "Cancel it")
    consequences = join_lines(
        consequences,
        f"**Every later night goes too:** {format_later_dates(night)}",
        *(
            f"So does the one that was moved to {format_timestamp(moved_night.starts_at)}."
            for moved_night in moved_nights
        ),
    )
    skip_button = build_button(
        "Skip this one", SkipNight(night.id, confirmed=True, checksum=error.checksum)
    )
    return build_confirmation_card(
        action, "Cancel the whole series?", consequences, "Cancel all from here on", skip_button
    )


def _describe_cancellation_effects(error: UnconfirmedError) -> str:
    if not (film := error.night.film):
        return "Its RSVPs go, and so do its poll and votes, or its turn to pick."
    return join_lines(
        "Its RSVPs go, and its film returns to the backlog.",
        _describe_unsealing(film) if error.has_started else None,
    )


def _describe_unsealing(film: Film) -> str:
    return f"The sealed ratings of **{format_film_title(film)}** become public, without a reveal."


def build_reveal_confirmation(error: UnconfirmedError, progress: RatingProgress) -> Card:
    night, pending_ids = error.night, progress.pending_person_ids
    consequences = join_lines(
        format_night_summary(night),
        "This ends the night, "
        f"and posts its verdict with {format_count(progress.rater_count, 'rating')}. "
        "Later ones are not part of it.",
        f"Still to rate: {formatters.format_mentions(pending_ids)}" if pending_ids else None,
    )
    action = Reveal(night.id, checksum=error.checksum)
    return build_confirmation_card(action, "Reveal the ratings now?", consequences, "Yes, reveal")


def build_pick_confirmation(error: UnconfirmedError, action: PickNightFilm, film: Film) -> Card:
    night, action = error.night, replace(action, checksum=error.checksum)
    if night.film:
        consequences = join_lines(
            format_night_summary(night),
            f"This night has started. {_describe_unsealing(night.film)}",
        )
        return build_confirmation_card(
            action,
            f"Change the film to {format_film_title(film)}?",
            consequences,
            "Change the film",
        )
    consequences = join_lines(
        format_night_summary(night), "This cancels its poll, and the votes in it are not counted."
    )
    return build_confirmation_card(
        action, f"Pick {format_film_title(film)}?", consequences, "Pick it and cancel the poll"
    )
