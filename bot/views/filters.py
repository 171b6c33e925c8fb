"""Text descriptions of film filters, topics and themes."""

from bot.views.text import escape_markdown, join_with_dots, truncate_text
from core.catalogue.topics import Topic
from core.genres import decode_genre_mask
from core.models.themes import Theme
from core.recommend.fact_columns import LabelKind
from core.recommend.ranking.filters import Filters


def format_topic_label(topic: Topic) -> str:
    """Return the topic's name and kind as plain text (not escaped), for a menu option."""
    kind = "actor" if topic.kind is LabelKind.CAST else topic.kind.name.lower()
    return f"{truncate_text(topic.name, 80)} ({kind})"


def describe_filters(filters: Filters, topic_name: str | None) -> str:
    """Return a one-line summary of `filters`.

    `topic_name` is the display name of `filters.about`, or None if the catalogue no longer has it.
    """
    first_year, last_year = filters.first_year, filters.last_year
    years = (
        f"{first_year}"
        if first_year == last_year
        else f"{first_year or 'up'} to {last_year or 'today'}"
    )
    topic_text = (
        escape_markdown(topic_name, 80) if topic_name else "a name that the catalogue no longer has"
    )
    return join_with_dots(
        topic_text if filters.about else None,
        *decode_genre_mask(filters.genre),
        *(f"no {name}" for name in decode_genre_mask(filters.avoid)),
        years if first_year or last_year else None,
        f"up to {filters.max_minutes} min" if filters.max_minutes else None,
        f"at least {filters.min_stars:g}★" if filters.min_stars else None,
    )


def describe_theme(theme: Theme | None) -> str | None:
    """Return a line such as `Theme: Spooky October · Horror`, or None for an empty `theme`."""
    if theme is None:
        return None
    name = theme.name and f"**{escape_markdown(theme.name, 80)}**"
    description = join_with_dots(name, describe_filters(theme.filters, theme.about))
    return f"Theme: {description}" if description else None
