"""The import plan of a club's sheet: the outcome of each row. It uses no database."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from enum import StrEnum
from statistics import fmean

from core.catalogue.film import Film
from core.durations import DAY
from core.formats.club_sheets.night_dates import NightDate
from core.formats.club_sheets.records import ClubSheet, SheetRow
from core.formats.exports.entries import to_stars
from core.formats.tabular.cells import Score
from core.models.nights import SAME_NIGHT_TOLERANCE_SECONDS, SheetVerdict
from core.models.sheets import SheetAnswers
from core.recommend.arrays import MAX_STARS, MIN_STARS
from core.services.sheets.omissions import ZEROS_KEY, make_tab_key
from core.services.sheets.titles import TitleMatch
from core.storage.queries.imports.sheets import ExistingNight
from core.time_parser.parser import to_local_datetime, to_timestamp
from core.titles.parsing import normalize_title

_MAX_DATE_CORRECTION_SECONDS = 60 * DAY
"""The largest date difference from an earlier sheet's night that counts as a corrected date."""


class RowOutcome(StrEnum):
    NEW = "a new night"
    EXISTING = "already here"
    AMBIGUOUS = "the film is in doubt"
    OMITTED = "left out by you"
    DUPLICATE = "repeats another row"
    MERGED = "joined with the same film in another tab"
    OTHER_TAB = "in a tab that is left out"
    UNWATCHED = "no rating and no past date"


_NON_NIGHT_OUTCOMES = (RowOutcome.UNWATCHED, RowOutcome.OTHER_TAB, RowOutcome.MERGED)


@dataclass(slots=True)
class PlannedNight:
    position: int
    row: SheetRow
    day: NightDate
    starts_at: int
    title: TitleMatch
    film: Film | None
    stars: dict[int, float]
    """The stars, by the position of the person's name in the sheet."""
    verdict: SheetVerdict
    outcome: RowOutcome
    stated_average: float | None
    out_of_range_scores: list[float]
    existing_night: ExistingNight | None = None
    new_ratings: dict[int, float] = field(default_factory=dict)
    """The subset of `stars` that no earlier sheet contained."""

    @property
    def source_title(self) -> str:
        film = self.row.film
        return (
            f"{normalize_title(film.title) or film.title} {film.year} {film.imdb_id} {film.tmdb_id}"
        )

    @property
    def differs_from_existing(self) -> bool:
        """True if the date or average differs from an earlier sheet's, but causes no update."""
        if (
            not self.existing_night
            or self.existing_night.source_title is None
            or self.updates_verdict
        ):
            return False
        is_moved = (
            self.day.is_exact
            and abs(self.existing_night.starts_at - self.starts_at) > SAME_NIGHT_TOLERANCE_SECONDS
        )
        return (
            is_moved or abs((self.existing_night.average or 0) - (self.verdict.average or 0)) > 0.01
        )

    @property
    def updates_verdict(self) -> bool:
        """True if this row has more ratings than the same night had in an earlier sheet."""
        previous_count = self.existing_night.rating_count if self.existing_night else None
        return previous_count is not None and self.verdict.rating_count > previous_count


@dataclass(frozen=True, slots=True)
class ClubHistory:
    """The club's state that `plan_nights` needs."""

    now: int
    time_zone: str
    nights: list[ExistingNight]
    was_offered: Callable[[int, int], bool]
    """Takes a name's position and a night id. Returns True if that rating was offered before."""


def list_low_scale_tabs(sheet: ClubSheet) -> list[int]:
    """Return the indexes of tabs with no score above `MAX_STARS`, if another tab has one."""
    max_scores = {tab_index: tab.highest for tab_index, tab in enumerate(sheet.tabs) if tab.highest}
    low_scale_indexes = [tab_index for tab_index, value in max_scores.items() if value <= MAX_STARS]
    return low_scale_indexes if len(low_scale_indexes) < len(max_scores) else []


def get_tab_scale(sheet: ClubSheet, tab_index: int, answers: SheetAnswers) -> int | None:
    return answers.low_scale if tab_index in list_low_scale_tabs(sheet) else answers.scale


