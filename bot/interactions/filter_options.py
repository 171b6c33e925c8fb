"""Command options that filter a list of films or set a ballot's theme, and their parsers."""

from collections.abc import Mapping
from typing import Any

import discord
from discord import app_commands
from discord.app_commands import Choice, Range

from bot.interactions.context import InteractionContext
from bot.interactions.options import GENRE_CHOICES
from bot.interactions.shared_options import Option
from bot.views.card import MAX_CHOICES
from bot.views.filters import format_topic_label
from core.catalogue.topics import Topic
from core.models.themes import Theme
from core.recommend.ranking.filters import Filters
from core.search.topic_lookup import TOPIC_KEY_PREFIX, resolve_topic
from core.services.predictions.filters import MAX_RUNTIME_MINUTES, parse_filters


class _TopicOption(app_commands.Transformer):
    @property
    def max_value(self) -> int:
        return 100

    async def transform(self, interaction: discord.Interaction, value: str, /) -> str:
        return value

    async def autocomplete(
        self, interaction: discord.Interaction, value: float | str, /
    ) -> list[Choice[str | int | float]]:
        topics = InteractionContext(interaction).resources.active_dataset.current.catalogue.topics
        return [
            Choice(name=format_topic_label(topic), value=TOPIC_KEY_PREFIX + topic.key)
            for topic in topics.search(str(value), MAX_CHOICES)
        ]


FILTER_OPTIONS = {
    "genre": Option(str, "Only this genre", GENRE_CHOICES),
    "avoid": Option(str, "Not this genre", GENRE_CHOICES),
    "years": Option(Range[str, 1, 30], "1994, 1990s, 1980-1999 or 2010-"),
    "about": Option(_TopicOption(), "A director, actor, country, series or theme"),
    "max_minutes": Option(Range[int, 1, MAX_RUNTIME_MINUTES], "Only films known to be this short"),
    "min_stars": Option(
        Range[float, 0.5, 5.0], "The lowest prediction to list (in /top, the lowest average)"
    ),
}
REWATCHES_HELP = "Include films already seen"

THEME_OPTIONS = {
    "theme": Option(Range[str, 1, 60], "A name for what my picks keep to, such as Spooky October"),
    **FILTER_OPTIONS,
    "watchlists": Option(bool, "Put the films that members most want to see first"),
}


def parse_filter_options(ctx: InteractionContext, options: Mapping[str, Any]) -> Filters:
    genres, years = (options["genre"], options["avoid"]), options["years"]
    minutes, stars = options["max_minutes"] or 0, round(options["min_stars"] or 0.0, 2)
    filters, topic = (
        parse_filters(*genres, years, minutes, stars),
        _parse_topic_option(ctx, options),
    )
    return filters._replace(about=topic.key) if topic else filters


def parse_theme_options(ctx: InteractionContext, options: Mapping[str, Any]) -> Theme | None:
    """Return the theme that `options` describe, or None if no theme option was supplied."""
    name, topic = (
        " ".join((options["theme"] or "").split()) or None,
        _parse_topic_option(ctx, options),
    )
    author_id = ctx.requester.person_id if name else None
    filters, nights = parse_filter_options(ctx, options), options.get("theme_nights")
    theme = Theme(name, filters, topic.name if topic else None, nights, author_id)
    return None if theme == Theme() else theme


def _parse_topic_option(ctx: InteractionContext, options: Mapping[str, Any]) -> Topic | None:
    topics = ctx.resources.active_dataset.current.catalogue.topics
    return resolve_topic(topics, options["about"]) if options["about"] else None
