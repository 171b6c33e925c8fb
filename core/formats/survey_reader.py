"""Converts a survey, a grid of members and films in either orientation, to a `RatingsTable`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.non_film_rows import split_non_film_rows
from core.formats.club_sheets.people import classify_columns, find_non_person_rows
from core.formats.club_sheets.records import Assessment, ClubSheet, ColumnKind
from core.formats.club_sheets.survey_selection import select_people
from core.formats.club_sheets.workbook_ratings import describe_ignored_parts
from core.formats.surveys.grids import build_grid, parse_star_grid, parse_stars
from core.formats.surveys.layout import SurveyLayout, find_layout
from core.formats.surveys.ratings_table import (
    LabelIndex,
    RatingsTable,
    are_ids,
    build_cell_error,
    build_remake_labels,
)
from core.formats.tabular.cells import parse_score
from core.formats.tabular.headers import is_total
from core.formats.tabular.hints import FilmAxis, ParseHints
from core.formats.tabular.rows import Row, format_cell_reference
from core.recommend.arrays import RatingColumns

_TOTAL_ERROR_TEXT = "looks like a total, which would be counted as ratings. Remove it"


class _Label(NamedTuple):
    text: str
    row_number: int
    column: int


def read_survey(rows: Sequence[Row], name: str, hints: ParseHints) -> RatingsTable:
    """Parse the survey in `rows`. The order of the ratings does not depend on its orientation."""
    layout = find_layout(rows, name, hints)
    select = _select_columns if layout.film_axis is FilmAxis.ROWS else _select_rows
    layout = _check_stray_cells(select(layout, name, hints), name)
    header, label_column, year_column = layout.header, layout.label_column, layout.year_column
    columns = [*layout.rating_columns]
    used_columns = columns if label_column is None else [label_column, *columns]
    body = [row for row in layout.body if any(map(row.get_cell, used_columns))]
    column_labels = [
        _Label(text, header.number, column) for column, text in layout.rating_columns.items()
    ]
    row_labels = [
        _Label(
            str(number) if label_column is None else row.get_cell(label_column),
            row.number,
            label_column or 0,
        )
        for number, row in enumerate(body, start=1)
    ]
    if layout.film_axis is FilmAxis.COLUMNS:
        films, members = (
            _build_labels(column_labels, name, "film"),
            _build_labels(row_labels, name, "member's name"),
        )
        years, films_heading = dict[str, int](), ""
    else:
        members = _build_labels(column_labels, name, "name")
        year_texts = ["" if year_column is None else row.get_cell(year_column) for row in body]
        titles, years = build_remake_labels([cell.text for cell in row_labels], year_texts)
        title_labels = (
            cell._replace(text=title) for cell, title in zip(row_labels, titles, strict=True)
        )
        films, films_heading = (
            _build_labels(title_labels, name, "film"),
            header.get_cell(label_column or 0),
        )
    stars = parse_star_grid(build_grid(body, columns), name, hints.scale)
    if layout.film_axis is FilmAxis.ROWS:
        stars = stars.T
    member_indexes, film_indexes = np.nonzero(~np.isnan(stars))
    return RatingsTable(
        members,
        films,
        RatingColumns(member_indexes, film_indexes, stars[member_indexes, film_indexes]),
        films_are_ids=are_ids(films, films_heading),
        years={films.add(title): release_year for title, release_year in years.items()},
        film_axis=layout.film_axis,
        ignored_headings=[*layout.other_columns.values()],
        assumptions=layout.assumptions,
    )


def convert_club_sheet(sheet: ClubSheet, name: str, hints: ParseHints) -> RatingsTable:
    """Return the ratings of all tabs. If a member rated a film several times, use the last."""
    assessments = {
        index: sheet.assessments.get(index, Assessment(sheet.names[index], ColumnKind.PERSON))
        for index in sorted({*row.scores for row in sheet.rows})
    }
    people, notices = select_people(assessments, name, hints)
    members, films, stars = LabelIndex(), LabelIndex(), {}
    member_indexes = {index: members.add(sheet.names[index]) for index in people}
    rated_tabs = {row.tab for row in sheet.rows if row.scores}
    for row in sheet.rows:
        if row.tab not in rated_tabs:
            continue
        title, year = row.film.title, row.film.year
        film_index = films.add(f"{title} ({year})" if year else title)
        for index in row.scores.keys() & member_indexes.keys():
            value, out_of = row.scores[index]
            text = f"{value:g}/{out_of}" if out_of else f"{value:g}"
            try:
                stars[member_indexes[index], film_index] = parse_stars(text, hints.scale)
            except ValueError as error:
                raise MatineeError(
                    f"{name}, {row.film.place}: {text!r} {error}.", ErrorCode.INVALID_CELL
                ) from None
    pairs = sorted(stars)
    raters, rated_films = np.array(pairs, np.int64).reshape(-1, 2).T
    unrated_tabs = [tab.name for index, tab in enumerate(sheet.tabs) if index not in rated_tabs]
    if unrated_tabs:
        notices.append(f"Tabs without ratings are ignored: {', '.join(unrated_tabs)}.")
    return RatingsTable(
        members,
        films,
        RatingColumns(raters, rated_films, np.array([stars[pair] for pair in pairs])),
        films_are_ids=False,
        film_axis=sheet.tabs[min(rated_tabs)].films_in,
        ignored_headings=[
            assessment.name for index, assessment in assessments.items() if index not in people
        ],
        assumptions=[*notices, *sheet.remarks, *describe_ignored_parts(sheet)],
    )


def _select_columns(layout: SurveyLayout, name: str, hints: ParseHints) -> SurveyLayout:
    """Return `layout`, whose films are in rows, without non-film rows and non-person columns."""
    layout, non_films = split_non_film_rows(layout, hints.is_title)
    notices = [
        f"Row {row.number} ({row.get_cell(layout.label_column or 0)[:60]!r}) is ignored: {reason}."
        for row, reason in non_films
    ]
    if all(map(str.isdecimal, layout.rating_columns.values())):  # The headings are member ids.
        return layout._replace(assumptions=[*layout.assumptions, *notices])
    assessments = classify_columns(layout)
    people, assumptions = select_people(assessments, name, hints)
    other_indexes = sorted((layout.other_columns | layout.rating_columns).keys() - people)
    return layout._replace(
        rating_columns={index: assessments[index].name for index in people},
        other_columns={index: layout.header.get_cell(index) for index in other_indexes},
        assumptions=[*layout.assumptions, *notices, *assumptions],
    )


def _select_rows(layout: SurveyLayout, name: str, hints: ParseHints) -> SurveyLayout:
    """Return `layout`, whose films are in columns, without the rows that are not people."""
    labels = {row.number: row.get_cell(layout.label_column or 0) for row in layout.body}
    if hints.people:
        assessments = {n: Assessment(text, ColumnKind.PERSON) for n, text in labels.items()}
        excluded_rows = labels.keys() - select_people(assessments, name, hints)[0]
    else:
        excluded_rows = {*find_non_person_rows(layout)}
    notices = [
        f"Row {n} ({labels[n][:60]!r}) is ignored: not a person." for n in sorted(excluded_rows)
    ]
    body = [row for row in layout.body if row.number not in excluded_rows]
    return layout._replace(body=body, assumptions=[*layout.assumptions, *notices])


def _check_stray_cells(layout: SurveyLayout, name: str) -> SurveyLayout:
    """Return `layout` with a notice about its cells that have no heading.

    Raise `MatineeError` if such a cell is a score directly to the right of a rating column.
    """
    row_numbers = {row.number for row in layout.body}
    for row_number, column, text in layout.stray_cells:
        if row_number in row_numbers and column - 1 in layout.rating_columns and parse_score(text):
            label_type = "film" if layout.film_axis is FilmAxis.COLUMNS else "member"
            problem = f"has no {label_type} above it. Name the column, or quote a decimal comma"
            raise build_cell_error(name, row_number, column, text, problem)
    if not layout.stray_cells:
        return layout
    row_number, column, text = layout.stray_cells[0]
    notice = (
        f"Cells without a heading are ignored: {len(layout.stray_cells):,}, "
        f"such as {text[:60]!r} in {format_cell_reference(row_number, column)}."
    )
    return layout._replace(assumptions=[*layout.assumptions, notice])


def _build_labels(cells: Iterable[_Label], name: str, label_type: str) -> LabelIndex:
    """Index the labels in `cells`. Raise `MatineeError` for an empty, total or duplicate one."""
    labels = LabelIndex()
    positions: list[tuple[int, int]] = []
    for text, row_number, column in cells:
        if not text:
            raise build_cell_error(
                name, row_number, column, "", f"these ratings have no {label_type}"
            )
        if is_total(text):
            raise build_cell_error(name, row_number, column, text, _TOTAL_ERROR_TEXT)
        if (label_index := labels.add(text)) < len(positions):
            first_cell = format_cell_reference(*positions[label_index])
            problem = f"is also in {first_cell}. Merge the two, or tell them apart"
            raise build_cell_error(name, row_number, column, text, problem)
        positions.append((row_number, column))
    return labels
