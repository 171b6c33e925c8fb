"""The welcome message for a new server, and the three-step setup card for managers."""

from typing import Any

import discord
from discord import ButtonStyle, ChannelType, ui

from bot.actions.clubs import AskZone, PickChannel, ShowSetup, SubmitZone
from bot.actions.diaries import AskUsername, OfferImport
from bot.actions.polls import OpenPlanForm
from bot.actions.predictions import StartQuickRate
from bot.views.card import Card, Form, build_button, build_row
from bot.views.text import escape_markdown, format_subtext, join_lines
from core.models.settings import ClubSettings
from core.time_parser.parser import to_local_datetime
from core.time_parser.zones import format_zone_name


def build_welcome_card(*, follows_diaries: bool) -> Card:
    return Card(
        join_lines(
            "## Hello, I am Matinee",
            "I find films that you will like, and run this server's polls and movie nights.",
        ),
        "**Everyone:** tell me what you have liked. Only you see the next step.",
        build_row(
            build_button("Quick rate", StartQuickRate(), ButtonStyle.success),
            build_button("Import", OfferImport()),
            build_button("Follow Letterboxd", AskUsername()) if follows_diaries else None,
        ),
        "**Managers:** set the time zone, the channel and the first night.",
        build_row(build_button("Set up the club", ShowSetup(), ButtonStyle.primary)),
        format_subtext("`/help` lists all that I can do, and `/privacy` what I keep."),
    )


def build_setup_card(settings: ClubSettings, now: int, *, has_nights: bool) -> Card:
    zone, channel_id = settings.time_zone, settings.channel_id
    channel_select = ui.ChannelSelect[Any](
        custom_id=PickChannel().encode(),
        channel_types=[ChannelType.text, ChannelType.news],
        placeholder="Choose a channel…",
        default_values=[discord.Object(channel_id)] if channel_id else [],
    )
    channel_text = f"<#{channel_id}>" if channel_id else "wherever they are started"
    return Card(
        "## Set up the club",
        f"**1. Time zone:** {escape_markdown(format_zone_name(zone))}, "
        f"where it is {to_local_datetime(now, zone):%H:%M}",
        build_row(build_button("Set the time zone", AskZone())),
        f"**2. Channel for polls and nights:** {channel_text}",
        build_row(channel_select),
        f"**3. First night:** {'planned, see `/night list`' if has_nights else 'not planned yet'}",
        build_row(build_button("Plan a night", OpenPlanForm(), ButtonStyle.primary)),
        format_subtext(
            "`/settings` has more, and `/manage import-sheet` brings in the club's past."
        ),
    )


def build_time_zone_form() -> Form:
    text_input = ui.TextInput[Form](custom_id="zone", max_length=100, placeholder="London")
    return Form(
        "Time zone", SubmitZone(), ui.Label(text="Your city or country", component=text_input)
    )
