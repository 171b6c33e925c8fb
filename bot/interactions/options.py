"""Option types, choices and autocomplete callbacks that several commands share."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import discord
from discord import app_commands
from discord.app_commands import Choice, Range

from bot.interactions.context import InteractionContext
from bot.views.card import MAX_CHOICES
from bot.views.formatters import VOTING_LABELS
from bot.views.text import STAR_VALUES, format_film_label, format_star_label
from core.catalogue.film import Film
from core.genres import GENRES
from core.recommend.methods import Method
from core.services.catalogue.films import FilmService
from core.services.catalogue.moderation import ModerationService

FILM_ID_PREFIX = "film:"
"""The prefix that distinguishes an autocomplete value (a film id) from a typed title."""

STAR_CHOICES = [Choice(name=format_star_label(stars), value=stars) for stars in STAR_VALUES]
GENRE_CHOICES = [Choice(name=name, value=name) for name in GENRES]
METHOD_CHOICES = [Choice(name=method.value, value=method.value) for method in Method]
VOTING_CHOICES = [Choice(name=name, value=voting.value) for voting, name in VOTING_LABELS.items()]

DurationText = Range[str, 1, 40]
"""An unparsed duration, such as "2 days"."""

VOTING_HELP = "Any number of films, one film, or a ranking"
METHOD_HELP = "How to predict: taste (default), or a simple baseline on this club's ratings alone"


def add_id_option[T](
    name: str,
    description: str,
    load_labels: Callable[[InteractionContext], Awaitable[dict[int, str]]],
) -> Callable[[T], T]:
    """Return a decorator that adds `description` and autocomplete to the id option `name`.

    `load_labels` returns labels by id. Those that contain the typed text are suggested.
    """

    async def suggest(interaction: discord.Interaction, text: str) -> list[Choice[int]]:
        query, labels_by_id = (
            str(text).casefold(),
            await load_labels(InteractionContext(interaction)),
        )
        choices = [
            Choice(name=label, value=identifier) for identifier, label in labels_by_id.items()
        ]
        return [choice for choice in choices if query in choice.name.casefold()][:MAX_CHOICES]

    def decorate(command: T) -> T:
        described = app_commands.describe(**{name: description})(command)
        return app_commands.autocomplete(**{name: suggest})(described)

    return decorate


@lru_cache(maxsize=10_000)
def _build_film_choice(film: Film) -> Choice[str | int | float]:
    return Choice(name=format_film_label(film), value=f"{FILM_ID_PREFIX}{film.id}")


class _FilmOption(app_commands.Transformer):
    @property
    def max_value(self) -> int:
        """The maximum text length, which is what `max_value` means for a string option."""
        return 300

    async def transform(self, interaction: discord.Interaction, value: str, /) -> str:
        return value

    async def autocomplete(
        self, interaction: discord.Interaction, value: float | str, /
    ) -> list[Choice[str | int | float]]:
        films = await self.suggest(InteractionContext(interaction), str(value))
        return [*map(_build_film_choice, films)]

    async def suggest(self, ctx: InteractionContext, text: str) -> list[Film]:
        films = FilmService(ctx.resources)
        return await films.suggest_films(ctx.requester, text, MAX_CHOICES, rated_only=False)


class _RatedFilmOption(_FilmOption):
    async def suggest(self, ctx: InteractionContext, text: str) -> list[Film]:
        return await FilmService(ctx.resources).suggest_films(
            ctx.requester, text, MAX_CHOICES, rated_only=True
        )


class _AddedFilmOption(_FilmOption):
    async def suggest(self, ctx: InteractionContext, text: str) -> list[Film]:
        return await ModerationService(ctx.resources).suggest_added_films(
            ctx.requester, text, MAX_CHOICES
        )


# Film options with autocomplete. `film_picking.resolve_film_and_run` resolves their values.
if TYPE_CHECKING:
    FilmText = str
    RatedFilmText = str
    AddedFilmText = str
else:
    FilmText = app_commands.Transform[str, _FilmOption()]
    RatedFilmText = app_commands.Transform[str, _RatedFilmOption()]
    AddedFilmText = app_commands.Transform[str, _AddedFilmOption()]
