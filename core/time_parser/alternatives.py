"""Parsing of a list of alternative times, such as `friday 8pm or saturday 7pm`."""

import re

from core.errors import ErrorCode, MatineeError
from core.models.nights import ParsedTime, Recurrence
from core.time_parser.normalization import MONTH_PATTERN, WEEKDAY_PATTERN, normalize_time_phrase
from core.time_parser.parser import parse_time, to_local_datetime

MAX_ALTERNATIVES = 6

_TIME_PATTERN = re.compile(r"\b\d\d?(?:[:.]\d\d)? ?[ap]m\b|\b\d\d?:\d\d\b|\bat \d\d?$")
_DAY_PATTERN = r"(?:the )?\d\d?(?:st|nd|rd|th)?"
_TIME_ONLY_PATTERN = re.compile(rf"(?:at )?({_TIME_PATTERN.pattern}|\d\d?)")


async def parse_alternatives(
    text: str, now: int, club_zone: str, recurrence: Recurrence
) -> list[ParsedTime]:
    """Return the alternative times in `text`, earliest first, or [] if it has only one.

    An alternative that omits the day, time of day, time zone or recurrence inherits it from the
    others. Raise `MatineeError` if one is invalid, all are equal or there are too many.
    """
    segments = re.split(r",? +or +", " ".join(text.casefold().split()))
    parts = _fill_shared_parts([*_split_on_commas(segment) for segment in segments])
    if len(parts) < 2:
        return []
    if len(parts) > MAX_ALTERNATIVES:
        raise MatineeError(
            f"Offer at most {MAX_ALTERNATIVES} times, not {len(parts)}.", ErrorCode.LIMIT_EXCEEDED
        )
    parsed_times = await _parse_all_parts(parts, now, club_zone, recurrence)
    zone = next(
        (
            parsed_time.time_zone
            for parsed_time in parsed_times
            if parsed_time.time_zone != club_zone
        ),
        club_zone,
    )
    weeks = next(
        (
            parsed_time.repeat
            for parsed_time in parsed_times
            if isinstance(parsed_time.repeat, int) and parsed_time.repeat
        ),
        0,
    )
    if (zone, recurrence or weeks) != (club_zone, recurrence):
        parsed_times = await _parse_all_parts(parts, now, zone, recurrence or weeks)
    by_start = {parsed_time.start: parsed_time for parsed_time in parsed_times}
    if len(by_start) < 2:
        raise MatineeError(
            "Those are the same time. Give it once, or offer another.", ErrorCode.TIME_CONFLICT
        )
    return [by_start[start] for start in sorted(by_start)]


def _split_on_commas(segment: str) -> list[str]:
    """Split `segment` on commas if all parts are times or all are days.

    For example, `friday, 24 oct 8pm` is not split.
    """
    parts = [part.strip() for part in segment.removeprefix("either ").split(",")]
    are_times = all(_TIME_PATTERN.search(normalize_time_phrase(part)) for part in parts)
    are_days = any(
        all(re.fullmatch(pattern, normalize_time_phrase(part)) for part in parts)
        for pattern in (WEEKDAY_PATTERN, _DAY_PATTERN)
    )
    return parts if are_times or are_days else [", ".join(parts)]


def _fill_shared_parts(parts: list[str]) -> list[str]:
    """Copy an omitted month or `am` from the adjacent part, modifying `parts` in place.

    This completes `9 or 10 jan`, `jan 9 or 10 8pm` and `10 or 11am`.
    """
    for index in reversed(range(1, len(parts))):
        first, second = parts[index - 1 : index + 1]
        if re.fullmatch(_DAY_PATTERN, first) and (
            suffix_match := re.fullmatch(rf"{_DAY_PATTERN}( (?:{MONTH_PATTERN})\b.*)", second)
        ):
            parts[index - 1] += suffix_match[1]
        elif re.search(r"(?:^|day |at )\d\d?$", first) and re.fullmatch(r"[\d:.]+ ?am", second):
            parts[index - 1] += "am"
    for index in range(1, len(parts)):
        month_match = re.match(rf"({MONTH_PATTERN})\.? \d", parts[index - 1])
        if month_match and re.fullmatch(rf"{_DAY_PATTERN}(?: (?![ap]m).+)?", parts[index]):
            parts[index] = f"{month_match[1]} {parts[index]}"
    return parts


async def _parse_all_parts(
    parts: list[str], now: int, zone: str, recurrence: Recurrence
) -> list[ParsedTime]:
    dated_times: dict[int, ParsedTime] = {}
    for index, part in enumerate(parts):
        if _TIME_ONLY_PATTERN.fullmatch(normalize_time_phrase(part)):
            continue
        # In `next friday or saturday`, Saturday is resolved relative to that Friday.
        is_relative_to_first = (
            parts[0].startswith("next ")
            and 0 in dated_times
            and re.match(WEEKDAY_PATTERN, normalize_time_phrase(part))
        )
        base_timestamp = (
            dated_times[0].start
            if is_relative_to_first and not re.search(MONTH_PATTERN, part)
            else now
        )
        try:
            dated_times[index] = await _parse_part(part, base_timestamp, zone, recurrence)
        except MatineeError as error:
            if error.code is not ErrorCode.MISSING_TIME_OF_DAY:
                raise
            nearest_parts = map(normalize_time_phrase, [*parts[index:], *reversed(parts[:index])])
            if not (
                time_match := next(filter(None, map(_TIME_PATTERN.search, nearest_parts)), None)
            ):
                raise
            dated_times[index] = await _parse_part(
                f"{part} {time_match[0]}", base_timestamp, zone, recurrence
            )
    parsed_times = [*dated_times.values()]
    for index, part in enumerate(parts):
        if index in dated_times:
            continue
        day_prefix = ""
        if dated_times:
            adjacent_time = dated_times[
                max((other for other in dated_times if other < index), default=min(dated_times))
            ]
            day_prefix = (
                f"{to_local_datetime(adjacent_time.start, adjacent_time.time_zone):%d %b %Y} at "
            )
        parsed_times.append(
            await _parse_part(day_prefix + part.removeprefix("at "), now, zone, recurrence)
        )
    return parsed_times


async def _parse_part(part: str, now: int, zone: str, recurrence: Recurrence) -> ParsedTime:
    parsed_time, *others = await parse_time(part, now, zone, recurrence)
    if others:
        raise MatineeError(
            f"“{part}” can mean two things. Say every other week, or of the month.",
            ErrorCode.INVALID_RECURRENCE,
        )
    return parsed_time
