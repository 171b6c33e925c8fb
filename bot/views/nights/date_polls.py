"""Cards for date polls, in which members vote on a night's start time."""

from discord import ButtonStyle, ui

from bot.actions.nights import (
    CancelDatePoll,
    ChooseDate,
    ManageDatePoll,
    OpenDatePoll,
    SetAvailability,
)
from bot.views import formatters
from bot.views.card import GREY, Card, Component, Part, build_button, build_row
from bot.views.confirmation import build_confirmation_card
from bot.views.formatters import (
    format_local_time,
    format_mentions,
    format_night_title,
    format_people_count,
    format_relative_time,
    format_timestamp,
)
from bot.views.nights.nights import format_theme_line
from bot.views.text import (
    escape_markdown,
    format_film_title,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.models.date_polls import DatePoll
from core.models.nights import Night, ParsedTime
from core.time_parser.zones import format_zone_name

MAX_LISTED_MEMBERS = 12


def build_date_poll_preview_card(poll: DatePoll) -> Card:
    times = [
        join_with_dots(
            f"**{format_local_time(time.start, time.time_zone)}** "
            f"({escape_markdown(format_zone_name(time.time_zone))})",
            formatters.format_recurrence(time.repeat),
        )
        for time in poll.availability
    ]
    return Card(
        _format_heading(poll.night),
        join_lines(*times),
        f"Members tick the times that they can make. {_describe_deadline(poll)}",
        "Is that right? If not, give `/night plan` again.",
        build_row(build_button("Post the times", OpenDatePoll(poll.night.id), ButtonStyle.success)),
    )


def build_date_poll_card(status: DatePoll | Night | None) -> Card:
    """Return the public card of a date poll.

    `status` is the open poll, the night that it resulted in, or None if it ended without one.
    """
    if status is None:
        return Card("This date poll ended without a night.", colour=GREY)
    if isinstance(status, Night):
        return Card(f"The date is found: {formatters.format_night_with_time(status)}.", colour=GREY)
    night_id = status.night.id
    return Card(
        _format_heading(status.night),
        *(
            _build_time_section(
                time,
                person_ids,
                build_button("I can", SetAvailability(night_id, time.start), ButtonStyle.primary),
            )
            for time, person_ids in status.availability.items()
        ),
        f"Tick every time that you can make. {_describe_deadline(status)}",
        build_row(build_button("Manage", ManageDatePoll(night_id))),
    )


def build_availability_card(poll: DatePoll, person_id: int) -> Card:
    def build_availability_button(time: ParsedTime) -> Component:
        if person_id in poll.availability[time]:
            clear_action = SetAvailability(poll.night.id, time.start, is_available=False)
            return build_button("✓ I can", clear_action, ButtonStyle.success)
        return build_button("I can", SetAvailability(poll.night.id, time.start))

    return Card(
        "### Your times are saved",
        *(
            ui.Section(format_timestamp(time.start), accessory=build_availability_button(time))
            for time in poll.availability
        ),
        format_subtext(
            "If one of yours is chosen, you are down as coming. Tap a tick to take it back."
        ),
    )


def build_date_poll_controls_card(poll: DatePoll) -> Card:
    night_id = poll.night.id
    return Card(
        join_lines(
            "### Settle the date now?",
            f"Otherwise I do so {format_relative_time(poll.closes_at or 0)}.",
        ),
        *(
            _build_time_section(
                time, person_ids, build_button("Choose", ChooseDate(night_id, time.start))
            )
            for time, person_ids in poll.availability.items()
        ),
        build_row(build_button("Cancel the poll", CancelDatePoll(night_id), ButtonStyle.danger)),
    )


def build_cancel_confirmation(poll: DatePoll) -> Card:
    consequences = f"**{format_night_title(poll.night)}** is not planned, and the ticks are lost."
    action = CancelDatePoll(poll.night.id)
    return build_confirmation_card(action, "Cancel this date poll?", consequences, "Yes, cancel it")


def _format_heading(night: Night) -> str:
    film = f"**Film:** {format_film_title(night.film)}" if night.film else None
    return join_lines(f"## {format_night_title(night)}: when?", format_theme_line(night), film)


def _build_time_section(time: ParsedTime, person_ids: list[int], accessory: Component) -> Part:
    availability_text = (
        f"{format_people_count(len(person_ids))}: {format_mentions(person_ids, MAX_LISTED_MEMBERS)}"
        if person_ids
        else "Nobody yet"
    )
    text = join_lines(
        f"**{format_timestamp(time.start)}**",
        format_subtext(formatters.format_recurrence(time.repeat)),
        format_subtext(availability_text),
    )
    return ui.Section(text, accessory=accessory)


def _describe_deadline(poll: DatePoll) -> str:
    return (
        f"This closes {format_relative_time(poll.closes_at or 0)}, "
        "and the time with the most ticks wins."
    )
