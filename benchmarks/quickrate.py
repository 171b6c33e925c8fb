"""Benchmark how many cards /quickrate needs to match the RMSE of asking about popular films.

python -m benchmarks.quickrate

In each of five folds, a fifth of the raters is removed from the community and answers cards. A
third of each rater's ratings is held out to measure the error, and never asked about. The answer
to a card is the rater's stars, or "haven't seen" if there are none. The last output line is JSON.
"""

import argparse
import json
from collections.abc import Callable

import numpy as np

from core.recommend.arrays import Floats, Ints
from core.recommend.club import ClubModel
from core.recommend.community import CommunityModel
from core.recommend.fitting.variational_bayes import fit_community
from core.recommend.member import MemberModel, fit_member
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.elicitation import select_elicitation_films
from tests.support.evaluation.rating_sets import (
    RatingSet,
    add_source_option,
    read_source,
    split_new_club,
)

SelectionStrategy = Callable[[MemberModel, CommunityModel, Ints, Ints], int]
"""Maps (member, community, unseen film ids, held-out film ids) to the next card's film id."""

CARD_COUNT = 50
CHECKPOINTS = (10, 20, 30, 40)


def select_by_information_gain(
    member: MemberModel, community: CommunityModel, unseen: Ints, hidden: Ints
) -> int:
    return select_elicitation_films(member, community, unseen, limit=1, skip=hidden)[0]


def select_by_popularity(
    member: MemberModel, community: CommunityModel, unseen: Ints, hidden: Ints
) -> int:
    excluded_ids = np.concatenate([member.history.films.ids, unseen, hidden])
    ids = community.pool_films.ids[: len(excluded_ids) + 1]
    return ids[~np.isin(ids, excluded_ids)][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_source_option(parser)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    ratings = read_source(args.source)
    runs: dict[SelectionStrategy, list[Floats]] = {
        select_by_popularity: [],
        select_by_information_gain: [],
    }
    for fold in range(5):
        split = split_new_club(ratings, 0, args.seed, fold)
        club = ClubModel(fit_community(ratings.films, split.community.to_columns()))
        for _, indices in split.hidden.group_by_rater():
            if len(indices) >= 3:
                for strategy, curves in runs.items():
                    curves.append(_simulate_session(strategy, club, split.hidden.take(indices)))
    (popular_mse, popular_rated), (quickrate_mse, quickrate_rated) = (
        np.mean(strategy_curves, axis=0) for strategy_curves in runs.values()
    )
    print(f"RMSE before any card: {np.sqrt(quickrate_mse[0]):.4f}")
    print("  RMSE  popular: cards  rated  /quickrate: cards  rated")
    cards_needed = {}
    for cards in CHECKPOINTS:
        reached = np.flatnonzero(quickrate_mse <= popular_mse[cards])
        cards_needed[cards] = first = int(reached[0]) if len(reached) else None
        quickrate_text = (
            "not reached" if first is None else f"{first} {quickrate_rated[first]:6.1f}"
        )
        print(
            f"{np.sqrt(popular_mse[cards]):.4f} {cards:15} {popular_rated[cards]:6.1f} "
            f"{quickrate_text:>25}"
        )
    print(json.dumps({"cards_to_match_most_popular": cards_needed}))


def _simulate_session(
    strategy: SelectionStrategy, club: ClubModel, member_ratings: RatingSet
) -> Floats:
    """Return the mean squared error and the rating count before each card.

    The result has shape (2, CARD_COUNT + 1). `member_ratings` must be in random order.
    """
    hidden_count = len(member_ratings) // 3
    hidden = member_ratings.to_history(slice(hidden_count))
    positions = {
        rated_id: index
        for index, rated_id in enumerate(member_ratings.films.ids[member_ratings.rows].tolist())
        if index >= hidden_count
    }
    answered, unseen, curve = [], [], []
    for _ in range(CARD_COUNT + 1):
        member = fit_member(club.community, member_ratings.to_history(np.array(answered, int)))
        errors = predict_ratings(member, club, hidden.films).stars - hidden.stars
        curve.append((np.mean(errors**2), len(answered)))
        film_id = strategy(member, club.community, np.array(unseen, int), hidden.films.ids)
        if film_id in positions:
            answered.append(positions[film_id])
        else:
            unseen.append(film_id)
    return np.array(curve).T


if __name__ == "__main__":
    main()
