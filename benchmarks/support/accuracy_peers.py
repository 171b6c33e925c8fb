"""Baseline recommenders for the accuracy benchmarks: Surprise, myFM, LensKit, EASE and popularity.

The libraries are in the optional `peers` dependency group, so each is imported where it is used.
"""

import logging

import numpy as np
import pandas as pd
from scipy import sparse

from core.recommend.arrays import FilmColumns, Floats, Ints, RatingHistory
from core.recommend.fact_columns import FactColumns, LabelKind
from core.recommend.features import GENRE_COLUMNS, build_content_features, encode_genres
from tests.support.evaluation.accuracy import TopTenRecommender
from tests.support.evaluation.rating_sets import MIN_LIKED_STARS, RatingSet

SVD_GRID = [
    {"n_factors": 100, "n_epochs": 60, "lr_all": 0.01, "reg_all": penalty}
    for penalty in (0.07, 0.1, 0.14)
]
EASE_PENALTIES = (100, 300, 1_000, 3_000, 10_000, 30_000)
MAX_EASE_FILM_COUNT = 15_000
"""EASE inverts a dense matrix, so it uses only this many of the most liked films."""

_LABEL_KINDS = (LabelKind.DIRECTOR, LabelKind.CAST, LabelKind.COUNTRY, LabelKind.COMPANY)
_MIN_FILMS_PER_LABEL = 3


def predict_surprise_svd(training: RatingSet, pairs: RatingSet, **options: float) -> Floats:
    from surprise import SVD, Dataset, Reader

    scale = Reader(rating_scale=(training.stars.min(), training.stars.max()))
    model = SVD(random_state=0, **options)
    model.fit(Dataset.load_from_df(training.to_frame(), scale).build_full_trainset())
    rater_film_pairs = zip(pairs.raters.tolist(), pairs.rows.tolist(), strict=True)
    return np.array([model.predict(rater, row).est for rater, row in rater_film_pairs])


def predict_myfm_gibbs(training: RatingSet, pairs: RatingSet, *, implicit: bool = True) -> Floats:
    """Predict `pairs` with a myFM factorization machine of rank 10 and 200 Gibbs iterations.

    The features are genres, years and any facts. `implicit` adds each rater's rated films and each
    film's raters as implicit feedback features.
    """
    from myfm import MyFMRegressor, RelationBlock

    films = training.films
    interactions = _build_interaction_matrix(
        training, 1 + max(training.raters.max(), pairs.raters.max())
    )
    rater_features, film_features = [sparse.eye(interactions.shape[0])], [sparse.eye(len(films))]
    if implicit:
        rater_features.append(_normalize_rows(interactions))
        film_features.append(_normalize_rows(interactions.T))
    if training.facts:
        film_features += _build_fact_blocks(films, training.facts)
    else:
        years = sparse.csr_matrix(pd.get_dummies(films.years).to_numpy(float))
        film_features += [encode_genres(films.genres), years]

    def build_relation_blocks(ratings: RatingSet) -> list[RelationBlock]:
        return [
            RelationBlock(index, sparse.csr_matrix(sparse.hstack(parts), dtype=float))
            for index, parts in ((ratings.raters, rater_features), (ratings.rows, film_features))
        ]

    model = MyFMRegressor(rank=10, random_seed=0)
    model.fit(
        None,
        training.stars.astype(float),
        X_rel=build_relation_blocks(training),
        group_shapes=[part.shape[1] for part in rater_features + film_features],
        n_iter=200,
        n_kept_samples=195,
        callback=lambda *_: (False, None),
    )
    return model.predict(None, build_relation_blocks(pairs)).clip(
        training.stars.min(), training.stars.max()
    )


def _build_fact_blocks(films: FilmColumns, facts: FactColumns) -> list[sparse.sparray]:
    """Return L2-normalized genre and label blocks, then critic score, runtime and period."""
    coordinates, shape = (facts.label_rows, facts.labels), (len(films), len(facts.label_kinds))
    indicators = sparse.csr_array((np.ones(len(facts.labels)), coordinates), shape)
    is_common_label = indicators.sum(axis=0) >= _MIN_FILMS_PER_LABEL
    groups = [sparse.csr_array(encode_genres(films.genres))]
    groups += [
        indicators[:, is_common_label & (facts.label_kinds == kind)] for kind in _LABEL_KINDS
    ]
    numeric_features = [
        np.nan_to_num((facts.critics - 65) / 30),
        np.isnan(facts.critics),
        np.log(np.where(facts.minutes > 0, facts.minutes, 105) / 105),
        build_content_features(films, films.years.max())[:, GENRE_COLUMNS.stop :],
    ]
    labels = [_normalize_rows(group) for group in groups if group.shape[1]]
    return [*labels, sparse.csr_array(np.column_stack(numeric_features))]


