"""Reads one tab of a club's sheet into rows of films, and lists what it ignores."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets import night_columns
from core.formats.club_sheets.derived_values import MEAN
from core.formats.club_sheets.non_film_rows import split_non_film_rows
from core.formats.club_sheets.orientation import find_film_layout
from core.formats.club_sheets.people import classify_columns
from core.formats.club_sheets.records import Assessment, ColumnKind, IgnoredPart, Tab
from core.formats.exports import fields, plain_sheet
from core.formats.exports.entries import Entry
from core.formats.exports.table import Table
from core.formats.surveys.layout import SurveyLayout
from core.formats.surveys.ratings_table import normalize_label
from core.formats.tabular.cells import Score, is_unrated, parse_score
from core.formats.tabular.headers import ColumnRole, get_heading_key, is_total
from core.formats.tabular.hints import FilmAxis, ParseHints
from core.formats.tabular.rows import Row, format_cell_reference

_FILM_COLUMNS = replace(plain_sheet.COLUMN_NAMES, date="", note="", person="")
_ABSENT = re.compile(r"abs(ent|\.)?|away|x|dnf|dnw|tb[ad]|skip(ped)?|missed|(did ?n.?t|not) .*")


class FilmRow(NamedTuple):
    film: Entry
    date: str
    year: int | None
    picker: str
    scores: dict[int, Score]
    """The scores by column index."""
    average: Score | None
    unparsed_cells: list[str]
    """The cells in people's columns that are neither a score nor a marker of absence."""


@dataclass(frozen=True, slots=True)
class TabContent:
    tab: Tab
    rows: list[FilmRow]
    columns: dict[int, Assessment]
    """The assessments of the columns that have scores, by column index."""
    has_bare_rating: bool
    """Whether the average column has a heading such as `Rating`, so it may be one person's."""
    has_viewing_years: bool
    ignored_rows: list[IgnoredPart]
    ignored_cells: list[IgnoredPart]


def read_tab(title: str, name: str, rows: Sequence[Row], hints: ParseHints) -> TabContent:
    """Parse one tab. Raise `MatineeError` if `rows` hold no table of films.

    `title` is the tab's title, which may contain a year. `name` is shown in messages.
    """
    layout, original_layout = find_film_layout(rows, name, hints)
    axis_name = "row" if original_layout.film_axis is FilmAxis.ROWS else "column"
    label_column = layout.label_column or 0
    layout, non_films = split_non_film_rows(layout, hints.is_title)
    ignored_rows = [
        IgnoredPart(
            f"{name} {axis_name} {row.number}",
            fields.normalize_line(row.get_cell(label_column)),
            reason,
        )
        for row, reason in non_films
    ]
    assessments = classify_columns(layout)
    columns = {
        index: assessment
        for index, assessment in assessments.items()
        if assessment.kind is not ColumnKind.NOT_RATINGS
        and any(parse_score(row.get_cell(index)) for row in layout.body)
    }
    people = [
        index for index, assessment in assessments.items() if assessment.kind.is_included_by_default
    ]
    other_headings = {
        index: layout.header.get_cell(index)
        for index in sorted(layout.other_columns | layout.rating_columns)
        if index not in columns
    }
    films = _read_films(name, layout, axis_name)
    date = night_columns.find_date_column(layout, other_headings)
    names = [assessments[index].name for index in people]
    picker_column = night_columns.find_picker_column(layout, other_headings, names)
    _validate_columns(name, columns, other_headings, picker_column, films)
    average = night_columns.find_average_column(layout, other_headings)
    if not is_total(_get_cell(layout.header, average)):
        means = (
            i
            for i, assessment in columns.items()
            if assessment.statistic == MEAN and i not in people
        )
        average = next(means, average)
    tab_year, is_season = night_columns.parse_tab_year(title)
    dates = [_get_cell(row, date)[:60] for row in layout.body]
    has_viewing_years = not tab_year and night_columns.has_viewing_years(films, dates)
    film_rows = []
    for film, row, date_text in zip(films, layout.body, dates, strict=True):
        if film.problem or not (film.title or film.imdb_id or film.tmdb_id):
            ignored_rows.append(IgnoredPart(film.place, film.title, film.problem or "no title"))
            continue
        film_rows.append(
            FilmRow(
                replace(film, year=None) if has_viewing_years else film,
                date_text,
                film.year if has_viewing_years else tab_year,
                _get_cell(row, picker_column),
                {index: score for index in columns if (score := parse_score(row.get_cell(index)))},
                parse_score(_get_cell(row, average)),
                [
                    fields.truncate_cell(row.get_cell(i))
                    for i in people
                    if _is_unparsed(row.get_cell(i))
                ],
            )
        )
    unused_headings = [
        text
        for index, text in other_headings.items()
        if index not in (date, picker_column, average)
    ]
    headings = (_get_cell(layout.header, date), _get_cell(layout.header, picker_column))
    return TabContent(
        Tab(
            name,
            original_layout.film_axis,
            len(film_rows),
            None,
            *headings,
            unused_headings,
            is_season,
        ),
        film_rows,
        columns,
        average in other_headings and not is_total(_get_cell(layout.header, average)),
        has_viewing_years,
        ignored_rows,
        [*_list_ignored_cells(name, rows, original_layout)],
    )


