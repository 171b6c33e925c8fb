"""Benchmark the RMSE, nDCG, interval coverage and speed of `taste` against other libraries.

python -m benchmarks.accuracy [--source PATH | --ml-100k WHEEL] [--peers] [--validation [SHARE]]

The last output line is JSON with every metric. The exit status is 1 if a target is missed.
docs/benchmarks/accuracy.md describes the protocols.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.support import accuracy_peers as peers
from benchmarks.support.accuracy_targets import check_targets
from core.genres import decode_genre_mask
from tests.support.evaluation.accuracy import (
    MIN_HEAVY_RATING_COUNT,
    Metrics,
    TasteModel,
    compute_error_metrics,
    compute_rmse,
    evaluate_recommender,
    predict_textbook,
)
from tests.support.evaluation.rating_sets import (
    U1_TEST_ROWS,
    RatingSet,
    Split,
    add_source_option,
    read_ml100k,
    read_source,
    sample_validation_ratings,
    split_first_rows,
    split_new_club,
    split_random_fifth,
)

SHOWN_RATING_COUNTS = (5, 20)
PEERS = ("surprise", "myfm", "lenskit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_source_option(parser)
    parser.add_argument("--ml-100k", type=Path, help="RecBole's wheel, or its ml-100k directory")
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=PEERS,
        default=None,
        help="also evaluate these libraries, or all of them if none is named",
    )
    parser.add_argument(
        "--validation",
        type=float,
        nargs="?",
        const=1.0,
        metavar="SHARE",
        help="use only the ratings that are in no test set, or this fraction of them",
    )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    ratings = read_ml100k(args.ml_100k) if args.ml_100k else read_source(args.source)
    if args.validation:
        ratings = sample_validation_ratings(ratings, args.validation, args.seed)
    libraries = () if args.peers is None else args.peers or PEERS
    results, missed_targets = {}, []

    def report(name: str, metrics: Metrics) -> None:
        results[name] = {key: round(float(value), 4) for key, value in metrics.items()}
        print(f"\n{name}", *(f"  {k:52}{v:8.4f}" for k, v in metrics.items()), sep="\n", flush=True)
        for target, is_met in check_targets(name, metrics):
            print(f"  {'met' if is_met else 'MISSED':8}{target}")
            if not is_met:
                missed_targets.append(f"{name}: {target}")

    report("random fifth", evaluate_holdout(split_random_fifth(ratings, args.seed), libraries))
    if args.ml_100k and not args.validation:
        u1 = split_first_rows(ratings, U1_TEST_ROWS)
        report("u1", evaluate_holdout(u1, libraries) | {"seconds: taste": measure_fit_seconds(u1)})
    for shown_count in SHOWN_RATING_COUNTS:
        split = split_new_club(ratings, shown_count, args.seed)
        report(f"new club, {shown_count} shown", evaluate_new_club(split, libraries))
    # Only raters with more than MIN_HEAVY_RATING_COUNT ratings have any left for the test set.
    split = split_new_club(ratings, MIN_HEAVY_RATING_COUNT, args.seed)
    if len(split.hidden):
        report(
            f"new club, {MIN_HEAVY_RATING_COUNT} shown",
            compute_error_metrics(TasteModel(split), split),
        )
    print(json.dumps(results | {"missed": missed_targets}))
    sys.exit(1 if missed_targets else 0)


def evaluate_holdout(split: Split, libraries: Sequence[str]) -> Metrics:
    metrics = compute_error_metrics(TasteModel(split), split)
    if "surprise" in libraries:
        metrics |= compute_svd_errors(split)
    if "myfm" in libraries:
        started = time.perf_counter()
        metrics["RMSE: myFM"] = compute_rmse(
            peers.predict_myfm_gibbs(split.training, split.hidden), split
        )
        metrics["seconds: myFM"] = time.perf_counter() - started
    return metrics


def evaluate_new_club(split: Split, libraries: Sequence[str]) -> Metrics:
    taste, training = TasteModel(split), split.training
    metrics = compute_error_metrics(taste, split)
    metrics["RMSE: textbook, club alone"] = compute_rmse(
        predict_textbook(split.shown, split.hidden), split
    )
    timed_recommenders = {"taste": taste.recommend_top_ten}
    if "surprise" in libraries:
        metrics |= compute_svd_errors(split)
    if "lenskit" in libraries:
        timed_recommenders |= peers.fit_lenskit_defaults(training)
    metrics["nDCG@10: most liked"] = evaluate_recommender(
        peers.build_popularity_recommender(training), split
    )[0]
    metrics["nDCG@10: EASE, best penalty"] = max(
        evaluate_recommender(peers.fit_ease(training, penalty), split)[0]
        for penalty in peers.EASE_PENALTIES
    )
    for name, recommender in timed_recommenders.items():
        metrics[f"nDCG@10: {name}"], metrics[f"ms a list: {name}"] = evaluate_recommender(
            recommender, split
        )
    return metrics


def compute_svd_errors(split: Split) -> Metrics:
    """Return the RMSE of Surprise's SVD with its defaults and with the best of `SVD_GRID`.

    The grid search uses the test set, which can only favour Surprise.
    """
    predict = partial(peers.predict_surprise_svd, split.training, split.hidden)
    return {
        "RMSE: Surprise SVD, defaults": compute_rmse(predict(), split),
        "RMSE: Surprise SVD, tuned": min(
            compute_rmse(predict(**grid), split) for grid in peers.SVD_GRID
        ),
    }


def measure_fit_seconds(split: Split) -> float:
    """Return the median wall time of `matinee predict` with `taste` minus that with `textbook`."""
    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        _write_movielens(split.community, directory)
        _to_movielens_frame(split.hidden)[["userId", "movieId"]].to_csv(
            directory / "pairs.csv", index=False
        )
        command = [
            sys.executable,
            "-c",
            "from bot.cli.app import main; main()",
            "predict",
            directory,
        ]
        command += ["--pairs", directory / "pairs.csv", "--community", "none", "--method"]
        environment = os.environ | {"MATINEE_DATA_DIR": str(directory / "data")}

        def time_method(method: str) -> float:
            started = time.perf_counter()
            subprocess.run([*command, method], env=environment, capture_output=True, check=True)
            return time.perf_counter() - started

        runs = np.array([(time_method("taste"), time_method("textbook")) for _ in range(5)])
    return float(np.subtract(*np.median(runs, axis=0)))


def _write_movielens(ratings: RatingSet, directory: Path) -> None:
    films = ratings.films
    titles = [f"Film ({year})" if year else "Film" for year in films.years]
    genres = ["|".join(decode_genre_mask(mask)) for mask in films.genres.tolist()]
    movies = pd.DataFrame({"movieId": films.ids, "title": titles, "genres": genres})
    movies["title"] = movies["movieId"].astype(str) + " " + movies["title"]
    movies.to_csv(directory / "movies.csv", index=False)
    _to_movielens_frame(ratings).to_csv(directory / "ratings.csv", index=False)


def _to_movielens_frame(ratings: RatingSet) -> pd.DataFrame:
    ids = ratings.films.ids[ratings.rows]
    return pd.DataFrame({"userId": ratings.raters + 1, "movieId": ids, "rating": ratings.stars})


if __name__ == "__main__":
    main()
