"""Accuracy metrics for title search and title matching."""

import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.links import Link
from core.catalogue.title_matching import match_title
from core.formats.exports.entries import Entry
from core.sources.movielens.reader import MovieLensSource
from core.titles.parsing import normalize_title
from tests.support.evaluation.search_queries import QUERY_GENERATORS

QUERIES_PER_KIND = 300
POPULAR_FILM_COUNT = 10_000
# The matching rules were tuned on the errors in "development" only.
EXPORTS = {
    "development": ["imdb-2017.csv", "imdb-2018-windows-1252.csv"],
    "held out": ["imdb-current.csv", "imdb-2018-mostly-tv.csv", "imdb-watchlist.csv"],
}


class Corpus(NamedTuple):
    name: str
    catalogue: Catalogue
    other_titles: dict[int, list[str]]


def load_full_corpus(directory: Path) -> Corpus:
    """Load a MovieLens `directory` that has average_ratings.csv instead of ratings.csv."""
    with tempfile.TemporaryDirectory() as temp_directory:
        source = Path(shutil.copytree(directory, Path(temp_directory, "source")))
        (source / "ratings.csv").touch()
        films, other_titles = MovieLensSource(source).read_films()
    catalogue = Catalogue.from_films(films, other_titles)
    averages = pd.read_csv(directory / "average_ratings.csv", index_col="movieId")
    averages = averages.reindex(catalogue.columns.ids, fill_value=0)
    counts, means = averages["count"].to_numpy(), averages["avg_rating"].to_numpy()
    # Round-trip through arrays, which is how the bot loads an installed catalogue.
    catalogue = Catalogue.from_arrays(catalogue.replace_popularity(counts, means).to_arrays())
    return Corpus("full", catalogue, other_titles)


def generate_queries(kind: str, corpus: Corpus) -> list[tuple[str, Film]]:
    """Return (query, expected film) pairs, sampled uniformly from the most rated films."""
    rng = random.Random(f"benchmark {kind}")
    rows = np.argsort(-corpus.catalogue.counts, kind="stable")[:POPULAR_FILM_COUNT].tolist()
    rng.shuffle(rows)
    films = map(corpus.catalogue.get_film_at, rows)
    queries = (
        (QUERY_GENERATORS[kind](film, corpus.other_titles[film.id], rng), film) for film in films
    )
    return [(text, film) for text, film in queries if text][:QUERIES_PER_KIND]


def measure_hit_rates(
    find: Callable[[str], list[Film]], queries: Sequence[tuple[str, Film]]
) -> tuple[float, float, list[float]]:
    """Return the top-1 hit rate, the top-5 hit rate and each query's CPU seconds.

    For a query without a year, higher-ranked films with the same title do not count against top-1.
    """
    first = top_five = 0
    times = []
    for text, film in queries:
        results, seconds = time_search(find, text)
        times.append(seconds)
        if film in results:
            higher_ranked = results[: results.index(film)]
            has_year = text.rstrip(")")[-4:].isdigit()
            first += all(
                not has_year and normalize_title(other.title) == normalize_title(film.title)
                for other in higher_ranked
            )
            top_five += len(higher_ranked) < 5
    return first / len(queries), top_five / len(queries), times


def time_search(find: Callable[[str], list[Film]], text: str) -> tuple[list[Film], float]:
    started = time.process_time()
    return find(text), time.process_time() - started


def match_entries(catalogue: Catalogue, full: Catalogue, entries: list[Entry]) -> Counter[str]:
    started = time.process_time_ns()
    matches = [
        match_title(catalogue, entry.title, entry.year, entry.other_titles) for entry in entries
    ]
    counts = Counter(films=len(entries), nanoseconds=time.process_time_ns() - started)
    for entry, match in zip(entries, matches, strict=True):
        linked = full.find_by_link(Link(entry.imdb_id))
        expected = linked and catalogue.get(linked.id)
        if match.film and not expected and not full.get(match.film.id):
            continue  # There is no ground truth for a film that MovieLens lacks.
        counts["known"] += bool(expected)
        counts["asked"] += bool(match.candidates)
        if match.film:
            counts["found" if match.film == expected else "wrong"] += 1
    return counts
