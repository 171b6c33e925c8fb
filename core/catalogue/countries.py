"""Finding a country's domestic films, excluding co-productions in which it had a minor part."""

import numpy as np

from core.recommend.arrays import Bools, Floats
from core.recommend.fact_columns import FactColumns, LabelKind

FORMER_NAMES = {
    "Germany": ("West Germany", "East Germany", "German Democratic Republic", "German Reich",
                "Weimar Republic", "Nazi Germany", "German Empire"),
    "Hong Kong": ("British Hong Kong",),
    "India": ("British Raj", "British India"),
    "Italy": ("Kingdom of Italy",),
    "Japan": ("Empire of Japan",),
}  # fmt: skip
"""Wikidata credits a film to the state that existed when it was made."""

_MIN_CREDIT_SHARE = 0.3
"""A co-production is domestic if this share of its people's other credits is in the country."""


def find_domestic_films(facts: FactColumns, is_target: Bools) -> Bools:
    """Return a mask of the films that belong to one country.

    Sources list co-producing countries in arbitrary order, so a co-production is classified by the
    other films of its directors and cast. If they have none, the first listed country is used.

    Args:
        facts: The catalogue's facts.
        is_target: Shape (labels,). True for the country's labels.

    Returns:
        Shape (films,). True if the country is the film's only one, or if it is a co-producer and
        the mean of the directors' and the cast's credit shares is at least `_MIN_CREDIT_SHARE`.
    """
    film_count, kinds = len(facts.minutes), facts.label_kinds[facts.labels]
    is_country = kinds == LabelKind.COUNTRY
    rows, matches = facts.label_rows[is_country], is_target[facts.labels[is_country]]
    country_counts = np.bincount(rows, minlength=film_count)
    shares = np.bincount(rows, matches, film_count) / country_counts.clip(1)
    # Weight each film by 1 / its number of countries: a co-production is weaker evidence.
    weights = (country_counts > 0) / country_counts.clip(1)

    share_sums, role_counts = np.zeros((2, film_count))
    for role in (LabelKind.DIRECTOR, LabelKind.CAST):
        role_shares = _compute_credit_shares(facts, kinds == role, shares, weights)
        share_sums += np.nan_to_num(role_shares)
        role_counts += ~np.isnan(role_shares)

    is_listed_first = np.zeros(film_count, bool)
    is_listed_first[rows[matches & (np.diff(rows, prepend=-1) > 0)]] = True
    is_major = np.where(role_counts, share_sums >= _MIN_CREDIT_SHARE * role_counts, is_listed_first)
    is_domestic: Bools = (shares == 1) | ((shares > 0) & is_major)
    return is_domestic


def _compute_credit_shares(
    facts: FactColumns, is_credit: Bools, shares: Floats, weights: Floats
) -> Floats:
    """Return each film's mean, over its credited people, of their other films' weighted `shares`.

    Args:
        facts: The catalogue's facts.
        is_credit: Shape (pairs,). Selects the (film, label) pairs of one role.
        shares: Shape (films,). The target country's fraction of each film's countries.
        weights: Shape (films,). The weight of each film in a person's mean.

    Returns:
        Shape (films,). NaN for a film whose people have no other film with a known country.
    """
    rows, people = facts.label_rows[is_credit], facts.labels[is_credit]
    own_weights = weights[rows]
    own_shares = shares[rows] * own_weights
    other_weights = np.bincount(people, own_weights)[people] - own_weights
    other_shares = np.bincount(people, own_shares)[people] - own_shares
    has_others = other_weights > 1e-6
    rows, person_shares = rows[has_others], other_shares[has_others] / other_weights[has_others]
    counts = np.bincount(rows, minlength=len(shares))
    means: Floats = np.bincount(rows, person_shares, len(shares)) / np.where(counts, counts, np.nan)
    return means
