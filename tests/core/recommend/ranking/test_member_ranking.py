import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.catalogue.film import Film
from core.genres import GENRES, encode_genre_mask
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.member_ranking import Filters, RankingMode, rank_films
from tests.support.reference_catalogue import with_reference_catalogue

masks = st.sets(st.sampled_from(GENRES), max_size=2).map(encode_genre_mask)
years = st.sampled_from([0, 1960, 1995, 2025])
ADDED_FILM = Film(-1, "Our own", 2025, encode_genre_mask(["Drama"]))


@given(
    st.builds(Filters, masks, masks, years, years, st.sampled_from([0, 3.5, 4.2])),
    st.sampled_from(RankingMode),
)
def test_a_list_keeps_to_its_filters(cinephile, rater, club_of, filters, mode):
    club = club_of(
        cinephile, rater({ADDED_FILM: 5, Film(-2, "Undated", None): 5, "Fargo (1996)": 5})
    )
    rated = cinephile.history.films.ids
    films = rank_films(cinephile, club, limit=40, mode=mode, filters=filters, exclude=rated)
    assert len(set(films.ids) - set(rated)) == len(films)
    assert (predict_ratings(cinephile, club, films).stars >= filters.min_stars - 1e-5).all()
    for year, genres in zip(films.years.tolist(), films.genres.tolist(), strict=True):
        assert genres & filters.genre == filters.genre
        assert not genres & filters.avoid
        assert not filters.first_year or filters.first_year <= year
        assert not filters.last_year or 0 < year <= filters.last_year


@pytest.mark.parametrize("mode", RankingMode)
def test_a_longer_list_starts_with_the_shorter(cinephile, club_of, mode):
    club = club_of(cinephile)
    none, short, long = (rank_films(cinephile, club, limit=n, mode=mode).ids for n in (0, 5, 500))
    assert len(none) == 0
    assert len(short) == 5
    assert short.tolist() == long[:5].tolist()


def test_a_newcomer_gets_well_known_and_well_liked_films(community, newcomer, club_of):
    films = rank_films(newcomer, club_of(), limit=10)
    older = films.take(films.years <= community.latest_year)
    assert len(older) == 8
    assert community.rating_counts[community.find_rows(older.ids)].min() > 150
    assert predict_ratings(newcomer, club_of(), older).stars.min() > 3.8


def test_the_same_films_rated_the_other_way_give_another_list(cinephile, thrill_seeker, club_of):
    first, second = (
        set(rank_films(member, club_of(), limit=10, exclude=member.history.films.ids).ids)
        for member in (cinephile, thrill_seeker)
    )
    assert len(first & second) <= 3


def test_gems_are_neither_classics_nor_last_years_hits(dataset, newcomer, club_of, named):
    gems = rank_films(newcomer, club_of(), limit=200, mode=RankingMode.HIDDEN_GEMS).ids
    assert not np.isin(named("The Martian (2015)", "Casablanca (1942)").ids, gems).any()
    for film_id in gems[:10].tolist():
        assert 3 <= dataset.community.rating_counts[dataset.catalogue.find_row(film_id)] < 50
        assert dataset.catalogue.get_rating_summary(film_id)[1] > 3.8


def test_five_fans_outrank_one_and_a_flop_is_no_favourite(rater, newcomer, club_of, named):
    shared, single, flop = (Film(-number, "Our own", 2025) for number in (1, 2, 3))
    club = club_of(rater({single: 5}), *[rater({shared: 4.5, flop: 2})] * 5)
    favourites = rank_films(newcomer, club, limit=10, mode=RankingMode.CLUB_FAVOURITES)
    assert favourites.ids.tolist() == named(shared, single).ids.tolist()


def test_a_film_only_this_club_knows_can_be_a_best_bet(rater, cinephile, club_of):
    club = club_of(cinephile, *[rater({ADDED_FILM: 5, "Twister (1996)": 2})] * 4)
    rated = cinephile.history.films.ids
    assert ADDED_FILM.id in rank_films(cinephile, club, limit=30, exclude=rated).ids
    assert (
        ADDED_FILM.id
        not in rank_films(cinephile, club, limit=30, exclude=np.array([ADDED_FILM.id])).ids
    )
    assert ADDED_FILM.id not in rank_films(cinephile, club_of(cinephile), limit=10_000).ids


