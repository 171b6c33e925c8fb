"""Occurrences of a recurring night, in naive local time so that 20:00 stays 20:00 all year."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from dateutil import rrule

from core.models.nights import LAST_OCCURRENCE, MonthlyRecurrence, Recurrence

ONE_DAY = timedelta(days=1)
DAY_ROLLOVER_HOUR = 5
"""A time before this hour belongs to the night of the previous day."""


def iter_slots_after(slot: datetime, recurrence: Recurrence) -> Iterator[datetime]:
    """Yield the occurrences after `slot` of a series that has an occurrence at `slot`."""
    if not isinstance(recurrence, MonthlyRecurrence):
        return rrule.rrule(rrule.WEEKLY, slot, interval=recurrence).xafter(slot)
    # A slot after midnight is anchored to the previous day, because the day after the first Friday
    # is not always the first Saturday.
    day_offset = timedelta() if _is_occurrence(recurrence, slot) else ONE_DAY
    anchor = slot - day_offset
    return (
        occurrence + day_offset
        for occurrence in _build_monthly_rule(recurrence, anchor).xafter(anchor)
    )


def find_first_occurrence(day: datetime, recurrence: MonthlyRecurrence) -> datetime:
    """Return the first occurrence on or after `day`, ignoring the `months` interval."""
    return _build_monthly_rule(replace(recurrence, months=1), day)[0]


def align_recurrence(recurrence: Recurrence, slot: datetime) -> Recurrence:
    """Return a recurrence of the same kind and interval that has an occurrence at `slot`."""
    if not isinstance(recurrence, MonthlyRecurrence) or _is_occurrence(recurrence, slot):
        return recurrence
    if slot.hour < DAY_ROLLOVER_HOUR and _is_occurrence(recurrence, slot - ONE_DAY):
        return recurrence
    if recurrence.weekday is None:
        return replace(recurrence, nth=slot.day)
    nth = (slot.day + 6) // 7
    last_weekday_recurrence = replace(recurrence, nth=LAST_OCCURRENCE, weekday=slot.weekday())
    if nth == 5 or (
        recurrence.nth == LAST_OCCURRENCE and _is_occurrence(last_weekday_recurrence, slot)
    ):
        return last_weekday_recurrence
    return replace(last_weekday_recurrence, nth=nth)


def _is_occurrence(recurrence: MonthlyRecurrence, slot: datetime) -> bool:
    return bool(recurrence.nth) and find_first_occurrence(slot, recurrence) == slot


def _build_monthly_rule(recurrence: MonthlyRecurrence, start: datetime) -> rrule.rrule:
    rule = rrule.rrule(rrule.MONTHLY, start, interval=recurrence.months)
    if recurrence.weekday is not None:
        return rule.replace(byweekday=rrule.weekday(recurrence.weekday, recurrence.nth))
    # In a month that is too short for day `nth`, the occurrence is on the last day.
    return rule.replace(bymonthday=(recurrence.nth, LAST_OCCURRENCE), bysetpos=1)
