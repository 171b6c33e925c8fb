import numpy as np
import pytest

from core.recommend.ranking.elicitation import select_elicitation_films

NO_IDS = np.empty(0, int)


@pytest.fixture
def interview(community, rater, dataset):
    """Return a function that simulates elicitation and returns the `card_count` films shown.

    The simulated member rates the films for which `has_seen` returns True.
    """

    def simulate_session(has_seen, card_count):
        asked_films, stars, unseen = [], {}, []
        for _ in range(card_count):
            [film_id] = select_elicitation_films(
                rater(stars), community, np.array(unseen, int), 1
            ).tolist()
            asked_films.append(film := dataset.catalogue.get(film_id))
            if has_seen(film):
                stars[film] = 4
            else:
                unseen.append(film_id)
        return asked_films

    return simulate_session


@pytest.mark.parametrize("seen", [True, False])
def test_the_first_cards_span_the_decades_with_well_known_films(interview, community, seen):
    films = interview(lambda _: seen, 8)
    assert {max(film.year // 10, 196) for film in films} == set(range(196, 203))
    assert max(film.year for film in films) >= 2024
    pool = community.pool_films
    for film in films:
        assert film.id in pool.ids[pool.years == film.year][:10]


@pytest.mark.parametrize("years", [range(1900, 1980), range(2018, 2030)])
def test_the_cards_follow_what_the_member_has_seen(interview, years):
    later = interview(lambda film: film.year in years, 30)[15:]
    assert sum(film.year in years for film in later) >= 10


def test_nothing_is_asked_twice_and_the_cards_run_out(community, cinephile):
    unseen, skipped = np.split(select_elicitation_films(cinephile, community, NO_IDS, limit=10), 2)
    remaining_ids = select_elicitation_films(
        cinephile, community, unseen, limit=99_999, skip=skipped
    )
    all_ids = [*remaining_ids, *unseen, *skipped, *cinephile.history.films.ids]
    assert sorted(all_ids) == sorted(community.pool_films.ids)
    assert len(select_elicitation_films(cinephile, community, community.films.ids, limit=1)) == 0


def test_not_having_seen_old_films_leads_to_newer_ones(community, rater):
    member, popular_films = rater({"The Matrix (1999)": 4}), community.pool_films.take(slice(60))
    old = popular_films.ids[popular_films.years < 1995]
    years_after_unseen, years_after_skip = (
        community.films.years[
            community.find_rows(select_elicitation_films(member, community, unseen, 10, skip))
        ]
        for unseen, skip in ((old, NO_IDS), (NO_IDS, old))
    )
    assert years_after_unseen.mean() > years_after_skip.mean() + 5
