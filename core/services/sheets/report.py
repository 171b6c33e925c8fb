"""The CSV report and the remarks with which a manager can check how a sheet was parsed."""

from collections.abc import Iterator

from core.formats.club_sheets.records import ClubSheet
from core.formats.exports.writer import ExportFile, write_csv
from core.models.sheets import SheetAnswers
from core.recommend.arrays import MAX_STARS
from core.recommend.rounding import round_half_up
from core.services.sheets.plan import PlannedNight, RowOutcome, get_tab_scale

_REPORT_COLUMNS = ("place", "title", "film", "date", "picker", "ratings", "stars", "outcome")
_ROUNDING_STEPS = (1, 0.5, 0.25)
_DECIMAL_TOLERANCE = 0.1


def write_report(sheet: ClubSheet, nights: list[PlannedNight]) -> ExportFile:
    """Return a CSV of all rows, ignored cells and unreadable tabs, without individual ratings."""
    lines = [_format_night(night, sheet) for night in nights]
    for location, text, reason in (*sheet.ignored_rows, *sheet.ignored_cells, *sheet.ignored_tabs):
        lines.append((location, text, None, None, None, None, None, f"ignored: {reason}"))
    return write_csv("sheet-report.csv", _REPORT_COLUMNS, lines)


def describe_average_mismatch(
    sheet: ClubSheet, nights: list[PlannedNight], answers: SheetAnswers
) -> str | None:
    """Return a warning if computed verdicts differ from the sheet's averages, or else None.

    The tolerance is half of the rounding step that the sheet's averages appear to use.
    """
    values = [row.average.value for row in sheet.rows if row.average]
    steps = (step for step in _ROUNDING_STEPS if all(value % step == 0 for value in values))
    tolerance = next(steps, 2 * _DECIMAL_TOLERANCE) / 2
    compared_count, mismatches = 0, []
    for night in nights:
        stated, computed, average = night.stated_average, night.verdict.average, night.row.average
        if not (stated and computed and average and night.stars) or night.outcome in (
            RowOutcome.OTHER_TAB,
            RowOutcome.MERGED,
        ):
            continue
        compared_count += 1
        scale = average.out_of or get_tab_scale(sheet, night.row.tab, answers) or MAX_STARS
        value = computed * scale / MAX_STARS
        if round(abs(computed - stated) * scale / MAX_STARS, 6) > tolerance:
            title = night.row.film.title[:60]
            mismatches.append(f"{title} has {average.value:.3g} there and {value:.3g} here")
    if not mismatches:
        return None
    return (
        f"The sheet's own average differs from mine for {len(mismatches):,} of "
        f"{compared_count:,} films: {mismatches[0]}. Check which columns are people."
    )


def describe_ratings(nights: list[PlannedNight]) -> Iterator[str]:
    """Yield remarks on the scores. They are valid only once the scale is known."""
    if out_of_range_scores := [*night.out_of_range_scores for night in nights]:
        yield (
            f"Numbers such as {out_of_range_scores[0]:g} are off the scale, and count as "
            f"no rating ({len(out_of_range_scores):,} in all)."
        )
    if differing_count := sum(night.differs_from_existing for night in nights):
        yield f"Rows that differ from an earlier sheet, and change nothing: {differing_count:,}."


def _format_night(night: PlannedNight, sheet: ClubSheet) -> tuple[object, ...]:
    row = night.row
    verdict = None if night.outcome is RowOutcome.MERGED else night.verdict
    return (
        row.film.place,
        row.film.title,
        night.film and night.film.label,
        night.day.day.isoformat() if night.day.day and night.day.is_explicit else None,
        None if row.picker is None else sheet.names[row.picker],
        verdict and verdict.rating_count,
        verdict and verdict.average and f"{round_half_up(verdict.average, 2):.2f}",
        night.outcome,
    )
