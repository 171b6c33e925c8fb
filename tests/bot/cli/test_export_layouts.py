"""Exports whose rating column or header has to be inferred, and formulas in printed CSV."""

import pytest

from core.errors import ErrorCode

FILMWEB = """\
movie_id,pl_title,original_title,year,title_type,global_rating,timestamp,favorite,user_rating
1,Szczęki,Jaws,1975,movie,7.2,1700000000000,False,9
2,Alien,,1979,movie,7.8,1700100000000,True,10
3,Czarnobyl,Chernobyl,2019,tv_show,8.9,1700200000000,False,8
"""
FILMWEB_CONSOLE = """\
movieId,polishTitle,originalTitle,year,fullRating,voteCount,voteDate,userRating,favorite
1,Szczęki,Jaws,1975,7.2,90000,2024-03-01,9,nie
2,Obcy,Alien,1979,7.8,150000,2024-03-08,10,tak
"""


@pytest.fixture
def run_import(matinee, tmp_path):
    def run_dry_import(text, *options):
        (tmp_path / "export.csv").write_text(text, encoding="utf-8")
        return matinee("import", "export.csv", "--dry-run", *options)

    return run_dry_import


def get_matched_stars(result):
    return {row["title"]: row["stars"] for row in result.rows if row["status"] == "matched"}


@pytest.mark.parametrize(
    "text",
    [
        FILMWEB,
        FILMWEB_CONSOLE,
        "id,title,pubdate,rating,star\n101,Jaws,1975-06-20,8.1,4.5\n102,Alien,1979-05-25,8.6,5",
        "Title,Stars,Score\nJaws,4.1,9\nAlien,4.3,10",
        "Title,Rating,Score\nJaws,PG,9\nAlien,R,10",
        "Title,Rating,Score\nJaws,9,9\nAlien,10,10",
        "Original title,Rating\nJaws,9\nAlien,10",
        "Челюсти,Jaws,1975,9,15.03.19 20:10\nЧужой,Alien,1979,10,17.03.19 19:45",
        "9,1975,Jaws,Steven Spielberg\n10,1979,Alien,Ridley Scott",
        "My films\nJaws,9,2024-03-01\nAlien,10,2024-03-08",
    ],
)
def test_the_importers_own_ratings_are_read(run_import, text):
    assert get_matched_stars(run_import(text, "--scale", 10)) == {"Jaws": "4.5", "Alien": "5.0"}


def test_filmweb_fixes_its_scale_and_its_series_are_skipped(run_import):
    first, _, series = run_import(FILMWEB).rows
    assert (first["stars"], series["status"]) == ("4.5", "skipped")
    assert "a TV series" in series["reason"]


def test_two_plausible_rating_columns_are_both_named(run_import):
    text = "title,rating,star\nJaws,8,2\nAlien,9,5"
    assert "rating, star" in run_import(text).stderr
    assert get_matched_stars(run_import(text, "--member", "star")) == {
        "Jaws": "2.0",
        "Alien": "5.0",
    }


@pytest.mark.parametrize(
    "text",
    [
        "Jaws,1975,8.1,9\nAlien,1979,8.5,10",
        "Ann,Jaws,1975,9\nAnn,Alien,1979,10\nBob,Heat,1995,6",
    ],
)
def test_ambiguous_columns_without_a_header_are_refused(run_import, text):
    result = run_import(text, "--scale", 10)
    assert result.error_code is ErrorCode.AMBIGUOUS_LAYOUT
    assert result.stdout == ""


def test_a_bad_rating_in_the_first_row_does_not_make_it_a_header(run_import):
    result = run_import("Jaws,1975,#REF!\nRocky,1976,7\nAlien,1979,10", "--scale", 10)
    assert [row["stars"] for row in result.rows] == ["", "3.5", "5.0"]


def test_a_number_above_a_club_sheets_header_does_not_hide_the_header(run_import):
    text = "Season,3\nFilm,Ann,Bob\nJaws,4,5\nAlien,3,2\nHeat,1,2"
    assert get_matched_stars(run_import(text, "--member", "Ann", "--scale", 5))["Jaws"] == "4.0"


def test_printed_csv_has_no_formulas_and_keeps_negative_numbers(matinee, run_import, tmp_path):
    (tmp_path / "club.csv").write_text(
        "member,film,rating\n@Ann,=1+1,1\n@Ann,Jaws,4\n'+Bob,Jaws,5\n'+Bob,Alien,5\n"
    )
    predictions = matinee("predict", "club.csv", "--method", "textbook").rows
    assert {row["member"] for row in predictions} == {"'@Ann", "'+Bob"}
    assert (predictions[0]["film"], predictions[0]["title"]) == ("'=1+1", "'=1+1")
    assert float(predictions[0]["film_bias"]) < 0

    recommendations = matinee("recommend", "club.csv", "--method", "textbook").rows
    assert {row["film"] for row in recommendations} == {"'=1+1", "Alien"}
    assert run_import("Title,Stars\n=1+1,4").rows[0]["title"] == "'=1+1"
