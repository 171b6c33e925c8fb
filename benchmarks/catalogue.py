"""Benchmark installing the full catalogue, loading it, and switching to it from the starter.

python -m benchmarks.catalogue install ZIP DATA_DIR
python -m benchmarks.catalogue swap DATA_DIR
"""

import argparse
import asyncio
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from bot.cogs.catalogue.updates import UPDATE_COMMAND
from core.datasets.store import FULL_FILE_NAME, load_installed_dataset
from core.runtime.active_dataset import ActiveDataset
from core.runtime.reconciler import Reconciler
from core.storage.engine.database import open_database
from core.storage.queries import films

ADDED_FILM_COUNT, PERSON_COUNT, RATERS_PER_FILM = 10_000, 199, 5
LOAD_SCRIPT = """
import pathlib, sys, time, psutil
started = time.perf_counter()
from core.datasets.store import load_installed_dataset
dataset = load_installed_dataset(pathlib.Path(sys.argv[1]))
print(f"import and load: {time.perf_counter() - started:.2f} s,",
      f"{psutil.Process().memory_info().rss >> 20} MiB resident")
"""


def measure_install(source: Path, data_dir: Path) -> None:
    """Time the install as the bot runs it: in a child process with one BLAS thread."""
    environment = os.environ | {"MATINEE_DATA_DIR": str(data_dir), "OPENBLAS_NUM_THREADS": "1"}
    started = time.perf_counter()
    subprocess.run([*UPDATE_COMMAND, "--from", source], env=environment, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    print(
        f"install: {time.perf_counter() - started:.0f} s, {cpu_seconds:.0f} s of CPU, "
        f"{usage.ru_maxrss >> 10} MiB at most"
    )
    directory = data_dir / "catalogue"
    print(f"on disk: {(directory / FULL_FILE_NAME).stat().st_size >> 20} MiB")
    subprocess.run([sys.executable, "-c", LOAD_SCRIPT, directory], check=True)


async def measure_swap(data_dir: Path) -> None:
    """Time the switch from the starter to the full catalogue, and check how films are merged.

    The database holds `ADDED_FILM_COUNT` member-added films that only the full catalogue has.
    """
    rng = random.Random(0)
    dataset = load_installed_dataset(data_dir / "catalogue")
    if dataset.is_starter:
        sys.exit(f"{data_dir} has no usable full catalogue: run `install` first.")
    full = dataset.catalogue
    with tempfile.TemporaryDirectory() as temp_directory:
        active_dataset = ActiveDataset(Path(temp_directory))
        starter = active_dataset.current.catalogue
        missing_rows = np.flatnonzero(starter.find_rows(full.columns.ids) < 0).tolist()
        expected_films = dict(
            enumerate(
                map(full.get_film_at, rng.sample(missing_rows, ADDED_FILM_COUNT)), -ADDED_FILM_COUNT
            )
        )
        stored_films = [
            replace(film, id=film_id, imdb_id=None, tmdb_id=None)
            for film_id, film in expected_films.items()
        ]
        stored_films += map(starter.get_film_at, range(len(starter)))
        async with open_database(Path(temp_directory, "matinee.db")) as db:
            reconciler = Reconciler(db, active_dataset)
            await reconciler.reconcile_films()
            async with db.begin_transaction() as tx:
                await films.insert_missing_films(tx, stored_films)
                await tx.execute_many(
                    "INSERT INTO people (id) VALUES (?)", zip(range(PERSON_COUNT))
                )
                # `rated_at` stores the original film id, to trace each rating after the merge.
                await tx.execute_many(
                    "INSERT INTO ratings (person_id, film_id, stars, rated_at, place) "
                    "VALUES (?1, ?2, 4, ?2, 0)",
                    [
                        (n % PERSON_COUNT, film.id)
                        for n, film in enumerate(stored_films * RATERS_PER_FILM)
                    ],
                )
            shutil.copy(data_dir / "catalogue" / FULL_FILE_NAME, temp_directory)
            for step in ("swap", "each later start"):
                started, cpu = time.perf_counter(), sum(psutil.Process().cpu_times()[:2])
                await reconciler.reconcile_films()
                cpu = sum(psutil.Process().cpu_times()[:2]) - cpu
                print(f"{step}: {time.perf_counter() - started:.2f} s, {cpu:.2f} s of CPU")
            actual_ids = dict(await db.fetch_all("SELECT rated_at, film_id FROM ratings"))
    unmerged_count = sum(actual_ids.get(film_id) == film_id for film_id in expected_films)
    wrong_merges = [
        (expected_films[film_id].label, full.get(actual_ids.get(film_id, 0)))
        for film_id in expected_films
        if actual_ids.get(film_id) not in (film_id, expected_films[film_id].id)
    ]
    print(
        f"of {len(expected_films):,} added films, {unmerged_count} are not merged and "
        f"{len(wrong_merges)} are merged into the wrong film"
    )
    for label, actual_film in wrong_merges:
        print(f"  {label} -> {actual_film and actual_film.label}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    subparsers = parser.add_subparsers(dest="part", required=True)
    install_parser = subparsers.add_parser("install")
    install_parser.add_argument("zip", type=Path)
    install_parser.add_argument("data_dir", type=Path)
    subparsers.add_parser("swap").add_argument("data_dir", type=Path)
    args = parser.parse_args()
    if args.part == "install":
        measure_install(args.zip, args.data_dir)
    else:
        asyncio.run(measure_swap(args.data_dir))


if __name__ == "__main__":
    main()
