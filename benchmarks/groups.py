"""Benchmark each method's film picks for groups of four, scored by their held-out ratings.

python -m benchmarks.groups

A fifth of the raters form a club, with 20 training ratings each. A group is four of them with
enough held-out films in common. A method picks among those films once, and for a season of 20
nights. docs/benchmarks/accuracy.md explains the metrics. The last output line is JSON.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.recommend.arrays import Floats, Ints
from core.recommend.baselines import fit_baseline
from core.recommend.methods import Method
from core.recommend.ranking.fairness import SEASON_NIGHT_COUNT, compute_fairness_weights
from core.recommend.ranking.group_ranking import GroupObjective, score_for_group
from tests.support.evaluation.accuracy import TasteModel
from tests.support.evaluation.rating_sets import (
    Split,
    add_source_option,
    read_ml100k,
    read_source,
    split_new_club,
)

GROUP_SIZE = 4
MIN_COMMON_FILMS, MIN_COMMON_FILMS_PER_SEASON = 5, 3 * SEASON_NIGHT_COUNT
MAX_SAMPLE_COUNT, SAMPLE_BATCH_SIZE = 1_000_000, 5_000
MAX_UNHAPPY_STARS = 2.5
AVERAGE, DEFAULT, FAIRNESS_WEIGHTED = "highest average", "default", "default, making up"


class Group(NamedTuple):
    raters: Ints
    rows: Ints
    """The rows of the films that all `raters` rated, shuffled to break ties."""
    stars: Floats
    """The held-out ratings, of shape (len(raters), len(rows))."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_source_option(parser)
    parser.add_argument("--ml-100k", type=Path, metavar="WHEEL", help="use instead of --source")
    parser.add_argument("--shown", type=int, default=20, help="training ratings per member")
    parser.add_argument("--groups", type=int, default=2_000, help="groups per fold")
    parser.add_argument("--seasons", type=int, default=80, help="seasons per fold")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    ratings = (
        read_ml100k(args.ml_100k) if args.ml_100k else read_source(args.source, with_facts=True)
    )
    rng, picks, seasons = np.random.default_rng(args.seed), [], []
    for fold in range(5):
        split = split_new_club(ratings, args.shown, args.seed, fold)
        taste = TasteModel(split)
        picks += _evaluate_single_picks(
            split, taste, _sample_groups(split, MIN_COMMON_FILMS, args.groups, rng)
        )
        for group in _sample_groups(split, MIN_COMMON_FILMS_PER_SEASON, args.seasons, rng):
            seasons += [
                _simulate_season(taste, group, method)
                for method in (AVERAGE, DEFAULT, FAIRNESS_WEIGHTED)
            ]
    if not picks or not seasons:
        parser.error(f"no {GROUP_SIZE} raters were found with enough hidden films in common")
    pick_means = _report_means(picks, "regret", "least happy", "someone unhappy")
    season_means = _report_means(seasons, "group", "worst served")
    gains = season_means.loc[FAIRNESS_WEIGHTED] - season_means.loc[AVERAGE]
    lifts = np.diff(np.array([outcome[2] for outcome in seasons]).reshape(-1, 3)[:, ::2])
    metrics = {
        "regret": pick_means.at[AVERAGE, "regret"],
        "regret_default": pick_means.at[DEFAULT, "regret"],
        "seasons": len(lifts),
        "worst_served_lift": round(gains["worst served"], 4),
        "lift_standard_error": round(lifts.std() / len(lifts) ** 0.5, 4),
        "group_mean_change": round(gains["group"], 4),
    }
    print(json.dumps(metrics))


def _report_means(outcomes: list[tuple], *columns: str) -> pd.DataFrame:
    table = pd.DataFrame(outcomes, columns=["method", *columns])
    means = table.groupby("method", sort=False).mean().round(4)
    print(means.to_string(index_names=False), end="\n\n")
    return means


