"""Resolution of the text of an `about` option to one topic."""

from core.catalogue.topics import Topic, TopicLookup
from core.errors import ErrorCode, MatineeError
from core.recommend.fact_columns import LabelKind

TOPIC_KEY_PREFIX = "topic:"
"""The prefix of an option value that was picked from the autocomplete suggestions."""

_MIN_POPULARITY_RATIO = 3
"""A partial name selects a topic that is this many times as popular as the next match."""

_MAX_CANDIDATES = 25
_COUNTRY_ALIASES = {"us": "United States", "usa": "United States", "uk": "United Kingdom"}


def resolve_topic(topics: TopicLookup, text: str) -> Topic:
    """Return the topic that `text` identifies by key, full name or unambiguous partial name.

    Raise `MatineeError` if no topic matches or the partial name is ambiguous.
    """
    text = _COUNTRY_ALIASES.get(text.strip().replace(".", "").casefold(), text)
    if topic := topics.get(text.removeprefix(TOPIC_KEY_PREFIX)) or topics.find_by_name(text):
        return topic
    candidates = topics.search(text, _MAX_CANDIDATES) if text.strip() else []
    # Directors are often referred to by surname alone, and actors rarely are.
    if candidates and candidates[0].kind is LabelKind.DIRECTOR:
        candidates = [candidate for candidate in candidates if candidate.kind is LabelKind.DIRECTOR]
    match candidates[:3]:
        case []:
            raise MatineeError(
                f"I know no director, actor, country, series or theme called “{text}”.",
                ErrorCode.UNKNOWN_FILTER_VALUE,
            )
        case [first, second, *others] if (
            first.popularity < _MIN_POPULARITY_RATIO * second.popularity
        ):
            names = ", ".join(candidate.name for candidate in (first, second, *others))
            raise MatineeError(
                f"“{text}” fits several names, such as {names}. Give the whole one.",
                ErrorCode.AMBIGUOUS_NAME,
            )
    return candidates[0]
