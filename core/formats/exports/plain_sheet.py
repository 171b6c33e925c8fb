"""Parses a personal spreadsheet of titles and ratings, with optional years, dates and notes."""

import re
from dataclasses import astuple, replace

from core.catalogue.links import convert_slug_to_title, parse_letterboxd_slug, parse_link
from core.formats.exports import fields
from core.formats.exports.entries import Entry, Export
from core.formats.exports.table import ColumnNames, Table
from core.formats.tabular.cells import is_date, parse_score
from core.formats.tabular.headers import TITLE_HEADINGS, is_metadata_heading, is_total
from core.formats.tabular.rows import HEADER_SEARCH_ROWS
from core.titles.parsing import parse_movielens_title

TITLE = "|".join(TITLE_HEADINGS)
COLUMN_NAMES = ColumnNames(
    title=TITLE,
    rating="",
    year="year|releaseyear|yearreleased|released|releasedate|pubdate|jahr|année|anno|año|ano",
    date="daterated|ratedat|ratedon|ratingdate|watcheddate|datewatched|watched|seen|date|datum",
    other_title="originaltitle",
    title_type="type|titletype",
    genres="genres|genre",
    note="notes|note|comments|comment|review",
    imdb_id="imdbid|imdblink|imdburl",
    tmdb_id="tmdbid",
    requires_complete_rows=False,
)
# Matches `Rating`, `My score`, `Rating (out of 10)` and `Stars (0.5-5)` after `normalize_heading`.
_RATING = re.compile(
    r"(?P<mine>my|your|user|personal)?(?:film|movie)?"
    r"(?:starrating|stars?|ratings?|score|grade|bewertung|voto|nota|puntuación|[★⭐*]+)"
    r"(?:stars)?(?:(?:outof|of|(?:0|1|05)(?:to)?)?(?P<top>4|5|10|20|100))?(?:stars)?"
)
# These columns may hold IMDb's score instead, so only a prefixed id or a URL is accepted.
_LINK_HEADINGS = "imdb|tconst|const|link|url"
_FILM_HEADINGS = (
    f"{TITLE}|name|{COLUMN_NAMES.other_title}|{COLUMN_NAMES.imdb_id}|{COLUMN_NAMES.tmdb_id}"
    "|imdb|tconst|const"
)
_KNOWN_HEADINGS = {
    name
    for names in (*astuple(COLUMN_NAMES), _LINK_HEADINGS, _FILM_HEADINGS)
    for name in str(names).split("|")
}
# Rewatches cause some duplicates. A larger share suggests that the rows are several people's.
_MAX_REWATCH_SHARE = 0.1
_YEAR_IN_BRACKETS = re.compile(r".\s*[(\[]\d{4}[)\]]$")


def read_table(table: Table) -> Export | None:
    """Parse `table`, or return None if it lacks a film column or a rating column.

    If several columns may hold the user's ratings, each is offered in `Export.people`.
    """
    if not table.has_columns(_FILM_HEADINGS) or not (ratings := _select_rating_columns(table)):
        return None
    exports = {_get_heading(table, rating): _read_column(table, rating) for rating in ratings}
    first_export, *other_exports = exports.values()
    if len(_match_rating_headings(table)) > len(ratings):
        remark = f"Ratings are read from the column “{'” or “'.join(exports)}”."
        first_export = replace(first_export, remarks=[*first_export.remarks, remark])
    if not other_exports:
        return first_export
    has_people = bool(first_export.people) and not first_export.people_are_guessed
    labelled_entries = [
        replace(entry, person=f"{entry.person} ({heading})" if has_people else heading)
        for heading, export in exports.items()
        for entry in export.entries
    ]
    return Export(first_export.source, labelled_entries, list(dict.fromkeys(first_export.remarks)))


def _read_column(table: Table, rating: re.Match[str]) -> Export:
    out_of = int(rating["top"]) if rating["top"] else None
    columns = replace(COLUMN_NAMES, rating=rating[0])
    # If the table has a title column, `Name` holds people's names. Otherwise it holds titles.
    if table.has_columns(TITLE):
        columns = replace(columns, person=f"{columns.person}|name")
    else:
        columns = replace(columns, title="name")
    column_entries = read_entries(table, columns, out_of=out_of)
    export = Export("a plain sheet", column_entries, table.remarks)
    if not table.has_columns(columns.person) and (
        names := _infer_rater_names(table, column_entries)
    ):
        column_entries = [
            replace(entry, person=name) for entry, name in zip(column_entries, names, strict=True)
        ]
        export = replace(export, entries=column_entries, people_are_guessed=True)
    if "star" in rating[0] and max(export.unscaled_scores, default=0) <= 5:
        return replace(export, entries=[replace(e, out_of=e.out_of or 5) for e in export.entries])
    return export


