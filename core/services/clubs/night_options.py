"""Parsing and validation of night options, for one night or for a club's defaults."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from core.durations import DAY, MINUTE
from core.errors import ErrorCode, MatineeError
from core.genres import decode_genre_mask
from core.models.nights import NightPlan, ParsedTime
from core.models.themes import Theme
from core.recommend.ranking.filters import NO_FILTERS
from core.time_parser.parser import MAX_FUTURE_SECONDS, parse_duration, to_local_datetime

DEFAULT_DURATION_SECONDS = 150 * MINUTE
SERIES_LEAD_TIME_SECONDS = 3 * DAY
IMMEDIATE_LEAD_TIME_SECONDS = MAX_FUTURE_SECONDS
"""A lead time that opens the poll at once, since no night can be planned further ahead."""

_DURATION_KEYWORDS: dict[str, dict[str, int | None]] = {
    "opens_before": {"now": IMMEDIATE_LEAD_TIME_SECONDS, "at once": IMMEDIATE_LEAD_TIME_SECONDS},
    "closes_before": {"0": 0, "start": 0, "at the start": 0},
    "remind_before": {"none": None, "no": None, "off": None, "never": None},
    "length": {"runtime": None},
    "reveal_after": {},
}
"""The duration options, each with the keywords that it accepts and their values in seconds."""

_OPTION_NAMES = {
    "opens_before": "poll_opens",
    "closes_before": "poll_closes",
    "remind_before": "reminder",
}
"""The command option for each field of `NightPlan` whose name differs from it."""

_NO_THEME_KEYWORDS = ("none", "no", "off")


def apply_plan_options(plan: NightPlan, **options: Any) -> NightPlan:
    """Return `plan` with `options` applied, or raise `MatineeError` if they are invalid.

    The keys are field names of `NightPlan`, or `repeat`. A value of None leaves its field
    unchanged.
    """
    changes: dict[str, Any] = {
        name: _parse_duration_option(name, value) if name in _DURATION_KEYWORDS else value
        for name, value in options.items()
        if value is not None
    }
    repeat = changes.pop("repeat", plan.recurrence)
    if "theme" in changes:
        changes["theme"] = merge_theme(plan.theme, changes["theme"])
    plan = replace(plan.replace_recurrence(repeat), **changes)
    if get_lead_time(plan) <= plan.closes_before:
        raise MatineeError(
            "That poll would close before it opens. Make poll_opens longer than poll_closes.",
            ErrorCode.TIME_CONFLICT,
        )
    return plan


def merge_theme(old_theme: Theme | None, new_theme: Theme) -> Theme | None:
    """Return the theme that results from applying `new_theme` to `old_theme`, or None.

    A name starts a new theme, and the name `none` ends the old one. Without a name, the other
    options amend `old_theme`.
    """
    if new_theme.name and new_theme.name.casefold() in _NO_THEME_KEYWORDS:
        old_theme, new_theme = None, replace(new_theme, name=None, author_id=None)
    if old_theme and not new_theme.name:
        changes = {name: value for name, value in new_theme.filters._asdict().items() if value}
        filters = old_theme.filters._replace(**changes)
        if overlap := filters.genre & filters.avoid:
            raise MatineeError(
                f"The theme would have {', '.join(decode_genre_mask(overlap))} "
                "in both genre and avoid. Name a new theme.",
                ErrorCode.CONFLICTING_OPTIONS,
            )
        about, night_count = (
            new_theme.about or old_theme.about,
            new_theme.nights or old_theme.nights,
        )
        return replace(old_theme, filters=filters, about=about, nights=night_count)
    if new_theme.name or new_theme.filters != NO_FILTERS:
        return new_theme
    if new_theme.nights:
        raise MatineeError(
            "theme_nights needs a theme. Give it a name or a filter too.", ErrorCode.MISSING_OPTION
        )
    return None


def apply_start_time(
    plan: NightPlan, parsed_time: ParsedTime
) -> tuple[NightPlan, datetime, int, int]:
    """Return the plan, local start (slot), start timestamp and end timestamp for `parsed_time`."""
    start, zone, repeat = parsed_time
    plan = apply_plan_options(plan, repeat=repeat, time_zone=zone)
    return plan, to_local_datetime(start, zone), start, start + get_duration(plan)


def get_lead_time(plan: NightPlan) -> int:
    """Return the number of seconds before the night's start at which its poll or turn opens."""
    return plan.opens_before or (
        SERIES_LEAD_TIME_SECONDS if plan.recurrence else IMMEDIATE_LEAD_TIME_SECONDS
    )


def get_duration(plan: NightPlan) -> int:
    """Return the night's duration in seconds, for use until the film's runtime is known."""
    return plan.length or DEFAULT_DURATION_SECONDS


def _parse_duration_option(name: str, text: str) -> int | None:
    keywords: dict[str, int | None] = {
        **_DURATION_KEYWORDS[name],
        "default": getattr(NightPlan(), name),
    }
    text = " ".join(text.casefold().split())
    if text in keywords:
        return keywords[text]
    try:
        return parse_duration(text.removesuffix(" before").removesuffix(" after"))
    except MatineeError as error:
        option_name = _OPTION_NAMES.get(name, name)
        raise MatineeError(f"Option {option_name}: {error}", error.code) from None