def _read_films(name: str, layout: SurveyLayout, axis_name: str) -> list[Entry]:
    """Return an entry for each row. The entry for a repeated header has `problem` set."""
    header, label_column = [*layout.header.cells], layout.label_column or 0
    label_heading = header[label_column]
    if not Table(name, header, []).has_columns(plain_sheet.TITLE):
        header[label_column] = "title"
    films = plain_sheet.read_entries(
        Table(name, header, layout.body, axis_name), _FILM_COLUMNS, out_of=None
    )
    return [
        replace(film, problem="a repeated header")
        if label_heading and film.title == label_heading
        else film
        for film in films
    ]


def _validate_columns(
    name: str,
    columns: dict[int, Assessment],
    other_headings: dict[int, str],
    picker_column: int | None,
    films: list[Entry],
) -> None:
    """Raise `MatineeError` for unnamed or duplicate rating columns, or for a long table."""
    has_people = any(column.kind is ColumnKind.PERSON for column in columns.values())
    unnamed_count = sum(
        get_heading_key(heading) in ColumnRole.RATING.value for heading in other_headings.values()
    )
    if unnamed_count > 1 and not has_people:
        raise MatineeError(
            f"{name} has several columns of ratings without a name. Head each one.",
            ErrorCode.AMBIGUOUS_LAYOUT,
        )
    keys = [normalize_label(column.name) for column in columns.values()]
    for column in columns.values():
        if column.kind.is_included_by_default and keys.count(normalize_label(column.name)) > 1:
            raise MatineeError(
                f"{name} has ratings by “{column.name[:60]}” twice. Tell the two apart.",
                ErrorCode.AMBIGUOUS_LAYOUT,
            )
    has_repeats = len({film.title for film in films}) < 0.9 * len(films)
    has_member_column = (
        picker_column is not None
        and get_heading_key(other_headings[picker_column]) in ColumnRole.MEMBER.value
    )
    if has_repeats and has_member_column and not has_people:
        raise MatineeError(
            f"{name} has a row for each rating. Give each member a column.",
            ErrorCode.AMBIGUOUS_LAYOUT,
        )


def _list_ignored_cells(
    name: str, rows: Sequence[Row], layout: SurveyLayout
) -> Iterator[IgnoredPart]:
    for row in rows:
        if row.number < layout.header.number:
            text = fields.normalize_line(", ".join(filter(None, row.cells)))
            yield IgnoredPart(f"{name} row {row.number}", text, "above the header")
    for row_number, column, text in layout.stray_cells:
        location = f"{name} cell {format_cell_reference(row_number, column)}"
        # A number may be someone's rating, and the report must not reveal ratings.
        display_text = "a number" if parse_score(text) else fields.normalize_line(text)
        yield IgnoredPart(location, display_text, "no heading above it")
    if layout.film_axis is FilmAxis.COLUMNS:
        for index, heading in layout.other_columns.items():
            yield IgnoredPart(
                f"{name} column {index + 1}", fields.normalize_line(heading), "no ratings"
            )


def _is_unparsed(cell: str) -> bool:
    return not (parse_score(cell) or is_unrated(cell) or _ABSENT.fullmatch(cell.casefold()))


def _get_cell(row: Row, index: int | None) -> str:
    return "" if index is None or is_unrated(row.get_cell(index)) else row.get_cell(index)
