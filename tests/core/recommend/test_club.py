import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.catalogue.film import Film
from core.genres import GENRES
from core.recommend.arrays import FilmColumns, RatingHistory
from core.recommend.club import ClubModel
from core.recommend.fitting.exposure_model import MAX_POOL_SIZE
from core.recommend.member import fit_member
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.member_ranking import RankingMode, rank_films

TOLERANCE = 1e-9
"""In stars."""

FILMS = ["Fargo (1996)", "Alien (1979)", "Primer (2004)", "Amadeus (1984)"]
FILMS += [Film(-number, "Our own", 2020 + number, number) for number in range(1, 5)]

people, films = st.integers(0, 3), st.sampled_from(FILMS)
steps = st.one_of(
    st.tuples(st.just("rate"), people, films, st.sampled_from([0.5, 2, 3.5, 5])),
    st.tuples(st.sampled_from(["unrate", "join", "leave"]), people, films, st.none()),
)


@given(st.lists(steps, min_size=5, max_size=40))
def test_any_sequence_of_changes_equals_a_cold_club(community, rater, named, cinephile, changes):
    ratings, member_ids, warm = {person: {} for person in range(4)}, set(), ClubModel(community)
    for verb, person, film, stars in changes:
        if verb == "rate":
            ratings[person][film] = stars
        elif verb == "unrate":
            ratings[person].pop(film, None)
        if verb == "leave":
            member_ids.discard(person)
            warm.remove_member(person)
        else:
            member_ids.add(person)
            warm.put_member(person, rater(ratings[person]))
    cold = ClubModel(community)
    for person in sorted(member_ids):
        cold.put_member(person, rater(ratings[person]))

    assert set(warm.members) == member_ids
    warm_prediction, cold_prediction = (
        predict_ratings(cinephile, club, named(*FILMS)) for club in (warm, cold)
    )
    assert warm_prediction.stars == pytest.approx(cold_prediction.stars, abs=TOLERANCE)
    assert warm_prediction.low == pytest.approx(cold_prediction.low, abs=TOLERANCE)
    for mode in RankingMode:
        warm_prediction, cold_prediction = (
            rank_films(cinephile, club, limit=30, mode=mode) for club in (warm, cold)
        )
        assert warm_prediction.ids.tolist() == cold_prediction.ids.tolist()
    club_ratings = [
        (named(film).ids[0], stars) for p in member_ids for film, stars in ratings[p].items()
    ]
    rated, counts, sums = warm.get_rating_totals()
    assert rated.ids.tolist() == sorted({identifier for identifier, _ in club_ratings})
    assert counts.tolist() == [
        sum(identifier == rated_id for identifier, _ in club_ratings) for rated_id in rated.ids
    ]
    assert sums.tolist() == [
        sum(s for identifier, s in club_ratings if identifier == rated_id) for rated_id in rated.ids
    ]


def test_a_rating_moves_a_film_less_the_better_it_is_known(rater, newcomer, club_of, named):
    queried_films = ["Forrest Gump (1994)", "Primer (2004)", Film(-1, "Our own", 2025)]
    club = club_of(*(rater({film: 1}) for film in queried_films))
    famous, rare, warm_prediction, other = predict_ratings(
        newcomer, club, named(*queried_films, "Fargo (1996)")
    ).club_shift
    assert warm_prediction < rare < famous < -0.01
    assert other == 0


def test_a_generous_members_five_says_less_than_a_harsh_ones(rater, newcomer, club_of, named):
    film = Film(-1, "Our own", 2025)
    generous, harsh = (
        predict_ratings(
            newcomer,
            club_of(rater(dict.fromkeys(FILMS[:4], typical_stars) | {film: 5})),
            named(film),
        )
        for typical_stars in (5, 2)
    )
    assert 0 < generous.club_shift < harsh.club_shift


def test_memory_follows_the_ratings_held_now(community):
    def build_member(first):
        ids = -first - np.arange(1, 101)
        films_ = FilmColumns(ids, np.zeros(100, np.int16), np.zeros(100, np.uint32))
        return fit_member(community, RatingHistory(films_, np.full(100, 4.0)))

    members = [build_member(first) for first in range(0, 20_000, 100)]
    tracemalloc.start()
    club = ClubModel(community)
    for rated_id in members:
        club.put_member(1, rated_id)
    allocated_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert allocated_bytes < 100_000


def test_a_film_keeps_its_id_year_and_genres_at_their_limits(rater, club_of):
    every_genre = 2 ** len(GENRES) - 1
    club = club_of(rater({Film(-(2**62), "Late", 2100, every_genre): 4, Film(2**40, "?", None): 2}))
    for rated, *_ in (club.get_rating_totals(), club.list_non_pool_films()):
        assert rated.ids.tolist() == [-(2**62), 2**40]
        assert rated.years.tolist() == [2100, 0]
        assert rated.genres.tolist() == [every_genre, 0]


def test_the_last_index_of_the_largest_pool_is_kept(community, rater):
    member = rater({"Fargo (1996)": 4})
    pool = np.append(np.zeros(MAX_POOL_SIZE - 1, np.int32), member.rows)
    club = ClubModel(
        replace(community, exposure_model=replace(community.exposure_model, pool_rows=pool))
    )
    club.put_member(1, member)
    assert np.flatnonzero(club.get_pool_rating_sums().counts).tolist() == [MAX_POOL_SIZE - 1]