def plan_nights(
    sheet: ClubSheet,
    days: Sequence[NightDate],
    titles: Sequence[TitleMatch],
    answers: SheetAnswers,
    club: ClubHistory,
) -> list[PlannedNight]:
    """Return one `PlannedNight` for each row of `sheet`, in order.

    The caller must already have applied the default omissions to `answers.left_out`.
    """
    nights = [
        _plan_night(position, *parts, sheet, answers, club)
        for position, parts in enumerate(zip(sheet.rows, days, titles, strict=True))
    ]
    if any(tab.is_member_tab for tab in sheet.tabs):
        # Merge by source title first, so that an ambiguous title is resolved once for all tabs.
        _merge_member_tabs(nights, lambda night: night.source_title, sheet, answers, club)
        _merge_member_tabs(
            nights, lambda night: night.film or night.source_title, sheet, answers, club
        )
    # Among duplicates, prefer the most complete row to, for example, a row in a rankings tab.
    watched_nights = [night for night in nights if night.outcome not in _NON_NIGHT_OUTCOMES]
    watched_nights.sort(key=lambda night: (not night.day.is_exact, -len(night.stars)))
    _match_existing_nights([*_deduplicate_nights(watched_nights)], club.nights)
    for night in nights:
        if night.outcome is RowOutcome.NEW:
            night.new_ratings = night.stars
        elif (existing_night := night.existing_night) and existing_night.is_over:
            night.new_ratings = {
                name_index: stars
                for name_index, stars in night.stars.items()
                if not club.was_offered(name_index, existing_night.id)
            }
    return nights


def _plan_night(
    position: int,
    row: SheetRow,
    day: NightDate,
    title: TitleMatch,
    sheet: ClubSheet,
    answers: SheetAnswers,
    club: ClubHistory,
) -> PlannedNight:
    noon = to_timestamp(datetime.combine(day.day, time(12)), club.time_zone) if day.day else 0
    is_past = day.day is None or day.day <= to_local_datetime(club.now, club.time_zone).date()
    film, omitted_keys = title.film, answers.left_out or []
    # Do not add labels as films: `No meeting` has no ratings, and a `Films seen` footer has no
    # date.
    if title.is_unknown and not (
        row.has_opinions and (row.date or not sheet.tabs[row.tab].date_heading)
    ):
        film = None
    if position in answers.films:
        options = {candidate.id: candidate for candidate in (*title.candidates, title.source_film)}
        choice = answers.films[position]
        film = None if choice is None else options.get(choice, film)
    if make_tab_key(row.tab) in omitted_keys:
        outcome = RowOutcome.OTHER_TAB
    elif (day.is_explicit and not is_past) or not (row.has_opinions or day.is_explicit):
        outcome = RowOutcome.UNWATCHED
    elif film:
        outcome = RowOutcome.NEW
    else:
        is_omitted = answers.films.get(position, 0) is None
        outcome = RowOutcome.OMITTED if is_omitted else RowOutcome.AMBIGUOUS
    scale = get_tab_scale(sheet, row.tab, answers)
    scores = {
        name_index: score
        for name_index, score in row.scores.items()
        if score.value or ZEROS_KEY not in omitted_keys
    }
    scaled_scores = {
        name_index: scaled_score
        for name_index, score in scores.items()
        if (scaled_score := _attach_scale(score, scale))
    }
    stars = {name_index: to_stars(*score) for name_index, score in scaled_scores.items()}
    stated_score = _attach_scale(row.average, scale) if row.average and row.average.value else None
    computed_stars, stated_stars = (
        _compute_mean_stars([*scaled_scores.values()]),
        _compute_mean_stars([stated_score] if stated_score else []),
    )
    verdict = SheetVerdict(computed_stars or stated_stars, len(stars), day.is_exact)
    # An offset of one second per row preserves the order of same-day and undated nights.
    starts_at = min(noon + position, club.now)
    out_of_range_scores = [
        score.value
        for name_index, score in scores.items()
        if name_index not in scaled_scores and (score.out_of or scale)
    ]
    fields = (title, film, stars, verdict, outcome, stated_stars, out_of_range_scores)
    return PlannedNight(position, row, day, starts_at, *fields)


