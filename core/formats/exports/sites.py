"""Parsers of single-table exports, such as IMDb's, each recognized by its column headings."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from html import unescape

from core.formats.exports.entries import Entry, EntryKind, Export
from core.formats.exports.fields import truncate_cell
from core.formats.exports.table import ColumnNames, Table
from core.formats.tabular.cells import parse_number
from core.formats.tabular.headers import normalize_heading
from core.formats.tabular.rows import Row
from core.titles.parsing import parse_movielens_title

_TV_SEASON_TITLE = re.compile(r": (season \d|series \d|limited series)", re.IGNORECASE)
_THUMBS_REMARK = "A thumb up or down is no number of stars, so such a film goes in as watched."
_SINGLE_EPISODE = re.compile(r"(s0*1)?e?0*1?")
_SIMKL_LISTS = {
    "completed": EntryKind.WATCHED,
    **dict.fromkeys(("plantowatch", "watching", "hold", "onhold"), EntryKind.WATCHLIST),
    **dict.fromkeys(("dropped", "notinteresting"), EntryKind.NOT_INTERESTED),
}


@dataclass(frozen=True, slots=True)
class _SiteFormat:
    name: str
    required_columns: tuple[str, ...]
    """The headings that identify the format, in the syntax of `ColumnNames`."""
    columns: ColumnNames
    out_of: int | None
    normalize_entry: Callable[[Entry, Table, Row], Entry] = lambda entry, *_: entry
    """A hook for the site-specific rules that `columns` cannot express."""
    is_watchlist: Callable[[Table], bool] = lambda _: False
    zero_is_a_score: bool = False
    titles_are_exact: bool = False

    def read(self, table: Table) -> Export | None:
        """Parse `table`, or return None if it lacks one of `required_columns`."""
        if not table.has_columns(*self.required_columns):
            return None
        unrated_kind = EntryKind.WATCHLIST if self.is_watchlist(table) else EntryKind.RATING
        raw_entries = table.parse_entries(
            self.columns, out_of=self.out_of, unrated_kind=unrated_kind
        )
        entries = [
            self.normalize_entry(e, table, row)
            for e, row in zip(raw_entries, table.rows, strict=True)
        ]
        return Export(
            self.name, entries, table.remarks, self.zero_is_a_score, self.titles_are_exact
        )


def _parse_entry_kind(entry: Entry, table: Table, row: Row) -> Entry:
    kind = table.get_text(row, "kind")
    try:
        return replace(entry, kind=EntryKind(" ".join(kind.lower().split())))
    except ValueError:
        return replace(
            entry, problem=entry.problem or f"“{truncate_cell(kind)}” is no kind of entry"
        )


def _normalize_movielens_entry(entry: Entry, *_: object) -> Entry:
    title, year, other_titles = parse_movielens_title(entry.title)
    return replace(entry, title=title, year=year, other_titles=tuple(other_titles))


def _normalize_simkl_entry(entry: Entry, table: Table, row: Row) -> Entry:
    list_name = table.get_text(row, "watchlist")
    kind = _SIMKL_LISTS.get(normalize_heading(list_name))
    # Anime films and series share one type. Only a film is completed after one episode.
    if normalize_heading(table.get_text(row, "type")) == "anime":
        if not _SINGLE_EPISODE.fullmatch(normalize_heading(table.get_text(row, "lastepwatched"))):
            return replace(entry, problem="a TV series")
        if kind is not EntryKind.WATCHED:
            return replace(entry, problem="an unfinished anime, which may be a series")
    if entry.score or entry.problem:
        return entry
    if kind is None:
        return replace(entry, problem=f"“{truncate_cell(list_name)}” is not one of Simkl's lists")
    return replace(entry, kind=kind, score=None)


def _normalize_netflix_entry(entry: Entry, table: Table, row: Row) -> Entry:
    if _TV_SEASON_TITLE.search(entry.title):
        return replace(entry, problem="a TV series")
    # The unused one of the star and thumb columns is empty or 0, as is a retracted thumb rating.
    if entry.score or not parse_number(table.get_text(row, "thumbsvalue")):
        return entry
    if _THUMBS_REMARK not in table.remarks:
        table.remarks.append(_THUMBS_REMARK)
    return replace(entry, kind=EntryKind.WATCHED, score=None)


MATINEE = _SiteFormat(
    "Matinee",
    required_columns=("kind", "title", "stars", "movielensid"),
    columns=ColumnNames(
        rating="stars",
        date="date",
        note="note",
        genres="genres",
        movielens_id="movielensid",
        imdb_id="imdbid",
        tmdb_id="tmdbid",
        max_note_length=2_048,  # A film's notes from several scopes are exported as one.
    ),
    out_of=5,
    normalize_entry=_parse_entry_kind,
    titles_are_exact=True,
)
# The alternative names cover the current layout and those of 2018 and 2017.
IMDB = _SiteFormat(
    "IMDb",
    required_columns=(
        "const|titletype",
        "title|originaltitle",
        "yourrating|yourated|position|created",
    ),
    columns=ColumnNames(
        title="title|originaltitle",
        other_title="originaltitle",
        rating="yourrating|yourated",
        date="daterated|created",
        title_type="titletype",
        genres="genres",
        imdb_id="const|url",
    ),
    out_of=10,
    # Only lists have these columns. The 2017 ratings export was also such a list.
    is_watchlist=lambda table: table.has_columns("position|created"),
)
CRITICKER = _SiteFormat(
    "Criticker",
    required_columns=("filmname|title|name", "score|rating", "minireview"),
    columns=ColumnNames(
        title="filmname|title|name",
        rating="score|rating",
        date="daterated",
        title_type="type",
        note="minireview",
        imdb_id="imdbid",
    ),
    out_of=None,  # Each user chooses their own scale within 0 to 100.
    # Criticker escapes HTML in titles, such as & as &amp;.
    normalize_entry=lambda entry, *_: replace(entry, title=unescape(entry.title)),
    zero_is_a_score=True,
)
MOVIELENS_ORG = _SiteFormat(
    "MovieLens.org",
    required_columns=("movieid", "imdbid", "tmdbid", "title", "rating|averagerating"),
    columns=ColumnNames(movielens_id="movieid", imdb_id="imdbid", tmdb_id="tmdbid"),
    out_of=5,
    normalize_entry=_normalize_movielens_entry,
    is_watchlist=lambda table: not table.has_columns("rating"),
)
# Simkl's backup holds films, series and anime. Its `Watchlist` column names each one's list.
SIMKL = _SiteFormat(
    "Simkl",
    required_columns=("simklid", "title", "type", "watchlist"),
    columns=ColumnNames(
        date="watcheddate",
        title_type="type",
        note="memo",
        imdb_id="imdb|imdbid",
        tmdb_id="tmdb|tmdbid",
    ),
    out_of=10,
    normalize_entry=_normalize_simkl_entry,
)
# `Ratings.csv` in Netflix's account data download has stars until 2017, and thumbs afterwards.
NETFLIX = _SiteFormat(
    "Netflix",
    required_columns=("titlename", "starvalue|thumbsvalue"),
    columns=ColumnNames(
        title="titlename",
        rating="starvalue",
        date="eventutcts|regionviewdate",
        person="profilename",
    ),
    out_of=5,
    normalize_entry=_normalize_netflix_entry,
)
# The layouts of `filmweb-export` and of a browser console script.
FILMWEB = _SiteFormat(
    "Filmweb",
    required_columns=("pltitle|polishtitle", "userrating"),
    columns=ColumnNames(
        title="originaltitle|pltitle|polishtitle",
        other_title="pltitle|polishtitle",
        rating="userrating",
        date="date|votedate|timestamp",
        title_type="titletype",
    ),
    out_of=10,
)
