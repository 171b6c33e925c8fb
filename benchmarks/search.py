"""Benchmark the accuracy and speed of title search and matching, against a RapidFuzz scan.

    MATINEE_REFERENCE_DIR=DIRECTORY python -m benchmarks.search

Without that variable only search in the starter is measured. Times are CPU time.
"""

import os
import string
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz, process, utils

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.starter import STARTER
from core.datasets.fitting import fit_source
from core.formats.export_reader import read_export
from core.search.film_search import resolve_query, search_films
from core.sources.movielens.reader import MovieLensSource
from tests.support.evaluation.search_quality import (
    EXPORTS,
    Corpus,
    generate_queries,
    load_full_corpus,
    match_entries,
    measure_hit_rates,
    time_search,
)
from tests.support.evaluation.search_queries import QUERY_GENERATORS

RESULT_LIMIT = 25
PEER_QUERY_COUNT = 20


def main() -> None:
    catalogue, _ = fit_source(STARTER, with_film_table=True)
    starter = Corpus(
        "starter", catalogue, defaultdict(list, MovieLensSource(STARTER).read_films()[1])
    )
    measure_search(starter)
    if not (reference := os.environ.get("MATINEE_REFERENCE_DIR")):
        print("\nSet MATINEE_REFERENCE_DIR to measure the full catalogue and matching.")
        return
    data = Path(reference) / "data"
    full = load_full_corpus(data / "movielens" / "ml-latest-2023")
    measure_search(full)
    measure_matching([starter, full], full.catalogue, data / "exports")


def measure_search(corpus: Corpus) -> None:
    catalogue = corpus.catalogue
    films = [catalogue.get_film_at(row) for row in range(len(catalogue))]
    choices = [utils.default_process(film.label) for film in films]

    def search_matinee(text: str) -> list[Film]:
        return search_films([catalogue], text, RESULT_LIMIT)

    def search_rapidfuzz(text: str) -> list[Film]:
        matches = process.extract(
            utils.default_process(text), choices, scorer=fuzz.WRatio, limit=RESULT_LIMIT
        )
        return [films[row] for _, _, row in matches]

    print(f"\nSearch of the {corpus.name} catalogue, {len(catalogue):,} films")
    print(f"{'typed':24}queries   first  top five  WRatio first  resolved  wrongly")
    matinee_times, peer_times = [], []
    for kind in QUERY_GENERATORS:
        queries = generate_queries(kind, corpus)
        first, top_five, times = measure_hit_rates(search_matinee, queries)
        peer_first, _, peer_kind_times = measure_hit_rates(
            search_rapidfuzz, queries[:PEER_QUERY_COUNT]
        )
        matinee_times += times
        peer_times += peer_kind_times
        resolved_pairs = [(resolve_query([catalogue], text).film, film) for text, film in queries]
        correct_rate = np.mean([resolved == film for resolved, film in resolved_pairs])
        error_rate = np.mean([resolved not in (None, film) for resolved, film in resolved_pairs])
        print(
            f"{kind:24}{len(queries):7}{first:8.1%}{top_five:10.1%}{peer_first:14.0%}"
            f"{correct_rate:10.1%}{error_rate:9.1%}"
        )
    short_queries = ["", "the", "the ", "the s", *string.ascii_lowercase, *string.digits]
    short_times = [time_search(search_matinee, text)[1] for text in short_queries * 5]
    for name, times in (
        ("Matinee", matinee_times),
        ("shortest", short_times),
        ("WRatio", peer_times),
    ):
        median, p99 = np.percentile(times, [50, 99]) * 1000
        print(f"{name:10} median {median:7.2f} ms, 99th percentile {p99:7.2f} ms")
    print(f"{np.median(peer_times) / np.median(matinee_times):.0f} times as fast at the median")


def measure_matching(corpora: Iterable[Corpus], full: Catalogue, directory: Path) -> None:
    """Match IMDb rows by title and year only. The ground truth is their IMDb id in `full`."""
    print("\nMatching by title and year")
    print(f"{'':40}  films   known   found   wrong   asked  s per 5,000")
    for corpus in corpora:
        overall: Counter[str] = Counter()
        for group, names in EXPORTS.items():
            total: Counter[str] = Counter()
            for name in names:
                export = read_export((directory / name).read_bytes(), name)
                entries = [entry for entry in export.entries if not entry.problem]
                counts = match_entries(corpus.catalogue, full, entries)
                print_match_counts(f"  {name}", counts)
                total += counts
            print_match_counts(f"{corpus.name}, {group}", total)
            overall += total
        print_match_counts(f"{corpus.name}, all", overall)


def print_match_counts(name: str, counts: Counter[str]) -> None:
    print(
        f"{name:40}{counts['films']:7}{counts['known']:8}{counts['found'] / counts['known']:8.2%}"
        f"{counts['wrong'] / counts['known']:8.2%}{counts['asked'] / counts['films']:8.2%}"
        f"{counts['nanoseconds'] / counts['films'] * 5000 / 1e9:13.2f}"
    )


if __name__ == "__main__":
    main()
