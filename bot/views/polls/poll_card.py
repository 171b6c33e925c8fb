"""A poll's public card, with details of each film fitted to Discord's text length limit."""

from collections.abc import Mapping
from dataclasses import replace

from discord import ButtonStyle

from bot.actions.polls import ManagePoll, OpenBallot, ShowPoll
from bot.views import formatters
from bot.views.card import GREY, Card, Part, build_button, build_row
from bot.views.catalogue.external_links import attach_poster, attach_tmdb_logo, build_film_urls
from bot.views.filters import describe_theme
from bot.views.formatters import format_people_count, format_poll_title, format_relative_time
from bot.views.polls.polls import (
    EMPTY_BALLOT_TEXT,
    describe_entry_origin,
    describe_poll_status,
    describe_removed_films,
    format_poll_score,
)
from bot.views.text import (
    count_utf16_units,
    escape_markdown,
    escape_note,
    format_film_facts,
    format_film_title,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.services.polls.polls import BallotFilmInfo, PollStatus
from core.voting.tally import VotingMethod

MAX_TEXT_LENGTH = 3900
"""Discord allows 4,000 characters per card. The remainder is reserved for a role mention."""
MIN_PITCH_LENGTH = 40
MAX_LINK_LENGTH = 120

_VOTING_PROMPTS = {
    VotingMethod.APPROVAL: "Vote for as many as you like.",
    VotingMethod.SINGLE: "Vote for one.",
    VotingMethod.RANKED: "Rank as many as you like.",
}


def build_poll_card(poll_status: PollStatus, info_by_slot: Mapping[int, BallotFilmInfo]) -> Card:
    poll, night = poll_status.poll, poll_status.night
    heading = join_lines(
        f"## {format_poll_title(poll)}",
        describe_theme(poll.rules.theme),
        format_subtext(formatters.format_night_with_time(night)) if night else None,
    )
    if not poll.is_open:
        return Card(
            heading,
            describe_poll_status(poll),
            format_subtext(
                join_with_dots(*(format_film_title(entry.film) for entry in poll.ballot.values()))
            ),
            build_row(build_button("Result", ShowPoll(poll.id))) if poll.outcome else None,
            colour=GREY,
        )
    tmdb_details = [film_info.details for film_info in info_by_slot.values() if film_info.details]
    attribution = max((details.credits for details in tmdb_details), key=len, default=None)
    footer = join_lines(_format_footer(poll_status), format_subtext(attribution))
    max_length = MAX_TEXT_LENGTH - count_utf16_units(heading) - count_utf16_units(footer)
    return Card(
        heading,
        *_build_film_parts(poll_status, info_by_slot, max_length),
        attach_tmdb_logo(footer) if attribution else footer,
        build_row(
            build_button(
                "Vote", OpenBallot(poll.id), ButtonStyle.primary, enabled=bool(poll.ballot)
            ),
            build_button("Manage", ManagePoll(poll.id)),
        ),
    )


def _format_footer(poll_status: PollStatus) -> str:
    poll = poll_status.poll
    prompt = _VOTING_PROMPTS[poll.rules.voting] if poll.ballot else EMPTY_BALLOT_TEXT
    no_votes_text = (
        "No votes yet for the films that are left" if poll.removed_entries else "No votes yet"
    )
    return join_lines(
        format_subtext(describe_removed_films(poll)),
        f"{prompt} Closes {format_relative_time(poll.closes_at)}.",
        format_subtext(
            join_with_dots(
                f"{format_people_count(poll_status.voter_count)} voted"
                if poll_status.voter_count
                else no_votes_text,
                "counts are hidden until the end" if poll.rules.hidden_counts else None,
                "only for those who are coming" if poll.rules.only_coming else None,
                "votes are secret",
            )
        ),
    )


def _build_film_parts(
    poll_status: PollStatus, info_by_slot: Mapping[int, BallotFilmInfo], max_length: int
) -> list[Part]:
    """Return one part per film, using at most `max_length` UTF-16 code units in total.

    Entries are formatted from shortest to longest, each with an equal share of the remaining
    length, so that the longer entries get what the shorter ones do not use.
    """
    texts: dict[int, str] = {}
    slots_by_length = sorted(
        info_by_slot,
        key=lambda slot: count_utf16_units(
            _format_ballot_entry(poll_status, slot, info_by_slot[slot], max_length)
        ),
    )
    for index, slot in enumerate(slots_by_length):
        texts[slot] = _format_ballot_entry(
            poll_status, slot, info_by_slot[slot], max_length // (len(slots_by_length) - index)
        )
        max_length -= count_utf16_units(texts[slot])
    # A refill appends films regardless of their watchlist count, so sort by that count here.
    ordered_slots = sorted(
        info_by_slot, key=lambda slot: -max(poll_status.poll.entries[slot].wanted, 1)
    )
    return [attach_poster(texts[slot], info_by_slot[slot].details) for slot in ordered_slots]


def _format_ballot_entry(
    poll_status: PollStatus, slot: int, film_info: BallotFilmInfo, max_length: int
) -> str:
    """Format one film within `max_length`: truncate the pitch first, then drop trailing lines."""
    entry, (facts, details) = poll_status.poll.entries[slot], film_info
    score = poll_status.scores[slot] if poll_status.scores and poll_status.voter_count else None
    tally = None if score is None else format_poll_score(poll_status.poll, score)
    if details and not facts.minutes:
        facts = replace(facts, minutes=details.runtime)
    url = build_film_urls(entry.film)["Letterboxd"]
    providers = escape_markdown(", ".join(details.providers[:3]), 50) if details else None
    text_lines = [
        join_with_dots(f"**{format_film_title(entry.film, 70)}**", tally),
        format_subtext(format_film_facts(entry.film, facts)),
        format_subtext(
            join_with_dots(
                describe_entry_origin(entry),
                f"[Letterboxd]({url})" if len(url) <= MAX_LINK_LENGTH else None,
            )
        ),
        format_subtext(providers and f"Streaming on {providers}"),
    ]
    while count_utf16_units(join_lines(*text_lines)) > max_length and len(text_lines) > 1:
        text_lines.pop()
    remaining_length = max_length - count_utf16_units(join_lines(*text_lines, "> ||"))
    has_pitch = entry.pitch and remaining_length >= MIN_PITCH_LENGTH
    return join_lines(
        *text_lines, f"> {escape_note(entry.pitch or '', remaining_length)}" if has_pitch else None
    )
