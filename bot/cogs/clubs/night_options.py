"""Night options shared by /night plan, /night edit and /settings."""

from collections.abc import Mapping
from typing import Any

import discord
from discord.app_commands import Choice, Range

from bot.interactions.filter_options import THEME_OPTIONS
from bot.interactions.options import VOTING_CHOICES, VOTING_HELP, DurationText
from bot.interactions.shared_options import Option
from bot.views.formatters import format_recurrence
from core.models.nights import MonthlyRecurrence
from core.voting.tally import VotingMethod

CLUB_OPTIONS = {
    "voice": Option(
        discord.VoiceChannel | discord.StageChannel | discord.TextChannel,
        "The channel to watch in (default: the one where the night is posted)",
    ),
    "only_coming": Option(bool, "Whether only those who said yes to a night may vote"),
    "poll_opens": Option(DurationText, "How long before a night its poll opens: 2 days, now…"),
    "poll_closes": Option(
        DurationText, "How long before a night its poll closes: 1 day, 30 minutes, 0…"
    ),
    "reminder": Option(
        DurationText, "How long before a night to remind those who are coming: 15 minutes, none…"
    ),
    "length": Option(DurationText, "How long a night lasts: 3 hours, runtime…"),
    "reveal_after": Option(
        DurationText, "How long ratings stay sealed after the film: 1 hour, 2 days…"
    ),
    "early_reveal": Option(bool, "Whether to reveal as soon as all who said yes have rated"),
}
"""The night options for which /settings stores a club-wide default."""

_WEEKLY_REPEAT_CHOICES = [
    Choice(name=(format_recurrence(n) or "just once").capitalize(), value=n) for n in range(5)
]
_MONTHLY_REPEAT_CHOICE = Choice(name="Every month", value=-1)

NIGHT_OPTIONS = {
    "repeat": Option(
        int, "Make it a regular night", [*_WEEKLY_REPEAT_CHOICES, _MONTHLY_REPEAT_CHOICE]
    ),
    "take_turns": Option(bool, "Skip the vote and let the next member pick"),
    "voting": Option(str, VOTING_HELP, VOTING_CHOICES),
    **THEME_OPTIONS,
    "theme_nights": Option(Range[int, 1, 52], "For how many nights of a series (default: all)"),
    **CLUB_OPTIONS,
}


def parse_plan_changes(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the supplied `options` keyed by `NightPlan` field name, excluding theme options."""
    get_option = options.get
    repeat, voting, voice = get_option("repeat"), get_option("voting"), get_option("voice")
    changes = {
        "repeat": MonthlyRecurrence(0, weekday=0)
        if repeat == _MONTHLY_REPEAT_CHOICE.value
        else repeat,
        "take_turns": get_option("take_turns"),
        "voting": voting and VotingMethod(voting),
        "from_watchlists": get_option("watchlists"),
        "venue_id": voice and voice.id,
        "only_coming": get_option("only_coming"),
        "opens_before": get_option("poll_opens"),
        "closes_before": get_option("poll_closes"),
        "remind_before": get_option("reminder"),
        "length": get_option("length"),
        "reveal_after": get_option("reveal_after"),
        "early_reveal": get_option("early_reveal"),
    }
    return {field: value for field, value in changes.items() if value is not None}
