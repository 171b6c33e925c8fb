"""Formatting of timestamps, durations, recurrences, mentions, and poll and night titles."""

from calendar import day_name
from collections.abc import Sequence

from bot.views.text import escape_markdown, format_count, join_lines
from core.durations import DAY, HOUR, MINUTE, WEEK
from core.models.nights import LAST_OCCURRENCE, MonthlyRecurrence, Night, NightPlan, Recurrence
from core.models.polls import Poll
from core.services.clubs.night_options import DEFAULT_DURATION_SECONDS
from core.time_parser.parser import to_local_datetime
from core.voting.tally import VotingMethod

VOTING_LABELS = {
    VotingMethod.APPROVAL: "Approval",
    VotingMethod.SINGLE: "One choice",
    VotingMethod.RANKED: "Ranked",
}
VOTING_INSTRUCTIONS = {
    VotingMethod.APPROVAL: "Tap every film that you would watch.",
    VotingMethod.SINGLE: "Tap one film.",
    VotingMethod.RANKED: "Tap films in order, favourite first.",
}
MAX_MENTIONS = 30


def format_timestamp(timestamp: int) -> str:
    """Return Discord markup for a Unix `timestamp`, which renders in each reader's time zone."""
    return f"<t:{timestamp}:F>"


def format_date(timestamp: int) -> str:
    return f"<t:{timestamp}:D>"


def format_relative_time(timestamp: int) -> str:
    return f"<t:{timestamp}:R>"


def format_local_time(timestamp: int, time_zone: str) -> str:
    """Return `timestamp` in `time_zone` as plain text, such as `Friday 2 January 2026, 20:00`."""
    local_time = to_local_datetime(timestamp, time_zone)
    return f"{local_time:%A} {local_time.day} {local_time:%B %Y, %H:%M}"


def format_duration(seconds: int) -> str:
    """Return text such as `2 hours 30 minutes`, or "" if `seconds` is less than a minute."""
    parts = []
    for unit, unit_seconds in (("week", WEEK), ("day", DAY), ("hour", HOUR), ("minute", MINUTE)):
        unit_count, seconds = divmod(seconds, unit_seconds)
        parts += [format_count(unit_count, unit)] if unit_count else []
    return " ".join(parts)


def format_recurrence(repeat: Recurrence) -> str | None:
    """Return text such as `every 2 weeks` or `on the last Sunday of every month`; None for 0."""
    if not isinstance(repeat, MonthlyRecurrence):
        return {0: None, 1: "every week"}.get(repeat, f"every {repeat} weeks")
    nth = "last" if repeat.nth == LAST_OCCURRENCE else _format_ordinal(repeat.nth)
    day_label = "day" if repeat.weekday is None else day_name[repeat.weekday]
    months = "month" if repeat.months == 1 else f"{_format_ordinal(repeat.months)} month"
    return f"on the {nth} {day_label} of every {months}"


def _format_ordinal(number: int) -> str:
    suffixes = {} if number in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{suffixes.get(number % 10, 'th')}"


def format_lead_time(seconds: int) -> str:
    return f"{format_duration(seconds)} before" if seconds else "at the start"


def describe_timings(plan: NightPlan, seconds_to_start: int | None = None) -> str:
    """Return the reminder, duration and reveal lines for `plan`.

    If `seconds_to_start` is given and within the reminder's lead time, report that this night has
    no reminder.
    """
    reminder = format_lead_time(plan.remind_before) if plan.remind_before else "none"
    if (
        plan.remind_before
        and seconds_to_start is not None
        and seconds_to_start <= plan.remind_before
    ):
        later_nights_suffix = f"; for later nights, {reminder}" if plan.recurrence else ""
        reminder = f"none, as the night starts too soon{later_nights_suffix}"
    default_duration = f"the film's runtime, or else {format_duration(DEFAULT_DURATION_SECONDS)}"
    reveal = f"{format_duration(plan.reveal_after)} after the film"
    return join_lines(
        f"**Reminder:** {reminder}",
        f"**Lasts:** {format_duration(plan.length) if plan.length else default_duration}",
        f"**Reveal:** {f'when all have rated, or {reveal}' if plan.early_reveal else reveal}",
    )


def format_people_count(person_count: int) -> str:
    return "1 person" if person_count == 1 else f"{person_count:,} people"


def format_mention(person_id: int) -> str:
    return f"<@{person_id}>"


def format_mentions(person_ids: Sequence[int], limit: int = MAX_MENTIONS) -> str:
    overflow_suffix = f" and {len(person_ids) - limit:,} more" if len(person_ids) > limit else ""
    return ", ".join(map(format_mention, person_ids[:limit])) + overflow_suffix


def format_poll_title(poll: Poll) -> str:
    """Return the poll's question, or the default question, escaped for Markdown."""
    return escape_markdown(poll.rules.question or "What shall we watch?", 200)


def get_night_name(night: Night) -> str:
    return night.plan.name or "Movie night"


def format_night_title(night: Night) -> str:
    """Return the night's name, escaped for Markdown."""
    return escape_markdown(get_night_name(night))


def format_night_with_time(night: Night) -> str:
    return f"{format_night_title(night)} · {format_timestamp(night.starts_at)}"
