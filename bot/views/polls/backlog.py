"""The nomination announcement and the /backlog card."""

from typing import Any

import discord
from discord import ui

from bot.actions.polls import PruneBacklog, ShowBacklog, WithdrawNominations
from bot.views.card import (
    MAX_CHOICES,
    Card,
    build_button,
    build_page_buttons,
    build_row,
    format_page_position,
)
from bot.views.confirmation import build_confirmation_card
from bot.views.formatters import format_mention
from bot.views.text import (
    escape_markdown,
    escape_note,
    format_count,
    format_film_facts,
    format_film_label,
    format_film_title,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.catalogue.facts import Facts
from core.catalogue.film import Film
from core.models.polls import Nomination
from core.services.polls.backlog import MAX_PITCH_LENGTH, STALE_LOSS_COUNT, BacklogPage


def build_nominated_card(name: str, film: Film, facts: Facts, pitch: str | None) -> Card:
    return Card(
        join_lines(
            f"**{escape_markdown(name)}** nominated **{format_film_title(film)}**",
            format_subtext(format_film_facts(film, facts)),
            _format_pitch_quote(pitch, 2 * MAX_PITCH_LENGTH),
        ),
        build_row(build_button("See the backlog", ShowBacklog())),
    )


def build_backlog_card(backlog_page: BacklogPage, status_text: str | None = None) -> Card:
    page, position = backlog_page.page, backlog_page.page.position
    if not page.items:
        return Card(status_text, "## Backlog", "Nothing is waiting. Add a film with `/nominate`.")
    options = [
        discord.SelectOption(label=format_film_label(film), value=str(film.id))
        for film in backlog_page.removable_films[:MAX_CHOICES]
    ]
    removal_select = ui.Select[Any](
        custom_id=WithdrawNominations(position.index).encode(),
        placeholder="Remove films…" if backlog_page.is_organiser else "Withdraw yours…",
        options=options,
        max_values=len(options) or 1,
    )
    prune_label = (
        f"Prune {format_count(backlog_page.prunable_count, 'film')} "
        f"that lost {STALE_LOSS_COUNT} polls"
    )
    return Card(
        status_text,
        "## Backlog",
        join_lines(*map(_format_nomination, page.items)),
        format_subtext(
            join_with_dots(
                format_count(position.item_count, "film"),
                "in ballot order",
                format_page_position(position),
            )
        ),
        build_row(removal_select) if options else None,
        build_row(
            *build_page_buttons(ShowBacklog(), position),
            build_button(prune_label, PruneBacklog()) if backlog_page.prunable_count else None,
        ),
    )


def build_prune_confirmation(film_count: int) -> Card:
    return build_confirmation_card(
        PruneBacklog(),
        f"Prune {format_count(film_count, 'film')}?",
        f"Every film that has lost {STALE_LOSS_COUNT} polls leaves the backlog, "
        "and the ballots that took it from there.",
        "Yes, prune",
    )


def _format_nomination(nomination: Nomination) -> str:
    origin = (
        "From "
        f"{format_mention(nomination.person_id) if nomination.person_id else 'a cancelled night'}"
    )
    losses = (
        f"lost {format_count(nomination.loss_count, 'poll')}" if nomination.loss_count else None
    )
    return join_lines(
        f"**{format_film_title(nomination.film)}**",
        format_subtext(join_with_dots(origin, losses)),
        _format_pitch_quote(nomination.pitch, 150),
    )


def _format_pitch_quote(pitch: str | None, limit: int) -> str | None:
    return pitch and f"> {escape_note(pitch, limit)}"
