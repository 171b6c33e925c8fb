"""Detects a survey's layout: its header, label column, rating columns and orientation.

A survey is any grid of members and films, such as a form's responses or a club's spreadsheet.
Both `matinee predict` and `/import` use this module.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from core.errors import ErrorCode, MatineeError
from core.formats.surveys.side_tables import find_side_table_columns
from core.formats.tabular import headers
from core.formats.tabular.cells import MAX_SCALE, is_date, is_unrated, parse_score
from core.formats.tabular.headers import ColumnRole, find_column, get_heading_key
from core.formats.tabular.hints import FilmAxis, ParseHints
from core.formats.tabular.rows import (
    HEADER_SEARCH_ROWS,
    MAX_CELLS,
    Row,
    build_count_limit_error,
    format_cell_reference,
)

# A number up to this counts as a rating, even if it exceeds the given scale.
_DEFAULT_MAX_SCORE = 10
# The number of non-empty cells that are sampled to classify a column.
_SAMPLE_SIZE = 50
# Names such as Carrie and Max are also titles, so one axis needs a clearly larger share of titles.
_MIN_TITLE_SHARE_MARGIN = 0.25
_MAX_AMBIGUOUS_TITLE_WORDS = 3


class NotASurveyError(MatineeError):
    """The sheet has no header or no title column, so the caller may try another format."""

    def __init__(self, message: str) -> None:
        super().__init__(message, ErrorCode.MISSING_COLUMN)


class AmbiguousOrientationError(MatineeError):
    """The films could be in the rows or in the columns."""

    def __init__(self, message: str) -> None:
        super().__init__(message, ErrorCode.AMBIGUOUS_LAYOUT)


class StrayCell(NamedTuple):
    """A non-empty cell in a column without a heading."""

    row_number: int
    column: int
    text: str


class SurveyLayout(NamedTuple):
    header: Row
    body: list[Row]
    film_axis: FilmAxis
    label_column: int | None
    """The index of the column that names each row's member or film. None if it is anonymous."""
    year_column: int | None
    rating_columns: dict[int, str]
    """The member or film by column index. The heading `Ann's rating` gives `Ann`."""
    other_columns: dict[int, str]
    """The headings of the other columns, such as dates, pickers and averages, by column index."""
    assumptions: list[str]
    """Notices about what was inferred, so that the user can detect a wrong inference."""
    stray_cells: list[StrayCell]
    """These cells are cleared in `body`, except in a row that an unquoted separator shifted."""


def find_layout(
    rows: Sequence[Row], name: str, hints: ParseHints, max_cells: int = MAX_CELLS
) -> SurveyLayout:
    """Detect the layout of `rows`. `name` is the file or tab name for error messages.

    Raise `NotASurveyError` if there is no header or title column, `AmbiguousOrientationError` if
    the orientation is unknown, and `MatineeError` for duplicate headings or over `max_cells` cells.
    """
    header = _find_header(rows, name)
    body = [row for row in rows if row.number > header.number]
    width = max(len(row.cells) for row in (header, *body))
    if width * len(body) > max_cells:
        raise build_count_limit_error(name, max_cells, "cells")
    padded_header = Row(header.number, list(map(header.get_cell, range(width))))
    for column in find_side_table_columns(padded_header, body):
        padded_header.cells[column] = ""  # The column's cells then become stray cells.
    layout = _LayoutDetector(padded_header, body, name, hints).detect_layout()
    return _extract_stray_cells(layout, len(header.cells))


def _extract_stray_cells(layout: SurveyLayout, header_width: int) -> SurveyLayout:
    label_column = layout.label_column
    columns = [
        i for i, heading in enumerate(layout.header.cells) if not heading and i != label_column
    ]
    # Integers to the left of the label column are row numbers, and are not reported.
    columns = [
        column
        for column in columns
        if column >= (label_column or 0)
        or not all((row.get_cell(column) or "0").isdecimal() for row in layout.body)
    ]
    body, stray_cells = [], []
    for row in layout.body:
        cells = [*row.cells]
        for column in filter(row.get_cell, columns):
            stray_cells.append(StrayCell(row.number, column, row.get_cell(column)))
            cells[column] = ""
        is_shifted = row.get_cell(header_width - 1) and _is_rating(row.get_cell(header_width))
        body.append(row if is_shifted else Row(row.number, cells))
    return layout._replace(body=body, stray_cells=stray_cells)