def _merge_member_tabs(
    nights: list[PlannedNight],
    get_film_key: Callable[[PlannedNight], object],
    sheet: ClubSheet,
    answers: SheetAnswers,
    club: ClubHistory,
) -> None:
    """Move the scores of a film's rows in members' tabs into one of `nights`, preferably dated."""
    occurrences = Counter[tuple[object, int]]()
    groups = defaultdict[tuple[object, int], list[PlannedNight]](list)
    for night in nights:
        if night.outcome not in (RowOutcome.OTHER_TAB, RowOutcome.MERGED):
            key = get_film_key(night)
            # A film's second row in a tab is a rewatch, so it joins the other tabs' second rows.
            occurrences[key, night.row.tab] += 1
            groups[key, occurrences[key, night.row.tab]].append(night)
    for group in groups.values():
        target = min(
            group,
            key=lambda candidate: (
                not candidate.day.is_explicit,
                sheet.tabs[candidate.row.tab].is_member_tab,
            ),
        )
        sources = [
            candidate
            for candidate in group
            if candidate is not target and sheet.tabs[candidate.row.tab].is_member_tab
        ]
        scores = {
            index: Score(value, out_of or get_tab_scale(sheet, night.row.tab, answers))
            for night in (*sources, target)
            for index, (value, out_of) in night.row.scores.items()
        }
        has_opinions = any(night.row.has_opinions for night in (*sources, target))
        row = replace(target.row, scores=scores, has_opinions=has_opinions)
        nights[target.position] = _plan_night(
            target.position, row, target.day, target.title, sheet, answers, club
        )
        for night in sources:
            night.outcome, night.out_of_range_scores = RowOutcome.MERGED, []


def _attach_scale(score: Score, scale: int | None) -> tuple[float, int] | None:
    max_score = score.out_of or scale
    return (score.value, max_score) if max_score and 0 <= score.value <= max_score else None


def _compute_mean_stars(scores: list[tuple[float, int]]) -> float | None:
    """Return the mean of (value, maximum) `scores` in stars, at least `MIN_STARS`, or None."""
    fractions = [value / max_score for value, max_score in scores]
    return max(fmean(fractions) * MAX_STARS, MIN_STARS) if fractions else None


def _deduplicate_nights(nights: list[PlannedNight]) -> Iterator[PlannedNight]:
    nights_by_film = defaultdict[object, list[PlannedNight]](list)
    for night in nights:
        previous_nights = nights_by_film[night.film or night.source_title]
        if any(_is_duplicate(night, other) for other in previous_nights):
            night.outcome = RowOutcome.DUPLICATE
        else:
            previous_nights.append(night)
            yield night


def _is_duplicate(night: PlannedNight, other: PlannedNight) -> bool:
    if night.day.is_explicit and other.day.is_explicit:
        return night.day.day == other.day.day
    return not night.row.scores or night.row.scores == other.row.scores


def _match_existing_nights(
    nights: list[PlannedNight], existing_nights: list[ExistingNight]
) -> None:
    """Link each of `nights` to the closest existing night with its film and a compatible date.

    Each existing night is linked to at most one row.
    """
    by_film = defaultdict[object, list[ExistingNight]](list)
    for existing_night in existing_nights:
        by_film[existing_night.film_id].append(existing_night)
        by_film[existing_night.source_title].append(existing_night)
    matched_ids, starts = set[int](), defaultdict[object, list[int]](list)
    for night in nights:
        starts[night.film or night.source_title].append(night.starts_at)
    for night in nights:
        key = night.film or night.source_title
        candidates = by_film[night.source_title] + (by_film[night.film.id] if night.film else [])
        time_differences = {
            existing_night: abs(existing_night.starts_at - night.starts_at)
            for existing_night in candidates
        }
        for existing_night in sorted(time_differences, key=time_differences.__getitem__):
            has_exact_match = any(
                abs(existing_night.starts_at - start) <= SAME_NIGHT_TOLERANCE_SECONDS
                for start in starts[key]
            )
            tolerance_seconds = (
                _MAX_DATE_CORRECTION_SECONDS
                if existing_night.source_title and not has_exact_match
                else SAME_NIGHT_TOLERANCE_SECONDS
            )
            is_match = time_differences[existing_night] <= tolerance_seconds or not (
                existing_night.is_dated and night.day.is_exact
            )
            if is_match and existing_night.id not in matched_ids:
                night.existing_night, night.outcome = existing_night, RowOutcome.EXISTING
                matched_ids.add(existing_night.id)
                break
