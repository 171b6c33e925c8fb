"""A poll's result card, with the scores and an explanation of the win or tie-break."""

from discord import ButtonStyle

from bot.actions.nights import OfferFilms
from bot.actions.polls import OpenPlanForm
from bot.views import formatters
from bot.views.card import GREY, Card, build_button, build_row
from bot.views.charts import Bar, Chart, Panel, render_chart
from bot.views.formatters import format_mention, format_people_count
from bot.views.polls.polls import describe_no_winner, describe_removed_films, format_poll_score
from bot.views.text import (
    format_count,
    format_film_title,
    format_subtext,
    join_lines,
    join_with_and,
    join_with_dots,
)
from core.models.nights import BEFORE_FILM_END_STATES, Night
from core.models.polls import Poll
from core.services.polls.polls import PollStatus
from core.voting.outcome import Outcome, TieBreakRule
from core.voting.tally import VotingMethod


async def build_result_card(poll_status: PollStatus, with_chart: bool = True) -> Card:
    poll, night = poll_status.poll, poll_status.night
    outcome, winner = poll.outcome, poll.winner
    subtitle = (
        formatters.format_night_with_time(night) if night else formatters.format_poll_title(poll)
    )
    if not outcome or not winner:
        return _build_no_winner_card(poll, subtitle, night)
    ranking = sorted(
        outcome.scores, key=lambda slot: (slot != outcome.winner, -outcome.scores[slot])
    )
    scores = {slot: format_poll_score(poll, outcome.scores[slot]) for slot in ranking}
    table = join_lines(
        *(
            f"{format_film_title(poll.active_entries[slot].film)} · {score_text}"
            for slot, score_text in scores.items()
        )
    )
    bar_chart = (
        await render_chart([_build_score_panel(poll, outcome, ranking)]) if with_chart else Chart()
    )
    return Card(
        join_lines(f"## {format_film_title(winner.film)} wins", format_subtext(subtitle)),
        _describe_tie(poll, outcome) if outcome.rule else _describe_outright_win(poll, outcome),
        *(bar_chart.parts or [table]),
        format_subtext(describe_removed_films(poll)),
        format_subtext(
            join_with_dots(
                f"{formatters.VOTING_LABELS[poll.rules.voting]} "
                f"vote of {format_people_count(outcome.voters)}",
                f"nominated by {format_mention(winner.nominator_id)}"
                if winner.nominator_id
                else None,
            )
        ),
        None
        if night
        else build_row(build_button("Plan a night for it", OpenPlanForm(winner.film.id))),
        files=bar_chart.files,
    )


def _build_no_winner_card(poll: Poll, subtitle: str, night: Night | None) -> Card:
    backlog_note = " The nominations stay in the backlog." if poll.ballot else ""
    parts = (
        join_lines("## No winner", format_subtext(subtitle)),
        join_lines(
            f"{describe_no_winner(poll)}.{backlog_note}",
            format_subtext(describe_removed_films(poll)),
        ),
    )
    if not night or night.film or night.state not in BEFORE_FILM_END_STATES:
        return Card(*parts, colour=GREY)
    organiser_id = night.organiser_id
    return Card(
        *parts,
        f"{format_mention(organiser_id) if organiser_id else 'An organiser'} "
        "can still pick the night's film.",
        build_row(build_button("Pick the film", OfferFilms(night.id), ButtonStyle.primary)),
        ping=[organiser_id] if organiser_id else [],
        colour=GREY,
    )


def _build_score_panel(poll: Poll, outcome: Outcome, ranking: list[int]) -> Panel:
    scores = outcome.scores
    bars = [
        Bar(
            poll.active_entries[slot].film.label,
            scores[slot],
            f"{scores[slot]:,}",
            slot == outcome.winner,
        )
        for slot in ranking
    ]
    if poll.rules.voting is VotingMethod.RANKED:
        return Panel("Films beaten", bars, max(len(bars) - 1, 1))
    return Panel("Votes", bars, outcome.voters)


def _describe_outright_win(poll: Poll, outcome: Outcome) -> str:
    if (closest_matchup := outcome.closest) is None:
        return f"It got the most votes: {max(outcome.scores.values()):,} of {outcome.voters:,}."
    rival_title, margin = (
        format_film_title(poll.active_entries[closest_matchup.rival].film),
        f"{closest_matchup.won:,} to {closest_matchup.lost:,}",
    )
    if closest_matchup.won > closest_matchup.lost:
        return f"It beat every other film head to head. The closest was {rival_title}, at {margin}."
    return (
        f"No film beat all the others head to head: against {rival_title} it went {margin}. "
        "It has the strongest chain of wins (the Schulze method)."
    )


def _describe_tie(poll: Poll, outcome: Outcome) -> str:
    films = join_with_and(
        [format_film_title(poll.active_entries[slot].film, 60) for slot in outcome.tied]
    )
    tie_text = f"got {format_count(max(outcome.scores.values()), 'vote')} each"
    if poll.rules.voting is VotingMethod.RANKED:
        tie_text = "came out level in the rankings"
    return f"**A tie:** {films} {tie_text}. {_describe_tie_rule(poll, outcome.rule)}"


def _describe_tie_rule(poll: Poll, rule: TieBreakRule | None) -> str:
    if rule is TieBreakRule.MAX_WAIT:
        return "It went to the nominator who has waited longest for a win."
    if rule is TieBreakRule.ONLY_NOMINATION:
        return "Ties go to the nominator who has waited longest for a win; only one was nominated."
    nominator_id = poll.winner and poll.winner.nominator_id
    wait_text = (
        "The nominators have waited equally long for a win"
        if nominator_id
        else "None was nominated"
    )
    if rule is TieBreakRule.PREDICTION:
        kind = "nomination" if nominator_id else "film"
        return f"{wait_text}, so it went to the {kind} with the group's highest prediction."
    return f"{wait_text} and the predictions are level, so it went to the first on the ballot."
