"""Benchmark the starter: accuracy of its film table, Letterboxd matching and first start time.

    MATINEE_REFERENCE_DIR=DIRECTORY python -m benchmarks.starter

Without the reference directory only the first start is measured. The last line is JSON.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

from core.catalogue.catalogue import Catalogue
from core.catalogue.entry_lookup import find_catalogue_entry
from core.catalogue.fact_rows import parse_numbers
from core.catalogue.starter import STARTER
from core.datasets.film_table import read_film_table
from core.datasets.fitting import fit_source
from core.formats.export_reader import read_export
from core.formats.exports.entries import EntryKind
from core.services.imports.plan import ImportChoices, MatchStatus, plan_import
from core.sources.movielens.reader import MovieLensSource
from core.titles.parsing import normalize_title
from core.titles.tokenization import tokenize_text

START_COUNT = 5
RUNTIME_TOLERANCE_MINUTES = 5


def main() -> None:
    figures = measure_first_start()
    if reference := os.environ.get("MATINEE_REFERENCE_DIR"):
        data_directory = Path(reference, "data")
        source = data_directory / "reference-catalogue.zip"
        figures |= measure_agreement(MovieLensSource(source).read_facts())
        starter, _ = fit_source(STARTER, with_film_table=True)
        figures |= measure_letterboxd(starter, fit_source(source)[0], data_directory / "exports")
    print(json.dumps({name: round(value, 4) for name, value in figures.items()}))


def measure_first_start() -> dict[str, float]:
    """Return the median times of `matinee search` on an empty data directory, including the fit."""
    wall_times, cpu_times = [], []
    for _ in range(START_COUNT):
        with TemporaryDirectory() as directory:
            started, before = time.perf_counter(), os.times()
            subprocess.run(
                [Path(sys.executable).with_name("matinee"), "search", "Parasite"],
                env=os.environ | {"MATINEE_DATA_DIR": directory},
                capture_output=True,
                check=True,
            )
            wall_times.append(time.perf_counter() - started)
            after = os.times()
        user_time = after.children_user - before.children_user
        cpu_times.append(user_time + after.children_system - before.children_system)
    return {"first_start_seconds": median(wall_times), "first_start_cpu_seconds": median(cpu_times)}


def measure_agreement(reference_rows: pd.DataFrame) -> dict[str, float]:
    """Compare the rows whose normalized title and year occur exactly once in `reference_rows`."""
    table = read_film_table()
    pairs = index_by_title(table).join(index_by_title(reference_rows), how="inner", rsuffix="_ref")
    directors = pairs[["directors", "directors_ref"]].dropna().map(normalize_names)
    name_pairs = [*directors.itertuples(index=False)]
    differences = (
        (parse_numbers(pairs["minutes"]) - parse_numbers(pairs["minutes_ref"])).dropna().abs()
    )
    return {
        "table_row_count": len(table),
        "director_pair_count": len(name_pairs),
        "directors_equal": sum(
            table_names == reference_names for table_names, reference_names in name_pairs
        )
        / len(name_pairs),
        "directors_overlap": sum(bool(a & b) for a, b in name_pairs) / len(name_pairs),
        "runtime_pair_count": len(differences),
        "runtimes_equal": (differences == 0).mean(),
        "runtimes_within_tolerance": (differences <= RUNTIME_TOLERANCE_MINUTES).mean(),
    }


def index_by_title(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.dropna(subset=["title", "year"])
    rows = rows.set_index([rows["title"].map(normalize_title), parse_numbers(rows["year"])])
    return rows[~rows.index.duplicated(keep=False)]


def normalize_names(cell: str) -> frozenset[str]:
    """Return the `|`-separated names in `cell`, without case, accents, punctuation or spaces."""
    return frozenset("".join(tokenize_text(name)) for name in cell.split("|"))


def measure_letterboxd(
    starter: Catalogue, reference: Catalogue, exports_directory: Path
) -> dict[str, float]:
    """Return the share of each match status in the Letterboxd exports, and the wrong match count.

    The exports have no ids, so a match counts as wrong if `reference` matches another film.
    """
    statuses: Counter[MatchStatus] = Counter()
    wrong_count = 0
    for path in sorted(exports_directory.glob("letterboxd-*.zip")):
        export = read_export(path.read_bytes(), path.name)
        plans = (
            plan_import(export, catalogue, ImportChoices()) for catalogue in (starter, reference)
        )
        for line, expected in zip(*plans, strict=True):
            if line.entry.kind is not EntryKind.RATING:
                continue
            statuses[line.status] += 1
            if line.status is expected.status is MatchStatus.MATCHED and line.film:
                entry = find_catalogue_entry(reference, line.film)
                if entry and entry != expected.film:
                    wrong_count += 1
                    print(f"{line.entry.title} ({line.entry.year}) matched {line.film.label}")
    return {
        "letterboxd_rating_count": statuses.total(),
        "letterboxd_wrong_count": wrong_count,
        **{f"letterboxd_{name}": count / statuses.total() for name, count in statuses.items()},
    }


if __name__ == "__main__":
    main()
