"""Confirmations and results for the /manage commands that remove members and films."""

from bot.actions.clubs import (
    ChooseRemovedFilm,
    ListRemovedFilms,
    RemoveFilm,
    RemoveMember,
    RestoreFilm,
)
from bot.views.card import (
    Card,
    build_button,
    build_menu,
    build_page_buttons,
    build_row,
    format_page_position,
)
from bot.views.clubs.privacy import describe_withdrawals
from bot.views.confirmation import build_confirmation_card
from bot.views.formatters import format_mention, format_timestamp
from bot.views.text import format_film_label, format_film_title, format_subtext, join_lines
from core.catalogue.film import Film
from core.models.nights import Night, NightState
from core.models.paging import Page
from core.models.people import ParticipationCounts


def build_member_removal_confirmation(
    action: RemoveMember, participation: ParticipationCounts
) -> Card:
    visibility_text = (
        f"The club stops seeing the ratings of {format_mention(action.person_id)}, who keeps them."
    )
    return build_confirmation_card(
        action,
        "Remove this member?",
        join_lines(visibility_text, describe_withdrawals(participation)),
        "Yes, remove them",
    )


def build_member_removed_card(action: RemoveMember) -> Card:
    member_mention = format_mention(action.person_id)
    return Card(f"{member_mention} is out of the club, until they rate or share here again.")


def build_film_removal_confirmation(film: Film, nights: list[Night]) -> Card:
    consequences = join_lines(
        "The club will stop seeing its ratings, it leaves the backlog and open polls, and nobody "
        "can rate or add it here. `/manage restore-film` brings it back.",
        *(f"{_describe_night(night)} will need another film." for night in nights),
    )
    question = f"Remove {format_film_title(film)}?"
    return build_confirmation_card(RemoveFilm(film.id), question, consequences, "Yes, remove it")


def _describe_night(night: Night) -> str:
    if night.state is NightState.DRAFT:
        return "A night whose date is being voted on"
    return f"The night on {format_timestamp(night.starts_at)}"


def build_film_removed_card(film: Film) -> Card:
    return Card(
        f"**{format_film_title(film)}** is out of the club. Its raters keep it in private.",
        build_row(build_button("Bring it back", RestoreFilm(film.id))),
    )


def build_removed_films_card(page: Page[Film]) -> Card:
    if not page.items:
        return Card("No film has been removed from this club.")
    return Card(
        "### Removed films\nA film comes back with its ratings, nominations and votes.",
        format_subtext(format_page_position(page.position)),
        build_menu(
            "Bring back…",
            ChooseRemovedFilm(),
            {str(film.id): format_film_label(film) for film in page.items},
        ),
        build_row(*build_page_buttons(ListRemovedFilms(), page.position)),
    )
