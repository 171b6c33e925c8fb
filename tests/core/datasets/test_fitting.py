import numpy as np
import pandas as pd
import pytest

from core.datasets.fitting import fit_source
from core.errors import ErrorCode, MatineeError
from core.recommend.fitting import blocks
from core.sources.movielens import reader

FILM_COUNT, RATER_COUNT = 12, 40


@pytest.fixture
def ratings():
    rng = np.random.default_rng(0)
    raters, films = np.nonzero(rng.random((RATER_COUNT, FILM_COUNT)) < 0.7)
    stars = 3 + rng.normal(0, 0.6, FILM_COUNT)[films] + rng.normal(0, 0.5, len(films))
    return pd.DataFrame(
        {"userId": raters, "movieId": films, "rating": (2 * stars).round().clip(1, 10) / 2}
    )


@pytest.fixture
def fit(tmp_path):
    def fit(ratings, report=lambda *_: None):
        lines = [f"{film},Film {film} ({1990 + film}),Drama\n" for film in range(FILM_COUNT)]
        (tmp_path / "movies.csv").write_text("movieId,title,genres\n" + "".join(lines))
        ratings.to_csv(tmp_path / "ratings.csv", index=False)
        return fit_source(tmp_path, report)

    return fit


@pytest.fixture
def in_small_pieces(monkeypatch):
    def shrink():
        monkeypatch.setattr(blocks, "RATERS_PER_BLOCK", 7)
        monkeypatch.setattr(reader, "_CHUNK_ROWS", 50)

    return shrink


def assert_fits_equal(first, second):
    """Assert that two fits are equal, comparing factor variances as factor signs are arbitrary."""
    np.testing.assert_array_equal(first[0].counts, second[0].counts)
    np.testing.assert_allclose(first[0].means, second[0].means, atol=1e-5)
    np.testing.assert_allclose(first[1].film_table[:, :4], second[1].film_table[:, :4], atol=1e-3)


def test_many_blocks_give_the_same_fit_as_one(fit, ratings, in_small_pieces):
    expected = fit(ratings)
    in_small_pieces()
    assert_fits_equal(fit(ratings), expected)
    assert expected[0].counts.sum() == len(ratings)


def test_raters_may_come_in_any_order(fit, ratings, in_small_pieces):
    in_order = fit(ratings)
    in_small_pieces()
    assert_fits_equal(fit(ratings.sample(frac=1, random_state=0)), in_order)


def test_of_repeated_ratings_the_later_counts(fit, ratings, in_small_pieces):
    once = fit(ratings)
    in_small_pieces()
    assert_fits_equal(fit(pd.concat([ratings.assign(rating=0.5), ratings])), once)


def test_progress_rises_to_the_end(fit, ratings):
    reports = []
    fit(ratings, lambda *report: reports.append(report))
    shares = [share for step, share in reports if step == "Fitting"]
    assert shares == sorted(set(shares))
    assert (shares[0], shares[-1]) == (0, 1)


def test_a_rating_of_an_unlisted_film_is_refused(fit):
    with pytest.raises(MatineeError, match="line 3: movieId 99 ") as raised:
        fit(pd.DataFrame({"userId": [1, 1], "movieId": [1, 99], "rating": [4, 3]}))
    assert raised.value.code is ErrorCode.INVALID_CELL
