"""Measures the columns of a club's sheet: their scale, formulas and distance from other ratings.

`evidence` classifies the columns from these measurements.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean, median
from typing import NamedTuple

from core.formats.club_sheets.derived_values import (
    COUNT,
    MEAN,
    Derivation,
    Values,
    find_aggregate,
    find_difference,
)
from core.formats.club_sheets.person_names import has_name_shape
from core.formats.tabular.cells import MAX_SCALE, is_unrated, parse_score

_SAMPLE_SIZE = 60
_MAX_SEARCHED_COLUMNS = 20
"""With more columns, derivations are not searched among subranges and pairs of columns."""
_MAX_COMPARED_COLUMNS = 120
"""With more columns, derivations are not searched at all."""
_SCALES = (5, 10, 20, MAX_SCALE)
MIN_ROWS = 3
"""The minimum number of rows for a pattern to count as evidence."""
MIN_CONCLUSIVE_ROWS = 6
"""The minimum number of rows for a pattern to be unlikely by chance."""
_MAX_FORMULA_DEVIATION_RATIO = 0.5
"""A column is close to the mean if it deviates by less than this share of what people do."""


class Series(NamedTuple):
    """A column of a table that has its films in rows."""

    name: str
    cells: Sequence[str]
    is_candidate: bool
    """Whether the column may be a person's. Other columns serve only as evidence."""
    is_known_name: bool = False
    is_average: bool = False
    """Whether its heading says that it is the club's average."""


def parse_values(cells: Sequence[str]) -> Values:
    """Return each cell's score, with None for an unrated cell and NaN for other text."""
    return [
        None if is_unrated(cell) else score.value if (score := parse_score(cell)) else math.nan
        for cell in cells
    ]


