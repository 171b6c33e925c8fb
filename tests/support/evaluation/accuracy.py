"""Accuracy metrics (RMSE, interval coverage, nDCG) of Matinee's prediction methods on a split."""

import time
from collections.abc import Callable

import numpy as np

from core.recommend.arrays import Floats, Ints, RatingHistory
from core.recommend.baselines import fit_baseline
from core.recommend.club import ClubModel
from core.recommend.fitting.variational_bayes import fit_community
from core.recommend.member import MemberModel, fit_member
from core.recommend.methods import Method
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.member_ranking import rank_films
from tests.support.evaluation.rating_sets import MIN_LIKED_STARS, RatingSet, Split

Metrics = dict[str, float]
TopTenRecommender = Callable[[int, RatingHistory], Ints]
"""Maps a rater and their training ratings to the ids of their top ten films."""

MAX_LIGHT_RATING_COUNT, MIN_HEAVY_RATING_COUNT = 30, 200
"""Interval coverage is also reported for light and heavy raters, by training rating count."""

_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


class TasteModel:
    """The `taste` model of a split: fitted on the community, with the club's members folded in."""

    def __init__(self, split: Split) -> None:
        self.films = split.community.films
        self.community = fit_community(
            self.films, split.community.to_columns(), split.community.facts
        )
        self.club = ClubModel(self.community)
        self._empty_member = fit_member(self.community, split.shown.to_history(slice(0)))
        has_club = len(split.shown) > 0
        known_ratings = split.shown if has_club else split.community
        self._members = {
            rater: fit_member(
                self.community, known_ratings.to_history(indices), is_in_sample=not has_club
            )
            for rater, indices in known_ratings.group_by_rater()
        }
        if has_club:
            for rater, member in self._members.items():
                self.club.put_member(rater, member)

    def get_member(self, rater: int) -> MemberModel:
        return self._members.get(rater, self._empty_member)

    def predict_with_intervals(self, pairs: RatingSet) -> Floats:
        """Return an array of shape (3, len(pairs)): predicted stars, lower and upper bounds."""
        predictions = np.empty((3, len(pairs)))
        for rater, indices in pairs.group_by_rater():
            parts = predict_ratings(
                self.get_member(rater), self.club, self.films.take(pairs.rows[indices])
            )
            predictions[:, indices] = parts.stars, parts.low, parts.high
        return predictions

    def recommend_top_ten(self, rater: int, history: RatingHistory) -> Ints:
        """Refit `rater` on `history` and rank the films, as the bot does after a new rating."""
        member = fit_member(self.community, history)
        self.club.put_member(rater, member)
        return rank_films(member, self.club, limit=10, exclude=history.films.ids).ids


def predict_textbook(training: RatingSet, pairs: RatingSet) -> Floats:
    baseline = fit_baseline(Method.TEXTBOOK, training.to_frame())
    return baseline.predict(pairs.to_frame())["predicted"].to_numpy()


def compute_error_metrics(taste: TasteModel, split: Split) -> Metrics:
    hidden = split.hidden
    stars, low, high = taste.predict_with_intervals(hidden)
    is_in_interval = (low <= hidden.stars) & (hidden.stars <= high)
    rating_counts = np.bincount(split.training.raters, minlength=hidden.raters.max() + 1)[
        hidden.raters
    ]
    metrics = {
        "RMSE: taste": compute_rmse(stars, split),
        "RMSE: textbook": compute_rmse(predict_textbook(split.training, hidden), split),
        "in range": is_in_interval.mean(),
    }
    for name, rater_mask in (
        ("light", rating_counts <= MAX_LIGHT_RATING_COUNT),
        ("heavy", rating_counts >= MIN_HEAVY_RATING_COUNT),
    ):
        if rater_mask.any() and not rater_mask.all():
            metrics[f"in range: {name} raters"] = is_in_interval[rater_mask].mean()
    return metrics


def compute_rmse(predicted: Floats, split: Split) -> float:
    return float(np.sqrt(np.mean((predicted - split.hidden.stars) ** 2)))


def evaluate_recommender(recommender: TopTenRecommender, split: Split) -> tuple[float, float]:
    """Return mean nDCG@10 and median milliseconds per list, over raters who like a hidden film."""
    liked = split.hidden.take(split.hidden.stars >= MIN_LIKED_STARS)
    known_ratings = split.shown if len(split.shown) else split.community
    indices_by_rater = dict(known_ratings.group_by_rater())
    ndcg_scores, seconds = [], []
    for rater, indices in liked.group_by_rater():
        history = known_ratings.to_history(indices_by_rater[rater])
        started = time.perf_counter()
        ids = recommender(rater, history)
        seconds.append(time.perf_counter() - started)
        hits = np.isin(ids, liked.films.ids[liked.rows[indices]])
        ndcg_scores.append(hits @ _DISCOUNTS[: len(hits)] / _DISCOUNTS[: len(indices)].sum())
    return float(np.mean(ndcg_scores)), 1000 * float(np.median(seconds))