def has_column_per_member(rows: Sequence[Row], name: str, hints: ParseHints) -> bool:
    """Return whether `rows` have a row for each film and ratings in several members' columns.

    This distinguishes a club's sheet from a list of ratings, as both may have a `Rating` column.
    """
    with suppress(MatineeError):
        layout = find_layout(rows[: 2 * HEADER_SEARCH_ROWS], name, hints)
        has_ratings = (
            any(_is_rating(row.get_cell(column), hints.scale) for row in layout.body)
            for column in layout.rating_columns
        )
        return layout.film_axis is FilmAxis.ROWS and sum(has_ratings) > 1
    return False


def _find_header(rows: Sequence[Row], name: str) -> Row:
    """Return the row above the ratings with the most headings, as captions have fewer cells."""
    leading_rows = [*takewhile(lambda row: not _contains_ratings(row), rows[:HEADER_SEARCH_ROWS])]
    header = max(
        (
            row
            for index, row in enumerate(leading_rows)
            if not _is_data_row(row, leading_rows[:index])
        ),
        key=lambda row: (_count_headings(row), _has_member_or_film_heading(row)),
        default=rows[0],
    )
    if _contains_ratings(header) or not any(header.cells[1:]):
        raise NotASurveyError(
            f"{name} has no header. Above the ratings, put a row that names the films or the "
            "members, or the columns member, film and rating."
        )
    return _rename_rating_columns(
        header, [row for row in leading_rows if row.number < header.number]
    )


def _count_headings(row: Row) -> int:
    return sum(bool(cell) and not is_date(cell) for cell in row.cells[1:])


def _rename_rating_columns(header: Row, rows_above: list[Row]) -> Row:
    """Replace repeated headings such as `Score` by the names in the merged cells above them."""
    columns = [
        i for i, cell in enumerate(header.cells) if get_heading_key(cell) in ColumnRole.RATING.value
    ]
    if len(columns) < 2 or not rows_above:
        return header
    cells, start = [*header.cells], 0
    for column in columns:
        names = [*filter(None, rows_above[-1].cells[start : column + 1])]
        if not names:
            return header
        cells[column], start = names[-1], column + 1
    return Row(header.number, cells)


def _is_data_row(row: Row, rows_above: list[Row]) -> bool:
    """Return whether `row` has a rating below a non-empty cell of `rows_above`.

    A side note can give a row with one rating more cells than its header, so this excludes it.
    """
    is_ids = all(parse_score(cell) for cell in row.cells if cell)
    if is_ids or _has_member_or_film_heading(row):
        return False
    columns = [column for column, cell in enumerate(row.cells) if _is_rating(cell)]
    return any(row_above.get_cell(column) for column in columns for row_above in rows_above)


def _has_member_or_film_heading(row: Row) -> bool:
    return any(
        get_heading_key(cell) in ColumnRole.MEMBER.value + ColumnRole.FILM.value
        for cell in row.cells
    )


def _contains_ratings(row: Row) -> bool:
    if len(row.cells) > 2 and all(parse_score(cell) for cell in row.cells):
        return True
    non_empty_cells = [cell for cell in row.cells[1:] if cell]
    ratings = [cell for cell in non_empty_cells if is_unrated(cell) or _is_rating(cell)]
    # A header of film ids 1, 2, 3 would otherwise be taken for ratings.
    is_numbering = _is_consecutive_sequence(non_empty_cells) and not row.cells[0]
    is_mostly_ratings = len(ratings) > max(1, len(non_empty_cells) / 2)
    return is_mostly_ratings and not (is_numbering or _has_member_or_film_heading(row))


def _is_rating(text: str, scale: int = _DEFAULT_MAX_SCORE) -> bool:
    score = parse_score(text)
    return score is not None and score.value <= max(score.out_of or scale, _DEFAULT_MAX_SCORE)


def _is_consecutive_sequence(cells: list[str]) -> bool:
    return cells == [str(number + 1) for number in range(len(cells))]


def _sample_cells(cells: Iterable[str]) -> list[str]:
    return [*islice(cells, _SAMPLE_SIZE)]


