"""Selection of the member's ratings that are cited as the reasons for a prediction.

A rating is cited only if it changed the prediction and its film has a `Connection` to the
predicted film.
"""

from dataclasses import dataclass

import numpy as np

from core.catalogue.film import Film, build_film_columns
from core.recommend.explanation import compute_rating_influences
from core.runtime.contexts import PredictionContext, Profile
from core.selection.connections import Connection, ConnectionMatrix

MIN_VISIBLE_EFFECT = 0.005
"""An effect below this, in stars, would be shown as zero."""

MIN_LIKED_STARS = 3.5
_REUSE_DISCOUNT = 0.3
"""The multiplier of a rating's score each time that it is cited for a film on the page."""


@dataclass(frozen=True, slots=True)
class RatingReason:
    """One of a member's ratings, with its `effect` on a prediction in stars."""

    film: Film
    stars: float
    effect: float
    connection: Connection


@dataclass(frozen=True, slots=True)
class SimilarityReason:
    """The seed film of the `like` option, and its connection to a listed film, if any."""

    film: Film
    connection: Connection | None


def list_rating_reasons(
    context: PredictionContext, profile: Profile, film: Film, limit: int
) -> list[RatingReason]:
    """Return up to `limit` citable ratings, by descending absolute effect on `film`."""
    rating_influences = _RatingInfluences(context, profile, [film])
    [magnitudes] = np.abs(rating_influences.effects) * rating_influences.citable_mask
    return [
        rating_influences.build_reason(0, column)
        for column in (-magnitudes).argsort()[:limit].tolist()
        if magnitudes[column]
    ]


def is_comparable(context: PredictionContext, film: Film) -> bool:
    """Return whether the film has genres or fitted ratings, so that similarity is meaningful."""
    return bool(film.genres or context.get_evidence(film).fitted_count)


def select_reasons(
    context: PredictionContext, films: list[Film], seed_film: Film | None
) -> dict[int, RatingReason | SimilarityReason]:
    """Return a reason by film id, omitting the `films` that have none.

    The reason is the similarity to `seed_film` or, if that is None, the requester's rating of a
    liked film with the highest effect times connection strength.
    """
    if seed_film:
        connections = ConnectionMatrix(
            context.dataset.catalogue, films, build_film_columns([seed_film])
        )
        has_exposure_data = context.dataset.catalogue.find_row(
            seed_film.id
        ) is not None and is_comparable(context, seed_film)
        return {
            film.id: SimilarityReason(
                seed_film,
                connections.get_connection(row, 0) if connections.strengths[row, 0] else None,
            )
            for row, film in enumerate(films)
            if has_exposure_data or connections.strengths[row, 0]
        }
    rating_influences, stars = (
        _RatingInfluences(context, context.requester_profile, films),
        context.requester_profile.member.history.stars,
    )
    scores = (
        rating_influences.citable_mask
        * rating_influences.effects
        * rating_influences.connections.strengths
    )
    scores *= stars >= MIN_LIKED_STARS
    reasons: dict[int, RatingReason | SimilarityReason] = {}
    for row, film in enumerate(films):
        if scores[row].max(initial=0):
            best_column = int(scores[row].argmax())
            reasons[film.id] = rating_influences.build_reason(row, best_column)
            scores[:, best_column] *= _REUSE_DISCOUNT
    return reasons


class _RatingInfluences:
    """The effects of a member's ratings on `films`, as arrays of shape (n_films, n_ratings)."""

    def __init__(self, context: PredictionContext, profile: Profile, films: list[Film]) -> None:
        self._context, self._history = context, profile.member.history
        stars, dataset = self._history.stars, context.dataset
        self.effects = compute_rating_influences(
            profile.member, dataset.community, build_film_columns(films)
        )
        self.connections = ConnectionMatrix(dataset.catalogue, films, self._history.films)
        # Cite only high ratings that raise the prediction and low ratings that lower it.
        has_expected_sign = (
            np.where(stars >= MIN_LIKED_STARS, self.effects, -self.effects) >= MIN_VISIBLE_EFFECT
        )
        self.citable_mask = has_expected_sign & (self.connections.strengths > 0)

    def build_reason(self, row: int, column: int) -> RatingReason:
        return RatingReason(
            self._context.get_film(self._history.films.ids.item(column)),
            self._history.stars.item(column),
            self.effects.item(row, column),
            self.connections.get_connection(row, column),
        )
