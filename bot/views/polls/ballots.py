"""Ephemeral ballot cards: the creator's draft preview and each voter's ballot."""

from discord import ButtonStyle, ui

from bot.actions.polls import (
    DropFilm,
    OpenAddForm,
    OpenPoll,
    SubmitAddForm,
    SwapFilm,
    Unvote,
    Vote,
)
from bot.views import formatters
from bot.views.card import Card, Form, Part, build_button, build_menu, build_notice_card, build_row
from bot.views.filters import describe_theme
from bot.views.polls.polls import EMPTY_BALLOT_TEXT, describe_entry_origin, describe_removed_films
from bot.views.text import (
    format_film_facts,
    format_film_label,
    format_film_title,
    format_prediction,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.models.polls import Poll
from core.services.polls.ballots import MAX_FILMS, BallotPreview
from core.services.polls.votes import VoterBallot
from core.voting.tally import VotingMethod

MAX_BUTTON_TITLE_LENGTH = 32
"""Phones truncate longer labels, so a longer title is also shown in full above its button."""
WRONG_FILM_HINT = "Wrong film? Remove it, then choose the right one with `/poll add`."


def build_film_added_card(draft: BallotPreview, film_id: int) -> Card:
    """Return the preview with the draft's start time, to show which draft received the film."""
    film = next(
        entry.film for entry in draft.poll.active_entries.values() if entry.film.id == film_id
    )
    start_text = formatters.format_relative_time(draft.started_at)
    return build_ballot_preview_card(
        draft, f"Added **{format_film_title(film)}** to this draft, which you started {start_text}."
    )


def build_ballot_preview_card(
    draft: BallotPreview, status_text: str | None = None, hint: str | None = None
) -> Card:
    poll, rules = draft.poll, draft.poll.rules
    film_lines = [
        join_lines(
            f"**{format_film_title(entry.film, 70)}** · {format_prediction(pick.display_average)}",
            format_subtext(format_film_facts(entry.film, pick.facts)),
            format_subtext(describe_entry_origin(entry)),
        )
        for entry, pick in zip(poll.ballot.values(), draft.picks, strict=True)
    ]
    settings = join_with_dots(
        formatters.VOTING_LABELS[rules.voting],
        formatters.format_duration(rules.length),
        "hidden counts" if rules.hidden_counts else "live counts",
        f"in <#{poll.channel_id}>",
    )
    slot_options = {str(slot): format_film_label(entry.film) for slot, entry in poll.ballot.items()}
    return Card(
        status_text,
        join_lines(
            f"## {formatters.format_poll_title(poll)}",
            describe_theme(rules.theme),
            format_subtext(f"Not open yet · {settings}"),
            format_subtext("Stars are the club's predicted average" if film_lines else None),
        ),
        join_lines(*film_lines)
        or ("No film fits. Add some, or try fewer filters." if rules.theme else None),
        join_lines(format_subtext(describe_removed_films(poll)), format_subtext(hint)),
        build_menu("Swap a film…", SwapFilm(poll.id), slot_options),
        build_menu("Remove a film…", DropFilm(poll.id), slot_options),
        build_row(
            build_button(
                "Open the poll", OpenPoll(poll.id), ButtonStyle.success, enabled=len(film_lines) > 1
            ),
            build_button("Add a film", OpenAddForm(poll.id), enabled=len(film_lines) < MAX_FILMS),
        ),
    )


def build_poll_opened_card(poll: Poll) -> Card:
    return build_notice_card(
        join_lines(f"The poll is open in <#{poll.channel_id}>.", describe_removed_films(poll))
    )


def build_add_to_ballot_form(poll_id: int) -> Form:
    field = ui.TextInput[Form](custom_id="film", max_length=300, placeholder="Alien (1979)")
    return Form(
        "Add a film to the ballot",
        SubmitAddForm(poll_id),
        ui.Label(text="Title or link", component=field),
    )


def build_own_ballot_card(voter_ballot: VoterBallot) -> Card:
    poll = voter_ballot.poll
    if not poll.ballot:
        return build_notice_card(join_lines(EMPTY_BALLOT_TEXT, describe_removed_films(poll)))
    film_parts = [part for slot in poll.ballot for part in _build_vote_parts(voter_ballot, slot)]
    state_text = (
        "**Your vote is saved.** You can change it" if voter_ballot.chosen_slots else "You can vote"
    )
    return Card(
        join_lines(
            "### Your ballot",
            formatters.VOTING_INSTRUCTIONS[poll.rules.voting],
            format_subtext("Stars are my predictions for you"),
        ),
        *film_parts,
        f"{state_text} until the poll closes {formatters.format_relative_time(poll.closes_at)}.",
        build_row(build_button("Withdraw my vote", Unvote(poll.id)))
        if voter_ballot.chosen_slots
        else None,
    )


def _build_vote_parts(voter_ballot: VoterBallot, slot: int) -> list[Part]:
    """Return the button for `slot`, preceded by the full title if the label truncates it.

    The button either votes or unvotes and never toggles, so a double click is idempotent.
    """
    poll, own_stars = voter_ballot.poll, voter_ballot.own_stars[slot]
    film = poll.active_entries[slot].film
    name = format_film_label(film, MAX_BUTTON_TITLE_LENGTH)
    text = join_with_dots(
        name,
        f"you gave {own_stars:g}★"
        if own_stars
        else format_prediction(voter_ballot.predicted_stars[slot]),
    )
    vote_button = build_button(text, Vote(poll.id, slot))
    if slot in voter_ballot.chosen_slots:
        prefix = (
            f"{voter_ballot.chosen_slots.index(slot) + 1}."
            if poll.rules.voting is VotingMethod.RANKED
            else "✓"
        )
        vote_button = build_button(f"{prefix} {text}", Unvote(poll.id, slot), ButtonStyle.success)
    return [
        None if name == film.label else format_subtext(format_film_title(film)),
        build_row(vote_button),
    ]
