"""The highlights of a year in review, such as the best film and the most divisive one.

A highlight is None if there is too little data or no value is notable.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.recommend.arrays import Floats
from core.recommend.damping import compute_damped_means
from core.recommend.fact_columns import LabelKind
from core.recommend.rounding import round_half_up
from core.recommend.taste_similarity import MIN_COMMON_FILM_COUNT
from core.services.stats.night_table import NightTable

MIN_NIGHT_RATING_COUNT = 2
"""The minimum number of ratings that a night needs to be considered for a highlight."""
MIN_PREDICTION_COUNT = 5
MIN_DIRECTOR_FILM_COUNT = 2
MAX_DIRECTORS = 2
MIN_DISAGREEMENT_STARS = 1.5
"""The minimum difference for an outlier rating, and the minimum range for a divisive film."""
DEFAULT_RUNTIME_MINUTES = 110
"""The runtime assumed for a film whose runtime is unknown."""

_MAX_PAIRED_MEMBERS = 100
"""The search for the closest pair is limited to this many members, those with most rated nights."""


@dataclass(frozen=True, slots=True)
class RatedFilm:
    film: Film
    stars: float
    count: int = 1


@dataclass(frozen=True, slots=True)
class DivisiveFilm:
    film: Film
    min_stars: float
    max_stars: float


@dataclass(frozen=True, slots=True)
class OutlierRating:
    name: str
    film: Film
    stars: float
    others_mean: float


@dataclass(frozen=True, slots=True)
class MemberPair:
    first_name: str
    second_name: str
    mean_difference: float
    """The mean absolute difference between their ratings of the same film, in stars."""
    count: int


@dataclass(frozen=True, slots=True)
class DirectorSummary:
    names: list[str]
    """The director's name, or several names if they co-directed all of the films."""
    average: float
    count: int


@dataclass(frozen=True, slots=True)
class Accuracy:
    mean_absolute_error: float
    within_half_star_count: int
    count: int


def compute_total_hours(catalogue: Catalogue, films: Sequence[Film]) -> float:
    rows = catalogue.find_rows(np.array([film.id for film in films], np.int64))
    minutes = np.where(rows >= 0, catalogue.facts.columns.minutes[rows], 0)
    return float(np.where(minutes > 0, minutes, DEFAULT_RUNTIME_MINUTES).sum() / 60)


def find_best_and_worst(table: NightTable) -> tuple[RatedFilm, RatedFilm] | None:
    """Return the films of the nights with the highest and lowest damped mean rating, or None."""
    eligible_columns = np.flatnonzero(table.counts >= MIN_NIGHT_RATING_COUNT)
    scores = compute_damped_means(table.sums, table.counts)[eligible_columns].round(6)
    if len(set(scores)) < 2:
        return None
    best, worst = (
        RatedFilm(table.nights[column].film, table.averages[column], table.counts.item(column))
        for column in eligible_columns[[scores.argmax(), scores.argmin()]]
    )
    # Damping can rank a night with many ratings above one with an equal or higher raw mean.
    return (best, worst) if round_half_up(best.stars, 1) > round_half_up(worst.stars, 1) else None


def find_divisive_film(table: NightTable) -> DivisiveFilm | None:
    """Return the film of the night whose ratings have the highest damped sample variance.

    Return None if fewer than two nights have enough ratings, or if that night's ratings span less
    than `MIN_DISAGREEMENT_STARS`.
    """
    eligible_columns = np.flatnonzero(table.rated_mask.sum(axis=0) >= MIN_NIGHT_RATING_COUNT)
    if len(eligible_columns) < 2:
        return None
    stars = table.stars[:, eligible_columns]
    squared_deviations = np.nansum((stars - np.nanmean(stars, axis=0)) ** 2, axis=0)
    column = (
        compute_damped_means(
            squared_deviations, table.rated_mask[:, eligible_columns].sum(axis=0) - 1
        )
        .round(6)
        .argmax()
    )
    min_stars, max_stars = float(np.nanmin(stars[:, column])), float(np.nanmax(stars[:, column]))
    divisive_film = DivisiveFilm(table.nights[eligible_columns[column]].film, min_stars, max_stars)
    return (
        divisive_film
        if divisive_film.max_stars - divisive_film.min_stars >= MIN_DISAGREEMENT_STARS
        else None
    )


