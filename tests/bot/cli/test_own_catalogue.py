"""A custom catalogue source (directory or zip) with facts and unrated films."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

RATED_FILM_COUNT = 150
HIGH_SCORE_FILM_ID, LOW_SCORE_FILM_ID = 901, 902


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Write two sources with equal ratings. Only `own` has facts and two new films."""
    directory, rng = tmp_path_factory.mktemp("sources"), np.random.default_rng(0)
    ids = np.append(np.arange(RATED_FILM_COUNT), [HIGH_SCORE_FILM_ID, LOW_SCORE_FILM_ID])
    years, critic_scores = (
        np.append(1990 + ids[:RATED_FILM_COUNT] % 20, [2012] * 2),
        rng.integers(10, 100, len(ids)),
    )
    critic_scores[RATED_FILM_COUNT:] = 95, 15
    titles = [f"Film {film}x" for film in ids]
    labels = [f"{title} ({year})" for title, year in zip(titles, years, strict=True)]
    movies = pd.DataFrame({"movieId": ids, "title": labels, "genres": "Drama"})
    raters, films = np.nonzero(rng.random((30, RATED_FILM_COUNT)) < 0.4)
    stars = (2 * rng.normal(2 + critic_scores[films] / 45, 0.4)).round().clip(1, 10) / 2
    ratings = pd.DataFrame({"userId": raters, "movieId": films, "rating": stars})
    for name, movie_table in (("own", movies), ("older", movies[:RATED_FILM_COUNT])):
        (directory / name).mkdir()
        movie_table.to_csv(directory / name / "movies.csv", index=False)
        ratings.to_csv(directory / name / "ratings.csv", index=False)
    facts = pd.DataFrame({"title": titles, "year": years, "critics": critic_scores})
    facts.to_csv(directory / "own" / "facts.csv", index=False)
    shutil.make_archive(directory / "own", "zip", directory, "own")
    (directory / "pairs.csv").write_text(
        f"userId,movieId\n0,{HIGH_SCORE_FILM_ID}\n0,{LOW_SCORE_FILM_ID}\n"
    )
    return directory


@pytest.fixture(params=[("own", "none"), ("own.zip", "none"), ("own", "older"), ("own", "own")])
def run(request, matinee, sources):
    ratings, community = request.param

    def run_command(command, *options):
        source = community if community == "none" else sources / community
        result = matinee(command, sources / ratings, "--community", source, *options)
        return pd.read_csv(io.StringIO(result.stdout))

    return run_command


def test_facts_predict_films_that_nobody_rated(run, sources):
    high_score_prediction, low_score_prediction = run("predict", "--pairs", sources / "pairs.csv")[
        "predicted"
    ]
    assert high_score_prediction > low_score_prediction + 1


def test_a_film_that_nobody_rated_is_listed_under_its_own_id(run):
    films = run("recommend", "--member", "0", "-n", "200")["film"].tolist()
    assert films.index(HIGH_SCORE_FILM_ID) < films.index(LOW_SCORE_FILM_ID)
