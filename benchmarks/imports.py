"""Benchmark imports: duration, write lock time, event loop lag, and rejection of oversized files.

    MATINEE_REFERENCE_DIR=DIRECTORY python -m benchmarks.imports

Without that variable only the starter is used. Times are wall time, with a real database.
"""

import asyncio
import io
import os
import random
import statistics
import tempfile
import time
import tracemalloc
import zipfile
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from config.settings import load_settings
from core.catalogue.catalogue import Catalogue
from core.errors import MatineeError
from core.formats.export_reader import read_export
from core.formats.exports.entries import EntryKind
from core.formats.exports.limits import MAX_ROWS
from core.formats.exports.writer import write_csv
from core.models.requester import Requester
from core.runtime.active_dataset import ActiveDataset
from core.runtime.container import Resources
from core.services.imports.exports import ExportService
from core.services.imports.imports import ImportService
from core.services.imports.plan import ImportChoices, MatchStatus, count_statuses, plan_import
from core.storage.engine.database import Database, Transaction, open_database
from tests.support.evaluation.search_quality import load_full_corpus

RATING_COUNT = 5_000
UNKNOWN_SHARE = 0.2
REPEAT_COUNT = 5
TICK_SECONDS = 0.001


class Stopwatch:
    """A timer that records each step's duration, longest transaction and maximum event loop lag."""

    def __init__(self, db: Database) -> None:
        self.runs = defaultdict[str, list[tuple[float, float, float]]](list)
        self._max_lock_seconds = self._max_lag_seconds = 0.0
        self._transaction = db.begin_transaction
        db.begin_transaction = self._time_transaction  # type: ignore[method-assign]

    async def time_step[T](self, step: str, work: Awaitable[T]) -> T:
        self._max_lock_seconds = self._max_lag_seconds = 0.0
        monitor_task = asyncio.create_task(self._measure_loop_lag())
        started = time.perf_counter()
        result = await work
        self.runs[step].append(
            (time.perf_counter() - started, self._max_lock_seconds, self._max_lag_seconds)
        )
        monitor_task.cancel()
        return result

    async def _measure_loop_lag(self) -> None:
        while True:
            due = time.perf_counter() + TICK_SECONDS
            await asyncio.sleep(TICK_SECONDS)
            self._max_lag_seconds = max(self._max_lag_seconds, time.perf_counter() - due)

    @asynccontextmanager
    async def _time_transaction(self) -> AsyncIterator[Transaction]:
        started = time.perf_counter()
        async with self._transaction() as tx:
            yield tx
        self._max_lock_seconds = max(self._max_lock_seconds, time.perf_counter() - started)


async def main() -> None:
    with tempfile.TemporaryDirectory() as temp_directory:
        active_dataset = await ActiveDataset.open(Path(temp_directory))
        await measure_import("starter", active_dataset, Path(temp_directory))
        if reference := os.environ.get("MATINEE_REFERENCE_DIR"):
            full = load_full_corpus(Path(reference, "data/movielens/ml-latest-2023")).catalogue
            active_dataset.current = replace(active_dataset.current, catalogue=full)
            await measure_import("full", active_dataset, Path(temp_directory))
            measure_questions(full, Path(reference, "data/exports"))
    measure_rejections()


