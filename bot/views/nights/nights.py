"""A night's public messages: its card, turn prompt, reminder, change notices and event text."""

from discord import ButtonStyle

from bot.actions.nights import ManageNight, OfferFilms, PassTurn, SetRsvp
from bot.actions.polls import OpenBallot
from bot.actions.ratings import OpenRateForm
from bot.views import formatters
from bot.views.card import GREY, Card, Part, build_button, build_row
from bot.views.filters import describe_theme
from bot.views.formatters import (
    format_mention,
    format_mentions,
    format_night_title,
    format_relative_time,
    format_timestamp,
)
from bot.views.text import (
    format_film_label,
    format_film_title,
    format_subtext,
    join_lines,
    join_with_dots,
    truncate_text,
)
from core.models.nights import (
    ABORTED_STATES,
    BEFORE_FILM_END_STATES,
    UNFINISHED_STATES,
    UPCOMING_STATES,
    Night,
    NightState,
    NightTransition,
    Rsvp,
)
from core.models.polls import PollState
from core.services.nights.nights import NightDetails

MAX_PINGS = 100
"""Discord's maximum number of users that one message can notify."""

RSVP_LABELS = {Rsvp.YES: "Coming", Rsvp.MAYBE: "Maybe", Rsvp.NO: "Can't come"}
_STATE_DESCRIPTIONS = {
    NightState.SHOWING: "Showing now. Ratings stay sealed until the reveal.",
    NightState.RATING: "The film is over. Ratings stay sealed until the reveal.",
    NightState.OVER: "This night is over.",
    NightState.SKIPPED: "This night was skipped.",
    NightState.CANCELLED: "This night was cancelled.",
}
_SERIES_DESCRIPTIONS = {
    NightState.SKIPPED: "The later nights go on.",
    NightState.CANCELLED: "The series has ended: its later nights are cancelled too.",
}


def build_night_card(details: NightDetails) -> Card:
    night, answers = details.night, details.rsvps
    heading = join_lines(
        f"## {format_night_title(night)}",
        f"**{format_timestamp(night.starts_at)}**",
        format_subtext(
            join_with_dots(
                format_relative_time(night.starts_at) if night.state in UPCOMING_STATES else None,
                f"in {format_venue(night)}",
                formatters.format_recurrence(night.plan.recurrence),
            )
        ),
        format_theme_line(night),
    )
    film = f"### {format_film_title(night.film)}" if night.film else None
    if night.state not in UNFINISHED_STATES:
        return Card(heading, join_lines(film, _STATE_DESCRIPTIONS[night.state]), colour=GREY)
    rsvps = [
        f"**{RSVP_LABELS[answer]} ({len(person_ids):,}):** {format_mentions(person_ids)}"
        for answer, person_ids in answers.items()
        if person_ids
    ]
    attendee_ids = [person_id for person_id in answers[Rsvp.YES] if person_id != night.organiser_id]
    return Card(
        heading,
        join_lines(
            film or _describe_selection_status(details), _STATE_DESCRIPTIONS.get(night.state)
        ),
        join_lines(*rsvps) or "Who is coming?",
        *_build_button_rows(night),
        # At the first post, a yes RSVP can only come from a date poll, so notify those members.
        ping=attendee_ids[:MAX_PINGS],
    )


def format_theme_line(night: Night) -> str | None:
    plan = night.plan
    duration_text = None
    if plan.theme and plan.recurrence and (night_count := plan.theme.nights):
        duration_text = (
            "its last night" if night_count == 1 else f"this night and {night_count - 1} more"
        )
    return join_with_dots(describe_theme(plan.theme), duration_text) or None


def _build_button_rows(night: Night) -> list[Part]:
    manage_button = build_button("Manage", ManageNight(night.id))
    if night.state in UPCOMING_STATES:
        return [
            build_row(
                build_button("I'm coming", SetRsvp(night.id, Rsvp.YES), ButtonStyle.success),
                build_button("Maybe", SetRsvp(night.id, Rsvp.MAYBE)),
                build_button("Can't", SetRsvp(night.id, Rsvp.NO)),
                manage_button,
            )
        ]
    return [
        build_row(
            build_button("Rate it", OpenRateForm(night.film.id)) if night.film else None,
            build_button("I'm here", SetRsvp(night.id, Rsvp.YES))
            if night.can_transition(NightTransition.RSVP)
            else None,
            manage_button,
        )
    ]


def _describe_selection_status(details: NightDetails) -> str:
    night, poll = details.night, details.poll
    if night.state is NightState.PLANNED:
        event_text = "Someone gets to pick the film" if night.plan.take_turns else "The poll opens"
        return f"{event_text} {format_relative_time(details.opens_at)}."
    if poll and poll.is_open:
        return f"The poll for its film closes {format_relative_time(poll.closes_at)}."
    if night.picker_id and night.state is NightState.OPEN:
        return f"It is {format_mention(night.picker_id)}'s turn to pick the film."
    return "No film yet. The organiser can name one with `/night pick`."


def format_venue(night: Night) -> str:
    return f"<#{night.plan.venue_id or night.channel_id}>"


