import numpy as np
import pytest

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.formats.export_reader import read_export
from core.services.imports.matching import UNSTORED_FILM_ID
from core.services.imports.plan import ImportChoices, MatchStatus, plan_import
from tests.support.export_files import (
    build_criticker_ratings,
    build_csv_table,
    build_imdb_ratings,
    build_letterboxd_diary,
    build_letterboxd_ratings,
    build_same_title_ratings,
    build_trakt_export,
)

FILMS = {
    Film(1, "Alien", 1979, imdb_id="tt0078748", tmdb_id=348): 5000,
    Film(2, "Heat", 1995): 4000,
    Film(3, "Emma", 1996, imdb_id="tt0116191"): 900,
    Film(4, "Emma", 1996, imdb_id="tt0118308"): 800,
    Film(5, "Frozen", 2013): 9000,
    Film(6, "Frozen", 2013): 2,
}
CATALOGUE = Catalogue.from_films(FILMS).replace_popularity(
    np.array([*FILMS.values()]), np.full(6, 3.5)
)


def build_plan(data, own=(), **answers):
    return plan_import(read_export(data, "films.csv"), CATALOGUE, ImportChoices(**answers), own)


def list_matches(data, **options):
    return [
        line.film.id if line.status is MatchStatus.MATCHED else line.status
        for line in build_plan(data, **options)
    ]


def test_the_scale_comes_from_the_source():
    assert build_plan(build_letterboxd_ratings(("Alien", 1979, 5)))[0].stars == 5
    assert build_plan(build_imdb_ratings(("tt0078748", "Alien", 1979, 5)))[0].stars == 2.5
    assert build_plan(build_letterboxd_ratings(("Alien", 1979, 5)), scale=10)[0].stars == 5


@pytest.mark.parametrize(
    ("score", "scale", "stars"),
    [(7, None, None), (7, 10, 3.5), (7, 100, 0.5), (0, 10, 0.5), (75, 100, 4), (74, 100, 3.5)],
)
def test_an_open_scale_is_never_guessed(score, scale, stars):
    [line] = build_plan(build_criticker_ratings(("Alien", 1979, score)), scale=scale)
    assert (line.status, line.stars) == (MatchStatus.MATCHED, stars)


@pytest.mark.parametrize(
    ("bad_row", "reason"),
    [
        ("2020-01-01,Emma,1996,x,0", "a rating of 0"),
        ("2020-01-01,Emma", "short: 2 of 5 cells"),
        ("2020-01-01,Emma,1996,x,7", "7 is off the scale of 5"),
        ("2020-01-01,Emma,1996,x,-1", "off the scale"),
        ("2020-01-01,Emma,1996,x,", "no rating"),
        ("2020-01-01,Emma,1996,x,inf", "not a rating"),
        ("2020-01-01,,1996,x,3", "no title"),
        ('2020-01-01,"Emma,1996,x,3', "short"),
    ],
)
def test_a_bad_row_between_two_good_ones_is_reported(bad_row, reason):
    header, first, last = (
        build_letterboxd_ratings(("Alien", 1979, 4), ("Heat", 1995, 3)).decode().splitlines()
    )
    lines = build_plan("\n".join([header, first, bad_row, last]).encode())
    assert [line.status for line in lines] == ["matched", "skipped", "matched"]
    assert reason in lines[1].reason
    assert "row 3" in lines[1].reason


def test_same_title_films_require_a_choice_unless_one_is_far_more_popular():
    data = build_letterboxd_ratings(("Emma", 1996, 4), ("Frozen", 2013, 3))
    assert list_matches(data) == ["ambiguous", 5]
    assert list_matches(data, films={0: 4}) == [4, 5]
    assert list_matches(data, films={0: UNSTORED_FILM_ID}) == ["new", 5]
    assert list_matches(data, films={0: 1, 1: 6}) == ["ambiguous", 5]


def test_a_year_that_is_one_off_matches():
    assert list_matches(build_letterboxd_ratings(("Alien", 1980, 4), ("Heat", 1986, 3))) == [
        1,
        "new",
    ]


def test_an_id_outweighs_the_title_and_a_differing_id_rules_a_film_out():
    data = build_imdb_ratings(
        ("tt0118308", "Jane Austen's Emma", 1997, 8),
        ("tt9999999", "Alien", 1979, 8),
        ("tt9999998", "Emma", 1996, 8),
        ("tt0113277", "Heat", 1995, 8),
    )
    assert list_matches(data) == [4, "new", "new", 2]


def test_ids_alone_name_films_and_an_unknown_one_goes_by_its_id():
    lines = build_plan(b"Date,imdbID,Rating\n2020-01-01,tt0078748,4\n2020-01-01,tt7,5", scale=5)
    assert [(line.film.title, line.stars) for line in lines] == [("Alien", 4), ("tt0000007", 5)]


def test_a_garbled_title_is_never_kept():
    lines = build_plan(
        build_imdb_ratings(("tt7", "Z\ufffdro", 2004, 3), ("", "L\ufffdon", 1994, 3))
    )
    assert (lines[0].film.title, lines[1].skip_reason) == ("tt0000007", "a garbled title")


