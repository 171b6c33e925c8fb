import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.catalogue.starter import STARTER
from core.errors import ErrorCode, MatineeError
from core.recommend.arrays import FilmColumns, RatingColumns, RatingHistory
from core.recommend.club import ClubModel
from core.recommend.community import CommunityModel
from core.recommend.explanation import compute_rating_influences
from core.recommend.fitting.variational_bayes import fit_community
from core.recommend.member import fit_member
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.elicitation import select_elicitation_films
from core.recommend.ranking.group_ranking import rank_for_group
from core.recommend.ranking.member_ranking import RankingMode, rank_films
from core.recommend.taste_similarity import compare_members
from tests.support.evaluation.accuracy import (
    TasteModel,
    compute_error_metrics,
    compute_rmse,
    evaluate_recommender,
)
from tests.support.evaluation.rating_sets import read_source, split_new_club, split_random_fifth


def build_featureless_films(count):
    return FilmColumns(np.arange(count), np.zeros(count, np.int16), np.zeros(count, np.uint32))


def fit_table(table):
    """Fit a community model to `table`, of shape (raters, films), in which 0 means unrated."""
    table = np.array(table, float)
    raters, rows = np.nonzero(table)
    ratings = RatingColumns(raters, rows, table[raters, rows])
    return fit_community(build_featureless_films(table.shape[1]), ratings)


def build_member(community, row):
    rated = np.flatnonzero(row)
    history = RatingHistory(community.films.take(rated), np.array(row, float)[rated])
    return fit_member(community, history, is_in_sample=True)


def predict_row(community, row):
    return predict_ratings(
        build_member(community, row), ClubModel(community), community.films
    ).stars


def test_held_out_error_and_ranges_on_the_starter():
    split = split_random_fifth(read_source(STARTER), seed=0)
    metrics = compute_error_metrics(TasteModel(split), split)
    assert metrics["RMSE: taste"] < 0.9 * metrics["RMSE: textbook"]
    for name in ("in range", "in range: light raters", "in range: heavy raters"):
        assert 0.77 <= metrics[name] <= 0.83


def test_a_new_club_on_the_starter():
    split = split_new_club(read_source(STARTER), shown_count=20, seed=0)
    taste = TasteModel(split)
    assert compute_rmse(taste.predict_with_intervals(split.hidden)[0], split) < 0.86
    assert evaluate_recommender(taste.recommend_top_ten, split)[0] > 0.42


@pytest.mark.parametrize(("raters", "films"), [(200, 60), (40, 3_000), (1_500, 40)])
def test_two_camps_are_found_without_genres_years_or_noise(raters, films):
    rng = np.random.default_rng(0)
    truth = 3 + 1.5 * np.outer(rng.choice([-1, 1], raters), rng.choice([-1, 1], films))
    table = truth * (rng.random(truth.shape) < 0.4)
    community = fit_table(table)
    predictions = np.array([predict_row(community, row) for row in table])
    assert np.abs(predictions - truth)[table == 0].mean() < 0.2


def test_a_four_row_survey_keeps_its_plain_order():
    table = [[5, 4, 0, 2], [5, 0, 4, 3], [4, 2, 2, 0], [0, 4, 4, 2]]
    community = fit_table(table)
    predictions = np.array([predict_row(community, row) for row in table])
    assert (predictions.argmax(axis=1) == 0).all()
    assert (predictions.argmin(axis=1) == 3).all()
    assert predictions.mean(axis=1).argmin() == 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (40, 30)])
def test_equal_ratings_predict_themselves(shape):
    community = fit_table(np.full(shape, 4))
    assert predict_row(community, [4] * shape[1]) == pytest.approx(4, abs=1e-3)


tables = st.integers(1, 6).flatmap(
    lambda films: st.lists(
        st.lists(st.sampled_from([0, 0, 0.5, 3, 5]), min_size=films, max_size=films),
        min_size=1,
        max_size=6,
    )
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=30)
@given(tables.filter(np.any))
def test_any_small_table_gives_sane_answers_everywhere(table):
    community = fit_table(table)
    members, club = [build_member(community, row) for row in table], ClubModel(community)
    rated = np.flatnonzero(np.any(table, axis=0))
    for member in members:
        parts = predict_ratings(member, club, build_featureless_films(len(table[0]) + 1))
        assert ((parts.low >= 0.5) & (parts.low <= parts.stars)).all()
        assert ((parts.stars <= parts.high) & (parts.high <= 5)).all()
        assert sorted(rank_films(member, club, limit=10).ids) == rated.tolist()
        assert 0 <= compare_members(member, members[0], club).similarity <= 1
        assert compute_rating_influences(member, community, build_featureless_films(1)).shape == (
            1,
            len(member.history),
        )
        asked_ids = select_elicitation_films(member, community, rated[:0], 10)
        assert sorted([*asked_ids, *member.history.films.ids]) == rated.tolist()
    for mode in RankingMode:
        assert (
            0
            not in rank_films(
                members[0], club, limit=3, mode=mode, seed_films=build_featureless_films(1)
            ).ids
        )
    assert len(rank_for_group(members, club, limit=10)) == len(rated)


def test_no_ratings_are_refused():
    with pytest.raises(MatineeError) as raised:
        fit_table([[0, 0]])
    assert raised.value.code is ErrorCode.INSUFFICIENT_DATA


def test_a_fit_repeats_exactly():
    table = np.random.default_rng(0).integers(0, 6, (30, 20))
    first, second = fit_table(table).to_arrays(), fit_table(table).to_arrays()
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_a_community_survives_a_file_without_pickle(community, cinephile, tmp_path):
    np.savez(tmp_path / "community.npz", allow_pickle=False, **community.to_arrays())
    with np.load(tmp_path / "community.npz") as arrays:
        loaded = CommunityModel.from_arrays(arrays)
    rankings = [
        rank_films(fit_member(model, cinephile.history), ClubModel(model), limit=50).ids.tolist()
        for model in (community, loaded)
    ]
    assert rankings[0] == rankings[1]


def test_only_the_fit_needs_scipy():
    code = (
        "import sys; from core.recommend import explanation, taste_similarity; "
        "from core.recommend.ranking import elicitation, group_ranking, member_ranking; "
        "sys.exit('scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
