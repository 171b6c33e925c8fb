"""Parses long tables, which have a row for each rating or each member-film pair."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.errors import ErrorCode, MatineeError
from core.formats.surveys.grids import build_grid, parse_star_grid
from core.formats.surveys.ratings_table import (
    LabelIndex,
    MemberFilmPairs,
    RatingsTable,
    are_ids,
    build_cell_error,
    build_remake_labels,
    normalize_label,
)
from core.formats.tabular.cells import is_unrated, parse_number
from core.formats.tabular.csv_reader import CODE_FENCE
from core.formats.tabular.headers import ColumnRole, find_column, get_heading_key
from core.formats.tabular.rows import Row, format_cell_reference
from core.recommend.arrays import Floats, Ints, RatingColumns

_MOVIELENS_100K = Row(0, ["userId", "movieId", "rating", "timestamp"])
"""The implied header of MovieLens 100K's `u.data`, which has no header row."""
_NO_HEADER_NOTICE = (
    "With no header, the columns are read as MovieLens 100K's: member, film, rating, "
    "time. Its film ids are not the catalogue's, so use --community none."
)


class Header(NamedTuple):
    row: Row
    positions: dict[ColumnRole, int]

    @property
    def width(self) -> int:
        return max(position for position, heading in enumerate(self.row.cells) if heading) + 1

    @property
    def text_columns(self) -> list[int]:
        """The columns that are parsed as text. Timestamps rarely repeat, so they are excluded."""
        return [
            position for role, position in self.positions.items() if role is not ColumnRole.TIME
        ]


def find_header(leading_rows: Sequence[Row], name: str) -> Header | None:
    """Return the first row that has both a member heading and a film heading, or None."""
    is_movielens_100k = leading_rows and all(map(_is_movielens_100k_row, leading_rows))
    for row in [_MOVIELENS_100K] if is_movielens_100k else leading_rows:
        keys = set(map(get_heading_key, row.cells))
        if keys.intersection(ColumnRole.MEMBER.value) and keys.intersection(ColumnRole.FILM.value):
            columns_by_role = {role: find_column(row, role, name) for role in ColumnRole}
            return Header(
                row,
                {role: column for role, column in columns_by_role.items() if column is not None},
            )
    return None


def build_grid_from_rows(rows: Sequence[Row], header: Header, name: str) -> pd.DataFrame:
    """Return the grid below `header`. Raise `MatineeError` for a cell beyond the last heading."""
    body, width = [row for row in rows if row.number > header.row.number], header.width
    for row in body:
        if any(row.cells[width:]):
            column = next(column for column in range(width, len(row.cells)) if row.cells[column])
            problem = "has no heading above it. Put text that holds a comma in quotes"
            raise build_cell_error(name, row.number, column, row.cells[column], problem)
    return build_grid(body, [*header.positions.values()])


def parse_csv_grid(text: str, separator: str, header: Header) -> pd.DataFrame | None:
    """Parse `text` with pandas, which is the fast path for millions of rows.

    Return None unless each line is exactly one row of the header's width. The caller then falls
    back to `build_grid_from_rows`.
    """
    if CODE_FENCE in text:
        return None
    try:
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            skiprows=header.row.number,
            dtype=dict.fromkeys(header.text_columns, object),
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError, pd.errors.EmptyDataError:
        return None
    grid.index += header.row.number + 1
    line_count = text.count("\n") + (not text.endswith("\n"))
    return grid if grid.shape == (line_count - header.row.number, header.width) else None


