"""The /settings card and the time zone selection prompt."""

from itertools import islice

from bot.actions.base import Action
from bot.actions.clubs import ClearSetting
from bot.views import formatters
from bot.views.card import MAX_CHOICES, Card, build_button, build_menu, build_row
from bot.views.text import escape_markdown, format_count, format_subtext, join_lines, join_with_and
from core.models.nights import NightPlan
from core.models.settings import ClubSettings
from core.services.clubs.night_options import IMMEDIATE_LEAD_TIME_SECONDS, SERIES_LEAD_TIME_SECONDS
from core.time_parser.parser import to_local_datetime
from core.time_parser.zones import format_zone_name


def build_time_zone_choice_card(
    query_text: str, labels: dict[str, str], now: int, action: Action
) -> Card:
    options = {
        zone: f"{label} · {to_local_datetime(now, zone):%H:%M} now"
        for zone, label in islice(labels.items(), MAX_CHOICES)
    }
    return Card(
        f"“{escape_markdown(query_text)}” does not name one time zone. Which do you mean?",
        build_menu("Choose a time zone…", action, options),
    )


def build_settings_card(
    settings: ClubSettings,
    region: str,
    now: int,
    series_zones: list[str],
    *,
    saved: bool,
    moved_count: int,
) -> Card:
    channel_id, organiser_role_id = settings.channel_id, settings.organiser_role_id
    notify_role_id = settings.notify_role_id
    zone, diary_channel_id = settings.time_zone, settings.diary_channel_id
    return Card(
        "**Saved.**" if saved else None,
        f"Polls and nights that are under way go on in <#{channel_id}>." if moved_count else None,
        _describe_series_time_zones(series_zones) if series_zones else None,
        join_lines(
            "## Settings",
            f"**Time zone:** {escape_markdown(format_zone_name(zone))} "
            f"({to_local_datetime(now, zone):%H:%M})",
            f"**Region:** {region}",
            f"**Channel:** {f'<#{channel_id}>' if channel_id else 'any'}",
            f"**Diaries:** <#{diary_channel_id}>, for members who say yes in `/letterboxd status`"
            if diary_channel_id
            else "**Diaries:** not posted",
            "**Organisers:** "
            f"{f'<@&{organiser_role_id}> and managers' if organiser_role_id else 'anyone'}",
            "**Notified of polls and nights:** "
            f"{f'<@&{notify_role_id}>' if notify_role_id else 'nobody'}",
        ),
        join_lines(
            "### Polls",
            f"**Voting:** {formatters.VOTING_LABELS[settings.voting]}",
            f"**Duration:** {formatters.format_duration(settings.poll_length)}",
            f"**Ballot:** {format_count(settings.ballot_size, 'film')}",
            f"**Counts:** {'hidden until the end' if settings.hidden_counts else 'live'}",
            f"**Nominations:** {settings.nomination_limit} for each member",
        ),
        _describe_night_defaults(settings.night),
        format_subtext("To change one, give it as an option of `/settings`."),
        build_row(
            build_button("Post in any channel", ClearSetting("channel_id")) if channel_id else None,
            build_button("Post no diaries", ClearSetting("diary_channel_id"))
            if diary_channel_id
            else None,
            build_button("Let anyone organise", ClearSetting("organiser_role_id"))
            if organiser_role_id
            else None,
            build_button("Notify nobody", ClearSetting("notify_role_id"))
            if notify_role_id
            else None,
            build_button("Reset new nights", ClearSetting("night"))
            if settings.night != NightPlan()
            else None,
        ),
    )


def _describe_series_time_zones(zones: list[str]) -> str:
    names = join_with_and(
        [escape_markdown(format_zone_name(zone)) for zone in dict.fromkeys(zones)]
    )
    if len(zones) == 1:
        return f"1 series of nights keeps {names}. `/night move` changes it."
    return f"{len(zones)} series of nights keep {names}. `/night move` changes them."


def _describe_night_defaults(plan: NightPlan) -> str:
    opening_text = (
        f"at once, or {formatters.format_lead_time(SERIES_LEAD_TIME_SECONDS)} if it repeats"
    )
    if opens_before := plan.opens_before:
        opening_text = (
            "at once"
            if opens_before == IMMEDIATE_LEAD_TIME_SECONDS
            else formatters.format_lead_time(opens_before)
        )
    return join_lines(
        "### New nights",
        f"**Where:** {f'<#{plan.venue_id}>' if plan.venue_id else 'where they are posted'}",
        f"**Voters:** {'those who are coming' if plan.only_coming else 'anyone'}",
        f"**Poll opens:** {opening_text}",
        f"**Poll closes:** {formatters.format_lead_time(plan.closes_before)}",
        formatters.describe_timings(plan),
    )