def _evaluate_single_picks(split: Split, taste: TasteModel, groups: list[Group]) -> Iterator[tuple]:
    films = split.hidden.films
    scores = {
        "most popular": np.bincount(split.training.rows, minlength=len(films)),
        "textbook, club alone": _fit_film_biases(split.shown.to_frame(), len(films)),
        "textbook, with the community": _fit_film_biases(split.training.to_frame(), len(films)),
        # An oracle fitted on the test set too. It approximates knowing each film's true mean.
        "textbook, in hindsight": _fit_film_biases(
            split.training.merge(split.hidden).to_frame(), len(films)
        ),
    }
    for raters, rows, stars in groups:
        picks = {"random": 0} | {name: score[rows].argmax() for name, score in scores.items()}
        members = [*map(taste.get_member, raters.tolist())]
        for name, objective in ((AVERAGE, GroupObjective.AVERAGE), (DEFAULT, GroupObjective.FAIR)):
            group_scores = score_for_group(members, taste.club, films.take(rows), objective)
            picks[name] = group_scores.score.argmax()
        means, min_stars = stars.mean(axis=0), stars.min(axis=0)
        for name, pick in picks.items():
            yield (
                name,
                means.max() - means[pick],
                min_stars[pick],
                min_stars[pick] <= MAX_UNHAPPY_STARS,
            )


def _simulate_season(taste: TasteModel, group: Group, method: str) -> tuple[str, float, float]:
    """Return `method`, the group's mean rating over a season, and the lowest member mean."""
    members, films = [*map(taste.get_member, group.raters.tolist())], taste.films.take(group.rows)
    objective = GroupObjective.AVERAGE if method == AVERAGE else GroupObjective.FAIR
    watched = list[int]()
    scores = score_for_group(members, taste.club, films, objective).score
    for _ in range(SEASON_NIGHT_COUNT):
        if method == FAIRNESS_WEIGHTED:
            weights = compute_fairness_weights(group.stars[:, watched])
            scores = score_for_group(members, taste.club, films, objective, weights).score
        scores[watched] = -np.inf
        watched.append(int(scores.argmax()))
    means = group.stars[:, watched].mean(axis=1)
    return method, means.mean(), means.min()


def _fit_film_biases(ratings: pd.DataFrame, film_count: int) -> Floats:
    biases = fit_baseline(Method.TEXTBOOK, ratings).film_biases
    return biases.reindex(range(film_count), fill_value=0.0).to_numpy()


def _sample_groups(
    split: Split, min_common_films: int, count: int, rng: np.random.Generator
) -> list[Group]:
    """Return up to `count` distinct random groups that share `min_common_films` hidden films."""
    hidden = split.hidden
    raters, positions = np.unique(hidden.raters, return_inverse=True)
    stars = np.zeros((len(raters), len(hidden.films)))
    stars[positions, hidden.rows] = hidden.stars
    rated = np.packbits(stars > 0, axis=1)
    eligible = np.flatnonzero((stars > 0).sum(axis=1) >= min_common_films)
    unique_groups: dict[tuple[int, ...], None] = {}
    for _ in range(MAX_SAMPLE_COUNT // SAMPLE_BATCH_SIZE if len(eligible) >= GROUP_SIZE else 0):
        samples = np.sort(rng.choice(eligible, (SAMPLE_BATCH_SIZE, GROUP_SIZE)))
        samples = samples[np.diff(samples).all(axis=1)]
        common_counts = np.bitwise_count(np.bitwise_and.reduce(rated[samples], axis=1)).sum(axis=1)
        unique_groups |= dict.fromkeys(
            map(tuple, samples[common_counts >= min_common_films].tolist())
        )
        if len(unique_groups) >= count:
            break
    groups = []
    for members in map(list, [*unique_groups][:count]):
        rows = rng.permutation(np.flatnonzero(stars[members].all(axis=0)))
        groups.append(Group(raters[members], rows, stars[members][:, rows]))
    return groups


if __name__ == "__main__":
    main()