class LongTable:
    def __init__(self, grid: pd.DataFrame, header: Header, name: str) -> None:
        self._name = name
        self._header, self._column_by_role = header
        for position in header.text_columns:
            # The categorical type lets each distinct text be stripped and compared only once.
            codes, texts = pd.factorize(grid[position].to_numpy())
            grid[position] = pd.Categorical([text.strip() for text in texts]).take(codes)
        self._grid = grid[grid[header.text_columns].ne("").any(axis="columns")]

    def read_pairs(self) -> MemberFilmPairs:
        members, member_indexes = self._read_labels(ColumnRole.MEMBER)
        films, film_indexes = self._read_labels(ColumnRole.FILM)
        return MemberFilmPairs(members, films, member_indexes, film_indexes)

    def read_ratings(self, scale: int) -> RatingsTable:
        if ColumnRole.RATING not in self._column_by_role:
            raise MatineeError(
                f"{self._name}, row {self._header.number}: no column is headed rating. "
                "If the sheet is a survey, add --films-in rows|columns.",
                ErrorCode.MISSING_COLUMN,
            )
        years = self._add_remake_years() if ColumnRole.YEAR in self._column_by_role else {}
        pairs = self.read_pairs()
        stars = parse_star_grid(
            self._grid[[self._column_by_role[ColumnRole.RATING]]], self._name, scale
        ).ravel()
        row_indexes = self._deduplicate_ratings(pairs, stars)
        return RatingsTable(
            pairs.members,
            pairs.films,
            RatingColumns(
                pairs.member_indexes[row_indexes],
                pairs.film_indexes[row_indexes],
                stars[row_indexes],
            ),
            films_are_ids=are_ids(
                pairs.films, self._header.cells[self._column_by_role[ColumnRole.FILM]]
            ),
            years={pairs.films.add(label): year for label, year in years.items()},
            assumptions=[_NO_HEADER_NOTICE] if self._header == _MOVIELENS_100K else [],
        )

    def _read_labels(self, role: ColumnRole) -> tuple[LabelIndex, Ints]:
        codes, unique_texts = self._grid[self._column_by_role[role]].factorize()
        texts = np.asarray(unique_texts)
        if "" in texts:
            row_index = int(np.argmax(texts[codes] == ""))
            raise self._build_cell_error(role, row_index, f"the {role.name.lower()} is missing")
        labels = LabelIndex()
        return labels, np.array([*map(labels.add, texts)], np.int64)[codes]

    def _add_remake_years(self) -> dict[str, int]:
        """Append the year to titles that occur with several years, and return each label's year."""
        film_column, year_column = (
            self._column_by_role[ColumnRole.FILM],
            self._column_by_role[ColumnRole.YEAR],
        )
        film_years = self._grid[[film_column, year_column]]
        distinct_pairs = film_years.drop_duplicates()
        labels, years = build_remake_labels(
            [*distinct_pairs[film_column]], [*distinct_pairs[year_column]]
        )
        codes = film_years.groupby([film_column, year_column], sort=False, observed=True).ngroup()
        self._grid[film_column] = np.array(labels, object)[codes]
        return years

    def _deduplicate_ratings(self, pairs: MemberFilmPairs, stars: Floats) -> Ints:
        """Return the index of one rated row for each member-film pair, preferring the latest.

        Raise `MatineeError` if a pair has different ratings that no timestamp orders.
        """
        keys = pairs.member_indexes * len(pairs.films) + pairs.film_indexes
        rated_rows = pd.DataFrame({"pair": keys, "stars": stars}).dropna()
        if rated_rows["pair"].is_unique:
            return rated_rows.index.to_numpy()
        if ColumnRole.TIME in self._column_by_role:
            raw_times = self._grid[self._column_by_role[ColumnRole.TIME]].to_numpy()[
                rated_rows.index
            ]
            times = pd.to_numeric(pd.Series(raw_times, rated_rows.index), errors="coerce")
            rated_rows = rated_rows[~(times < times.groupby(rated_rows["pair"]).transform("max"))]
        rated_rows = rated_rows.drop_duplicates()
        if (conflicts := rated_rows[rated_rows.duplicated("pair")]).empty:
            return rated_rows.index.to_numpy()
        first_row = rated_rows.index[rated_rows["pair"] == conflicts["pair"].iloc[0]][0]
        earlier_cell = format_cell_reference(
            self._grid.index[first_row], self._column_by_role[ColumnRole.RATING]
        )
        problem = f"differs from this member's rating of this film in {earlier_cell}. Keep one"
        raise self._build_cell_error(ColumnRole.RATING, conflicts.index[0], problem)

    def _build_cell_error(self, role: ColumnRole, row_index: int, problem: str) -> MatineeError:
        cells = self._grid[self._column_by_role[role]]
        return build_cell_error(
            self._name,
            cells.index[row_index],
            self._column_by_role[role],
            cells.iloc[row_index],
            problem,
        )


def _is_movielens_100k_row(row: Row) -> bool:
    member, film, rating, time = map(row.get_cell, range(4))
    are_integers = all(normalize_label(cell).isdecimal() for cell in (member, film, time))
    is_rating = is_unrated(rating) or parse_number(rating) is not None
    return are_integers and is_rating and not any(row.cells[4:])
