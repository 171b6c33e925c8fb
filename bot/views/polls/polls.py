"""Poll status text, the poll list, and an organiser's controls and confirmations."""

from discord import ButtonStyle

from bot.actions.polls import CancelPoll, ChoosePoll, ClosePoll, ExtendPoll, ListPolls
from bot.views import formatters
from bot.views.card import (
    Card,
    build_button,
    build_menu,
    build_page_buttons,
    build_row,
    format_page_position,
)
from bot.views.confirmation import build_confirmation_card
from bot.views.formatters import (
    format_mention,
    format_people_count,
    format_poll_title,
    format_relative_time,
    format_timestamp,
)
from bot.views.text import (
    format_count,
    format_film_title,
    format_subtext,
    join_lines,
    join_with_dots,
    truncate_text,
)
from core.durations import DAY, HOUR, MINUTE, WEEK
from core.models.paging import Page
from core.models.polls import BallotEntry, Poll, PollState, RemovalReason
from core.services.polls.polls import PollStatus
from core.voting.tally import VotingMethod

EXTENSION_SECONDS = (15 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK)
EMPTY_BALLOT_TEXT = "No film is left on the ballot."
_REMOVAL_PHRASES = {
    RemovalReason.WITHDRAWN: "was withdrawn",
    RemovalReason.CHOSEN: "was chosen elsewhere",
}


def format_poll_score(poll: Poll, score: int) -> str:
    if poll.rules.voting is VotingMethod.RANKED:
        return f"beats {score} of {len(poll.ballot) - 1}"
    return format_count(score, "vote")


def describe_entry_origin(entry: BallotEntry) -> str | None:
    watchlist_text = f"On {format_count(entry.wanted, 'watchlist')}" if entry.wanted else None
    if entry.nominator_id:
        return join_with_dots(f"From {format_mention(entry.nominator_id)}", watchlist_text)
    return watchlist_text or ("Group pick" if entry.suggested else None)


def describe_removed_films(poll: Poll) -> str:
    return " ".join(
        f"{format_film_title(entry.film, 60)} {_REMOVAL_PHRASES[entry.struck]}."
        for entry in poll.removed_entries.values()
        if entry.struck
    )


def describe_no_winner(poll: Poll) -> str:
    if not poll.ballot:
        return "No film was left on the ballot"
    return "Nobody voted for the films that were left" if poll.removed_entries else "Nobody voted"


def describe_poll_status(poll: Poll) -> str:
    if poll.is_open:
        return f"Open. Closes {format_relative_time(poll.closes_at)}."
    if poll.state is PollState.CANCELLED:
        return "This poll was cancelled."
    if poll.winner:
        return f"Closed. **{format_film_title(poll.winner.film)}** won."
    return f"Closed. {describe_no_winner(poll)}, so there is no winner."


def build_poll_controls_card(poll: Poll, status_text: str | None = None) -> Card:
    return Card(
        status_text,
        join_lines(f"### {format_poll_title(poll)}", f"Closes {format_timestamp(poll.closes_at)}."),
        build_menu(
            "Extend by…",
            ExtendPoll(poll.id),
            {str(seconds): formatters.format_duration(seconds) for seconds in EXTENSION_SECONDS},
        ),
        build_row(
            build_button("Close now", ClosePoll(poll.id), ButtonStyle.primary),
            build_button("Cancel poll", CancelPoll(poll.id), ButtonStyle.danger),
        ),
    )


def build_close_confirmation(poll_status: PollStatus) -> Card:
    poll = poll_status.poll
    return build_confirmation_card(
        ClosePoll(poll.id),
        "Close this poll now?",
        join_lines(
            _describe_turnout(poll_status),
            f"It would have closed {format_relative_time(poll.closes_at)}. "
            "It cannot be opened again.",
        ),
        "Yes, close it",
    )


def build_cancel_confirmation(poll_status: PollStatus) -> Card:
    return build_confirmation_card(
        CancelPoll(poll_status.poll.id),
        "Cancel this poll?",
        join_lines(
            _describe_turnout(poll_status),
            "Its votes are lost and no film wins. Its nominations stay in the backlog.",
            "The night goes on: its planner can pick the film, or else I pick one."
            if poll_status.night
            else None,
        ),
        "Yes, cancel it",
    )


def _describe_turnout(poll_status: PollStatus) -> str:
    poll, night = poll_status.poll, poll_status.night
    subject = formatters.format_night_with_time(night) if night else format_poll_title(poll)
    return join_with_dots(
        f"**#{poll.id}** {subject}", f"{format_people_count(poll_status.voter_count)} voted"
    )


def format_poll_label(poll: Poll) -> str:
    """Return a plain-text menu label: the id, the state, and the question or else the films."""
    films = ", ".join(entry.film.label for entry in poll.ballot.values())
    return truncate_text(f"#{poll.id} ({poll.state}) {poll.rules.question or films}", 100)


def build_poll_list_card(page: Page[Poll]) -> Card:
    if not page.items:
        return Card("This club has had no polls yet. Start one with `/poll create`.")
    return Card(
        "## Polls",
        *(
            join_lines(f"**#{poll.id} {format_poll_title(poll)}**", describe_poll_status(poll))
            for poll in page.items
        ),
        format_subtext(format_page_position(page.position)),
        build_menu(
            "Look at a poll…",
            ChoosePoll(),
            {str(poll.id): format_poll_label(poll) for poll in page.items},
        ),
        build_row(*build_page_buttons(ListPolls(), page.position)),
    )