class ColumnStatistics:
    """The measurements of a table's columns, from a sample of its rows.

    Every `index` is a key of `series`. A known person is a candidate with `is_known_name`.
    """

    def __init__(self, series: dict[int, Series]) -> None:
        self.series = series
        self.candidates = [index for index in sorted(series) if series[index].is_candidate]
        self.known_name_indexes = {
            index for index in self.candidates if series[index].is_known_name
        }
        self.name_shaped_indexes = {i for i in self.candidates if has_name_shape(series[i].name)}
        self.values = _sample_values(series, self.candidates)
        self.numbers = {
            index: [value for value in values if value is not None and not math.isnan(value)]
            for index, values in self.values.items()
        }
        """The sampled values of each column, without empty cells and text."""
        self._raters = [index for index in sorted(self.known_name_indexes) if self.numbers[index]]
        self._median_rating = median([median(self.numbers[i]) for i in self._raters] or [0])
        self._scale = self._estimate_scale()
        self.derivations: dict[int, Derivation] = {}
        self.averaged_indexes: set[int] = set()
        """The inputs of a column that computes a mean over at least one known person."""
        if len(self.candidates) <= _MAX_COMPARED_COLUMNS:
            self._find_derivations()
        self.fine_grained_indexes = {
            i for i in self.candidates if _is_fine_grained(self.numbers[i])
        }
        self.ranking_indexes = self._find_rankings()

    def is_off_scale(self, index: int) -> bool:
        """Return whether more than a quarter of the column's numbers are outside the scale.

        The tolerance allows for typing errors. A known person may use any scale up to `MAX_SCALE`.
        """
        numbers = self.numbers[index]
        max_score = (
            MAX_SCALE if index in self.known_name_indexes else max(self._scale or MAX_SCALE, 10)
        )
        return sum(not 0 <= number <= max_score for number in numbers) > len(numbers) / 4

    def has_own_scale(self, index: int) -> bool:
        """Return whether column `index` is, for example, out of 5 while most are out of 10."""
        numbers = self.numbers[index]
        if len(numbers) < MIN_CONCLUSIVE_ROWS or any(
            score.out_of for score in map(parse_score, {*self.series[index].cells}) if score
        ):
            return False
        usual_scale = _fit_scale(self._median_rating)
        return _fit_scale(max(numbers)) < usual_scale or median(numbers) > 2 * usual_scale

    def is_close_to_mean(self, index: int) -> bool:
        """Return whether the column deviates much less from the known people's mean than they do.

        This detects a weighted, trimmed or rounded mean, which no exact formula reproduces.
        """
        deviations, input_deviations = [], []
        raters = self._raters[:_MAX_SEARCHED_COLUMNS]
        for row_index, value in enumerate(self.values[index]):
            row = (self.values[other][row_index] for other in raters)
            numbers = [number for number in row if number and not math.isnan(number)]
            if value and not math.isnan(value) and len({*numbers}) > 1:
                mean = fmean(numbers)
                deviations.append(abs(value - mean))
                input_deviations.append(fmean(abs(number - mean) for number in numbers))
        max_deviation = _MAX_FORMULA_DEVIATION_RATIO * sum(input_deviations)
        return len(deviations) >= MIN_CONCLUSIVE_ROWS and sum(deviations) < max_deviation

    def measure_gap(self, index: int) -> float:
        """Return `mean(value - reference) / scale`, or 0 with fewer than `MIN_ROWS` rows.

        A row's reference is the mean of the other known people or, if none, of the average columns.
        """
        raters = (other for other in self._raters if other != index)
        averages = (other for other, series in self.series.items() if series.is_average)
        references = [*islice(raters, _MAX_SEARCHED_COLUMNS)] or [*averages]
        gaps, max_score = [], 0.0
        for row_index, value in enumerate(self.values[index]):
            row = (self.values[other][row_index] for other in references)
            numbers = [number for number in row if number and not math.isnan(number)]
            if numbers and value and not math.isnan(value):
                gaps.append(value - fmean(numbers))
                max_score = max(max_score, *numbers)
        scale = self._scale or _fit_scale(max_score)
        return fmean(gaps) / scale if len(gaps) >= MIN_ROWS else 0

    def _estimate_scale(self) -> int | None:
        """Return the smallest usual scale that fits 90% of the known people's scores, or None."""
        numbers = sorted(
            number for index in self.known_name_indexes for number in self.numbers[index]
        )
        if not numbers:
            return None
        return next(
            (
                scale_limit
                for scale_limit in _SCALES
                if numbers[len(numbers) * 9 // 10] <= scale_limit
            ),
            None,
        )

    def _find_rankings(self) -> set[int]:
        """Return the indexes of the columns that are permutations of 1 to n.

        A short column can be one by chance, so it counts only if every numeric column is one.
        """
        cells = {index: self.series[index].cells for index in self.candidates}
        rankings = {index for index in cells if _is_ranking(cells[index])}
        if len(rankings) > 1 and rankings >= {index for index in cells if self.numbers[index]}:
            return rankings
        return {index for index in rankings if len(self.numbers[index]) >= MIN_CONCLUSIVE_ROWS}

    def _find_derivations(self) -> None:
        """Populate `derivations` and `averaged_indexes`.

        Columns are searched from the right, because a result usually follows its inputs. A derived
        column is not used as an input of another.
        """
        sources = [index for index in self.candidates if not self.is_off_scale(index)]
        for index in reversed(self.candidates):
            other_sources = [source for source in sources if source != index]
            if derivation := self._find_derivation(index, other_sources):
                self.derivations[index] = derivation
                sources = other_sources
        means = [*self.derivations.values()]
        for index, series in self.series.items():
            if series.is_average:
                groups = self._list_source_groups(index, sources)
                means += filter(None, [find_aggregate(self.values[index], self.values, groups)])
        for statistic, indexes, match_count in means:
            if (
                statistic == MEAN
                and match_count >= MIN_ROWS
                and self.known_name_indexes.intersection(indexes)
            ):
                self.averaged_indexes.update(indexes)

    def _find_derivation(self, index: int, sources: list[int]) -> Derivation | None:
        target, is_known = self.values[index], index in self.known_name_indexes
        is_constant = len({*self.numbers[index]}) < 2
        if is_known and (is_constant or len(self.numbers[index]) < MIN_ROWS):
            return None
        # Exclude identical columns: their mean looks the same as one more person who agrees.
        sources = [source for source in sources if self.values[source] != target]
        if derivation := find_aggregate(
            target, self.values, self._list_source_groups(index, sources)
        ):
            is_chance = derivation.is_order_statistic and derivation.match_count < MIN_ROWS
            return (
                None if is_chance or (is_constant and derivation.statistic != COUNT) else derivation
            )
        operands = {
            other: values
            for other, values in self.values.items()
            if other < index and self.numbers[other]
        }
        if is_known or is_constant or len(operands) > _MAX_SEARCHED_COLUMNS:
            return None
        return find_difference(target, operands)

    def _list_source_groups(self, index: int, sources: list[int]) -> Iterator[list[int]]:
        """Yield the groups of `sources` that a formula in column `index` is likely to cover."""
        left = [source for source in sources if source < index]
        right = [source for source in sources if source > index]
        yield [source for source in sources if source in self.known_name_indexes]
        if left and right:
            yield sources
        # Among many groups, one would reproduce a short column by chance.
        min_count = MIN_CONCLUSIVE_ROWS if index in self.known_name_indexes else MIN_ROWS
        is_searched = len(self.numbers[index]) >= min_count
        for side in (left, right):
            yield side
            if is_searched and len(sources) <= _MAX_SEARCHED_COLUMNS:
                for split in range(1, len(side)):
                    yield side[:split]
                    yield side[split:]


def _sample_values(series: dict[int, Series], candidates: list[int]) -> dict[int, Values]:
    """Parse rows from the whole table, and the first filled row of each sparse candidate."""
    row_count = max((len(column.cells) for column in series.values()), default=0)
    row_indexes = {*range(0, row_count, max(row_count // _SAMPLE_SIZE, 1))}
    for index in candidates[:_MAX_COMPARED_COLUMNS]:
        cells = series[index].cells
        row_indexes.update(next(([row] for row, cell in enumerate(cells) if parse_score(cell)), []))
    sorted_rows = sorted(row_indexes)
    return {
        index: parse_values([column.cells[row] for row in sorted_rows])
        for index, column in series.items()
    }


def _fit_scale(value: float) -> int:
    """Return the smallest of `_SCALES` that is at least `value`, or else `MAX_SCALE`."""
    return next((scale_limit for scale_limit in _SCALES if value <= scale_limit), MAX_SCALE)


def _is_ranking(cells: Sequence[str]) -> bool:
    """Return whether the filled `cells` are the integers from 1 to their count, in any order."""
    filled = [*filter(None, cells)]
    return len(filled) > MIN_ROWS and {*filled} == {str(n + 1) for n in range(len(filled))}


def _is_fine_grained(numbers: list[float]) -> bool:
    """Return whether most `numbers` lie between quarter points, as means and sites' scores do."""
    return sum(not (number * 4).is_integer() for number in numbers) > len(numbers) / 2
