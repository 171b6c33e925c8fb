"""The `Predictor` that applies the taste method to a ratings table."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from core.batch.film_index import FilmIndex
from core.batch.predictors import ListOptions, MemberRowIndex
from core.catalogue.film import build_film_columns
from core.catalogue.similar_titles import find_similar_ids
from core.recommend.arrays import (
    MAX_STARS,
    MIN_STARS,
    FilmColumns,
    Ints,
    RatingColumns,
    RatingHistory,
)
from core.recommend.club import ClubModel
from core.recommend.member import MemberModel, fit_member
from core.recommend.prediction import predict_ratings
from core.selection.diversity import DiversePaginator, ViewingRecord
from core.selection.list_candidates import rank_candidates
lazy from core.recommend.fitting.variational_bayes import fit_community  # SciPy

DECIMALS = 3
_PAGE_SIZE = 25
"""The diversity rules allow one film per series or director in each run of this many rows."""


class TastePredictor:
    """Treats the table's members as one club on top of the dataset's community model.

    Without a dataset, it fits a community model to the table's own ratings.
    """

    def __init__(self, ratings: RatingColumns, film_index: FilmIndex) -> None:
        dataset = film_index.dataset
        self._film_index = film_index
        self._columns = self._build_film_columns()
        self._ratings = ratings
        self._is_standalone = dataset is None
        self._row_index = MemberRowIndex(ratings.raters)
        self._get_member_model: Callable[[int], MemberModel] = cache(self._fit_member)
        if dataset is None:
            films = self._columns.take(slice(film_index.rateable_count))
            facts = film_index.build_local_facts(films.ids)
            # Leave the club empty: its ratings are in the community model and would count twice.
            self._club = ClubModel(fit_community(films, ratings, facts))
        else:
            self._club = ClubModel(dataset.community)
            for member in self._row_index:
                self._club.put_member(member, self._get_member_model(member))

    def predict(self, members: Ints, films: Ints) -> pd.DataFrame:
        """Predict each pair. Terms are rounded before summing, so the printed values add up."""
        if len(self._columns) < len(self._film_index.entries):
            self._columns = self._build_film_columns()
        values = np.empty((5, len(members)))
        row_index = MemberRowIndex(members)
        for member in row_index:
            rows = row_index[member]
            predictions = predict_ratings(
                self._get_member_model(member), self._club, self._columns.take(films[rows])
            )
            values[:, rows] = (
                predictions.member_bias,
                predictions.film_bias,
                predictions.taste,
                predictions.low,
                predictions.high,
            )
        member_bias, film_bias, taste, low, high = values.round(DECIMALS)
        mean = round(self._club.community.mean, DECIMALS)
        total = (mean + member_bias + film_bias + taste).round(DECIMALS)
        predicted = total.clip(MIN_STARS, MAX_STARS)
        return pd.DataFrame(
            {
                "mean": mean,
                "member_bias": member_bias,
                "film_bias": film_bias,
                "taste": taste,
                "predicted": predicted,
                "low": np.minimum(low, predicted),
                "high": np.maximum(high, predicted),
            }
        )

    def recommend_films(self, member: int, options: ListOptions) -> list[int]:
        rated_ids, film_filter, seed_film = (
            self._list_possibly_rated_ids(member),
            options.film_filter,
            options.seed_film,
        )
        unverified_ids = np.setdiff1d(options.unverified_ids, rated_ids)
        ranked_films = rank_candidates(
            self._get_member_model(member),
            self._club,
            film_filter,
            options.limit,
            exclude=np.append(
                unverified_ids, rated_ids[:0] if options.include_rated else rated_ids
            ),
            allowed_films=options.allowed_films,
            seed_film=seed_film,
        )
        history = self._get_member_model(member).history
        viewing_record = ViewingRecord.from_member(
            history, rated_ids, seed_film.id if seed_film else None
        )
        pages = DiversePaginator(
            film_filter, ranked_films, viewing_record, self._club.community.latest_year
        )
        selected_ids: list[int] = []
        while page := pages.fill_page([], min(_PAGE_SIZE, options.limit - len(selected_ids))):
            selected_ids += page
        return [self._film_index.resolve_film_id(film_id) for film_id in selected_ids]

    def _list_possibly_rated_ids(self, member: int) -> Ints:
        """Return the ids of the member's rated films and of all that an unmatched title may be."""
        indices = self._ratings.films[self._row_index[member]]
        entries = [self._film_index.entries[index] for index in indices.tolist()]
        ids = [film.id for entry in entries for film in (entry.film, *entry.candidates)]
        if dataset := self._film_index.dataset:
            ids += find_similar_ids(
                dataset.catalogue, (entry.film for entry in entries if entry.film.id < 0)
            )
        return np.array(ids, np.int64)

    def _build_film_columns(self) -> FilmColumns:
        return build_film_columns([entry.film for entry in self._film_index.entries])

    def _fit_member(self, member: int) -> MemberModel:
        rows = self._row_index[member]
        history = RatingHistory(
            self._columns.take(self._ratings.films[rows]), self._ratings.stars[rows]
        )
        return fit_member(self._club.community, history, is_in_sample=self._is_standalone)
