"""Detects columns and rows that a spreadsheet computes from others, whatever their headings."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import permutations
from statistics import fmean, median
from typing import NamedTuple

type Values = Sequence[float | None]
"""The parsed cells of a column or row, with None for an empty cell and NaN for text."""
type Statistic = Callable[[list[float]], float]

MEAN = "mean"
COUNT = "count"

_TOLERANCE = 0.051
"""The absolute tolerance of a match, which allows for rounding to one decimal place."""
_MAX_MISMATCH_SHARE = 0.1
"""The share of cells that may mismatch, as results typed by hand can be out of date."""


def _compute_deviation(values: list[float], degrees_of_freedom: int) -> float:
    mean = fmean(values)
    return math.sqrt(sum((value - mean) ** 2 for value in values) / max(degrees_of_freedom, 1))


_STATISTICS: tuple[tuple[str, Statistic], ...] = (
    (MEAN, fmean),
    (MEAN, lambda values: fmean([value for value in values if value] or [0])),
    ("sum", sum),
    (COUNT, len),
    ("deviation", lambda values: _compute_deviation(values, len(values))),
    ("deviation", lambda values: _compute_deviation(values, len(values) - 1)),
    ("range", lambda values: max(values) - min(values)),
    ("median", median),
    ("minimum", min),
    ("maximum", max),
)


class Derivation(NamedTuple):
    """A formula that reproduces a series, and the number of cells in which it does."""

    statistic: str
    source_indexes: Sequence[int]
    match_count: int

    @property
    def is_order_statistic(self) -> bool:
        """Whether the statistic usually equals an input, so that ratings can match it by chance."""
        return self.statistic in ("median", "minimum", "maximum")


def find_aggregate(
    target: Values, series: dict[int, Values], source_groups: Iterable[Sequence[int]]
) -> Derivation | None:
    """Return the first statistic of a group of `series` that reproduces `target`, or None.

    Each of `source_groups` lists keys of `series`. All series have the length of `target`.
    """
    for indexes in source_groups:
        if len(indexes) < 2:
            continue
        rows = zip(*(series[index] for index in indexes), strict=True)
        non_empty_rows = [[value for value in row if value is not None] for row in rows]
        numbers = [[value for value in row if not math.isnan(value)] for row in non_empty_rows]
        for name, statistic in _STATISTICS:
            inputs = non_empty_rows if name == COUNT else numbers
            if match_count := _count_matches(target, inputs, statistic):
                return Derivation(name, indexes, match_count)
    return None


def find_difference(target: Values, series: dict[int, Values]) -> Derivation | None:
    """Return the two of `series` whose signed or absolute difference reproduces `target`."""
    subtractions: tuple[Statistic, ...] = (
        lambda pair: pair[0] - pair[1],
        lambda pair: abs(pair[0] - pair[1]),
    )
    for first, second in permutations(series, 2):
        pairs = [
            [] if left is None or right is None or math.isnan(left + right) else [left, right]
            for left, right in zip(series[first], series[second], strict=True)
        ]
        for subtract in subtractions:
            if match_count := _count_matches(target, pairs, subtract):
                return Derivation("difference", (first, second), match_count)
    return None


def _count_matches(target: Values, inputs: list[list[float]], statistic: Statistic) -> int:
    """Count the matching cells that have several inputs. Return 0 if too many cells mismatch."""
    cells = [
        (value, row)
        for value, row in zip(target, inputs, strict=True)
        if row and value is not None and not math.isnan(value)
    ]
    match_count = mismatch_count = 0
    for value, row in cells:
        if abs(statistic(row) - value) <= _TOLERANCE:
            match_count += len(row) > 1
        elif (mismatch_count := mismatch_count + 1) > _MAX_MISMATCH_SHARE * len(cells):
            return 0
    return match_count if match_count > 1 else 0
