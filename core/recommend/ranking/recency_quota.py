"""A quota in each ranking for films that are newer than the community's ratings.

Their exposure is a conservative estimate, so by score alone they seldom outrank older films.
"""

from collections.abc import Callable, Sequence

import numpy as np

from core.recommend.arrays import Bools, Ints
from core.recommend.member import MemberModel

_RECENT_YEARS = (2, 5)
_COLD_START_FRACTION = 0.2
"""The quota for a member without ratings. It decays as 1 / (rating count + 1)."""

_DAMPING = 3
"""The number of pseudo-ratings of older films added when computing a member's recent fraction."""


def merge_recent_films(
    select_top: Callable[[Bools], Ints],
    mask: Bools,
    years: Ints,
    members: Sequence[MemberModel],
    latest_year: int,
) -> Ints:
    """Return `select_top(mask)`, with recent films promoted to meet a quota in every prefix.

    The quota is the fraction of the members' ratings that are of recent films. One applies to all
    films after `latest_year`, and one to those among them in each span of `_RECENT_YEARS`.

    Args:
        select_top: A function from a candidate mask to candidate indices, best first.
        mask: The eligible candidates, shape (n_candidates,).
        years: The candidates' release years, shape (n_candidates,).
        members: The members whose ratings determine the quotas.
        latest_year: `CommunityModel.latest_year`.

    Returns:
        As many candidate indices as `select_top(mask)` has.
    """
    overall_ranking = select_top(mask)
    newest_year = int(years.max(initial=0, where=mask))
    if newest_year <= latest_year:
        return overall_ranking
    cutoff_years = {max(newest_year - span, latest_year) for span in _RECENT_YEARS}
    eras = [
        (
            cutoff_year,
            _estimate_recent_fraction(members, cutoff_year),
            iter(select_top(mask & (years > cutoff_year)).tolist()),
        )
        for cutoff_year in sorted({*cutoff_years, latest_year}, reverse=True)
    ]
    eras.append((-1, 1.0, iter(overall_ranking.tolist())))
    selected_indices: dict[int, None] = {}
    counts = dict.fromkeys((cutoff_year for cutoff_year, _, _ in eras), 0)
    for length in range(1, len(overall_ranking) + 1):
        index = next(
            index
            for cutoff_year, target_fraction, ranking in eras
            if counts[cutoff_year] + 0.5 <= target_fraction * length
            for index in ranking
            if index not in selected_indices
        )
        selected_indices[index] = None
        for cutoff_year in counts:
            counts[cutoff_year] += years.item(index) > cutoff_year
    return np.fromiter(selected_indices, np.intp)


def _estimate_recent_fraction(members: Sequence[MemberModel], cutoff_year: int) -> float:
    fractions = [
        np.count_nonzero(member.history.films.years > cutoff_year)
        / (len(member.history) + _DAMPING)
        + _COLD_START_FRACTION / (len(member.history) + 1)
        for member in members
    ]
    return float(np.mean(fractions))
