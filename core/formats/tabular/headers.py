"""Normalizes and classifies the column headings of a table of ratings."""

import re
import unicodedata
from enum import Enum

from core.errors import ErrorCode, MatineeError
from core.formats.tabular.rows import Row, format_cell_reference

TITLE_HEADINGS = (
    *("title", "filmtitle", "movietitle", "filmname", "moviename", "film", "movie"),
    *("films", "movies", "titel", "titre", "titolo", "título", "titulo", "película", "filme"),
)

_PERSON_WORDS = (
    *("member", "user", "critic", "rater", "reviewer", "viewer", "person", "customer"),
    *("respondent", "participant"),
)
_FILM_WORDS = ("film", "movie", "item")
_ROW_NUMBER_HEADING = re.compile(r"|(response)?id|no|nr|number|index|unnamed0")
_METADATA_HEADING = re.compile(
    # Columns that online forms add, and common demographic questions.
    r"timestamp|date|(start|completion)?time|email(address)?|age|gender|sex"
    # Details of a film or its night, and ratings that are not a member's.
    r"|(release)?year|runtime(mins?)?|length|minutes|directors?|genres?|(picked|chosen)by|picker|host"
    r"|datewatched|week|month|round|season|episode|meeting|rank(ing)?|votes"
    r"|attendance|attendees|(std?|standard)dev(iation)?|variance|oscars|rewatch(count|es)?"
    r"|(imdb|tmdb|letterboxd|metacritic|rottentomatoes|rt|club|group|overall|final)(rating|score|id)?"
)
_COMMENT_WORDS = frozenset(
    {"note", "notes", "comment", "comments", "remark", "remarks", "review", "reviews", "thoughts"}
)
_TIME_WORDS = frozenset(
    {"date", "datum", "time", "day", "when", "watched", "seen", "submitted", "night", "released"}
)
_RATING = r"(?:rating|score|stars|grade)s?"
_CAMEL_CASE_BOUNDARY = r"(?-i:(?<=[a-zß-ÿ])(?=[A-Z]))"
_RATER = re.compile(
    rf"(.+?)(?:['’]s?)?(?:[ _]|{_CAMEL_CASE_BOUNDARY}){_RATING}(?: ?[(\[].*[)\]])?"
    rf"|{_RATING}(?: by | ?[-:(_] ?|{_CAMEL_CASE_BOUNDARY})(.+?)\)?",
    re.IGNORECASE,
)
_POSSESSIVE = re.compile(rf"['’]s? {_RATING}\b", re.IGNORECASE)
_TOTAL_WORDS = frozenset(
    {"total", "totals", "subtotal", "sum", "mean", "average", "averages", "avg", "median", "count"}
)
_TOTAL_QUALIFIERS = frozenset(
    {
        *_PERSON_WORDS,
        *_FILM_WORDS,
        "rating",
        "ratings",
        "score",
        "stars",
        "grand",
        "overall",
        "club",
        "row",
    }
)


class ColumnRole(Enum):
    """The role of a column. Each value lists its heading keys in order of preference."""

    MEMBER = (
        *(f"{word}{end}" for end in ("id", "", "name") for word in _PERSON_WORDS),
        *("name", "who", "uid", "members", "yourname", "fullname", "firstname"),
        *("ratedby", "profile", "profilename"),
    )
    FILM = (
        *(f"{word}{end}" for end in ("id", "", "title", "name") for word in _FILM_WORDS),
        *("movielensid", "iid", *TITLE_HEADINGS),
    )
    RATING = ("rating", "ratings", "stars", "score", "starrating", "ratingstars")
    YEAR = ("year", "releaseyear")
    TIME = ("timestamp",)


def find_column(header: Row, role: ColumnRole, name: str) -> int | None:
    """Return the index of the column with `role`, or None if there is none.

    Raise `MatineeError`, naming the file `name`, if two columns have its heading.
    """
    keys = [get_heading_key(cell) for cell in header.cells]
    for heading in role.value:
        if columns := [column for column, key in enumerate(keys) if key == heading]:
            if len(columns) > 1:
                first, second = (
                    format_cell_reference(header.number, column) for column in columns[:2]
                )
                raise MatineeError(
                    f"{name}, cells {first} and {second}: two columns are headed "
                    f"{header.cells[columns[0]]!r}. Remove one.",
                    ErrorCode.AMBIGUOUS_LAYOUT,
                )
            return columns[0]
    return None


def normalize_heading(heading: str) -> str:
    """Remove case, spaces and punctuation: `Movie ID` and `movie_id` both become `movieid`."""
    return "".join(split_words(heading[:100]))


def get_heading_key(heading: str) -> str:
    """Return the normalized `heading` without a trailing scale: `Rating (1-5)` gives `rating`."""
    return normalize_heading(re.sub(r"[(\[]\D*\d\D+\d\d?\D*[)\]]$", "", heading[:100]))


def is_metadata_heading(heading: str) -> bool:
    """Return whether `heading` names metadata, such as a date or comment, not a member or film."""
    is_comment = not _COMMENT_WORDS.isdisjoint(split_words(heading))
    return (
        is_comment
        or is_row_number_heading(heading)
        or bool(_METADATA_HEADING.fullmatch(get_heading_key(heading)))
    )


def is_row_number_heading(heading: str) -> bool:
    """Return True for headings such as `ID` and `#`, and for an empty one."""
    return bool(_ROW_NUMBER_HEADING.fullmatch(get_heading_key(heading)))


def is_name_question(heading: str) -> bool:
    """Return True for `What's your name?` and `Who are you?`, but not for `Who is your hero?`."""
    words = set(split_words(heading))
    is_who_are_you = bool(words) and words <= {"who", "are", "you", "is", "this"}
    return is_who_are_you or not words.isdisjoint({"name", "nickname", "username"})


def is_time_heading(heading: str) -> bool:
    return not _TIME_WORDS.isdisjoint(split_words(heading))


def is_possessive_rating_heading(heading: str) -> bool:
    return bool(_POSSESSIVE.search(heading))


def extract_rater_name(heading: str) -> str:
    """Return `Ann` for `Ann's Rating`, `AnnScore` or `Rating (Ann)`, or else `heading` itself."""
    match = _RATER.fullmatch(heading[:100])
    return (match[1] or match[2]) if match else heading


def is_total(label: str) -> bool:
    """Return True for aggregates such as `Average` and `movie avg`, but not for `Mean Girls`."""
    words = set(split_words(label))
    return bool(words & _TOTAL_WORDS) and words <= _TOTAL_WORDS | _TOTAL_QUALIFIERS


def split_words(text: str) -> list[str]:
    """Return the words of `text` in lower case. `WatchDate` has two."""
    text = re.sub(_CAMEL_CASE_BOUNDARY, " ", unicodedata.normalize("NFKC", text))
    return re.findall(r"[^\W_]+", text.casefold())
