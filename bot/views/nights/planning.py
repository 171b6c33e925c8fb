"""An organiser's views of nights: the plan preview, edit summary, controls and night list."""

from dataclasses import replace
from itertools import islice

from discord import ButtonStyle, ui

from bot.actions.base import Action
from bot.actions.nights import (
    CancelNight,
    ChooseNight,
    ChooseOfferedFilm,
    ConfirmNight,
    OfferFilms,
    OpenMoveForm,
    PreviewNight,
    Reveal,
    ShowNight,
    SkipNight,
)
from bot.views import formatters
from bot.views.card import (
    MAX_CHOICES,
    Card,
    Form,
    build_button,
    build_menu,
    build_notice_card,
    build_row,
)
from bot.views.formatters import (
    format_date,
    format_local_time,
    format_night_title,
    format_relative_time,
    format_timestamp,
)
from bot.views.nights.nights import format_theme_line, format_venue
from bot.views.text import (
    escape_markdown,
    format_film_label,
    format_film_title,
    format_subtext,
    join_lines,
    join_with_and,
    join_with_dots,
    truncate_text,
)
from core.catalogue.film import Film
from core.models.date_polls import DatePoll
from core.models.nights import Night, NightState, NightTransition
from core.services.nights.nights import UNDATED_NIGHT_MESSAGE, NightDetails
from core.services.polls.candidates import get_theme_filters
from core.services.scheduling import iter_later_starts
from core.time_parser.zones import format_zone_name

MAX_TIME_TEXT_LENGTH = 160
MAX_LISTED_NIGHTS = 10


def build_series_choice_card(drafts: list[Night]) -> Card:
    recurrence_labels = [
        _format_sentence_case(formatters.format_recurrence(night.plan.recurrence) or "")
        for night in drafts
    ]
    choices = [*zip(recurrence_labels, drafts, strict=True)]
    return Card(
        "### Which do you mean?",
        *(
            f"**{recurrence_label}:** {format_date(night.starts_at)}, {format_later_dates(night)}"
            for recurrence_label, night in choices
        ),
        build_row(
            *(
                build_button(recurrence_label, PreviewNight(night.id))
                for recurrence_label, night in choices
            )
        ),
    )


def _format_sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def format_later_dates(night: Night) -> str:
    return ", ".join(map(format_date, islice(iter_later_starts(night, night.starts_at), 2))) + "…"


def build_night_choice_card(draft_id: int, nights: list[Night], *, has_date_polls: bool) -> Card:
    choices = [
        build_button(truncate_text(format_night_label(night), 80), ChooseNight(night.id, draft_id))
        for night in nights[:MAX_LISTED_NIGHTS]
    ]
    return Card(
        "### There are several nights. Which one?",
        join_lines(*map(format_night_summary, nights[:MAX_LISTED_NIGHTS])),
        *map(build_row, choices),
        format_subtext(
            "The option `night` offers the later ones" if nights[MAX_LISTED_NIGHTS:] else None
        ),
        format_subtext(UNDATED_NIGHT_MESSAGE if has_date_polls else None),
    )


def build_night_preview_card(details: NightDetails, now: int) -> Card:
    return Card(
        *_describe_plan(details, now),
        "Is that right? If not, give `/night plan` again.",
        build_row(build_button("Plan it", ConfirmNight(details.night.id), ButtonStyle.success)),
    )


def build_night_edited_card(details: NightDetails, now: int, *, saved: bool) -> Card:
    if not saved:
        return Card(
            *_describe_plan(details, now),
            format_subtext("To change these, give `/night edit` an option."),
        )
    if not (unapplied := _describe_unapplied(details)):
        return Card("**Saved.**", *_describe_plan(details, now))
    later_nights_text = "The later nights change. " if details.night.plan.recurrence else ""
    return Card(
        join_lines(*unapplied, f"{later_nights_text}Any other option is saved."),
        *_describe_plan(details, now),
    )


def _describe_unapplied(details: NightDetails) -> list[str]:
    """Return a line for each option of the plan that the poll or turn in progress ignores."""
    plan, poll = details.night.plan, details.poll
    if _is_turn_in_progress(details):
        return [] if plan.take_turns else ["**This night stays a member's pick:** it has begun."]
    if not poll or not poll.is_open:
        return []
    rules = poll.rules
    is_different_by_option = {
        "way of voting": plan.voting not in (None, rules.voting),
        "theme": get_theme_filters(plan) != get_theme_filters(rules),
        "use of watchlists": plan.from_watchlists != rules.from_watchlists,
    }
    unapplied_options = [
        name for name, is_different in is_different_by_option.items() if is_different
    ]
    texts = (
        [f"**This night's poll keeps its {join_with_and(unapplied_options)}:** it has votes."]
        if unapplied_options
        else []
    )
    return texts + ["**This night stays a poll:** it is open."] * plan.take_turns


def _is_turn_in_progress(details: NightDetails) -> bool:
    return details.night.state is NightState.OPEN and not details.night.film and not details.poll


def _describe_plan(details: NightDetails, now: int) -> tuple[str, str]:
    night, plan = details.night, details.night.plan
    film_text = (
        format_film_title(night.film) if night.film else _describe_film_selection(details, now)
    )
    return (
        join_lines(
            f"## {format_night_title(night)}",
            format_parsed_time(night.starts_at, plan.time_zone),
            format_theme_line(night),
        ),
        join_lines(
            f"**Where:** {format_venue(night)}",
            f"**Repeats:** {formatters.format_recurrence(plan.recurrence)}"
            if plan.recurrence
            else None,
            format_subtext(f"Then {format_later_dates(night)}" if plan.recurrence else None),
            f"**Film:** {film_text}",
            formatters.describe_timings(plan, night.starts_at - now),
        ),
    )


