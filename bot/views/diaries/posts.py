"""The channel post that announces a member's new Letterboxd diary entries."""

from collections.abc import Iterator, Sequence

from bot.actions.ratings import OpenRateForm
from bot.views.card import Card, Part, build_button, build_link_button, build_row
from bot.views.text import (
    describe_past_prediction,
    escape_markdown,
    format_count,
    format_film_title,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.models.diaries import PostedEntry

LETTERBOXD_URL = "https://letterboxd.com"
MAX_FULL_ENTRIES, MAX_BRIEF_ENTRIES = 4, 20
"""The limits per post on entries shown with a review and buttons, and on one-line entries."""


def build_diary_post_card(member_name: str, username: str, entries: Sequence[PostedEntry]) -> Card:
    """Return the post for `entries`, which must be sorted newest first."""
    if not entries:
        return Card(format_subtext("This diary entry was removed."))
    # Custom ids must be unique within a message, so each film gets only one entry with buttons.
    latest_by_film = {entry.film.id: entry for entry in reversed(entries)}
    full_entries = [entry for entry in entries if latest_by_film[entry.film.id] is entry][
        :MAX_FULL_ENTRIES
    ]
    brief_entries = [entry for entry in entries if entry not in full_entries][:MAX_BRIEF_ENTRIES]
    overflow_count = len(entries) - len(full_entries) - len(brief_entries)
    return Card(
        f"**{escape_markdown(member_name)}** logged "
        f"{format_count(len(entries), 'film')} on Letterboxd, "
        f"as {escape_markdown(username)}",
        *(part for entry in full_entries for part in _iter_entry_parts(username, entry)),
        join_lines(
            *(
                "- "
                f"{join_with_dots(format_film_title(entry.film, 50), _format_entry_rating(entry))}"
                for entry in brief_entries
            )
        ),
        format_subtext(f"And {overflow_count:,} more" if overflow_count > 0 else None),
    )


def _iter_entry_parts(username: str, entry: PostedEntry) -> Iterator[Part]:
    review = escape_markdown(entry.review, 280)
    yield join_lines(
        f"### {format_film_title(entry.film)}",
        join_with_dots(
            _format_entry_rating(entry),
            "rewatch" if entry.is_rewatch else None,
            describe_past_prediction(entry.predicted) if entry.predicted else None,
        ),
        review and (f"> Spoilers: ||{review}||" if entry.has_spoilers else f"> {review}"),
    )
    yield build_row(
        build_button("Rate it too", OpenRateForm(entry.film.id)),
        build_link_button("On Letterboxd", LETTERBOXD_URL + (entry.path or f"/{username}/")),
    )


def _format_entry_rating(entry: PostedEntry) -> str:
    return format_stars(entry.stars) if entry.stars else "watched"