def find_outlier_rating(table: NightTable) -> OutlierRating | None:
    """Return the rating that is furthest from the mean of the night's other ratings, or None.

    The score is `difference * n / (n + DAMPING)`, where `n` is the number of other ratings. `n`
    must be at least `MIN_NIGHT_RATING_COUNT`, and `difference` at least `MIN_DISAGREEMENT_STARS`.
    """
    other_counts = table.rated_mask.sum(axis=0) - 1
    means = (np.nansum(table.stars, axis=0) - table.stars) / other_counts.clip(1)
    differences = np.nan_to_num(np.abs(table.stars - means)) * (
        other_counts >= MIN_NIGHT_RATING_COUNT
    )
    differences *= differences >= MIN_DISAGREEMENT_STARS
    if not differences.any():
        return None
    row, column = np.unravel_index(
        compute_damped_means(differences * other_counts, other_counts, 0).round(6).argmax(),
        differences.shape,
    )
    return OutlierRating(
        table.names[row],
        table.nights[column].film,
        table.stars.item(row, column),
        means.item(row, column),
    )


def find_closest_pair(table: NightTable, person_id: int | None = None) -> MemberPair | None:
    """Return the two members with the lowest damped mean absolute difference in ratings.

    If `person_id` is given, the pair includes that person. Return None if no pair has rated
    `MIN_COMMON_FILM_COUNT` of the same nights.
    """
    regular_rows = np.sort(
        np.argsort(-table.rated_mask.sum(axis=1), kind="stable")[:_MAX_PAIRED_MEMBERS]
    )
    first_rows = (
        np.flatnonzero(np.array(table.person_ids) == person_id) if person_id else regular_rows
    )
    differences = np.abs(table.stars[first_rows, None] - table.stars[regular_rows])
    is_pair = first_rows[:, None] != regular_rows
    counts = (~np.isnan(differences)).sum(axis=2) * is_pair
    totals = np.nansum(differences, axis=2)
    if not (counts >= MIN_COMMON_FILM_COUNT).any():
        return None
    scores = np.where(
        counts >= MIN_COMMON_FILM_COUNT, compute_damped_means(totals, counts).round(6), np.inf
    )
    pair_index = np.unravel_index(scores.argmin(), scores.shape)
    names = table.names[first_rows[pair_index[0]]], table.names[regular_rows[pair_index[1]]]
    return MemberPair(*names, totals[pair_index] / counts[pair_index], int(counts[pair_index]))


def find_favourite_directors(
    catalogue: Catalogue, rated_films: Sequence[RatedFilm]
) -> list[DirectorSummary]:
    """Return up to `MAX_DIRECTORS` directors rated above the overall mean, by damped mean.

    `rated_films` must contain each film only once.
    """
    by_name: dict[str, list[RatedFilm]] = {}
    for item in rated_films:
        for name in catalogue.get_facts(item.film.id).get_label_names(LabelKind.DIRECTOR):
            by_name.setdefault(name, []).append(item)
    overall_mean = sum(item.stars for item in rated_films) / max(len(rated_films), 1)
    names_by_films: dict[tuple[RatedFilm, ...], list[str]] = {}
    for name, films in by_name.items():
        names_by_films.setdefault(tuple(films), []).append(name)
    directors = [
        DirectorSummary(names, average, len(films))
        for films, names in names_by_films.items()
        if len(films) >= MIN_DIRECTOR_FILM_COUNT
        and (average := fmean(item.stars for item in films)) > overall_mean
    ]
    counts = np.array([item.count for item in directors])
    scores = compute_damped_means(
        np.array([item.average for item in directors]) * counts, counts, overall_mean
    )
    return [
        directors[index] for index in np.argsort(-scores.round(6), kind="stable")[:MAX_DIRECTORS]
    ]


def compute_accuracy(stars: Floats, predicted: Floats) -> Accuracy | None:
    """Compute the mean of `abs(stars - predicted)`, and count the errors of at most 0.5 stars.

    Args:
        stars: The actual ratings, of any shape, with NaN for a missing rating.
        predicted: The predictions, of the same shape, with NaN for a missing prediction.

    Returns:
        The accuracy, or None if fewer than `MIN_PREDICTION_COUNT` ratings have a prediction.
    """
    absolute_errors = np.abs(stars - predicted)
    absolute_errors = absolute_errors[~np.isnan(absolute_errors)]
    if len(absolute_errors) < MIN_PREDICTION_COUNT:
        return None
    return Accuracy(
        float(absolute_errors.mean()), int((absolute_errors <= 0.5).sum()), len(absolute_errors)
    )