def find_unattributed_headings(table: Table) -> list[str]:
    """Return the rating headings that may be a club's average: `Rating`, but not `My rating`."""
    return [
        _get_heading(table, heading_match)
        for heading_match in _select_rating_columns(table)
        if not heading_match["mine"]
    ]


def read_entries(table: Table, columns: ColumnNames, *, out_of: int | None) -> list[Entry]:
    """Return an entry for each row, with years and ids extracted from its title and links."""
    links = [table.get_text(row, _LINK_HEADINGS) for row in table.rows]
    return list(
        map(_normalize_entry, table.parse_entries(columns, out_of=out_of), links, strict=True)
    )


def find_missing_heading(table: Table) -> str | None:
    """Return `Rating` or `Title` if `table` has only the other one, or None if it has neither."""
    if table.has_columns(_FILM_HEADINGS):
        return "Rating"
    return "Title" if any(map(_RATING.fullmatch, table.columns)) else None


def _match_rating_headings(table: Table) -> list[re.Match[str]]:
    return list(filter(None, map(_RATING.fullmatch, table.columns)))


def _get_heading(table: Table, rating: re.Match[str]) -> str:
    return fields.normalize_line(table.header[table.columns[rating[0]]])


def _select_rating_columns(table: Table) -> list[re.Match[str]]:
    """Return the columns that most likely hold one person's ratings, without duplicates."""
    ratings = _match_rating_headings(table)
    if len(ratings) < 2:
        return ratings
    by_scores: dict[tuple[float, ...], re.Match[str]] = {}
    # If there is a `My rating` column, a bare `Rating` is not the user's.
    for rating in [heading_match for heading_match in ratings if heading_match["mine"]] or ratings:
        cells = (parse_score(table.get_text(row, rating[0])) for row in table.rows)
        by_scores.setdefault(tuple(score.value for score in cells if score), rating)
    numeric_columns = [scores for scores in by_scores if scores] or list(by_scores)
    personal_columns = [
        scores for scores in numeric_columns if not _are_averages(scores)
    ] or numeric_columns
    return [by_scores[scores] for scores in personal_columns]


def _are_averages(scores: tuple[float, ...]) -> bool:
    """Return whether most `scores` are not multiples of 0.5, as is typical of site averages."""
    return 2 * sum(score % 0.5 != 0 for score in scores) > len(scores)


def _infer_rater_names(table: Table, table_entries: list[Entry]) -> list[str] | None:
    """Return each row's rater, or None if the table appears to be one person's.

    If many films occur more than once, the raters are in the text column that distinguishes
    their rows.
    """
    films = [(entry.title.casefold(), entry.year, entry.imdb_id) for entry in table_entries]
    duplicate_count = len(films) - len(set(films))
    if duplicate_count <= _MAX_REWATCH_SHARE * len(films):
        return None
    for heading, column in table.columns.items():
        if heading not in _KNOWN_HEADINGS and not is_metadata_heading(table.header[column]):
            cells = [row.get_cell(column) for row in table.rows]
            is_text = not any(
                parse_score(cell) or is_date(cell) for cell in cells[:HEADER_SEARCH_ROWS]
            )
            if (
                is_text
                and len(films) - len(set(zip(films, cells, strict=True))) < duplicate_count / 2
            ):
                return list(map(fields.normalize_line, cells))
    return None


def _normalize_entry(entry: Entry, link_text: str) -> Entry:
    """Extract a year or ids from the title or `link_text`, and flag a row that is a total."""
    if link := parse_link(entry.title):
        return replace(entry, imdb_id=link.imdb_id, tmdb_id=link.tmdb_id)
    if parse_letterboxd_slug(entry.title):
        return replace(entry, title=convert_slug_to_title(entry.title), page=entry.title)
    if link := parse_link(link_text):
        imdb_id, tmdb_id = entry.imdb_id or link.imdb_id, entry.tmdb_id or link.tmdb_id
        entry = replace(entry, imdb_id=imdb_id, tmdb_id=tmdb_id)
    if _YEAR_IN_BRACKETS.search(entry.title):
        title, year, alternative_titles = parse_movielens_title(
            f"{entry.title[:-6]} ({entry.title[-5:-1]})"
        )
        titles = (*entry.other_titles, *alternative_titles)
        return replace(entry, title=title, year=entry.year or year, other_titles=titles)
    if entry.year is None and is_total(entry.title):
        return replace(entry, problem="a total, not a film")
    return entry