async def measure_import(name: str, active_dataset: ActiveDataset, directory: Path) -> None:
    settings = load_settings().model_copy(update={"data_dir": directory / name})
    async with (
        open_database(settings.database_path) as db,
        aclosing(Resources(settings, db, active_dataset, lambda: int(time.time()))) as resources,
    ):
        stopwatch = Stopwatch(db)
        imports = ImportService(resources)

        async def preview(requester: Requester, data: bytes) -> int:
            import_id = await imports.begin_import(requester, "ratings.csv", data)
            await imports.preview_import(requester, import_id)
            return import_id

        for person_id in range(1, REPEAT_COUNT + 1):
            requester = Requester(person_id, "Member")
            data = generate_letterboxd_file(
                active_dataset.current.catalogue, random.Random(person_id)
            )
            import_id = await stopwatch.time_step("read and preview", preview(requester, data))
            await stopwatch.time_step("import", imports.apply_import(requester, import_id))
            await stopwatch.time_step("preview again", preview(requester, data))
            await stopwatch.time_step(
                "export", ExportService(resources).export_personal_data(requester)
            )
            await stopwatch.time_step("undo", imports.undo_import(requester, import_id))

    print(
        f"\n{RATING_COUNT:,} ratings without ids, {name} catalogue; median of {REPEAT_COUNT}, in ms"
    )
    print(f"{'':18}{'total':>8}{'writer held':>14}{'longest stall':>16}")
    for step, runs in stopwatch.runs.items():
        total_ms, lock_ms, lag_ms = (
            1000 * statistics.median(times) for times in zip(*runs, strict=True)
        )
        print(f"{step:18}{total_ms:8.0f}{lock_ms:14.0f}{lag_ms:16.0f}")


def generate_letterboxd_file(catalogue: Catalogue, rng: random.Random) -> bytes:
    unknown_count = int(RATING_COUNT * UNKNOWN_SHARE)
    catalogue_films = map(
        catalogue.get_film_at, rng.sample(range(len(catalogue)), RATING_COUNT - unknown_count)
    )
    titles = [(film.title, film.year) for film in catalogue_films]
    titles += [("".join(rng.choices("abcdefghij ", k=16)), 2025) for _ in range(unknown_count)]
    rows = [
        (f"{rng.randint(2012, 2024)}-06-{rng.randint(10, 30)}", *title, "", rng.randint(1, 10) / 2)
        for title in titles
    ]
    return write_csv("ratings.csv", ("Date", "Name", "Year", "Letterboxd URI", "Rating"), rows).data


def measure_questions(catalogue: Catalogue, directory: Path) -> None:
    print(
        f"\nThe ratings of real exports, full catalogue\n{'':32}",
        *(f"{s:>10}" for s in MatchStatus),
    )
    for path in sorted(directory.iterdir()):
        lines = plan_import(read_export(path.read_bytes(), path.name), catalogue, ImportChoices())
        counts = count_statuses(line for line in lines if line.entry.kind is EntryKind.RATING)
        unambiguous_share = 1 - counts[MatchStatus.AMBIGUOUS] / (
            counts.total() - counts[MatchStatus.SKIPPED]
        )
        print(
            f"{path.name:32}",
            *(f"{counts[s]:10}" for s in MatchStatus),
            f" {unambiguous_share:.1%} unasked",
        )


def measure_rejections() -> None:
    files = {
        "a zip of 1 GB of zeros": build_zip(bytes(10**7), repeat_count=100),
        "a zip of 19 MB of short cells": build_zip(b"ab," * 333 + b"\n", repeat_count=19_000),
        "2 million rows": b"Title,Rating\n" + b"a,1\n" * 2_000_000,
        "just too many rows": b"Title,Rating\n" + b"a,1\n" * (MAX_ROWS + 100),
        "3 million JSON objects": b"[" + b"{}," * 3_000_000 + b"{}]",
    }
    print(f"\n{'Refused':32}{'ms':>8}{'peak MB':>10}")
    for name, data in files.items():
        started = time.perf_counter()
        assert_rejected(data)
        elapsed_seconds = time.perf_counter() - started
        tracemalloc.start()
        assert_rejected(data)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        print(f"{name:32}{elapsed_seconds * 1000:8.0f}{peak_mb:10.0f}")
        tracemalloc.stop()


def assert_rejected(data: bytes) -> None:
    with suppress(MatineeError):
        read_export(data, "upload")
        raise AssertionError("the file was read")


def build_zip(block: bytes, repeat_count: int) -> bytes:
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("ratings.csv", "w") as file,
    ):
        file.writelines([block] * repeat_count)
    return buffer.getvalue()


if __name__ == "__main__":
    asyncio.run(main())
