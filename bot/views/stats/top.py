"""The /top card: a page of the club's highest-ranked films."""

from bot.actions.stats import ListTopFilms
from bot.views.card import Card, build_page_buttons, build_row, format_page_position
from bot.views.filters import describe_filters
from bot.views.text import (
    format_count,
    format_film_title,
    format_score,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.genres import decode_genre_mask
from core.recommend.ranking.filters import NO_FILTERS
from core.services.stats.top import TopFilmsPage


def build_top_films_card(ranking: TopFilmsPage, action: ListTopFilms) -> Card:
    page, genre_label = ranking.page, " ".join([*decode_genre_mask(action.genre), "films"])
    if not page.items and action.other_filters != NO_FILTERS:
        return Card("None of the club's films fits. Try fewer filters.")
    if not page.items and action.together:
        return Card(f"This club has watched no {genre_label} together yet. Try `/night plan`.")
    if not page.items:
        return Card(f"This club has rated no {genre_label} yet. Be the first, with `/rate`.")
    ranking_lines = [
        f"{rank}. **{format_film_title(ranked_film.film)}** · "
        f"{format_score(ranked_film.average)} from {format_count(ranked_film.count, 'rating')}"
        for rank, ranked_film in enumerate(page.items, page.position.offset + 1)
    ]
    return Card(
        join_lines(
            f"## The club's best {genre_label}{', watched together' * action.together}",
            format_subtext(describe_filters(action.other_filters, ranking.topic_name)),
        ),
        join_lines(*ranking_lines),
        format_subtext(
            join_with_dots(
                "Several high ratings outrank a single one", format_page_position(page.position)
            )
        ),
        build_row(*build_page_buttons(action, page.position)),
    )