def build_rsvp_card(details: NightDetails, answer: Rsvp) -> Card:
    night, poll = details.night, details.poll
    prefixes = {
        Rsvp.YES: "You are coming to",
        Rsvp.MAYBE: "You may come to",
        Rsvp.NO: "You are not coming to",
    }
    text = (
        f"{prefixes[answer]} **{format_night_title(night)}** "
        f"on {format_timestamp(night.starts_at)}."
    )
    if not poll or not poll.is_open:
        return Card(text)
    if answer is Rsvp.YES:
        return Card(
            text,
            build_row(build_button("Vote for the film", OpenBallot(poll.id), ButtonStyle.primary)),
        )
    attendance_note = "A vote for its film counts only while you are coming."
    return Card(text, format_subtext(attendance_note if poll.rules.only_coming else None))


def build_turn_card(details: NightDetails) -> Card:
    night = details.night
    subtitle = format_subtext(formatters.format_night_with_time(night))
    if night.state in ABORTED_STATES:
        return Card(_STATE_DESCRIPTIONS[night.state], subtitle, colour=GREY)
    if night.film:
        picker_suffix = f" for {format_mention(night.picker_id)}'s turn" if night.picker_id else ""
        return Card(f"The film{picker_suffix} is **{format_film_title(night.film)}**.", subtitle)
    fallback = f"I will choose {format_relative_time(details.closes_at)}"
    poll = details.poll
    if night.state is NightState.PLANNED or (poll and poll.state is not PollState.CANCELLED):
        return Card(
            "The night was put off, and its film will be chosen anew.", subtitle, colour=GREY
        )
    if poll:
        organiser_id = night.organiser_id
        return Card(
            "The poll was cancelled. "
            f"{format_mention(organiser_id) if organiser_id else 'An organiser'} "
            f"can pick the night's film. Otherwise {fallback}.",
            subtitle,
            build_row(build_button("Pick the film", OfferFilms(night.id), ButtonStyle.primary)),
            ping=[organiser_id] if organiser_id else [],
        )
    if not night.picker_id:
        return Card(
            f"The next to say that they are coming picks the film, or {fallback}.", subtitle
        )
    return Card(
        f"{format_mention(night.picker_id)}, "
        f"it is your turn to pick the film. Otherwise {fallback}.",
        subtitle,
        build_row(
            build_button("Pick a film", OfferFilms(night.id), ButtonStyle.primary),
            build_button("Pass", PassTurn(night.id, night.picker_id)),
        ),
        ping=[night.picker_id],
    )


def build_reminder_card(details: NightDetails, now: int) -> Card | None:
    """Return the reminder, or None if the night has ended, was aborted or has no attendees."""
    night, attendee_ids = details.night, details.rsvps[Rsvp.YES]
    if night.state not in BEFORE_FILM_END_STATES or night.ends_at <= now or not attendee_ids:
        return None
    verb = "starts" if now < night.starts_at else "started"
    return Card(
        join_lines(
            f"### {format_night_title(night)} {verb} at <t:{night.starts_at}:t>",
            f"**{format_film_title(night.film)}**, in {format_venue(night)}"
            if night.film
            else f"In {format_venue(night)}",
            format_subtext(format_relative_time(night.starts_at)),
        ),
        format_mentions(attendee_ids, MAX_PINGS),
        ping=attendee_ids[:MAX_PINGS],
    )


def build_schedule_change_card(details: NightDetails) -> Card:
    """Return the notice that a night was moved, skipped or cancelled."""
    night = details.night
    if night.state in ABORTED_STATES:
        text = join_lines(
            f"### {format_night_title(night)} is {night.state}",
            f"It was planned for {format_timestamp(night.starts_at)}.",
            f"**{format_film_title(night.film)}** goes back to the backlog."
            if night.film
            else None,
            _SERIES_DESCRIPTIONS[night.state] if night.plan.recurrence else None,
        )
    else:
        text = join_lines(
            f"### {format_night_title(night)} has moved",
            f"It is now **{format_timestamp(night.starts_at)}**.",
            f"It was {format_timestamp(night.previous_starts_at)}."
            if night.previous_starts_at
            else None,
        )
    return _build_attendee_card(details, text)


def build_film_change_card(details: NightDetails) -> Card | None:
    night = details.night
    if not night.film:
        return None
    heading = f"### The film is now {format_film_title(night.film)}"
    return _build_attendee_card(
        details, join_lines(heading, format_subtext(formatters.format_night_with_time(night)))
    )


def _build_attendee_card(details: NightDetails, text: str) -> Card:
    recipient_ids = details.rsvps[Rsvp.YES] + details.rsvps[Rsvp.MAYBE]
    return Card(text, format_mentions(recipient_ids, MAX_PINGS), ping=recipient_ids[:MAX_PINGS])


def format_event_name(night: Night) -> str:
    name = formatters.get_night_name(night)
    return (
        f"{truncate_text(name, 38)}: {format_film_label(night.film, 60)}"
        if night.film
        else truncate_text(name, 100)
    )


def format_event_description(night: Night) -> str:
    """Return the scheduled event's description. Its night id identifies the event after a crash."""
    return f"Say that you are coming in <#{night.channel_id}>. (Matinee night {night.id})"