def test_a_film_without_a_year_on_letterboxd_is_not_taken_for_a_released_one():
    assert list_matches(build_letterboxd_ratings(("Alien", "", 4), ("Unheard Of", "", 4))) == [
        "ambiguous",
        "new",
    ]


def test_a_series_is_not_taken_for_an_obscure_film_about_it():
    films = [Film(1, "Alien", 1979), Film(2, "Battlestar Galactica: The Lowdown", 2003)]
    catalogue = Catalogue.from_films(films).replace_popularity(
        np.array([90_000, 3]), np.full(2, 3.5)
    )
    export = read_export(build_letterboxd_ratings(("Battlestar Galactica", 2003, 4)), "ratings.csv")
    assert plan_import(export, catalogue, ImportChoices())[0].status is MatchStatus.AMBIGUOUS


def test_a_tmdb_id_is_enough():
    assert list_matches(build_trakt_export({"rating": 8, "movie": {"ids": {"tmdb": 348}}})) == [1]


def test_an_episode_with_the_name_of_a_film_is_skipped():
    [line] = build_plan(build_imdb_ratings(("tt0000001", "Heat", 1995, 8), kind="TV Episode"))
    assert (line.status, line.film, line.skip_reason) == (MatchStatus.SKIPPED, None, "a TV episode")


def test_two_different_films_never_become_one():
    assert list_matches(build_letterboxd_ratings(("Heat", 1996, 1), ("Heat", 1995, 5))) == [
        "new",
        2,
    ]
    assert (
        list_matches(build_imdb_ratings(("tt1", "Heat", 1995, 2), ("tt2", "Heat", 1995, 9)))
        == ["ambiguous"] * 2
    )
    assert list_matches(
        build_imdb_ratings(("tt1", "Unheard", 2025, 2), ("tt2", "Unheard", 2025, 9))
    ) == ["new", "new"]


@pytest.mark.parametrize("title", ["Alien", "Unheard Of"])
def test_of_rewatches_the_latest_counts_wherever_it_stands(title):
    days = ["2019-01-01", "2021-01-01", "2020-01-01"]
    lines = build_plan(
        build_letterboxd_diary(
            *((title, 1979, stars, day) for stars, day in enumerate(days, start=1))
        )
    )
    assert [line.stars for line in lines if line.status is not MatchStatus.SKIPPED] == [2]


def test_a_persons_own_films_are_found_again():
    own = [
        Film(-1, "Heat", 1996),
        Film(-2, "Titolo", 2025, imdb_id="tt0000007"),
        Film(-3, "Sky", 2024),
    ]
    data = build_imdb_ratings(
        ("", "Heat", 1996, 8), ("tt0000007", "Title", 2025, 8), ("", "Sky", 2025, 8)
    )
    assert [line.film.id for line in build_plan(data, own)] == [-1, -2, -3]


def test_in_matinees_own_export_a_similar_film_is_another_film():
    header = "kind,title,year,stars,movielens_id"
    rows = [("rating", "Heat", 1996, 4, ""), ("rating", "Emma", 1996, 4, 4)]
    assert list_matches(build_csv_table(header, *rows, ("rating", "Alien", 1979, 4, ""))) == [
        "new",
        4,
        1,
    ]


def test_in_matinees_own_export_a_same_title_film_stays_distinct():
    rows = [("rating", "Heat", 1995, 4, ""), ("rating", "Heat", 1995, 2, 2)]
    assert list_matches(build_csv_table("kind,title,year,stars,movielens_id", *rows)) == ["new", 2]


def test_a_year_after_a_typed_title_is_understood():
    assert list_matches(b"Title,Stars\nheat 1995,4\nalien,3\nemma,2") == [2, 1, "ambiguous"]


def test_two_pages_under_one_title_and_year_are_asked_about_whatever_their_fame():
    data = build_same_title_ratings("Frozen", 2013)
    assert [[film.id for film in line.candidates] for line in build_plan(data)] == [[5, 6]] * 2
    assert list_matches(data, films={0: 6, 1: 5}) == [6, 5]


def test_a_movielens_id_that_means_another_film_is_not_believed():
    rows = [("rating", "Alien", 1979, 4, 2), ("rating", "Casino", 1995, 3, 2)]
    assert list_matches(build_csv_table("kind,title,year,stars,movielens_id", *rows)) == [1, "new"]


def test_a_sheets_imdb_column_may_hold_links_or_scores():
    rows = [("Le 8e passager", 4, "https://www.imdb.com/title/tt0078748/"), ("Heat", 3, 78748)]
    assert list_matches(build_csv_table("Title,Stars,IMDb", *rows)) == [1, 2]


def test_a_film_that_the_catalogue_dropped_is_found_by_its_id():
    data = build_csv_table(
        "kind,title,year,stars,movielens_id", ("rating", "King's It", 1990, 4, 99)
    )
    assert build_plan(data, [Film(99, "It", 1990)])[0].film.id == 99
