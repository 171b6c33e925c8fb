"""The public invitation to accept an imported sheet's ratings, and a member's column preview."""

from discord import ButtonStyle

from bot.actions.nights import ShowHistory
from bot.actions.sheets import AcceptColumn, DeclineColumn, ShowColumn, ShowNames, UnmatchColumn
from bot.views.card import (
    GREY,
    Card,
    build_button,
    build_page_buttons,
    build_row,
    format_page_position,
)
from bot.views.confirmation import build_confirmation_card
from bot.views.formatters import MAX_MENTIONS, format_date, format_mentions
from bot.views.text import (
    escape_markdown,
    format_count,
    format_film_title,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.services.imports.imports import UNDO_DAYS
from core.services.sheets.columns import MemberColumn, SheetInvitation


def build_invitation_card(sheet_invitation: SheetInvitation | None) -> Card:
    """Return the public invitation. `sheet_invitation` is None if the import was undone."""
    if sheet_invitation is None:
        return Card("The import of the club's sheet was undone.", colour=GREY)
    heading = join_lines(
        "### The club's sheet is in",
        f"It brought {format_count(sheet_invitation.night_count, 'past night')}."
        if sheet_invitation.night_count
        else None,
    )
    history_button = build_button("Past nights", ShowHistory())
    if not sheet_invitation.pending_columns:
        return Card(heading, build_row(history_button))
    matched_ids = [
        *dict.fromkeys(
            column.person_id for column in sheet_invitation.pending_columns if column.person_id
        )
    ]
    unmatched_count = sum(not column.person_id for column in sheet_invitation.pending_columns)
    return Card(
        heading,
        "The ratings in your column become yours only if you accept them. Columns that nobody has "
        f"accepted by {format_date(sheet_invitation.closes_at)} are dropped, "
        "and each night keeps its average.",
        f"Waiting for {format_mentions(matched_ids)}" if matched_ids else None,
        format_subtext(
            f"{format_count(unmatched_count, 'column')} for a manager to match"
            if unmatched_count
            else None
        ),
        build_row(
            build_button(
                "See my column", ShowColumn(sheet_invitation.sheet_id), ButtonStyle.primary
            ),
            history_button,
            build_button("Match names", ShowNames(sheet_invitation.sheet_id)),
        ),
        ping=matched_ids[:MAX_MENTIONS],
    )


def build_own_column_card(column: MemberColumn) -> Card:
    sheet_id, page_position = column.sheet_id, column.page.position
    existing_ratings_text = (
        f"You have rated {column.retained_count:,} of these yourself, and your own ratings stay."
    )
    return Card(
        join_lines(
            f"### The column “{escape_markdown(', '.join(column.names))}”",
            format_subtext(
                join_with_dots(
                    format_count(page_position.item_count, "rating"),
                    format_page_position(page_position),
                )
            ),
        ),
        join_lines(
            *(
                f"{format_film_title(film)} **{format_stars(star_rating)}**"
                for film, star_rating in column.page.items
            )
        ),
        join_lines(
            "If you accept, they count as ratings that you gave in this club, which can see them.",
            existing_ratings_text if column.retained_count else None,
        ),
        build_row(*build_page_buttons(ShowColumn(sheet_id), page_position)),
        build_row(
            build_button("Accept", AcceptColumn(sheet_id), ButtonStyle.primary),
            build_button("That is not me", UnmatchColumn(sheet_id)),
            build_button("Delete it", DeclineColumn(sheet_id)),
        ),
    )


def build_column_accepted_card(stored_count: int, kept_count: int) -> Card:
    return Card(
        f"You accepted **{format_count(stored_count, 'rating')}**.",
        f"Your own rating stays for {format_count(kept_count, 'other film')}."
        if kept_count
        else None,
        format_subtext(f"`/import` without a file can undo this for {UNDO_DAYS} days."),
    )


def build_decline_confirmation(action: DeclineColumn) -> Card:
    return build_confirmation_card(
        action,
        "Delete your column?",
        "Its ratings are not offered to you again. Each night keeps its average.",
        "Yes, delete it",
    )
