"""The outcome of a poll: the winner of a tally, and the tie-break rule that selected it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from core.voting.tally import Tally


class TieBreakRule(StrEnum):
    """The tie-break rules, in the order in which they are applied. The values are persisted."""

    ONLY_NOMINATION = "only nomination"
    MAX_WAIT = "longest wait"
    PREDICTION = "prediction"
    BALLOT_ORDER = "ballot order"


class NominatorWait(NamedTuple):
    """The sort key for how long a nominator has waited for a win.

    The longest wait sorts first, and anyone who has never won sorts before everyone who has.
    """

    has_won: bool
    since: int
    """The Unix time of the last win or, without one, of the first nomination."""


class PairwiseResult(NamedTuple):
    """The numbers of voters who ranked the winner above (`won`) and below (`lost`) `rival`."""

    rival: int
    won: int
    lost: int


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of a poll. `winner` is None if nobody voted. The field names are persisted."""

    voters: int
    scores: dict[int, int]
    winner: int | None
    tied: list[int]
    """The tied leaders. Without a tie, this is empty and `rule` is None."""
    rule: TieBreakRule | None
    closest: PairwiseResult | None
    """In a ranked poll, the winner's pairwise result with the smallest margin."""


def determine_outcome(
    tally: Tally, waits: Mapping[int, NominatorWait], predictions: Mapping[int, float]
) -> Outcome:
    """Select the winner among `tally.leaders`, breaking a tie by each `TieBreakRule` in turn.

    Args:
        tally: The counted votes.
        waits: The nominator's wait by film id, for nominated films only.
        predictions: The group's predicted stars by film id, for every film on the ballot.
    """
    leaders = tally.leaders
    if not leaders:
        return Outcome(tally.voter_count, tally.scores, None, [], None, None)
    winner, rule = _resolve_tie(leaders, waits, predictions) if leaders[1:] else (leaders[0], None)
    pairwise_results = [
        PairwiseResult(rival, vote_count, tally.pairwise_counts[rival, winner])
        for (film, rival), vote_count in tally.pairwise_counts.items()
        if film == winner != rival
    ]
    closest_result = min(
        pairwise_results, key=lambda result: result.won - result.lost, default=None
    )
    return Outcome(
        tally.voter_count, tally.scores, winner, leaders if rule else [], rule, closest_result
    )


def _resolve_tie(
    tied_films: list[int], waits: Mapping[int, NominatorWait], predictions: Mapping[int, float]
) -> tuple[int, TieBreakRule]:
    if nominated_films := [film for film in tied_films if film in waits]:
        if len(nominated_films) == 1:
            return nominated_films[0], TieBreakRule.ONLY_NOMINATION
        top_priority_wait = min(waits[film] for film in nominated_films)
        tied_films = [film for film in nominated_films if waits[film] == top_priority_wait]
        if len(tied_films) == 1:
            return tied_films[0], TieBreakRule.MAX_WAIT
    max_prediction = max(predictions[film] for film in tied_films)
    tied_films = [film for film in tied_films if predictions[film] == max_prediction]
    rule = TieBreakRule.PREDICTION if len(tied_films) == 1 else TieBreakRule.BALLOT_ORDER
    return tied_films[0], rule
