"""The /night record cards, for adding a past night that was held without the bot."""

from dataclasses import replace

from discord import ButtonStyle

from bot.actions.confirmation import Decline
from bot.actions.nights import RecordNight
from bot.views.card import Card, build_button, build_row
from bot.views.formatters import format_date, format_mention, format_relative_time
from bot.views.text import format_film_title, format_subtext, join_lines, join_with_dots
from core.catalogue.film import Film
from core.models.nights import Night


def build_record_preview_card(action: RecordNight, film: Film) -> Card:
    picker = f"picked by {format_mention(action.picker_id)}" if action.picker_id else None
    return Card(
        join_lines(
            f"### Record {format_film_title(film)}?",
            join_with_dots(format_date(action.start), picker),
        ),
        format_subtext(
            "I will ask the club for its ratings, and keep them sealed until the reveal."
        ),
        build_row(
            build_button("Record it", replace(action, confirmed=True), ButtonStyle.primary),
            build_button("No, go back", Decline()),
        ),
    )


def build_night_recorded_card(night: Night) -> Card:
    assert night.film
    assert night.reveal_at
    return Card(
        f"**{format_film_title(night.film)}** is recorded, and I am asking for ratings in "
        f"<#{night.channel_id}>. It joins `/night history` at the reveal, "
        f"{format_relative_time(night.reveal_at)}."
    )
