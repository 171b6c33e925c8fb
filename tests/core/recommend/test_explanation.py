import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.catalogue.film import Film
from core.recommend.arrays import RatingHistory
from core.recommend.explanation import (
    compute_bias_breakdown,
    compute_category_biases,
    compute_rating_influences,
)
from core.recommend.member import fit_member
from core.recommend.prediction import predict_ratings
from tests.support.reference_catalogue import with_reference_catalogue

films = st.sampled_from(
    ["Fargo (1996)", "Alien (1979)", "Primer (2004)", "Babe (1995)", Film(-1, "Ours", 2025, 3)]
)


@given(st.dictionaries(films, st.sampled_from([0.5, 2, 3.5, 5])), films)
def test_influences_add_up_to_the_taste_part(rater, club_of, named, stars, film):
    member = rater(stars)
    club = club_of(member)
    [effects] = compute_rating_influences(member, club.community, named(film))
    assert sum(effects) == pytest.approx(
        predict_ratings(member, club, named(film)).taste[0], abs=1e-5
    )


@pytest.mark.parametrize(
    ("film", "reason"),
    [
        ("Aliens (1986)", "Alien (1979)"),
        ("Aladdin (1992)", "Beauty and the Beast (1991)"),
        ("Manhattan (1979)", "Annie Hall (1977)"),
    ],
)
def test_the_first_reason_is_the_kindred_film(rater, club_of, named, film, reason):
    loved = ["Alien (1979)", "Beauty and the Beast (1991)", "Annie Hall (1977)"]
    other_films = ["Heat (1995)", "Gladiator (2000)", "Rain Man (1988)", "Casino (1995)"]
    member = rater(dict.fromkeys(loved, 5) | dict.fromkeys(other_films, 3.5))
    [effects] = compute_rating_influences(member, club_of().community, named(film))
    strongest = np.abs(effects).argmax()
    assert member.history.films.ids[strongest] == named(reason).ids[0]
    assert effects[strongest] > 0


@with_reference_catalogue
def test_watching_bad_films_is_not_harshness(dataset, community):
    popular_films = community.pool_films.take(slice(1_000))
    means = np.array(
        [dataset.catalogue.get_rating_summary(film_id)[1] for film_id in popular_films.ids.tolist()]
    )
    worst, best = np.argsort(means)[:40], np.argsort(means)[-40:]
    unlucky, harsh = (
        compute_bias_breakdown(
            fit_member(community, RatingHistory(popular_films.take(indices), means[worst])),
            community,
        )
        for indices in (worst, best)
    )
    assert unlucky.average == harsh.average
    gap = unlucky.average - community.mean
    assert gap == pytest.approx(unlucky.bias + unlucky.selection_effect, abs=0.1)
    assert unlucky.selection_effect < -0.5
    assert abs(unlucky.bias) < 0.35
    assert harsh.bias < -0.9


def test_no_ratings_say_nothing(community, newcomer, cinephile):
    profile = compute_bias_breakdown(newcomer, community)
    assert (profile.bias, profile.selection_effect) == (0, 0)
    assert profile.bias_sd > compute_bias_breakdown(cinephile, community).bias_sd
    assert compute_category_biases(newcomer, community) == ([], [])


def test_leanings_name_genres_and_decades(community, cinephile):
    profile = compute_category_biases(cinephile, community)
    genres = {leaning.name: leaning for leaning in profile.genres}
    decades = {leaning.name: leaning for leaning in profile.decades}
    assert genres["Action"].stars < -0.3
    assert "Western" not in genres
    assert list(decades) == ["1940s", "1960s", "1970s", "1980s", "1990s", "2000s"]
    assert decades["1970s"].count == 3
    assert decades["1970s"].stars > 0 > decades["1990s"].stars
