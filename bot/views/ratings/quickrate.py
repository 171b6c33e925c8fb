"""The /quickrate card, which shows one film with a button for each rating."""

from discord import ButtonStyle

from bot.actions.predictions import Recommend
from bot.actions.ratings import AnswerQuickRate, UndoQuickRate
from bot.views.card import Card, build_button, build_row
from bot.views.text import (
    format_count,
    format_film_title,
    format_genres,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.catalogue.film import Film
from core.services.ratings.quickrate import UNSEEN_ANSWER, QuickRateQuestion


def build_quick_rate_card(
    question: QuickRateQuestion, last_answer: tuple[Film, float] | None, *, in_club: bool
) -> Card:
    film = question.film
    undo_button = (
        build_button("Undo", UndoQuickRate(last_answer[0].id, last_answer[1]))
        if last_answer
        else None
    )
    recommend_button = build_button("Recommend", Recommend(), ButtonStyle.success)
    progress = format_subtext(
        join_with_dots(
            f"{format_film_title(last_answer[0], 70)}: {format_stars(last_answer[1]) or 'not seen'}"
            if last_answer
            else None,
            f"{format_count(question.rating_count, 'film')} rated",
            "The club can see ratings given here" if in_club and not last_answer else None,
        )
    )
    if film is None:
        return Card(
            "### That is all I have to ask", progress, build_row(undo_button, recommend_button)
        )
    return Card(
        join_lines(f"## {format_film_title(film)}", format_subtext(format_genres(film))),
        build_row(
            *(
                build_button(
                    f"{whole_stars}★", AnswerQuickRate(film.id, whole_stars), ButtonStyle.primary
                )
                for whole_stars in range(1, 6)
            )
        ),
        build_row(
            *(
                build_button(f"{whole_stars or ''}½", AnswerQuickRate(film.id, whole_stars + 0.5))
                for whole_stars in range(5)
            )
        ),
        build_row(
            build_button("Haven't seen", AnswerQuickRate(film.id, UNSEEN_ANSWER)),
            undo_button,
            recommend_button,
        ),
        progress,
    )
