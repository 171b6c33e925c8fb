"""Predictions for unrated films, on synthetic data where directors and critics predict quality."""

from dataclasses import replace

import numpy as np
import pytest

from core.recommend.arrays import FilmColumns, RatingColumns, RatingHistory
from core.recommend.club import ClubModel
from core.recommend.fact_columns import FactColumns, LabelKind
from core.recommend.fitting.cold_start import add_unrated_films
from core.recommend.fitting.variational_bayes import fit_community
from core.recommend.member import fit_member
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.member_ranking import Filters, rank_films

RATED_FILM_COUNT, DIRECTOR_COUNT, RATER_COUNT = 300, 30, 120
BEST, WORST, DEBUTANT = 0, 1, DIRECTOR_COUNT
NEW = {
    "by the best": (BEST, np.nan),
    "by the worst": (WORST, np.nan),
    "praised": (DEBUTANT, 95),
    "panned": (DEBUTANT, 25),
    "middling": (DEBUTANT, 60),
    "unreviewed": (DEBUTANT, np.nan),
}
"""The director and the critics' score of each. One more film, the last, has no facts."""
ROW = {name: RATED_FILM_COUNT + number for number, name in enumerate([*NEW, "undescribed"])}


@pytest.fixture(scope="module")
def world():
    rng, count = np.random.default_rng(0), RATED_FILM_COUNT + len(ROW)
    years = np.append(rng.integers(1990, 2011, RATED_FILM_COUNT), [2012] * len(ROW))
    films = FilmColumns(np.arange(count), years.astype(np.int16), np.ones(count, np.uint32))
    directors, critics = (
        np.arange(RATED_FILM_COUNT) % DIRECTOR_COUNT,
        rng.uniform(20, 100, RATED_FILM_COUNT),
    )
    talent = np.append([0.7, -0.7], rng.normal(0, 0.35, DIRECTOR_COUNT - 2))
    quality = talent[directors] + (critics - 60) / 60
    new_directors, new_critics = zip(*NEW.values(), strict=True)
    facts = replace(
        FactColumns.create_empty(count),
        critics=np.array([*critics, *new_critics, np.nan], np.float32),
        label_rows=np.arange(count - 1),
        labels=np.append(directors, new_directors),
        label_kinds=np.full(DIRECTOR_COUNT + 1, LabelKind.DIRECTOR),
    )
    raters, rows = np.nonzero(rng.random((RATER_COUNT, RATED_FILM_COUNT)) < 0.2)
    stars = (2 * rng.normal(3.2 + quality[rows], 0.5)).round().clip(1, 10) / 2
    return fit_community(films, RatingColumns(raters, rows, stars), facts), facts


@pytest.fixture
def fitted(world):
    return world[0]


def build_member(community, ratings):
    rows = np.array([ROW[name] for name in ratings], int)
    history = RatingHistory(community.films.take(rows), np.array([*ratings.values()], float))
    return fit_member(community, history)


def predict_stars(community, club=None):
    films = community.films.take(slice(RATED_FILM_COUNT, None))
    predictions = predict_ratings(
        build_member(community, {}), club or ClubModel(community), films
    ).stars
    return dict(zip(ROW, predictions, strict=True))


def test_a_directors_record_carries_over(fitted):
    predictions = predict_stars(fitted)
    assert (
        predictions["by the best"] - 0.3
        > predictions["unreviewed"]
        > predictions["by the worst"] + 0.3
    )


def test_a_missing_score_is_no_mark_against_a_film(fitted):
    predictions = predict_stars(fitted)
    assert predictions["praised"] - 0.3 > predictions["unreviewed"] > predictions["panned"] + 0.3
    assert predictions["unreviewed"] == pytest.approx(predictions["middling"], abs=0.15)


def test_a_film_without_ratings_or_facts_is_like_one_outside_the_catalogue(fitted):
    inside = fitted.films.take(np.array([ROW["undescribed"]]))
    outside = FilmColumns(np.array([-1]), inside.years, inside.genres)
    first, second = (
        predict_ratings(build_member(fitted, {}), ClubModel(fitted), film_columns)
        for film_columns in (inside, outside)
    )
    for part in ("stars", "low", "high"):
        assert getattr(first, part) == pytest.approx(getattr(second, part), abs=0.1)


def test_a_clubs_ratings_move_a_new_film_and_no_other(fitted):
    before, club = predict_stars(fitted), ClubModel(fitted)
    for person in range(6):
        club.put_member(person, build_member(fitted, {"panned": 5}))
    after = predict_stars(fitted, club)
    assert after.pop("panned") > before.pop("panned") + 0.3
    assert after == pytest.approx(before)


def test_new_films_are_listed_by_their_promise(fitted):
    ranked = rank_films(
        build_member(fitted, {}), ClubModel(fitted), limit=10, filters=Filters(first_year=2012)
    )
    assert set(ranked.ids[:2]) == {ROW["by the best"], ROW["praised"]}


def test_the_same_facts_again_change_nothing(world):
    fitted, facts = world
    rebuilt = add_unrated_films(fitted, fitted.films, facts)
    np.testing.assert_allclose(rebuilt.film_table, fitted.film_table, atol=1e-4)
    np.testing.assert_allclose(
        rebuilt.exposure_model.embeddings, fitted.exposure_model.embeddings, atol=1e-4
    )
