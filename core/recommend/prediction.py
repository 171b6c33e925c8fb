"""Rating prediction: global mean + member bias + film bias + taste, with an 80% interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.recommend.arrays import MAX_STARS, MIN_STARS, FilmColumns, Floats
from core.recommend.club import ClubModel, compute_bias_update
from core.recommend.community import FilmParameters
from core.recommend.member import MemberModel, compute_taste_terms


@dataclass(frozen=True, slots=True)
class Predictions:
    """One member's predictions and their terms, in stars. Each array has shape (n_films,)."""

    mean: float
    member_bias: Floats
    film_bias: Floats
    taste: Floats
    stars: Floats
    """`mean + member_bias + film_bias + taste`, clipped to the rating scale."""
    low: Floats
    high: Floats
    """`low` and `high` are the bounds of the 80% prediction interval."""
    club_shift: Floats
    """The part of `film_bias` that is due to the club's ratings."""


def clip_stars(stars: Floats) -> Floats:
    return np.minimum(np.maximum(stars, MIN_STARS), MAX_STARS)


def sum_prediction_terms(
    members: Sequence[MemberModel], mean: float, film_bias: Floats, taste: Floats
) -> Floats:
    """Return `mean + member bias + film_bias + taste`, clipped to the rating scale.

    Args:
        members: The members whose biases are added.
        mean: The community's global mean.
        film_bias: The film biases, shape (n_films,).
        taste: The taste terms, shape (n_members, n_films).

    Returns:
        The predicted stars, shape (n_members, n_films).
    """
    biases = np.array([[mean + member.bias] for member in members], film_bias.dtype)
    return clip_stars(biases + film_bias + taste)


def predict_stars_matrix(
    members: Sequence[MemberModel], club: ClubModel, films: FilmColumns
) -> Floats:
    """Return the predicted stars, without terms or intervals, with shape (n_members, n_films)."""
    film_parameters, shift, _ = _compute_club_posterior(club, films)
    return sum_prediction_terms(
        members,
        club.community.mean,
        film_parameters.bias + shift,
        compute_taste_terms(members, film_parameters),
    )


def predict_ratings(member: MemberModel, club: ClubModel, films: FilmColumns) -> Predictions:
    """Predict the member's rating of each of `films`, with its terms and an 80% interval.

    The interval is `stars ± interval_multiplier * sqrt(variance)`, clipped to the rating scale.
    `variance` is the sum of the rating noise and the posterior variances due to the member's
    embedding, the film's bias and the film's factors.
    """
    community = club.community
    film_parameters, shift, bias_variance = _compute_club_posterior(club, films)
    film_bias = film_parameters.bias + shift
    taste = compute_taste_terms([member], film_parameters)[0].astype(np.float64)
    [stars] = sum_prediction_terms([member], community.mean, film_bias, taste)
    variance = (
        member.noise_variance * film_parameters.noise_scale
        + member.compute_posterior_variance(film_parameters)
        + bias_variance
        + film_parameters.taste_variance
    )
    half_width = community.interval_multiplier * np.sqrt(variance)
    return Predictions(
        mean=community.mean,
        member_bias=np.full(len(films), member.bias),
        film_bias=film_bias,
        taste=taste,
        stars=stars,
        low=clip_stars(stars - half_width),
        high=clip_stars(stars + half_width),
        club_shift=shift,
    )


def _compute_club_posterior(
    club: ClubModel, films: FilmColumns
) -> tuple[FilmParameters, Floats, Floats]:
    """Return the films' parameters, the club's shift of each bias, and its posterior variance."""
    film_parameters = club.community.get_film_parameters(films, club.community.find_rows(films.ids))
    return film_parameters, *compute_bias_update(
        film_parameters.bias_variance, club.get_rating_sums(films.ids)
    )
