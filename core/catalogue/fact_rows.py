"""Validation of the rows of a `facts.csv`, and their conversion to a catalogue's `FactTable`."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from core.catalogue.facts import FactTable, PackedStrings
from core.recommend.fact_columns import FactColumns, LabelKind

LABEL_COLUMNS = {
    "directors": LabelKind.DIRECTOR,
    "cast": LabelKind.CAST,
    "countries": LabelKind.COUNTRY,
    "languages": LabelKind.LANGUAGE,
    "series": LabelKind.SERIES,
    "companies": LabelKind.COMPANY,
    "themes": LabelKind.THEME,
}
FACT_COLUMNS = [
    *("wikidata_id", "imdb_id", "tmdb_id", "title", "year", "minutes", "genres"),
    *("directors", "cast", "countries", "companies", "critics"),
    *("languages", "series", "themes", "other_titles", "sitelinks", "released", "letterboxd"),
    *("series_position", "article"),
]
"""Every cell is text, and `|` separates list items. Only `title` and `year` are required."""

_COLUMN_FORMATS = {
    "wikidata_id": (r"Q[1-9]\d{0,8}", "an id such as Q83495"),
    "imdb_id": (r"(tt)?\d{1,10}", "an id such as tt0133093"),
    "tmdb_id": (r"\d{1,9}(\.0)?", "a whole number"),
    "year": (r"(18|19|2\d)\d\d(\.0)?", "a year"),
    "minutes": (r"\d{1,6}(\.\d+)?", "a number"),
    "critics": (r"(100|\d\d?)(\.\d+)? ?%?", "a percentage"),
    "sitelinks": (r"\d{1,4}(\.0)?", "a whole number"),
    "series_position": (r"[1-9]\d{0,3}(\.0)?", "a whole number from 1 to 9999"),
    "released": (
        r"(18|19|2\d)\d\d-(0[1-9]|1[012])-(0[1-9]|[12]\d|3[01])",
        "a date such as 2025-04-18",
    ),
}
_MAX_RUNTIME_MINUTES = 600
_MIN_RUNTIME_MINUTES = 3

CellValidator = Callable[[pd.Series, pd.Series, str], None]
"""A callback that takes the cells, a mask of the valid ones and the error text for the others."""


def validate_facts(rows: pd.DataFrame, validate_cells: CellValidator) -> pd.DataFrame:
    """Return `rows` with all `FACT_COLUMNS`, whitespace stripped and NaN for empty cells.

    `validate_cells` is called for each column that has a format, and should raise on invalid cells.
    """
    cells_by_column = rows.reindex(columns=FACT_COLUMNS).astype("str").items()
    rows = pd.DataFrame({name: cells.str.strip() for name, cells in cells_by_column})
    rows = rows.replace("", np.nan)
    for column, (pattern, format_description) in _COLUMN_FORMATS.items():
        cells = rows[column].dropna()
        validate_cells(cells, cells.str.fullmatch(pattern), f"is not {format_description}")
    return rows


def is_well_formed(column: str, cell: str) -> bool:
    """Return True if `cell` has the format of `column`, or is not empty if there is no format."""
    return bool(
        re.fullmatch(_COLUMN_FORMATS[column][0], cell, re.ASCII)
        if column in _COLUMN_FORMATS
        else cell
    )


def parse_numbers(cells: pd.Series) -> pd.Series:
    """Convert a validated column to floats, with NaN for an empty cell."""
    return cells.str.strip("tQ% ").astype(float)


def build_fact_table(rows: pd.DataFrame, summary: pd.DataFrame) -> FactTable:
    """Build a `FactTable` from validated fact `rows` and a rating `summary`.

    Both have one row per catalogue film. `summary` has the columns `count` and `avg_rating`.
    """
    rows, minutes = rows.reset_index(drop=True), parse_numbers(rows["minutes"]).to_numpy()
    # A runtime above the maximum was entered in seconds, and one below the minimum in hours.
    minutes = np.where(minutes > _MAX_RUNTIME_MINUTES, minutes / 60, minutes)
    minutes = np.where(minutes >= _MIN_RUNTIME_MINUTES, minutes.round(), 0)
    pairs = pd.concat(
        _split_list_cells(rows[column]).assign(kind=kind) for column, kind in LABEL_COLUMNS.items()
    ).sort_values("row", kind="stable")
    by_label = pairs.groupby(["kind", "name"], sort=False)
    labels = by_label.head(1)
    columns = FactColumns(
        minutes.astype(np.int16),
        parse_numbers(rows["critics"]).to_numpy(np.float32),
        parse_numbers(rows["sitelinks"]).fillna(0).to_numpy(np.int16),
        summary["count"].fillna(0).to_numpy(np.int32),
        summary["avg_rating"].to_numpy(np.float32),
        pairs["row"].to_numpy(np.int32),
        by_label.ngroup().to_numpy(np.int32),
        labels["kind"].to_numpy(np.uint8),
        grades=np.zeros(len(rows), np.int8),
    )
    released = pd.to_datetime(rows["released"], format="%Y-%m-%d", errors="coerce")
    return replace(
        FactTable.create_empty(len(rows)),
        columns=columns,
        label_names=PackedStrings.from_strings(labels["name"].tolist()),
        released=released.to_numpy("M8[D]"),
        letterboxd=PackedStrings.from_strings(rows["letterboxd"].fillna("").tolist()),
        series_positions=parse_numbers(rows["series_position"]).fillna(0).to_numpy(np.int16),
        articles=PackedStrings.from_strings(rows["article"].fillna("").tolist()),
        wikidata_ids=parse_numbers(rows["wikidata_id"]).fillna(0).to_numpy(np.int32),
    )


def _split_list_cells(cells: pd.Series) -> pd.DataFrame:
    """Split `|`-separated `cells` into a table of distinct (`row`, `name`) pairs."""
    pairs = [
        (row, name)
        for row, cell in cells.dropna().items()
        for name in dict.fromkeys(map(str.strip, cell.split("|")))
        if name and not name.startswith("list of ")  # A Wikipedia article's title, not a name.
    ]
    return pd.DataFrame(pairs, columns=["row", "name"])
