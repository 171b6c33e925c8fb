"""The prompt that asks which candidate film an ambiguous import entry refers to."""

from dataclasses import replace
from typing import Any

import discord
from discord import ButtonStyle, ui

from bot.actions.imports import AnswerTitle, AskTitle, PickTitle, ShowImport
from bot.views.card import Card, build_button, build_row, format_page_position
from bot.views.text import (
    escape_markdown,
    format_count,
    format_film_label,
    format_film_title,
    format_genres,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
    truncate_text,
)
from core.catalogue.film import Film
from core.models.paging import locate_page
from core.services.imports.jobs import AmbiguousEntry
from core.services.imports.matching import UNSTORED_FILM_ID

PAGE_SIZE = 25
MAX_DESCRIBED_FILMS = 5


def build_title_question_card(question: AmbiguousEntry, page: int) -> Card:
    line, entry = question.line, question.line.entry
    import_id, position = question.import_id, question.position
    page_position = locate_page(page, len(line.candidates), PAGE_SIZE)
    page_candidates = list(zip(line.candidates, question.rater_counts, strict=True))[
        page_position.offset :
    ][:PAGE_SIZE]
    options = [
        discord.SelectOption(
            label=format_film_label(film),
            value=str(film.id),
            description=truncate_text(_format_film_details(film, rating_count), 100) or None,
            default=film == line.film,
        )
        for film, rating_count in page_candidates
    ]
    select = ui.Select[Any](
        custom_id=PickTitle(import_id, position).encode(),
        placeholder="Choose the film…",
        options=options,
    )
    sole_candidate = line.candidates[0] if len(line.candidates) == 1 else None
    page_action = AskTitle(import_id, position, page_position.index)
    return Card(
        join_lines(
            "### Which film is "
            f"“{escape_markdown(entry.title)}”{f' ({entry.year})' if entry.year else ''}?",
            format_subtext(
                join_with_dots(
                    f"Title {question.number:,} of {question.total:,}",
                    format_stars(line.stars) if line.stars else entry.kind,
                    f"{entry.when.day} {entry.when:%b %Y}" if entry.when else None,
                )
            ),
        ),
        join_lines(
            *(
                _format_candidate_line(film, rating_count)
                for film, rating_count in page_candidates[:MAX_DESCRIBED_FILMS]
            )
        ),
        None if sole_candidate else build_row(select),
        build_row(
            build_button(
                "That one", AnswerTitle(import_id, position, sole_candidate.id), ButtonStyle.primary
            )
            if sole_candidate
            else None,
            build_button(
                f"More films ({format_page_position(page_position)})",
                replace(page_action, page=(page_position.index + 1) % page_position.page_count),
            )
            if page_position.page_count > 1
            else None,
            build_button("A different film", AnswerTitle(import_id, position, UNSTORED_FILM_ID)),
            build_button("Leave out", AnswerTitle(import_id, position, None)),
        ),
        build_row(
            None
            if question.previous_position is None
            else build_button("Previous title", AskTitle(import_id, question.previous_position)),
            build_button("Back to the preview", ShowImport(import_id)),
        ),
    )


def _format_film_details(film: Film, rating_count: int) -> str:
    return join_with_dots(
        format_genres(film), format_count(rating_count, "rating") if rating_count else None
    )


def _format_candidate_line(film: Film, rating_count: int) -> str:
    """Return a list item with an IMDb link, to distinguish films of the same title and year."""
    link = film.imdb_id and f"[IMDb](https://www.imdb.com/title/{film.imdb_id}/)"
    return (
        "- "
        f"{join_with_dots(format_film_title(film), _format_film_details(film, rating_count), link)}"
    )
