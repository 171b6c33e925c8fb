"""The rating form, rating confirmations and the /ratings list."""

import discord
from discord import ui

from bot.actions.ratings import (
    DropNote,
    ListRatings,
    OpenRateForm,
    Rate,
    SortRatings,
    SubmitRateForm,
)
from bot.views.card import (
    Card,
    Component,
    Form,
    build_button,
    build_menu,
    build_page_buttons,
    build_row,
    build_share_button,
    format_page_position,
)
from bot.views.text import (
    STAR_VALUES,
    describe_past_prediction,
    escape_markdown,
    escape_note,
    format_count,
    format_film_title,
    format_possessive,
    format_score,
    format_star_label,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.catalogue.film import Film
from core.models.ratings import Rating, RatingSort
from core.services.ratings.ratings import (
    MAX_NOTE_LENGTH,
    RatingsPage,
    SavedRating,
    compute_note_checksum,
)

SORT_LABELS = {
    RatingSort.NEWEST: "Newest first",
    RatingSort.HIGHEST: "Highest first",
    RatingSort.LOWEST: "Lowest first",
    RatingSort.TITLE: "By title",
    RatingSort.YEAR: "By year of release",
}


def build_rated_card(rating: SavedRating, *, in_club: bool) -> Card:
    verb = "rated" if rating.previous_stars is None else "re-rated"
    average = rating.club_average
    return Card(
        join_lines(
            _format_rating_heading(rating.film, rating.name, verb, rating.stars),
            _format_note_quote(rating),
        ),
        format_subtext(
            join_with_dots(
                # Omit the prediction for a re-rating, since it was fitted on the earlier rating.
                f"Was {rating.previous_stars:g}★"
                if rating.previous_stars
                else describe_past_prediction(rating.predicted_stars),
                f"Club average {format_score(average)} from "
                f"{format_count(rating.club_count, 'rating')}"
                if average is not None
                else None,
            )
        ),
        build_row(
            _build_rate_too_button(rating.film) if in_club else None,
            _build_drop_note_button(rating),
        ),
    )


def build_note_dropped_card(film: Film, name: str, action: DropNote, *, in_club: bool) -> Card:
    return Card(
        _format_rating_heading(film, name, "re-rated", action.stars),
        format_subtext("The earlier note is dropped"),
        build_row(_build_rate_too_button(film) if in_club else None),
    )


def _format_rating_heading(film: Film, name: str, verb: str, star_rating: float) -> str:
    return (
        f"### {format_film_title(film)}\n"
        f"**{escape_markdown(name)}** {verb} it **{format_stars(star_rating)}** ({star_rating:g})"
    )


def _format_note_quote(rating: SavedRating) -> str | None:
    if not rating.note:
        return None
    return join_lines(
        f"> {escape_note(rating.note, 2 * MAX_NOTE_LENGTH)}",
        format_subtext("This note is kept from the earlier rating")
        if rating.is_note_retained
        else None,
    )


def _build_rate_too_button(film: Film) -> Component:
    return build_button("Rate it too", OpenRateForm(film.id))


def _build_drop_note_button(rating: SavedRating) -> Component | None:
    if not (rating.note and rating.is_note_retained):
        return None
    action = DropNote(
        rating.film.id, rating.person_id, compute_note_checksum(rating.note), rating.stars
    )
    return build_button("Drop the note", action)


def build_sealed_rating_card(rating: SavedRating) -> Card:
    return Card(
        f"### {format_film_title(rating.film)}\n"
        f"Your **{format_stars(rating.stars)}** is saved, and sealed: "
        "the club will see it at the movie night's reveal.",
        _format_note_quote(rating),
        format_subtext(
            "Until then, "
            f"it does not see your earlier {format_stars(rating.previous_stars)} either."
        )
        if rating.previous_stars
        else None,
        build_row(_build_drop_note_button(rating)),
    )


def build_rate_form(
    action: OpenRateForm, film: Film, current_stars: float | None, note: str | None
) -> Form:
    options = [
        discord.SelectOption(
            label=format_star_label(value), value=str(value), default=value == current_stars
        )
        for value in STAR_VALUES
    ]
    note_field = ui.TextInput[Form](
        custom_id="note",
        style=discord.TextStyle.paragraph,
        default=note,
        required=False,
        # Merged notes can exceed the limit, and Discord rejects a default above `max_length`.
        max_length=max(MAX_NOTE_LENGTH, len(note or "")),
    )
    return Form(
        "Rate a film",
        SubmitRateForm(action.film_id, action.redraw),
        ui.TextDisplay(f"### {format_film_title(film)}"),
        ui.Label(text="Stars", component=ui.Select(custom_id="stars", options=options)),
        ui.Label(
            text="Note", description="Optional. It stays where you write it.", component=note_field
        ),
    )


def parse_rate_form(action: SubmitRateForm, form_values: dict[str, str]) -> Rate:
    return Rate(
        action.film_id, float(form_values["stars"]), form_values.get("note", ""), action.redraw
    )


def build_unrated_card(rating: Rating) -> Card:
    return Card(
        f"Took back your {format_stars(rating.stars)} for **{format_film_title(rating.film)}**.",
        format_subtext("It is gone from every server, with any note."),
    )


def build_ratings_card(rating_list: RatingsPage, action: ListRatings, *, in_club: bool) -> Card:
    profile, position = rating_list.profile, rating_list.page.position
    if not position.item_count:
        return Card(
            "You have no ratings yet. Start with `/quickrate`, `/rate` or `/import`."
            if profile.is_reader
            else "This club cannot see any of your ratings. `/privacy` can share them."
        )
    average = float(profile.member.history.stars.mean())
    sort_options = {order.value: name for order, name in SORT_LABELS.items()}
    controls = [
        build_menu(
            "Sort", SortRatings(action.person_id), sort_options, selected_value=action.order
        ),
        build_row(
            *build_page_buttons(action, position), build_share_button(action, in_club=in_club)
        ),
    ]
    return Card(
        f"## {format_possessive(profile)} ratings",
        join_lines(*map(_format_rating_line, rating_list.page.items)),
        format_subtext(
            join_with_dots(
                format_count(position.item_count, "rating"),
                f"average {format_score(average)}",
                format_page_position(position),
            )
        ),
        *([] if action.shared else controls),
    )


def _format_rating_line(rating: Rating) -> str:
    return join_lines(
        f"{format_film_title(rating.film)} · **{format_stars(rating.stars)}**",
        format_subtext(escape_note(rating.note, 200)) if rating.note else None,
    )
