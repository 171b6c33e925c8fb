"""All-time leaderboards: best pickers, highest attendance and largest prediction error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.models.requester import Requester
from core.recommend.arrays import Floats, Ints
from core.recommend.damping import compute_damped_means
from core.services.service import Service
from core.services.stats.night_table import ALL_TIME, NightTable, load_night_table

MAX_BOARD_ROWS = 5
MIN_PICK_COUNT = 2
MIN_NIGHT_COUNT = 3
"""The minimum number of nights that a member must have rated to appear in rating statistics."""


@dataclass(frozen=True, slots=True)
class LeaderboardRow:
    """A member's leaderboard row. `value` is undamped, although means are ranked with damping."""

    person_id: int
    name: str
    value: float
    count: int


class Leaderboards(NamedTuple):
    night_count: int
    pickers: list[LeaderboardRow]
    attendance: list[LeaderboardRow]
    prediction_errors: list[LeaderboardRow]

    @property
    def is_empty(self) -> bool:
        return not (self.pickers or self.attendance or self.prediction_errors)


class StatsService(Service):
    async def get_leaderboards(self, requester: Requester) -> Leaderboards:
        table = await load_night_table(
            self._db, await self._contexts.get_context(requester.as_public()), *ALL_TIME
        )
        boards = (rank_pickers(table), rank_by_attendance(table), rank_by_prediction_error(table))
        return Leaderboards(len(table.nights), *(board[:MAX_BOARD_ROWS] for board in boards))


def rank_pickers(table: NightTable) -> list[LeaderboardRow]:
    """Rank members by the damped mean verdict of the films that they picked, highest first."""
    has_verdict = table.counts > 0
    picks, averages = table.picker_mask[:, has_verdict], table.averages[has_verdict]
    prior_mean = float(averages.mean()) if has_verdict.any() else 0
    return _rank_by_damped_mean(
        table, picks @ averages, picks.sum(axis=1), prior_mean, MIN_PICK_COUNT
    )


def rank_by_attendance(table: NightTable) -> list[LeaderboardRow]:
    """Rank members by attendance. Each `value` is the fraction of nights attended."""
    counts = table.attended_mask.sum(axis=1)
    return [
        LeaderboardRow(
            table.person_ids[row],
            table.names[row],
            counts[row] / len(table.nights),
            counts.item(row),
        )
        for row in np.argsort(-counts, kind="stable")[:MAX_BOARD_ROWS]
        if counts[row]
    ]


def rank_by_prediction_error(table: NightTable) -> list[LeaderboardRow]:
    """Rank members by the damped mean of `abs(stars - predicted)`, largest first."""
    absolute_errors = np.abs(table.stars - table.predicted)
    counts = (~np.isnan(absolute_errors)).sum(axis=1)
    return _rank_by_damped_mean(
        table, np.nansum(absolute_errors, axis=1), counts, None, MIN_NIGHT_COUNT
    )


def _rank_by_damped_mean(
    table: NightTable, totals: Floats, counts: Ints, prior_mean: float | None, min_count: int
) -> list[LeaderboardRow]:
    """Rank members by `(totals + DAMPING * prior_mean) / (counts + DAMPING)`, highest first.

    Args:
        table: The source of the members' ids and names.
        totals: The sum of each member's values, shape (members,).
        counts: The number of each member's values, shape (members,).
        prior_mean: The damping target, or None for the mean of all values.
        min_count: The minimum count for a member to be listed.

    Returns:
        The ranked rows, each with the undamped mean `total / count` as its value.
    """
    order = np.argsort(-compute_damped_means(totals, counts, prior_mean).round(6), kind="stable")
    return [
        LeaderboardRow(
            table.person_ids[row], table.names[row], totals[row] / counts[row], counts.item(row)
        )
        for row in order[counts[order] >= min_count].tolist()
    ]
