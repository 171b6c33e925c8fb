"""The starter's model-written film table, which fills the gaps in the publishers' data."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd

from core.catalogue.fact_rows import validate_facts
from core.catalogue.facts import FactTable, PackedStrings
from core.catalogue.starter import FILM_TABLE
from core.datasets.metadata_join import JoinResult, join_facts
from core.titles.parsing import normalize_title

GRADES = {"poor": 1, "mixed": 2, "well received": 3, "acclaimed": 4}

_FACT_COLUMN_NAMES = {"country": "countries", "language": "languages", "keywords": "themes"}


def read_film_table() -> pd.DataFrame:
    """Return the table as validated fact rows, with the extra columns `premise` and `grade`."""
    table = pd.read_csv(
        FILM_TABLE, sep="\t", dtype=str, quoting=csv.QUOTE_NONE, keep_default_na=False
    )
    rows = validate_facts(table.rename(columns=_FACT_COLUMN_NAMES), _require_valid)
    grades = table["reception"].map(GRADES).astype(float)
    return rows.assign(premise=table["premise"], grade=grades)


def join_film_table(published: JoinResult, rows: pd.DataFrame) -> JoinResult:
    """Add `rows` to the `published` films. A published cell takes precedence over a row's.

    Keywords are appended to the published themes. A row that matches no film becomes a new film.
    """
    unrelated_ids = _find_title_collisions(published, rows)
    candidates = [film for film in published.films if film.id not in unrelated_ids]
    table = join_facts(candidates, published.other_titles, rows)
    films = {film.id: film for film in table.films}
    other_titles = published.other_titles | table.other_titles
    for original in published.films:
        film = films.setdefault(original.id, original)
        if film.title != original.title:
            films[film.id] = replace(film, title=original.title)
            other_titles[film.id] = [*published.other_titles[film.id], film.title]
    ids = sorted(films)
    primary, fallback = published.facts.reindex(ids), table.facts.reindex(ids)
    # A position is valid only within the series that it was counted in.
    is_other_series = primary["series"].notna() & (primary["series"] != fallback["series"])
    fallback["series_position"] = fallback["series_position"].mask(is_other_series)
    primary["themes"] += ("|" + fallback["themes"]).fillna("")
    facts = primary.reindex(columns=fallback.columns).astype(fallback.dtypes).fillna(fallback)
    return JoinResult([films[film_id] for film_id in ids], other_titles, facts)


def add_table_columns(facts: FactTable, rows: pd.DataFrame) -> FactTable:
    """Return `facts` with the premises and grades of `rows`, the facts from `join_film_table`."""
    columns = replace(facts.columns, grades=rows["grade"].fillna(0).to_numpy(np.int8))
    return replace(
        facts,
        columns=columns,
        premises=PackedStrings.from_strings(rows["premise"].fillna("").tolist()),
    )


def _find_title_collisions(published: JoinResult, rows: pd.DataFrame) -> set[int]:
    """Return the ids of Wikidata's films that have a row's title but none of its people."""
    has_director = published.facts["directors"].notna()
    if not has_director.any():
        return set()
    people_by_title: dict[str, set[str]] = {}
    for title, people in zip(rows["title"], _join_credits(rows), strict=True):
        people_by_title.setdefault(title.casefold(), set()).update(_normalize_names(people))
    return {
        film.id
        for film, people, is_credited in zip(
            published.films, _join_credits(published.facts), has_director, strict=True
        )
        if is_credited
        and film.movielens_id is None
        and (expected := people_by_title.get(film.title.casefold()))
        and expected.isdisjoint(_normalize_names(people))
    }


def _join_credits(rows: pd.DataFrame) -> list[str]:
    return (rows["directors"].fillna("") + "|" + rows["cast"].fillna("")).tolist()


def _normalize_names(cell: str) -> set[str]:
    return {normalize_title(name) for name in cell.split("|") if name}


def _require_valid(cells: pd.Series, is_valid: pd.Series, message: str) -> None:
    if not is_valid.all():
        raise ValueError(f"{FILM_TABLE}: {cells.name} {cells[~is_valid].iloc[0]} {message}.")