def format_parsed_time(start: int, time_zone: str) -> str:
    hint = "`/settings` changes the time zone" if time_zone == "UTC" else None
    return join_lines(
        f"**{format_local_time(start, time_zone)}** "
        f"({escape_markdown(format_zone_name(time_zone))})",
        format_subtext(f"<t:{start}:t> on your clock, {format_relative_time(start)}"),
        format_subtext(hint),
    )


def _describe_film_selection(details: NightDetails, now: int) -> str:
    start, plan = details.night.starts_at, details.night.plan
    if details.poll and details.poll.is_open:
        rules = details.poll.rules
        plan = replace(
            plan, take_turns=False, voting=rules.voting, from_watchlists=rules.from_watchlists
        )
    elif _is_turn_in_progress(details):
        plan = replace(plan, take_turns=True)
    poll_text = (
        f"a poll ({formatters.VOTING_LABELS[plan.voting].lower()})" if plan.voting else "a poll"
    )
    selection_method = "the next member's pick" if plan.take_turns else poll_text
    voters = " of those who are coming" if plan.only_coming and not plan.take_turns else ""
    voters += " (watchlists first)" * plan.from_watchlists
    opening = (
        "now" if details.opens_at <= now else formatters.format_duration(start - details.opens_at)
    )
    closing = formatters.format_duration(start - details.closes_at)
    return (
        f"{selection_method}{voters}, "
        f"from {opening} until {f'{closing} before ' if closing else ''}the start"
    )


def build_time_form(heading: str, action: Action) -> Form:
    text_input = ui.TextInput[Form](
        custom_id="when", max_length=MAX_TIME_TEXT_LENGTH, placeholder="friday 8pm"
    )
    return Form(heading, action, ui.Label(text="When?", component=text_input))


def build_night_controls_card(night: Night) -> Card:
    editable, movable = (
        night.can_transition(NightTransition.EDIT),
        night.can_transition(NightTransition.RESCHEDULE),
    )
    revealable = night.film and night.can_transition(NightTransition.REVEAL)
    return Card(
        format_night_summary(night),
        format_subtext(
            "`/night edit` changes its channel, poll, reminder or reveal" if editable else None
        ),
        build_row(
            build_button("Move", OpenMoveForm(night.id)) if movable else None,
            build_button("Reveal now", Reveal(night.id)) if revealable else None,
            build_button("Pick the film", OfferFilms(night.id)),
            build_button("Skip", SkipNight(night.id)) if night.is_series_head else None,
            build_button("Cancel night", CancelNight(night.id), ButtonStyle.danger),
        ),
    )


def format_night_summary(night: Night) -> str:
    film = format_film_title(night.film, 60) if night.film else "No film yet"
    stage = {NightState.SHOWING: "showing now", NightState.RATING: "being rated"}.get(night.state)
    return join_lines(
        f"**{format_night_title(night)}** · {format_timestamp(night.starts_at)}",
        format_subtext(
            join_with_dots(film, stage, formatters.format_recurrence(night.plan.recurrence))
        ),
    )


def build_film_picked_card(night: Night) -> Card:
    assert night.film
    return build_notice_card(
        f"The film is **{format_film_title(night.film)}**, "
        f"for {formatters.format_night_with_time(night)}."
    )


def build_film_suggestions_card(night: Night, films: list[Film]) -> Card:
    return Card(
        join_lines(
            f"### Pick the film for {format_night_title(night)}",
            "Choose a suggestion, or name any film with `/night pick`.",
            format_theme_line(night),
        ),
        build_menu(
            "Suggestions…",
            ChooseOfferedFilm(night.id),
            {str(film.id): format_film_label(film) for film in films},
        ),
    )


def format_night_label(night: Night) -> str:
    start = format_local_time(night.starts_at, night.plan.time_zone)
    return truncate_text(
        join_with_dots(start, night.film.label if night.film else night.plan.name), 100
    )


def build_night_list_card(nights: list[Night], date_polls: list[DatePoll]) -> Card:
    if not nights and not date_polls:
        return Card("No night is planned. Plan one with `/night plan`.")
    labels = {
        str(
            date_poll.night.id
        ): f"{truncate_text(formatters.get_night_name(date_poll.night), 80)}: when?"
        for date_poll in date_polls
    }
    labels |= {str(night.id): format_night_label(night) for night in nights}
    summaries = [*map(_format_date_poll_summary, date_polls), *map(format_night_summary, nights)]
    return Card(
        "## Coming up",
        join_lines(*summaries[:MAX_LISTED_NIGHTS]),
        format_subtext(
            f"And {len(summaries) - MAX_LISTED_NIGHTS} more"
            if summaries[MAX_LISTED_NIGHTS:]
            else None
        ),
        build_menu("Look at a night…", ShowNight(), dict(islice(labels.items(), MAX_CHOICES))),
    )


def _format_date_poll_summary(poll: DatePoll) -> str:
    return (
        f"**{format_night_title(poll.night)}** · "
        f"its date is settled {format_relative_time(poll.closes_at or 0)}"
    )