def fit_lenskit_defaults(training: RatingSet) -> dict[str, TopTenRecommender]:
    """Fit LensKit's top-N models with default settings, on all ratings and on liked films only."""
    from lenskit import recommend, topn_pipeline
    from lenskit.als import ImplicitMFScorer
    from lenskit.basic import PopScorer
    from lenskit.data import from_interactions_df
    from lenskit.knn import ItemKNNScorer, UserKNNScorer
    from lenskit.logging import LoggingConfig
    from lenskit.training import TrainingOptions

    LoggingConfig().apply()  # Otherwise LensKit writes warnings to standard output.
    logging.disable(logging.INFO)

    def fit_recommender(scorer: object, ratings: RatingSet) -> TopTenRecommender:
        pipeline = topn_pipeline(scorer, n=10)
        table = pd.DataFrame({"user_id": ratings.raters, "item_id": ratings.rows})
        pipeline.train(from_interactions_df(table), TrainingOptions(rng=0))

        def recommend_top_ten(rater: int, history: RatingHistory) -> Ints:
            # A model trained on liked films cannot exclude the other rated films, so do it here.
            extra_count = len(history) if ratings is not training else 0
            ids = training.films.ids[
                recommend(pipeline, rater, n=10 + extra_count).ids().astype(int)
            ]
            return ids[~np.isin(ids, history.films.ids)][:10] if extra_count else ids

        return recommend_top_ten

    scorers = {
        "item-kNN": lambda: ItemKNNScorer(feedback="implicit"),
        "user-kNN": lambda: UserKNNScorer(feedback="implicit"),
        "implicit MF": ImplicitMFScorer,
        "popular": PopScorer,
    }
    return {
        f"LensKit {name}, {kind}": fit_recommender(create_scorer(), ratings)
        for name, create_scorer in scorers.items()
        for kind, ratings in (
            ("all", training),
            ("liked", training.take(training.stars >= MIN_LIKED_STARS)),
        )
    }


def fit_ease(training: RatingSet, penalty: float) -> TopTenRecommender:
    """Fit EASE (Steck, 2019) on liked films, with L2 regularization weight `penalty`."""
    liked = _build_interaction_matrix(
        training.take(training.stars >= MIN_LIKED_STARS), training.raters.max() + 1
    )
    counts = liked.sum(axis=0)
    rows = np.argsort(-counts, kind="stable")[: min(MAX_EASE_FILM_COUNT, np.count_nonzero(counts))]
    liked, ids = liked[:, rows], training.films.ids[rows]
    if liked.shape[0] < len(rows):  # The Woodbury identity inverts a much smaller matrix.
        gram_matrix = (liked @ liked.T).toarray() + penalty * np.eye(liked.shape[0])
        inverse = (
            np.eye(len(rows)) - liked.T @ np.linalg.solve(gram_matrix, liked.toarray())
        ) / penalty
    else:
        inverse = np.linalg.inv((liked.T @ liked).toarray() + penalty * np.eye(len(rows)))
    diagonal = inverse.diagonal()
    return lambda rater, history: _select_top_ten(
        ids, -(liked[[rater]] @ inverse)[0] / diagonal, history
    )


def build_popularity_recommender(training: RatingSet) -> TopTenRecommender:
    counts = np.bincount(
        training.rows[training.stars >= MIN_LIKED_STARS], minlength=len(training.films)
    )
    return lambda _, history: _select_top_ten(training.films.ids, counts, history)


def _select_top_ten(ids: Ints, scores: Floats, history: RatingHistory) -> Ints:
    ranked = ids[np.argsort(-scores, kind="stable")[: 10 + len(history)]]
    return ranked[~np.isin(ranked, history.films.ids)][:10]


def _build_interaction_matrix(ratings: RatingSet, rater_count: int) -> sparse.csr_array:
    coordinates = ratings.raters, ratings.rows
    return sparse.csr_array((np.ones(len(ratings)), coordinates), (rater_count, len(ratings.films)))


def _normalize_rows(indicators: sparse.sparray) -> sparse.sparray:
    return sparse.diags_array(np.maximum(indicators.sum(axis=1), 1) ** -0.5) @ indicators
