"""Vote counting for approval, single-choice and ranked (Schulze) polls. Films are integer ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

Votes = Mapping[tuple[int, ...], int]
"""The number of voters per distinct tuple of choices. A ranked vote lists its favourite first."""

PairwiseCounts = dict[tuple[int, int], int]
"""For each pair of films (a, b), the number of voters who ranked a above b."""


class VotingMethod(StrEnum):
    APPROVAL = "approval"
    SINGLE = "single"
    RANKED = "ranked"


@dataclass(frozen=True, slots=True)
class Tally:
    voter_count: int
    scores: dict[int, int]
    """Each film's vote count or, in a ranked poll, the number of films that it beats."""
    leaders: list[int]
    """The winner or the tied winners, in ballot order. It is empty if nobody voted."""
    pairwise_counts: PairwiseCounts
    """Empty unless the poll is ranked."""


def tally_votes(voting_method: VotingMethod, films: Sequence[int], votes: Votes) -> Tally:
    """Count `votes` for the ballot `films`.

    Duplicate choices and choices that are not in `films` are ignored. A vote without any valid
    choice does not count towards `voter_count`.
    """
    valid_votes = [
        (choices, vote_count)
        for raw_choices, vote_count in votes.items()
        if (choices := [film for film in dict.fromkeys(raw_choices) if film in films])
    ]
    voter_count = sum(vote_count for _, vote_count in valid_votes)
    if voting_method is VotingMethod.RANKED:
        pairwise_counts = _count_pairwise_preferences(films, valid_votes)
        winning_pairs = _compute_schulze_relation(films, pairwise_counts)
        scores = {film: sum((film, other) in winning_pairs for other in films) for film in films}
        leaders = [
            film for film in films if not any((other, film) in winning_pairs for other in films)
        ]
    else:
        pairwise_counts = {}
        scores = {
            film: sum(count for choices, count in valid_votes if film in choices) for film in films
        }
        leaders = [film for film in films if scores[film] == max(scores.values())]
    return Tally(voter_count, scores, leaders if voter_count else [], pairwise_counts)


def _count_pairwise_preferences(
    films: Sequence[int], votes: list[tuple[list[int], int]]
) -> PairwiseCounts:
    """Count the preferences for each pair. Unranked films tie, below all ranked films."""
    pairwise_counts = dict.fromkeys(product(films, films), 0)
    for ranking, vote_count in votes:
        lower_ranked = set(films)
        for film in ranking:
            lower_ranked.remove(film)
            for other in lower_ranked:
                pairwise_counts[film, other] += vote_count
    return pairwise_counts


def _compute_schulze_relation(
    films: Sequence[int], pairwise_counts: PairwiseCounts
) -> set[tuple[int, int]]:
    """Return the pairs (a, b) where a beats b by the Schulze method.

    a beats b if the strongest path of pairwise wins from a to b is stronger than that from b to a.
    A path's strength is that of its weakest win. Wins are compared by most votes for, then by
    fewest votes against. The strongest paths are found by the Floyd-Warshall algorithm.
    """
    path_strengths = {
        (a, b): (pairwise_counts[a, b], -pairwise_counts[b, a])
        if pairwise_counts[a, b] > pairwise_counts[b, a]
        else (0, 0)
        for a, b in pairwise_counts
    }
    for via, a, b in product(films, repeat=3):
        path_strengths[a, b] = max(
            path_strengths[a, b], min(path_strengths[a, via], path_strengths[via, b])
        )
    return {(a, b) for a, b in pairwise_counts if path_strengths[a, b] > path_strengths[b, a]}
