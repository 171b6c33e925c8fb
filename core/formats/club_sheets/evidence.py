"""Classifies each column of a club's sheet by the evidence that it holds a person's ratings.

A column is a person's if its heading is a known name and its values do not contradict that. Any
other column needs to be part of the club's average to be certain, and two objections can exclude
it. The measurements come from `column_statistics`.
"""

from collections.abc import Iterator

from core.formats.club_sheets.column_statistics import (
    MIN_CONCLUSIVE_ROWS,
    MIN_ROWS,
    ColumnStatistics,
    Series,
)
from core.formats.club_sheets.derived_values import Derivation
from core.formats.club_sheets.records import Assessment, ColumnKind

_MIN_CONCLUSIVE_ORDER_ROWS = 10
_MAX_MEAN_GAP = 0.35
"""The largest plausible gap between a column and the known people's mean, as a share of scale."""
_MAX_KNOWN_NAME_GAP = 0.45


def classify_series(series: dict[int, Series]) -> dict[int, Assessment]:
    """Return an assessment of each candidate in `series`, which is keyed by column index."""
    columns = ColumnStatistics(series)
    numbers = [number for index in columns.candidates for number in columns.numbers[index]]
    are_flags = {*numbers} <= {0, 1} and (0 in numbers or len(numbers) > MIN_ROWS)
    assessments = {}
    for index in columns.candidates:
        if are_flags and columns.numbers[index]:
            kind, reason = ColumnKind.NOT_RATINGS, "only 0 and 1"
        elif index in columns.known_name_indexes:
            kind, reason = _classify_known_name(columns, index)
        else:
            kind, reason = _classify_unknown_name(columns, index)
        derivation = columns.derivations.get(index)
        statistic = derivation.statistic if derivation else ""
        assessments[index] = Assessment(columns.series[index].name, kind, reason, statistic)
    return assessments


def _classify_known_name(columns: ColumnStatistics, index: int) -> tuple[ColumnKind, str]:
    """Return the kind of a column whose heading is a known name, and the reason.

    The values are still checked, because `Max` and `Oscar` may head a maximum and an award count.
    """
    if columns.is_off_scale(index) and len(columns.numbers[index]) > MIN_ROWS:
        return ColumnKind.UNLIKELY_PERSON, "off the scale"
    if index in columns.ranking_indexes:
        return ColumnKind.UNLIKELY_PERSON, "a ranking"
    if derivation := columns.derivations.get(index):
        is_conclusive = derivation.match_count >= MIN_CONCLUSIVE_ROWS
        kind = ColumnKind.UNLIKELY_PERSON if is_conclusive else ColumnKind.LIKELY_PERSON
        return kind, _describe_derivation(derivation)
    if index in columns.averaged_indexes:
        return ColumnKind.PERSON, ""
    if columns.has_own_scale(index):
        return ColumnKind.UNLIKELY_PERSON, "on its own scale, which cells can state as 4/5"
    if columns.measure_gap(index) < -_MAX_KNOWN_NAME_GAP:
        return ColumnKind.LIKELY_PERSON, "far below the other ratings"
    return ColumnKind.PERSON, ""


def _classify_unknown_name(columns: ColumnStatistics, index: int) -> tuple[ColumnKind, str]:
    """Return the kind of a column whose heading is not a known name, and the reason."""
    numbers = columns.numbers[index]
    if not numbers:
        has_text = any(value is not None for value in columns.values[index])
        return (ColumnKind.NOT_RATINGS, "no numbers") if has_text else (ColumnKind.PERSON, "")
    derivation = columns.derivations.get(index)
    if derivation and _is_conclusive(columns, derivation):
        return ColumnKind.NOT_PERSON, _describe_derivation(derivation)
    if columns.is_off_scale(index):
        return ColumnKind.NOT_PERSON, "off the scale"
    objections = [*_list_objections(columns, index)]
    if index in columns.averaged_indexes and not objections:
        return ColumnKind.PERSON, ""
    kinds = (ColumnKind.LIKELY_PERSON, ColumnKind.UNLIKELY_PERSON, ColumnKind.NOT_PERSON)
    # People can rate unusually, so objections never exclude a nickname with ordinary scores.
    is_plausible = (
        index in columns.name_shaped_indexes and index not in columns.fine_grained_indexes
    )
    max_count = 1 if is_plausible or not columns.known_name_indexes else 2
    return kinds[min(len(objections), max_count)], ", ".join(objections)


def _is_conclusive(columns: ColumnStatistics, derivation: Derivation) -> bool:
    """Return whether `derivation` matches enough rows to rule out chance.

    Fewer rows suffice if every input is a known person, part of an average or itself derived,
    because the inputs were then not selected from many possible groups.
    """
    _, indexes, match_count = derivation
    if derivation.is_order_statistic:
        return match_count >= _MIN_CONCLUSIVE_ORDER_ROWS
    unexplained = {*columns.candidates} - {
        *columns.known_name_indexes,
        *columns.averaged_indexes,
        *columns.derivations,
    }
    is_expected = unexplained.isdisjoint(indexes)
    return match_count >= (MIN_ROWS if is_expected else MIN_CONCLUSIVE_ROWS)


def _list_objections(columns: ColumnStatistics, index: int) -> Iterator[str]:
    """Yield each reason to believe that column `index` is not a person's."""
    numbers = columns.numbers[index]
    if derivation := columns.derivations.get(index):
        yield _describe_derivation(derivation)
    elif columns.is_close_to_mean(index):
        yield "close to the mean of other columns"
    # If none of several headings looks like a name, the heading is no evidence.
    if index not in columns.name_shaped_indexes and (
        columns.name_shaped_indexes or len(columns.candidates) == 1
    ):
        yield "not headed by a name"
    words = columns.series[index].name.split()
    if len(words) > 1 and any(
        columns.series[other].name in words for other in columns.known_name_indexes
    ):
        yield "about a person who has another column"
    if abs(columns.measure_gap(index)) > _MAX_MEAN_GAP:
        yield "far from the other ratings"
    peer_count = len(columns.known_name_indexes) or len(columns.candidates) - 1
    fine_peers = columns.fine_grained_indexes.intersection(
        columns.known_name_indexes or columns.candidates
    )
    fine_peers -= {index, *columns.derivations}
    if index in columns.fine_grained_indexes and peer_count and not fine_peers:
        yield "more decimals than the other ratings"
    if index in columns.ranking_indexes:
        yield "a ranking"
    if len(numbers) >= MIN_ROWS and {*numbers} <= {0, 1}:
        yield "only 0 and 1"
    if sum(value is not None for value in columns.values[index]) > 2 * len(numbers):
        yield "mostly text"


def _describe_derivation(derivation: Derivation) -> str:
    return f"the {derivation.statistic} of other columns"
