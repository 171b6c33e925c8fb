"""Explanations: each rating's influence on a prediction, and breakdowns of a member's bias."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.genres import GENRES
from core.recommend.arrays import Bools, FilmColumns, Floats
from core.recommend.community import CommunityModel
from core.recommend.features import encode_genres
from core.recommend.member import (
    IMPLICIT_FACTOR_DAMPING,
    MemberModel,
    compute_rating_precisions,
    compute_residual_transfer_rate,
)

_CATEGORY_BIAS_DAMPING = 5
"""The number of pseudo-ratings with a residual of 0 added to each genre or decade."""


@dataclass(frozen=True, slots=True)
class CategoryBias:
    name: str
    stars: float
    """The damped mean of `compute_rating_residuals` over the member's films in the category."""
    count: int


class CategoryBiases(NamedTuple):
    genres: list[CategoryBias]
    """Sorted by descending bias."""
    decades: list[CategoryBias]
    """Sorted by ascending decade."""


class BiasBreakdown(NamedTuple):
    """The terms of `average - community.mean = bias + selection_effect + noise`, in stars."""

    average: float
    bias: float
    bias_sd: float
    selection_effect: float
    """The mean of film bias + p·q over the rated films: the effect of which films they chose."""


def compute_rating_influences(
    member: MemberModel, community: CommunityModel, films: FilmColumns
) -> Floats:
    """Decompose the taste term of each of `films` into one additive effect per rating.

    An effect is the sum of three parts: through the rating's stars (explicit feedback), through
    the film's `implicit_factors`, and through `member.residual_weights`.

    Returns:
        The effects in stars, shape (n_films, n_ratings), with columns in the order of
        `member.history`. Each row sums to the film's taste term.
    """
    history = member.history
    rated_parameters = community.get_film_parameters(history.films, member.rows)
    target_parameters = community.get_film_parameters(films, community.find_rows(films.ids))
    weights = compute_rating_precisions(community, rated_parameters)
    targets = history.stars - community.mean - rated_parameters.bias

    # These are the sums of `fit_member`, with a separate term for each rating.
    directions = target_parameters.loadings[:, 1:] @ member.covariance[1:]
    leverages = weights * (directions @ rated_parameters.loadings.T)
    # The member's bias explains no particular film, so its effect is split over all ratings.
    bias_effects = leverages.sum(axis=1, keepdims=True) * (member.bias / max(len(history), 1))
    explicit_effects = leverages * (targets - member.bias) + bias_effects
    prior_gradients = (directions @ community.member_precision).astype(np.float32)
    implicit_effects = (
        prior_gradients
        @ rated_parameters.implicit_factors.T
        / (len(history) + IMPLICIT_FACTOR_DAMPING)
    )
    weighted_residuals = weights * (targets - rated_parameters.loadings @ member.embedding)
    similarity_effects = (
        compute_residual_transfer_rate(len(history))
        * weighted_residuals
        * (target_parameters.similarity_embedding @ rated_parameters.similarity_embedding.T)
    )
    effects: Floats = explicit_effects + implicit_effects + similarity_effects
    return effects


def compute_rating_residuals(member: MemberModel, community: CommunityModel) -> Floats:
    """Return each rating's deviation from the member's mean, adjusted for the film's bias.

        residual = (stars - mean(stars)) - slope * (film_bias - mean(film_bias))

    `slope` is the least-squares slope of stars on film bias, clipped to [0, 1].

    Returns:
        The residuals in stars, shape (n_ratings,), in the order of `member.history`.
    """
    stars, biases = (
        member.history.stars,
        community.get_film_parameters(member.history.films, member.rows).bias,
    )
    stars, biases = stars - stars.mean(dtype=np.float64), biases - biases.mean(dtype=np.float64)
    # With a fixed slope of 1, a member who gives every film the same stars would appear to dislike
    # the genres whose films have higher biases.
    slope = np.clip(stars @ biases / (biases @ biases or 1), 0, 1)
    residuals: Floats = stars - slope * biases
    return residuals


def compute_category_biases(member: MemberModel, community: CommunityModel) -> CategoryBiases:
    """Return the member's bias for each genre and decade in which they have rated a film."""
    films = member.history.films
    if not len(films):
        return CategoryBiases([], [])
    residuals = compute_rating_residuals(member, community)
    decades = np.unique(films.years[films.years > 0] // 10)
    genre_biases = _compute_damped_category_biases(
        list(GENRES), encode_genres(films.genres), residuals
    )
    return CategoryBiases(
        sorted(genre_biases, key=lambda category_bias: -category_bias.stars),
        _compute_damped_category_biases(
            [f"{decade}0s" for decade in decades], films.years[:, None] // 10 == decades, residuals
        ),
    )


def _compute_damped_category_biases(
    names: list[str], indicators: Floats | Bools, residuals: Floats
) -> list[CategoryBias]:
    """Return the damped mean residual per column of `indicators`, (n_ratings, n_categories)."""
    counts = indicators.sum(axis=0)
    return [
        CategoryBias(name, float(stars), int(count))
        for name, stars, count in zip(
            names, residuals @ indicators / (counts + _CATEGORY_BIAS_DAMPING), counts, strict=True
        )
        if count
    ]


def compute_bias_breakdown(member: MemberModel, community: CommunityModel) -> BiasBreakdown:
    """Split the member's mean rating into bias and selection effect; see `BiasBreakdown`."""
    stars = member.history.stars
    if not len(stars):
        return BiasBreakdown(community.mean, member.bias, member.bias_sd, selection_effect=0)
    rated_parameters = community.get_film_parameters(member.history.films, member.rows)
    selection_effect = float(
        np.mean(rated_parameters.bias + rated_parameters.loadings[:, 1:] @ member.embedding[1:])
    )
    return BiasBreakdown(
        float(stars.mean(dtype=np.float64)), member.bias, member.bias_sd, selection_effect
    )
