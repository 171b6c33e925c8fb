"""The "did you mean" prompt, the "Wrong film?" button and the form to add a missing film."""

from discord import ButtonStyle, ui

from bot.actions.base import Action
from bot.actions.catalogue import (
    AddFilm,
    CorrectFilm,
    ForceAddFilm,
    OpenAddFilm,
    PickFilm,
    PickLookupResult,
    SplitNames,
)
from bot.views.card import Card, Component, Form, build_button, build_row
from bot.views.text import escape_markdown, format_film_label, format_film_title, format_subtext
from core.catalogue.film import Film
from core.search.film_search import are_titles_similar
from core.services.catalogue.films import MAX_TITLE_LENGTH, infer_title_and_year

MAX_CANDIDATES = 5
_LOOKUP_FAILED_TEXT = (
    "I could not ask Wikidata just now, so a newer film may be missing here. Try again in a minute."
)


def build_wrong_film_button(action: CorrectFilm) -> Component:
    return build_button("Wrong film?", action)


def format_reverted_notice(film: Film) -> str:
    return f"Taken back: **{format_film_title(film)}** was the wrong film."


def build_film_choice_card(
    text: str,
    candidates: list[Film],
    draft_id: int,
    *,
    may_add: bool,
    may_split: bool,
    lookup_failed: bool,
    is_tv_series: bool,
    status_text: str | None,
) -> Card:
    """Return the "did you mean" prompt for `text`, with one button per candidate.

    A candidate with id 0 is an external lookup result, so its button identifies it by position.
    """
    escaped_query, has_likely_match = (
        escape_markdown(text, 150),
        any(_is_plausible_match(film, text) for film in candidates),
    )
    advice = "Pick one of these" if candidates else "Check the spelling"
    if "boxd.it/" in text:
        advice = "Give the title or the link that starts with letterboxd.com"
    styles = ButtonStyle.primary, ButtonStyle.secondary
    film_style, add_style = styles if has_likely_match else styles[::-1]
    return Card(
        status_text,
        f"### Which film do you mean by “{escaped_query}”?"
        if has_likely_match
        else f"### I don't know “{escaped_query}”\n{advice}{', or add the film' * may_add}.",
        *(
            build_row(
                build_button(
                    format_film_label(film, 80),
                    _build_pick_action(film, draft_id, position),
                    film_style,
                )
            )
            for position, film in enumerate(candidates)
        ),
        build_row(
            build_button("Add a missing film", OpenAddFilm(draft_id), add_style)
            if may_add
            else None,
            build_button("These are several films", SplitNames(draft_id)) if may_split else None,
        ),
        f"There is a TV series “{escaped_query}”, but I keep films only." if is_tv_series else None,
        format_subtext(_LOOKUP_FAILED_TEXT) if lookup_failed else None,
    )


def _is_plausible_match(film: Film, text: str) -> bool:
    """Return True if `text` has no year, or `film` has that year and a similar title."""
    name, year = infer_title_and_year(text)
    return not year or (str(year) in film.label and are_titles_similar(name, film.title))


def build_similar_films_card(new_film: Film, similar_films: list[Film], draft_id: int) -> Card:
    return Card(
        "### Did you mean one of these?\n"
        f"I have no **{format_film_title(new_film)}**, but something like it.",
        *(
            build_row(
                build_button(
                    format_film_label(film, 80), PickFilm(draft_id, film.id), ButtonStyle.primary
                )
            )
            for film in similar_films[:MAX_CANDIDATES]
        ),
        build_row(build_button("No, add it as I typed it", ForceAddFilm(draft_id))),
    )


def _build_pick_action(film: Film, draft_id: int, position: int) -> Action:
    return PickFilm(draft_id, film.id) if film.id else PickLookupResult(draft_id, position)


def build_add_film_form(draft_id: int, title: str, year: int | None) -> Form:
    title_field = ui.TextInput[Form](
        custom_id="title", default=title[:MAX_TITLE_LENGTH] or None, max_length=MAX_TITLE_LENGTH
    )
    year_field = ui.TextInput[Form](
        custom_id="year", default=str(year) if year else None, min_length=4, max_length=4
    )
    return Form(
        "Add a film",
        AddFilm(draft_id),
        ui.Label(text="Title", component=title_field),
        ui.Label(text="Year of release", component=year_field),
    )
