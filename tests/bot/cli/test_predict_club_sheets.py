"""`matinee predict` reads a club's sheet as `/manage import-sheet` does."""

import pytest

from tests.support import club_sheets
from tests.support.club_sheets import build_csv
from tests.support.export_files import build_workbook


@pytest.fixture
def predict(matinee, tmp_path):
    def run_predict(data, *options):
        (tmp_path / "club").write_bytes(data)
        return matinee("predict", tmp_path / "club", "--method", "textbook", *options)

    return run_predict


def get_ratings(result):
    ratings = {}
    for row in result.rows:
        ratings.setdefault(row["member"], []).extend(filter(None, [float(row["actual"] or 0)]))
    return ratings


@pytest.mark.parametrize(
    ("sheet_name", "scale", "ann_stars", "bob_stars"),
    [
        ("CAMEL_CASE", 10, [4, 1], [3, 2]),
        ("DERIVED_COLUMNS", 10, [4.5, 4, 3], [4.5, 4.5, 4]),
        ("AWARDS_COLUMN", 5, [5, 4, 5], [4.5, 5, 5]),
        ("MIXED_TYPES", 10, [4, 3.5], [3.5, 3.5]),
        ("SIDE_NOTE", 10, [4, 3.5, 4.5], [3, 4, 4.5]),
        ("ROUND_TABS", 10, [4, 3.5, 4.5, 3.5, 4.5, 4], [3, 4, 4.5, 4, 4, 5]),
        ("MEMBER_TABS_WITH_NOTES", 5, [4, 3, 5], [2, 4, 4.5]),
    ],
)
def test_only_people_and_films_are_read(predict, sheet_name, scale, ann_stars, bob_stars):
    result = predict(getattr(club_sheets, sheet_name), "--scale", scale)
    assert get_ratings(result) == {"Ann": ann_stars, "Bob": bob_stars}


def test_score_below_half_a_star_is_half_a_star(predict):
    result = predict(
        build_csv("Film,Ann,Bob / Jaws (1975),8,0.1 / Rocky (1976),7,8"), "--scale", 10
    )
    assert get_ratings(result)["Bob"] == [0.5, 4]


def test_side_table_changes_no_rating(predict):
    data = build_csv(
        "Film,Ann,Bob,,Member,Harshness / Jaws (1975),4,3,,Ann,2 / Rocky (1976),5,2,,Bob,4"
    )
    assert get_ratings(predict(data)) == {"Ann": [4, 5], "Bob": [3, 2]}


def test_ambiguous_column_requires_people_option(predict):
    assert "--people 'Jürgen,Steffi,Kalle'" in predict(club_sheets.GERMAN, "--scale", 10).stderr
    assert "has no 'Zoe'" in predict(club_sheets.GERMAN, "--people", "Zoe").stderr
    result = predict(club_sheets.GERMAN, "--scale", 10, "--people", "Kalle, steffi")
    assert get_ratings(result) == {"Steffi": [3.5, 3.5, 4.5, 4], "Kalle": [4.5, 4, 4]}


def test_tab_that_repeats_the_first_is_ignored(predict):
    tabs = {
        "Raw": [["Film", "Ann", "Bob"], ["Jaws", 4, 3], ["Rocky", 2, None]],
        "Filled": [["Film", "Ann", "Bob"], ["Jaws", 4, 3], ["Rocky", 2, 1.5]],
    }
    assert get_ratings(predict(build_workbook(tabs))) == {"Ann": [4, 2], "Bob": [3]}