class _LayoutDetector:
    def __init__(self, header: Row, body: list[Row], name: str, hints: ParseHints) -> None:
        self._header = header
        self._body = body
        self._name = name
        self._hints = hints
        self._assumptions: list[str] = []
        self._has_rater_headings = any(map(headers.is_possessive_rating_heading, header.cells))
        has_timestamp = any(get_heading_key(cell) in ColumnRole.TIME.value for cell in header.cells)
        self._is_form = has_timestamp and not self._has_rater_headings

    def detect_layout(self) -> SurveyLayout:
        label_column = self._find_label_column_by_heading()
        if label_column is None and (label_column := self._infer_label_column()) is not None:
            self._record_label_assumption(label_column)
        film_axis = self._detect_film_axis(label_column)
        year_column = None
        if film_axis is FilmAxis.ROWS:
            year_column = find_column(self._header, ColumnRole.YEAR, self._name)
        rating_columns = self._find_rating_columns(label_column, film_axis)
        other_columns = {
            column: heading
            for column, heading in enumerate(self._header.cells)
            if heading
            and column not in rating_columns
            and column not in (label_column, year_column)
        }
        return SurveyLayout(
            self._header,
            self._body,
            film_axis,
            label_column,
            year_column,
            rating_columns,
            other_columns,
            self._assumptions,
            [],
        )

    def _iter_non_empty_cells(self, column: int) -> Iterator[str]:
        return filter(None, (row.get_cell(column) for row in self._body))

    def _find_label_column_by_heading(self) -> int | None:
        film_axis = self._hints.film_axis
        roles = [ColumnRole.FILM, ColumnRole.MEMBER]
        if film_axis is FilmAxis.COLUMNS or (self._is_form and not film_axis):
            roles.reverse()
        for role in roles:
            column = find_column(self._header, role, self._name)
            # An anonymous form may have a name column that is empty.
            if column is not None and (
                role is ColumnRole.FILM or any(self._iter_non_empty_cells(column))
            ):
                return column
        return None

    def _infer_label_column(self) -> int | None:
        """Return the index of the label column, or None, when no heading identifies it.

        The order of preference is a question that asks for a name, a column of known titles, the
        first text column before the ratings, and a column of row numbers.
        """
        for column, heading in enumerate(self._header.cells):
            if headers.is_name_question(heading) and not self._has_rating_values(column):
                return column
        if (title_column := self._find_title_column()) is not None:
            return title_column
        row_number_columns = []
        for column, heading in enumerate(self._header.cells):
            if not (cells := _sample_cells(self._iter_non_empty_cells(column))):
                continue
            if self._is_row_number_column(heading, cells):
                row_number_columns.append(column)
            elif not heading or not headers.is_metadata_heading(heading):
                if self._has_rating_values(column):
                    break
                # In a form, a text column holds the answers to some other question.
                if not self._is_form:
                    return column
        return next(iter(row_number_columns), None)

    def _find_title_column(self) -> int | None:
        """Return the first column that is mostly known titles, unless the header has titles."""
        headings, is_title = _sample_cells(filter(None, self._header.cells)), self._hints.is_title
        if self._is_form or self._hints.film_axis is FilmAxis.COLUMNS:
            return None
        columns = [
            column
            for column in range(min(len(self._header.cells), _SAMPLE_SIZE))
            if not self._has_rating_values(column)
        ]
        if len(columns) < 2 or sum(map(is_title, headings)) > len(headings) / 2:
            return None
        for column in columns:
            cells = _sample_cells(self._iter_non_empty_cells(column))
            if sum(is_title(cell) and not cell.isdecimal() for cell in cells) > len(cells) / 2:
                return column
        return None

    def _has_rating_values(self, column: int) -> bool:
        cells = _sample_cells(self._iter_non_empty_cells(column))
        ratings = [c for c in cells if is_unrated(c) or _is_rating(c, self._hints.scale)]
        if len(ratings) >= len(cells) / 2:
            return True
        has_rating = any(_is_rating(cell, MAX_SCALE) for cell in cells)
        return has_rating and self._hints.is_title(self._header.cells[column])

    def _is_row_number_column(self, heading: str, cells: list[str]) -> bool:
        if headers.is_row_number_heading(heading):
            return bool(heading) or all(map(str.isdecimal, cells))
        # A film's ratings can be 1, 2, 3 by chance.
        return (
            len(cells) > 2 and _is_consecutive_sequence(cells) and not self._hints.is_title(heading)
        )

    def _record_label_assumption(self, label_column: int) -> None:
        heading = self._header.cells[label_column]
        if not headers.is_row_number_heading(heading):
            reference = format_cell_reference(self._header.number, label_column)
            self._assumptions.append(
                f"The column under {heading[:60]!r} ({reference}) is "
                "read as names, not as ratings. If that is wrong, add one headed Member or Film."
            )

    def _detect_film_axis(self, label_column: int | None) -> FilmAxis:
        if label_column is not None:
            heading_axis = self._hints.film_axis or self._infer_axis_from_headings(label_column)
            return heading_axis or self._infer_axis_from_titles(label_column)
        if self._hints.film_axis is FilmAxis.ROWS or self._has_rater_headings:
            raise NotASurveyError(f"{self._name} has no column of titles. Head one Film.")
        return FilmAxis.COLUMNS

    def _infer_axis_from_headings(self, label_column: int) -> FilmAxis | None:
        label_heading = get_heading_key(self._header.cells[label_column])
        if label_heading in ColumnRole.FILM.value:
            return FilmAxis.ROWS
        # `Name` is ambiguous, because it can also head a column of titles.
        if label_heading in ColumnRole.MEMBER.value and label_heading != "name":
            return FilmAxis.COLUMNS
        if self._has_rater_headings:
            return FilmAxis.ROWS
        # A form has a row for each respondent.
        return FilmAxis.COLUMNS if self._is_form else None

    def _infer_axis_from_titles(self, label_column: int) -> FilmAxis:
        column_labels = _sample_cells(
            self._find_rating_columns(label_column, FilmAxis.COLUMNS).values()
        )
        if not column_labels:
            return FilmAxis.COLUMNS  # There are no ratings in either orientation.
        row_labels = _sample_cells(self._iter_non_empty_cells(label_column))
        row_titles = [*filter(self._hints.is_title, row_labels)]
        column_title_share = sum(map(self._hints.is_title, column_labels)) / len(column_labels)
        row_title_share = len(row_titles) / max(len(row_labels), 1)
        # Most such sheets have a row for each member, so films in rows need stronger evidence.
        may_be_first_names = row_title_share <= 0.5 or (
            row_title_share < 1 and len(" ".join(row_titles).split()) <= _MAX_AMBIGUOUS_TITLE_WORDS
        )
        if column_title_share - row_title_share >= _MIN_TITLE_SHARE_MARGIN:
            film_axis = FilmAxis.COLUMNS
        elif (
            row_title_share - column_title_share >= _MIN_TITLE_SHARE_MARGIN
            and not may_be_first_names
        ):
            film_axis = FilmAxis.ROWS
        else:
            raise AmbiguousOrientationError(
                f"{self._name} does not show whether its films are in rows or in columns. "
                "Head the first column Film or Member."
            )
        self._assumptions.append(f"Going by the titles, the films are in the {film_axis}.")
        return film_axis

    def _find_rating_columns(self, label_column: int | None, film_axis: FilmAxis) -> dict[int, str]:
        headings = {
            column: heading
            for column, heading in enumerate(self._header.cells)
            if heading
            and column != label_column
            and self._is_rating_column(column, label_column, film_axis)
        }
        if self._is_form or film_axis is FilmAxis.ROWS:
            headings = self._remove_questions(headings)
        if film_axis is FilmAxis.ROWS:
            return {
                column: headers.extract_rater_name(heading) for column, heading in headings.items()
            }
        return self._strip_grid_question(headings)

    def _is_rating_column(self, column: int, label_column: int | None, film_axis: FilmAxis) -> bool:
        heading = self._header.cells[column]
        key = get_heading_key(heading)
        if key in ColumnRole.RATING.value or (
            film_axis is FilmAxis.ROWS and headers.is_total(heading)
        ):
            return False
        cells = _sample_cells(
            cell for cell in self._iter_non_empty_cells(column) if not is_unrated(cell)
        )
        if headers.is_metadata_heading(heading) or key in ColumnRole.MEMBER.value:
            is_left = label_column is not None and column < label_column
            # `Time` or `Notes` can be a film's title, but not a member's name.
            return film_axis is FilmAxis.COLUMNS and not is_left and any(map(_is_rating, cells))
        # A spreadsheet can convert 4.5 to 4 May. The column is kept so that this is reported.
        has_date = not headers.is_time_heading(heading) and any(map(is_date, cells))
        # An empty column is a film without ratings, or a member who has not rated yet.
        return not cells or has_date or any(_is_rating(c, self._hints.scale) for c in cells)

    def _remove_questions(self, headings: dict[int, str]) -> dict[int, str]:
        """Drop headings that end in `?` and are not known titles, unless none would remain."""
        remaining_headings = {
            column: heading
            for column, heading in headings.items()
            if not heading.endswith("?") or self._hints.is_title(heading)
        }
        return remaining_headings or headings

    def _strip_grid_question(self, headings: dict[int, str]) -> dict[int, str]:
        """Reduce a Google Forms grid heading such as `Rate these [Heat]` to `Heat`."""
        parts = {column: text.partition(" [") for column, text in headings.items()}
        counts = Counter(question for question, _, row in parts.values() if row.endswith("]"))
        grids = {text for text, n in counts.items() if n > 1 and not self._hints.is_title(text)}
        return {
            column: row[:-1] if question in grids and row else headings[column]
            for column, (question, _, row) in parts.items()
        }
