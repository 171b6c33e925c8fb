import pytest

from core.errors import ErrorCode

RATINGS = """member,film,rating
Ann,Alien (1979),5
Ann,Fargo (1996),3
Bob,Jaws (1975),4
Bob,Airplane! (1980),5
Bob,Lawrence of Arabia (1962),4
Bob,Our Own Film (2020),4
"""


@pytest.fixture
def recommend(matinee, tmp_path):
    (tmp_path / "club.csv").write_text(RATINGS)
    return lambda *options: matinee("recommend", "club.csv", "--member", "Ann", *options)


def get_film_labels(result):
    return {row["film"] for row in result.rows}


@pytest.mark.parametrize("method", ["taste", "textbook"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], {"Jaws", "Airplane!", "Lawrence of Arabia", "Our Own Film"}),
        (["--genre", "comedy"], {"Airplane!"}),
        (["--avoid", "Comedy,War"], {"Jaws"}),
        (["--years", "1980-"], {"Airplane!", "Our Own Film"}),
        (["--about", "spielberg"], {"Jaws"}),
        (["--max-minutes", "140"], {"Jaws", "Airplane!"}),
    ],
)
def test_filters_choose_among_the_listed_films(recommend, method, options, expected):
    film_labels = get_film_labels(recommend("--only-listed", "--method", method, *options))
    assert {film[:-7] for film in film_labels} == expected


def test_filters_and_like_draw_on_the_catalogue(recommend):
    assert "Arrival (2016)" in get_film_labels(recommend("--about", "Denis Villeneuve"))
    assert "Aliens (1986)" in get_film_labels(recommend("--like", "Alien (1979)"))
    assert "The Lighthouse (2019)" in get_film_labels(recommend("--like", "nosferatu 2024"))


@pytest.mark.parametrize(
    ("options", "code", "named_value"),
    [
        (["--genre", "Scary"], ErrorCode.UNKNOWN_FILTER_VALUE, "Scary"),
        (["--about", "Nobody Atall"], ErrorCode.UNKNOWN_FILTER_VALUE, "Nobody Atall"),
        (["--like", "zzqqxx"], ErrorCode.FILM_NOT_FOUND, "zzqqxx"),
        (["--like", "Jaws", "--method", "textbook"], ErrorCode.UNSUPPORTED_BY_METHOD, "--like"),
    ],
)
def test_a_filter_that_cannot_be_read_says_why(recommend, options, code, named_value):
    result = recommend(*options)
    assert result.exit_code
    assert result.error_code is code
    assert named_value in result.stderr
