"""The similarity of two members' tastes, and their largest disagreements."""

from dataclasses import dataclass

import numpy as np

from core.recommend.club import ClubModel
from core.recommend.community import FilmParameters
from core.recommend.member import MemberModel, compute_taste_terms

MIN_COMMON_FILM_COUNT = 5
"""The weight, in films, of the model's expected correlation, which dominates below this count."""

_VARIANCE_SMOOTHING = 0.25
"""Added to the denominator per film, so that small differences near the mean count for little."""

_REFERENCE_FILM_COUNT = 500
_MIN_DISAGREEMENT_STARS = 1.5
_MAX_DISAGREEMENTS = 5


@dataclass(frozen=True, slots=True)
class MemberComparison:
    similarity: float
    """From 0 (opposite ratings) to 1 (identical ratings of many films)."""
    common_film_count: int
    disagreements: list[tuple[int, float, float]]
    """Tuples of (film id, first member's stars, second member's stars), largest gap first."""


def compare_members(first: MemberModel, second: MemberModel, club: ClubModel) -> MemberComparison:
    """Compare two members on the n films that both have rated.

    With their stars a and b, and the community mean μ:

        concordance = 1 - Σ (a - b)² / Σ ((a - μ)² + (b - μ)² + _VARIANCE_SMOOTHING)
        similarity = (1 + agreement) / 2

    `agreement` is the weighted mean of the concordance (weight n) and the correlation that the
    model expects over the most popular films (weight `MIN_COMMON_FILM_COUNT`).
    """
    common_ids, first_indices, second_indices = np.intersect1d(
        first.history.films.ids, second.history.films.ids, assume_unique=True, return_indices=True
    )
    stars = np.array([first.history.stars[first_indices], second.history.stars[second_indices]])

    film_parameters = FilmParameters(
        *(parameter[:_REFERENCE_FILM_COUNT] for parameter in club.community.pool_parameters)
    )
    predicted = film_parameters.bias + compute_taste_terms([first, second], film_parameters)
    expected_covariance = np.cov(predicted, bias=True) + np.diag(
        [first.noise_variance, second.noise_variance]
    )
    correlation = expected_covariance[0, 1] / np.sqrt(
        expected_covariance[0, 0] * expected_covariance[1, 1]
    )

    differences = np.abs(stars[0] - stars[1])
    # This is Lin's concordance, centred on the community mean instead of the pair's means. People
    # mostly rate what they like, and equally high ratings are agreement even with zero variance.
    sum_of_squares = np.square(stars - club.community.mean).sum() + _VARIANCE_SMOOTHING * len(
        common_ids
    )
    concordance = 1 - np.square(differences).sum() / (sum_of_squares or 1)
    agreement = np.average(
        [concordance, correlation], weights=[len(common_ids), MIN_COMMON_FILM_COUNT]
    )

    largest_indices = np.argsort(-differences, kind="stable")[:_MAX_DISAGREEMENTS]
    disagreements = [
        (int(common_ids[i]), float(stars[0, i]), float(stars[1, i]))
        for i in largest_indices[differences[largest_indices] >= _MIN_DISAGREEMENT_STARS]
    ]
    return MemberComparison(float(1 + agreement) / 2, len(common_ids), disagreements)
