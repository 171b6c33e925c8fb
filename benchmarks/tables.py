"""Benchmark the wall time of `matinee predict`, `recommend` and `evaluate` on synthetic files.

python -m benchmarks.tables
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

REPEAT_COUNT = 3
SIZES = [(4, 4, 11), (943, 1_682, 100_000), (6_040, 3_706, 1_000_000)]
"""The member, film and rating counts of a small survey, ML-100K and ML-1M."""
MAX_PAIR_COUNT = 2_000_000
METHODS = {
    "textbook": ["--method", "textbook"],
    "taste": [],
    "taste alone": ["--community", "none"],
}


def main() -> None:
    print(f"{'s':44}", *(f"{name:>12}" for name in METHODS))
    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        for member_count, film_count, rating_count in SIZES:
            ratings = _generate_ratings(member_count, film_count, rating_count)
            ratings.to_csv(directory / "ratings.csv", index=False)
            ratings[::5][["userId", "movieId"]].to_csv(directory / "pairs.csv", index=False)
            subcommands = ["predict --pairs pairs.csv", "predict", "recommend", "evaluate"]
            if member_count * film_count > MAX_PAIR_COUNT:
                subcommands.remove("predict")
            for subcommand in subcommands:
                commands = [
                    [*subcommand.split(), "ratings.csv", *flags] for flags in METHODS.values()
                ]
                seconds = [
                    min(_time_command(command, directory) for _ in range(REPEAT_COUNT))
                    for command in commands
                ]
                print(
                    f"{rating_count:>9,} ratings: {subcommand:25}",
                    *(f"{duration:12.2f}" for duration in seconds),
                )


def _generate_ratings(member_count: int, film_count: int, rating_count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    member, film = np.divmod(
        rng.choice(member_count * film_count, rating_count, replace=False), film_count
    )
    biases = rng.normal(0, 0.4, member_count)[member] + rng.normal(0, 0.5, film_count)[film]
    stars = (2 * rng.normal(3.5 + biases, 0.8)).round().clip(1, 10) / 2
    return pd.DataFrame({"userId": member + 1, "movieId": film + 1, "rating": stars})


def _time_command(arguments: list[str], directory: Path) -> float:
    started = time.monotonic()
    subprocess.run(
        [sys.executable, "-m", "bot", *arguments],
        cwd=directory,
        env=os.environ | {"MATINEE_DATA_DIR": str(directory / "data")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    return time.monotonic() - started


if __name__ == "__main__":
    main()
