"""Benchmark the wall time of each command-line subcommand, run as a separate process."""

import asyncio
import csv
import statistics
import sys
import time
from pathlib import Path

from benchmarks.support.installs import FilmSampler
from core.catalogue.starter import STARTER
from tests.support.loopback.process import build_environment

REPEAT_COUNT = 3
SURVEY_MEMBERS, SURVEY_FILMS, EXPORT_ROW_COUNT = 20, 50, 1_000


async def time_subcommands(data_dir: Path, films: FilmSampler) -> dict[str, float]:
    """Print each subcommand's first and median later time in seconds, and return the medians."""
    survey, export, backup_path = (
        data_dir / name for name in ("survey.csv", "ratings.csv", "copy.db")
    )
    _write_survey(survey, films)
    export.write_bytes(films.generate_export(films.rng.sample(films.all, EXPORT_ROW_COUNT)).content)
    subcommands: dict[str, list[object]] = {
        "--help": [],
        "search": [films.sample_partial_query().lstrip("-")],
        "predict": [survey],
        "recommend": [survey],
        "evaluate": [survey],
        "import": [export, "--dry-run"],
        "health": [],
        "doctor": [],
        "backup": [backup_path],
        "restore": [backup_path],
        "catalog": ["update", "--from", STARTER],
    }
    print(f"\n{'s':44}{'first':>8}{'next':>8}")
    medians = {}
    for subcommand, arguments in subcommands.items():
        times = []
        for _ in range(1 + REPEAT_COUNT):
            if subcommand == "backup":
                backup_path.unlink(missing_ok=True)
            times.append(await _time_command(data_dir, [subcommand, *map(str, arguments)]))
        medians[subcommand] = round(statistics.median(times[1:]), 2)
        print(f"{'matinee ' + subcommand:44}{times[0]:8.2f}{medians[subcommand]:8.2f}")
    return medians


async def _time_command(data_dir: Path, arguments: list[str]) -> float:
    started = time.monotonic()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", *arguments),
        env=build_environment(data_dir, {}),
        cwd=data_dir,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    _, stderr = await process.communicate()
    # `health` is expected to exit with status 1, because no bot is running.
    if process.returncode != (arguments == ["health"]):
        raise RuntimeError(f"matinee {arguments[0]} failed: {stderr.decode()}")
    return time.monotonic() - started


def _write_survey(path: Path, films: FilmSampler) -> None:
    labels = list({films.sample_film().label for _ in range(SURVEY_FILMS)})
    rows = [
        [f"Member {number}", *(films.rng.choice(["", films.sample_stars()]) for _ in labels)]
        for number in range(SURVEY_MEMBERS)
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["Name", *labels], *rows])
