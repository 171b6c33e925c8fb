"""The card for a member's marked films: watchlist, seen, or not interested."""

from bot.actions.ratings import RemoveFromList, ShowList
from bot.views.card import (
    Card,
    build_button,
    build_menu,
    build_page_buttons,
    build_row,
    format_page_position,
)
from bot.views.filters import describe_filters
from bot.views.text import (
    format_count,
    format_film_facts,
    format_film_label,
    format_film_title,
    format_prediction,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.models.ratings import Mark
from core.recommend.ranking.filters import NO_FILTERS
from core.services.ratings.lists import MarkedFilm, MarkedFilms

LIST_LABELS = {
    Mark.WATCHLIST: "Watchlist",
    Mark.SEEN: "Seen, not rated",
    Mark.DISMISSED: "Not interested",
}


def build_marked_films_card(
    film_list: MarkedFilms, action: ShowList, status_text: str | None = None
) -> Card:
    page, mark = film_list.page, action.mark
    page_arguments = (mark, page.position.index, action.filters, action.best_first)
    film_lines = [
        join_lines(
            f"**{format_film_title(item.film)}** · {_format_rating_or_prediction(item)}",
            format_subtext(format_film_facts(item.film, item.facts)),
        )
        for item in page.items
    ]
    removal_options = {str(item.film.id): format_film_label(item.film) for item in page.items}
    other_list_actions = [
        ShowList(other, best_first=other is Mark.WATCHLIST)
        for other in LIST_LABELS
        if other != mark
    ]
    order = "best for you first" if action.best_first else "latest first"
    footer_parts = (
        format_count(page.position.item_count, "film"),
        order,
        "numbers are predictions",
    )
    return Card(
        status_text,
        join_lines(
            f"## {LIST_LABELS[mark]}",
            format_subtext(describe_filters(action.filters, film_list.topic_name)),
        ),
        join_lines(*film_lines) or _describe_empty_list(action),
        format_subtext(join_with_dots(*footer_parts, format_page_position(page.position)))
        if film_lines
        else None,
        build_menu("Remove a film…", RemoveFromList(*page_arguments), removal_options),
        build_row(*build_page_buttons(ShowList(*page_arguments), page.position)),
        build_row(
            *(
                build_button(f"Show “{LIST_LABELS[other.mark]}”", other)
                for other in other_list_actions
            )
        ),
    )


def _format_rating_or_prediction(item: MarkedFilm) -> str:
    return (
        f"you gave it {format_stars(item.own_stars)}"
        if item.own_stars
        else format_prediction(item.predicted_stars)
    )


def _describe_empty_list(action: ShowList) -> str:
    if action.filters != NO_FILTERS:
        return "Nothing here fits. Try fewer filters."
    if action.mark is Mark.WATCHLIST:
        return "Nothing here yet. Add films from `/recommend`, or with `/watchlist add:`."
    return "Nothing here yet. The buttons of `/recommend` put films here."
