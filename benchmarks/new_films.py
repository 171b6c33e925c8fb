"""Benchmark cold start: how well `taste` predicts and ranks unrated films from their facts.

python -m benchmarks.new_films [--source PATH] [--cut YEAR] [--myfm] [--fifth]

The last output line is JSON with every metric. The exit status is 1 if a target is missed.
docs/benchmarks/accuracy.md describes the protocol.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator

from benchmarks.support import accuracy_peers as peers
from core.recommend.arrays import Ints, RatingHistory
from core.recommend.ranking.member_ranking import Filters, rank_films
from tests.support.evaluation.accuracy import (
    Metrics,
    TasteModel,
    compute_error_metrics,
    compute_rmse,
    evaluate_recommender,
)
from tests.support.evaluation.rating_sets import (
    Split,
    add_source_option,
    drop_critic_scores,
    read_source,
    split_new_films,
    split_random_fifth,
)

TEST_CUTOFF_YEAR = 2012
YEARS_AHEAD = 7
NEW, NO_CRITICS, FIFTH = "new films", "new films, no critics", "random fifth"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_source_option(parser)
    parser.add_argument(
        "--cut", type=int, default=TEST_CUTOFF_YEAR, help="the first year of new films"
    )
    parser.add_argument("--myfm", action="store_true", help="also myFM, with the same facts")
    parser.add_argument("--fifth", action="store_true", help="also a random fifth of all ratings")
    args = parser.parse_args()
    ratings = read_source(args.source, with_facts=True)
    # An earlier cutoff is a validation split, so it excludes the films of the test split.
    end_year = args.cut + YEARS_AHEAD
    end_year = min(end_year, TEST_CUTOFF_YEAR) if args.cut < TEST_CUTOFF_YEAR else end_year
    splits = {
        NEW: split_new_films(ratings, args.cut, end_year),
        NO_CRITICS: split_new_films(drop_critic_scores(ratings), args.cut, end_year),
    }
    if args.fifth:
        splits[FIFTH] = split_random_fifth(ratings, seed=0)
    results, missed_targets = {}, []
    for name, split in splits.items():
        metrics = evaluate_split(split, None if name == FIFTH else args.cut, args.myfm)
        results[name] = {key: round(float(value), 4) for key, value in metrics.items()}
        print(f"\n{name}", *(f"  {k:36}{v:10.4f}" for k, v in metrics.items()), sep="\n")
        for target, is_met in check_targets(name, metrics, is_test=args.cut == TEST_CUTOFF_YEAR):
            print(f"  {'met' if is_met else 'MISSED':8}{target}", flush=True)
            if not is_met:
                missed_targets.append(f"{name}: {target}")
    print(json.dumps(results | {"missed": missed_targets}))
    sys.exit(1 if missed_targets else 0)


def evaluate_split(split: Split, cutoff_year: int | None, with_myfm: bool) -> Metrics:
    """Return the metrics of `split`. Times are CPU seconds for fitting plus prediction."""
    started = time.process_time()
    taste = TasteModel(split)
    taste.predict_with_intervals(split.hidden)
    metrics = {"hidden ratings": len(split.hidden), "seconds: taste": time.process_time() - started}
    metrics |= compute_error_metrics(taste, split)
    if cutoff_year:

        def recommend_top_ten(rater: int, _: RatingHistory) -> Ints:
            return rank_films(
                taste.get_member(rater),
                taste.club,
                limit=10,
                filters=Filters(first_year=cutoff_year),
            ).ids

        metrics["nDCG@10: taste"] = evaluate_recommender(recommend_top_ten, split)[0]
        hindsight = peers.build_popularity_recommender(split.hidden)
        metrics["nDCG@10: most liked, in hindsight"] = evaluate_recommender(hindsight, split)[0]
    if with_myfm:
        started = time.process_time()
        # New films have no raters in the training set, so implicit features would mislead myFM.
        predicted = peers.predict_myfm_gibbs(split.training, split.hidden, implicit=not cutoff_year)
        metrics["seconds: myFM"] = time.process_time() - started
        metrics["RMSE: myFM"] = compute_rmse(predicted, split)
    return metrics


def check_targets(name: str, metrics: Metrics, *, is_test: bool) -> Iterator[tuple[str, bool]]:
    """Yield each target and whether it is met. Absolute targets apply only if `is_test`."""
    error = metrics["RMSE: taste"]
    yield "the range holds 77 to 83%", 0.77 <= metrics["in range"] <= 0.83
    if is_test and name == NEW:
        yield "RMSE of 0.803 or less", error <= 0.803
        yield "nDCG@10 of 0.30 or more", metrics["nDCG@10: taste"] >= 0.3
    if is_test and name == NO_CRITICS:
        yield "RMSE of 0.865 or less", error <= 0.865
    if "RMSE: myFM" not in metrics:
        return
    if name == FIFTH:
        yield "RMSE 1% below myFM's", error <= 0.99 * metrics["RMSE: myFM"]
    else:
        yield "RMSE below myFM's", error < metrics["RMSE: myFM"]
        yield "a tenth of myFM's time", metrics["seconds: taste"] <= metrics["seconds: myFM"] / 10


if __name__ == "__main__":
    main()
