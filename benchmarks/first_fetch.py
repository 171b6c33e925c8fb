"""Benchmark the first Wikidata fetch, without a contact, against a rate-limited, faulty endpoint.

python -m benchmarks.first_fetch [--films N] [--retry-after-at QUERY_NUMBER]

The real client sends its real queries to Oxigraph on loopback, on a simulated clock, and installs
the results over the starter. The last line of the output is JSON.
"""

import argparse
import json
import os
import random
import resource
import sys
import tempfile
import threading
from collections import Counter
from http.server import HTTPServer
from itertools import batched
from pathlib import Path
from unittest.mock import patch

from pyoxigraph import RdfFormat

from benchmarks.support.film_graph import GeneratedFilm, generate_films, generate_turtle, get_name
from config.settings import Settings
from core.catalogue.catalogue import Catalogue
from core.catalogue.film import WIKIDATA_ID_OFFSET
from core.datasets.store import get_installed_key, load_installed_dataset
from core.errors import MatineeError
from core.recommend.fact_columns import LabelKind
from core.services.catalogue.update import update_facts
from tests.support.servers.sparql_service import TURTLE_PREFIXES, QueryService, SimulatedClock

QUERY_SECONDS, TIMEOUT_SECONDS = 10, 60
MIN_INTERVAL_SECONDS, RETRY_AFTER_SECONDS = 60, 1000
MAX_ROWS = 60_000
"""A query with more rows always times out."""
FAULT_PERIOD, TIMEOUT_PHASE, TRUNCATION_PHASE = 15, 3, 7
"""Of every 15 queries the third times out and the seventh is truncated, whatever their size."""

Response = tuple[int, dict[str, int], bytes]


class SingleThreadedQueryService(QueryService):
    """A single-threaded server. Threads would retain freed memory in several malloc arenas."""

    process_request = HTTPServer.process_request


class FaultInjector:
    """A fault injector that allows one query per minute and counts each outcome."""

    def __init__(self, clock: SimulatedClock, retry_after_at: int) -> None:
        self.outcome_counts = Counter[str]()
        self._clock = clock
        self._retry_after_at = retry_after_at
        self._allowed_at = 0.0

    def inject_fault(self, _query: str, body: bytes) -> Response | None:
        outcome, duration_seconds, response = self._choose_response(body)
        self.outcome_counts[outcome] += 1
        headers = response[1] if response else {}
        self._allowed_at = self._clock.now + headers.get("Retry-After", MIN_INTERVAL_SECONDS)
        self._clock.now += duration_seconds
        return response

    def _choose_response(self, body: bytes) -> tuple[str, int, Response | None]:
        query_number = self.outcome_counts.total() + 1
        refusal: Response = 429, {"Retry-After": RETRY_AFTER_SECONDS}, b""
        if self._clock.now < self._allowed_at:
            return "rate_limit_violation", 0, refusal
        if query_number == self._retry_after_at:
            return "long_retry_after", 0, refusal
        if body.count(b'"item":') > MAX_ROWS or query_number % FAULT_PERIOD == TIMEOUT_PHASE:
            return "timeout", TIMEOUT_SECONDS, (500, {}, b"java.util.concurrent.TimeoutException")
        if query_number % FAULT_PERIOD == TRUNCATION_PHASE:
            return "truncated", TIMEOUT_SECONDS, (200, {}, body[: len(body) // 2])
        return "success", QUERY_SECONDS, None


def count_installed(catalogue: Catalogue, films: list[GeneratedFilm]) -> int:
    """Count the films that the catalogue has with the right title, year, runtime and director."""

    def is_installed(expected: GeneratedFilm) -> bool:
        if (film := catalogue.get(WIKIDATA_ID_OFFSET + expected.item)) is None:
            return False
        facts = catalogue.get_facts(film.id)
        return (
            film.title,
            film.year,
            facts.minutes,
            facts.get_label_names(LabelKind.DIRECTOR),
        ) == (
            get_name(expected.item),
            expected.year,
            expected.minutes,
            [get_name(expected.director)],
        )

    return sum(map(is_installed, films))


def measure_fetch(
    settings: Settings, service: QueryService, films: list[GeneratedFilm], retry_after_at: int
) -> dict[str, object]:
    clock = SimulatedClock()
    injector = FaultInjector(clock, retry_after_at)
    service.fault = injector.inject_fault
    recent_films = [film for film in films if film.is_recent]
    recent_films_minutes, checked_key = None, get_installed_key(settings.catalogue_dir)

    def check_progress(step: str, fraction: float) -> None:
        nonlocal recent_films_minutes, checked_key
        minutes = round(clock.elapsed_seconds / 60, 1)
        print(
            f"{minutes:6} min, {len(service.queries):3} queries: {step} {fraction:.0%}", flush=True
        )
        if recent_films_minutes is None and checked_key != get_installed_key(
            settings.catalogue_dir
        ):
            dataset = load_installed_dataset(settings.catalogue_dir)
            checked_key = dataset.key
            if count_installed(dataset.catalogue, recent_films) == len(recent_films):
                recent_films_minutes = minutes

    failure = None
    try:
        update_facts(settings, check_progress, clock.timer)
    except MatineeError as error:
        failure = str(error)
        print(failure, file=sys.stderr)
    installed_count = count_installed(
        load_installed_dataset(settings.catalogue_dir).catalogue, films
    )
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "sparql_query_count": len(service.queries),
        "recent_films_minutes": recent_films_minutes,
        "completed": failure is None and installed_count == len(films),
        "total_minutes": round(clock.elapsed_seconds / 60, 1),
        "film_count": len(films),
        "recent_film_count": len(recent_films),
        "installed_film_count": installed_count,
        "outcome_counts": injector.outcome_counts,
        "peak_memory_mib": max_rss >> (20 if sys.platform == "darwin" else 10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--films", type=int, default=40_000)
    parser.add_argument("--retry-after-at", type=int, default=20, metavar="QUERY_NUMBER")
    arguments = parser.parse_args()
    rng = random.Random(1)
    films = generate_films(arguments.films, rng)
    with (
        tempfile.TemporaryDirectory() as directory,
        SingleThreadedQueryService(Path(directory, "graph")) as service,
        patch("config.settings.WIKIMEDIA_SPARQL_URLS", (service.url,)),
        # Timeouts are injected on the simulated clock, whatever this machine's speed.
        patch("core.sources.wikidata.sparql_endpoint.TIMEOUT_SECONDS", 3600),
        patch.dict(os.environ, MATINEE_SPARQL_URL="", MATINEE_CONTACT=""),
    ):
        for statements in batched(generate_turtle(films, rng), 8_000, strict=False):
            service.store.bulk_load(TURTLE_PREFIXES + "\n".join(statements), RdfFormat.TURTLE)
        service.store.optimize()
        settings = Settings(_env_file=None, data_dir=Path(directory, "data"))
        threading.Thread(target=service.serve_forever, daemon=True).start()
        try:
            result = measure_fetch(settings, service, films, arguments.retry_after_at)
        finally:
            service.shutdown()
    print(json.dumps(result))


if __name__ == "__main__":
    main()
