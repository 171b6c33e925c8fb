import numpy as np
import pytest

from core.catalogue.film import Film
from core.genres import encode_genre_mask
from core.recommend.arrays import FilmColumns, RatingHistory
from core.recommend.member import fit_member
from core.recommend.prediction import predict_ratings


def test_the_parts_add_up_until_the_cap(community, cinephile, club_of):
    parts = predict_ratings(cinephile, club_of(cinephile), community.films)
    total = parts.mean + parts.member_bias + parts.film_bias + parts.taste
    assert parts.stars == pytest.approx(total.clip(0.5, 5))
    assert ((parts.low <= parts.stars) & (parts.stars <= parts.high)).all()


def test_opposite_tastes_get_opposite_predictions(cinephile, thrill_seeker, club_of, named):
    films = named("Dr. Strangelove (1964)", "The Rock (1996)")
    assert np.diff(predict_ratings(cinephile, club_of(), films).stars) < -1
    assert np.diff(predict_ratings(thrill_seeker, club_of(), films).stars) > 0.5


def test_no_ratings_give_the_communitys_view(community, newcomer, club_of):
    parts = predict_ratings(newcomer, club_of(newcomer), community.films)
    assert not parts.member_bias.any()
    assert not parts.taste.any()
    assert not parts.club_shift.any()


def test_the_order_of_ratings_does_not_matter(community, cinephile):
    history = cinephile.history
    backwards = RatingHistory(history.films.take(slice(None, None, -1)), history.stars[::-1])
    assert np.array_equal(fit_member(community, backwards).embedding, cinephile.embedding)


@pytest.mark.parametrize("stars", [0.5, 3, 5])
def test_ten_thousand_equal_ratings_predict_about_that(community, club_of, stars):
    known_films, count = community.films.take(community.exposure_model.pool_rows[100:9_000]), 10_000
    extra = count - len(known_films)
    films = FilmColumns(
        np.append(known_films.ids, -1 - np.arange(extra)),
        np.append(known_films.years, np.full(extra, 2024, np.int16)),
        np.append(known_films.genres, np.zeros(extra, np.uint32)),
    )
    member = fit_member(community, RatingHistory(films, np.full(count, stars)))
    parts = predict_ratings(member, club_of(member), community.pool_films.take(slice(100)))
    assert np.abs(parts.stars - stars).mean() < 0.25
    assert (parts.high - parts.low).mean() < 1


def test_a_new_film_is_ordinary_and_not_obscure(community, newcomer, club_of, named):
    new = predict_ratings(
        newcomer, club_of(), named(Film(-1, "New", 2031), Film(-2, "Undated", None))
    )
    tail = community.pool_films.take(slice(-2_000, None))
    assert np.abs(new.film_bias).max() < 0.03
    assert new.film_bias.min() > predict_ratings(newcomer, club_of(), tail).film_bias.mean()


def test_a_new_film_follows_a_taste_for_its_genres(rater, club_of, named):
    horror, romance = encode_genre_mask(["Horror"]), encode_genre_mask(["Romance"])
    stars = {Film(-n, "Seen", 2020, horror): 5 for n in range(1, 8)}
    stars |= {Film(-n, "Seen", 2020, romance): 2 for n in range(8, 15)}
    films = named(Film(-20, "Scary", 2025, horror), Film(-21, "Sweet", 2025, romance))
    horror_stars, romance_stars = predict_ratings(rater(stars), club_of(), films).stars
    assert horror_stars > romance_stars + 0.5


def test_ranges_narrow_as_more_is_known(community, newcomer, club_of, named):
    films = community.pool_films.take(slice(1, 200))
    regular = fit_member(community, RatingHistory(films, np.full(len(films), 3.0)))
    queried_films = named("Forrest Gump (1994)", Film(-1, "New", 2030))
    widths = [
        parts.high - parts.low
        for parts in (
            predict_ratings(member, club_of(), queried_films) for member in (newcomer, regular)
        )
    ]
    assert (widths[1] < widths[0]).all()
    assert widths[1][0] < widths[1][1]