def test_like_finds_a_films_kin(newcomer, club_of, named):
    like = named("Spirited Away (2001)")
    ranked_ids = rank_films(newcomer, club_of(), limit=5, seed_films=like).ids
    assert np.isin(
        named("Princess Mononoke (1997)", "Howl's Moving Castle (2004)").ids, ranked_ids
    ).all()
    assert like.ids[0] not in ranked_ids


def test_like_a_new_film_goes_by_its_genres(newcomer, club_of, named):
    horror = encode_genre_mask(["Horror"])
    ranked_ids = rank_films(
        newcomer, club_of(), limit=5, seed_films=named(Film(-1, "New", 2025, horror))
    )
    assert (ranked_ids.genres & horror).all()


def test_like_does_not_lead_with_a_poor_sequel(newcomer, club_of, named):
    ranked_ids = rank_films(newcomer, club_of(), limit=3, seed_films=named("Alien (1979)")).ids
    assert ranked_ids[0] == named("Aliens (1986)").ids[0]
    assert named("Alien: Resurrection (1997)").ids[0] not in ranked_ids


def test_interest_leans_to_the_genres_and_periods_that_one_watches(community, rater):
    viewing = rater(dict.fromkeys(["Shane (1953)", "High Noon (1952)"], 4)).rated_pool
    [habits] = community.predict_exposure([viewing]) / community.exposure_model.predict_exposure(
        [viewing]
    )
    films, western = community.pool_films, encode_genre_mask(["Western"])
    assert habits[(films.genres == western) & (films.years < 1960)].min() > 2
    assert habits[(films.genres & western == 0) & (films.years > 2000)].max() < 1.1


def test_the_mix_of_eras_follows_what_one_rates(community, cinephile, newcomer, rater, club_of):
    recent = rater({Film(-number, "New", 2025): 4 for number in range(1, 30)})
    old, usual, new = (
        np.count_nonzero(rank_films(member, club_of(), limit=20).years > community.latest_year)
        for member in (cinephile, newcomer, recent)
    )
    assert old < usual == 4
    assert new >= 17


@with_reference_catalogue
def test_a_filtered_list_reaches_beyond_the_pool(community, newcomer, club_of):
    filters = Filters(encode_genre_mask(["Western"]), first_year=1950, last_year=1959)
    matching_ids = community.films.ids[filters.match_films(community.films)]
    assert not np.isin(matching_ids, community.pool_films.ids).all()
    assert sorted(rank_films(newcomer, club_of(), limit=1000, filters=filters).ids) == sorted(
        matching_ids
    )


def test_two_members_film_does_not_displace_what_suits_the_requester(
    cinephile, rater, club_of, named
):
    fan = rater({"The Notebook (2004)": 5, ADDED_FILM: 5})
    rated = cinephile.history.films.ids
    ranked_ids = rank_films(cinephile, club_of(cinephile, fan, fan), limit=5, exclude=rated).ids
    assert not np.isin(named("The Notebook (2004)", ADDED_FILM).ids, ranked_ids).any()


@with_reference_catalogue
def test_like_gives_each_new_film_its_own_kin(dataset, newcomer, club_of, named):
    def find_similar_ids(title):
        like = named(title)
        topic_similarity = dataset.catalogue.compute_topic_similarity(like.ids.item())
        return set(
            rank_films(
                newcomer, club_of(), limit=10, seed_films=like, topic_similarity=topic_similarity
            ).ids
        )

    nosferatu, barbie = find_similar_ids("Nosferatu (2024)"), find_similar_ids("Barbie (2023)")
    assert named("The Lighthouse (2019)").ids[0] in nosferatu
    assert named("Lady Bird (2017)").ids[0] in barbie
    assert not nosferatu & barbie
