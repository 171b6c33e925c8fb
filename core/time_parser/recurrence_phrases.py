"""Parsing of recurrence phrases, such as `every other friday` or `every 15th`."""

import re

from core.errors import ErrorCode, MatineeError
from core.models.nights import LAST_OCCURRENCE, MonthlyRecurrence, Recurrence
from core.time_parser.normalization import ORDINAL_PATTERN, WEEKDAY_PATTERN, WEEKDAYS

MAX_RECURRENCE_INTERVAL = 12
"""The maximum number of weeks or months between two occurrences."""

_INTERVAL_PATTERN = re.compile(
    r"\bevery (?:(other|\d+(?:nd|rd|th)?) )?(week|month)s?\b"
    rf"|\bevery (other|\d+) (?={WEEKDAY_PATTERN} )"
)
_NTH_DAY_PATTERN = re.compile(
    rf"\b(?:([1-5])(?:st|nd|rd|th) (?!day)|last )(?:{WEEKDAY_PATTERN}|day\b)"
)
_INVALID_RECURRENCE_MESSAGE = (
    "A night can repeat by weeks or by months, like every other friday 8pm, "
    "first friday of the month 8pm or every 15th 8pm."
)


def parse_recurrences(text: str, option_recurrence: Recurrence = 0) -> list[tuple[Recurrence, str]]:
    """Return a (recurrence, remainder) pair for each interpretation of the normalized `text`.

    The remainder specifies the first occurrence. `option_recurrence` is the `repeat` option. If it
    is weekly, it overrides a weekly interval in `text`, and a monthly one raises `MatineeError`.
    """
    if isinstance(option_recurrence, MonthlyRecurrence):
        return _parse_recurrence_text(f"{text} every month")
    interpretations = _parse_recurrence_text(text)
    if not option_recurrence:
        return interpretations
    if weekly_remainders := [
        remainder
        for recurrence, remainder in interpretations
        if not isinstance(recurrence, MonthlyRecurrence)
    ]:
        return [(option_recurrence, weekly_remainders[0])]
    raise MatineeError(
        "That time repeats by months, and the option repeat by weeks. Drop one.",
        ErrorCode.CONFLICTING_OPTIONS,
    )


def _parse_recurrence_text(text: str) -> list[tuple[Recurrence, str]]:
    if "every" not in text:
        return [(0, text)]
    intervals = {
        (_parse_interval(interval_match[1] or interval_match[3]), interval_match[2] or "week")
        for interval_match in _INTERVAL_PATTERN.finditer(f"{text} ")
    }
    if len(intervals) > 1:
        raise MatineeError(_INVALID_RECURRENCE_MESSAGE, ErrorCode.INVALID_RECURRENCE)
    interval, unit = intervals.pop() if intervals else (1, None)
    remainder = _INTERVAL_PATTERN.sub(" ", f"{text} ").replace("every", " ")
    weekday, nth_day = re.search(WEEKDAY_PATTERN, remainder), _NTH_DAY_PATTERN.search(remainder)
    if nth_day and unit != "week":
        if re.search(
            rf"{ORDINAL_PATTERN}[-, ]*(?:and|or|to|&)?[- ]*$", remainder[: nth_day.start()]
        ):
            raise MatineeError(
                "I cannot read that as one day of the month. A series can follow the first to "
                "fifth or the last of a weekday. For a second day, plan another series.",
                ErrorCode.INVALID_RECURRENCE,
            )
        nth = int(nth_day[1] or LAST_OCCURRENCE)
        monthly = MonthlyRecurrence(
            nth, WEEKDAYS.index(nth_day[2]) if nth_day[2] else None, interval
        )
        interpretations: list[tuple[Recurrence, str]] = [
            (monthly, _NTH_DAY_PATTERN.sub(" ", remainder, count=1))
        ]
        if not unit and nth > 1:  # "Every 2nd Friday" can also mean every two weeks.
            interpretations.append((nth, _NTH_DAY_PATTERN.sub(r"\2", remainder, count=1)))
        return interpretations
    if unit == "month" or (not unit and re.search(rf"every {ORDINAL_PATTERN}(?! day)", text)):
        return [
            (
                MonthlyRecurrence(0, WEEKDAYS.index(weekday[1]) if weekday else None, interval),
                remainder,
            )
        ]
    if unit or weekday:
        return [(interval, remainder)]
    raise MatineeError(_INVALID_RECURRENCE_MESSAGE, ErrorCode.INVALID_RECURRENCE)


def _parse_interval(word: str | None) -> int:
    interval = 2 if word == "other" else int(re.sub(r"\D", "", word or "1"))
    if not 1 <= interval <= MAX_RECURRENCE_INTERVAL:
        raise MatineeError(
            f"A night can repeat every 1 to {MAX_RECURRENCE_INTERVAL} weeks or months.",
            ErrorCode.INVALID_RECURRENCE,
        )
    return interval
