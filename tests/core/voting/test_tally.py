from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from schulze_condorcet import schulze_evaluate

from core.voting.outcome import NominatorWait, PairwiseResult, TieBreakRule, determine_outcome
from core.voting.tally import VotingMethod, tally_votes


@st.composite
def generate_election(draw):
    films = list(range(draw(st.integers(2, 7))))
    vote = st.lists(st.sampled_from(films), unique=True, min_size=1).map(tuple)
    return films, draw(st.lists(vote, min_size=1, max_size=15))


@given(generate_election())
def test_approval_counts_each_person_once_for_each_film(election):
    films, votes = election
    result = tally_votes(VotingMethod.APPROVAL, films, Counter(votes))
    approval_counts = Counter(film for vote in votes for film in vote)
    assert result.voter_count == len(votes)
    assert result.scores == {film: approval_counts[film] for film in films}
    assert set(result.leaders) == {
        f for f in films if approval_counts[f] == max(approval_counts.values())
    }


@given(generate_election())
def test_every_method_agrees_where_each_names_one_film(election):
    films, votes = election
    first_choices = Counter(vote[:1] for vote in votes)
    assert sum(tally_votes(VotingMethod.SINGLE, films, first_choices).scores.values()) == len(votes)
    assert (
        len({tuple(tally_votes(voting, films, first_choices).leaders) for voting in VotingMethod})
        == 1
    )


@settings(max_examples=400)
@given(generate_election())
def test_ranked_winners_are_those_of_an_independent_library(election):
    films, votes = election
    vote_strings = [
        ">".join(filter(None, [*map(str, vote), "=".join(str(f) for f in films if f not in vote)]))
        for vote in votes
    ]
    reference_ranking = schulze_evaluate(vote_strings, [*map(str, films)]).split(">")[0].split("=")
    assert tally_votes(VotingMethod.RANKED, films, Counter(votes)).leaders == [
        *map(int, reference_ranking)
    ]


@given(generate_election(), st.sampled_from(VotingMethod), st.randoms())
def test_the_order_of_the_ballot_changes_nothing(election, voting, random):
    films, votes = election
    shuffled = random.sample(films, len(films))
    first, second = (
        tally_votes(voting, film_order, Counter(votes)) for film_order in (films, shuffled)
    )
    assert (first.scores, set(first.leaders)) == (second.scores, set(second.leaders))


@given(generate_election(), st.sampled_from(VotingMethod))
def test_repeats_and_films_off_the_ballot_do_not_count(election, voting):
    films, votes = election
    noisy = Counter([*((99, *vote, *vote) for vote in votes), (99,), ()])
    assert tally_votes(voting, films, noisy) == tally_votes(voting, films, Counter(votes))


def test_a_cycle_is_settled_by_its_weakest_win():
    votes = {(0, 1, 2): 4, (1, 2, 0): 3, (2, 0, 1): 2}
    outcome = determine_outcome(tally_votes(VotingMethod.RANKED, [0, 1, 2], votes), {}, {})
    assert (outcome.winner, outcome.rule, outcome.closest) == (0, None, PairwiseResult(2, 4, 5))


@pytest.mark.parametrize("voting", VotingMethod)
def test_no_votes_give_no_winner(voting):
    assert determine_outcome(tally_votes(voting, [0, 1], {}), {}, {}).winner is None


@pytest.mark.parametrize(
    ("waits", "stars", "winner", "rule"),
    [
        ({1: NominatorWait(True, 9)}, (5, 1, 1), 1, TieBreakRule.ONLY_NOMINATION),
        (
            {0: NominatorWait(True, 9), 1: NominatorWait(True, 3)},
            (5, 1, 1),
            1,
            TieBreakRule.MAX_WAIT,
        ),
        (
            {0: NominatorWait(True, 1), 2: NominatorWait(False, 9)},
            (5, 1, 1),
            2,
            TieBreakRule.MAX_WAIT,
        ),
        (
            {1: NominatorWait(True, 3), 2: NominatorWait(True, 3)},
            (5, 1, 2),
            2,
            TieBreakRule.PREDICTION,
        ),
        ({}, (1, 3, 2), 1, TieBreakRule.PREDICTION),
        ({3: NominatorWait(False, 0)}, (1, 2, 2), 1, TieBreakRule.BALLOT_ORDER),
    ],
)
def test_a_tie_is_broken_by_the_first_rule_that_can(waits, stars, winner, rule):
    result = tally_votes(VotingMethod.APPROVAL, [0, 1, 2, 3], {(0, 1, 2): 2})
    outcome = determine_outcome(result, waits, dict(enumerate(stars)))
    assert (outcome.winner, outcome.rule, outcome.tied) == (winner, rule, [0, 1, 2])
