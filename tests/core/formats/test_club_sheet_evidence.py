"""Columns and rows that resemble people or films are excluded, or are marked as unclear."""

import pytest

from core.formats.club_sheets.reader import read_club_sheet
from core.formats.tabular.hints import ParseHints
from tests.support.export_files import build_workbook

TITLES = ["Jaws", "Rocky", "Vertigo", "Alien", "Heat", "Psycho", "Fargo", "Brazil"]
ANN = [8, 5, 9, 7, 10, 6, 4, 8]
BOB = [6, 8, 10, 4, 7, 9, 7, 6]
CARA = [9, 7, 6, 8, 5, 10, 9, 4]
SITE_SCORES = [8.1, 8.1, 8.3, 8.4, 8.3, 8.6, 8.1, 7.8]


def build_rows(*columns):
    """Return a table of Ann's and Bob's ratings, followed by `columns`, each with its heading."""
    columns = [["Film", *TITLES], ["Ann", *ANN], ["Bob", *BOB], *columns]
    return [
        [column[index] if index < len(column) else "" for column in columns]
        for index in range(len(TITLES) + 1)
    ]


def read_bytes(data):
    return read_club_sheet(data, "club", ParseHints(100, is_title=TITLES.__contains__))


def read_rows(rows):
    return read_bytes("\n".join(",".join(map(str, row)) for row in rows).encode())


def get_kinds(sheet):
    return {each.name: each.kind.value for each in sheet.assessments.values()}


@pytest.mark.parametrize(
    ("heading", "values", "expected_kind"),
    [
        ("Cara", [4, 3, 3, 4, 2, 5, 4, 2], "unlikely person"),
        ("Cara", [10 * score for score in CARA], "unlikely person"),
        ("Cara", [3, 7, 1, 8, 5, 2, 6, 4], "unlikely person"),
        ("Verdict", [7, 7, 10, 6, 9, 8, 6, 7], "unlikely person"),
        ("Night Owl", CARA, "likely person"),
        ("IMDb Average", SITE_SCORES, "not a person"),
        ("Cara", [f"{score}/5" for score in (4, 3, 3, 4, 2, 5, 4, 2)], None),
        ("Cara", ANN, None),
        ("Cara", ["", 3], None),
    ],
)
def test_third_column_is_assessed_by_its_values(heading, values, expected_kind):
    sheet = read_rows(build_rows([heading, *values]))
    assert heading in sheet.names
    assert get_kinds(sheet).get(heading) == expected_kind


def test_short_rankings_are_unclear_if_every_column_is_one():
    sheet = read_bytes(b"Film,Ann,Bob\nJaws,1,2\nRocky,2,4\nAlien,3,1\nHeat,4,3")
    assert get_kinds(sheet) == {"Ann": "unlikely person", "Bob": "unlikely person"}


def test_nickname_that_agrees_with_everyone_is_not_a_mean():
    rows = [[title, score, score, score] for title, score in zip(TITLES, ANN, strict=True)]
    sheet = read_rows([["Film", "Ann", "Bob", "goblin"], *rows])
    assert get_kinds(sheet) == {"goblin": "likely person"}


def test_heading_that_recurs_in_a_cell_is_not_thereby_a_person():
    sheet = read_rows(build_rows(["Source", *["Netflix", "Mubi"] * 4], ["Mubi", *SITE_SCORES]))
    assert get_kinds(sheet) == {"Mubi": "unlikely person"}


@pytest.mark.parametrize(
    ("row_index", "extra_rows"),
    [
        (9, [[], ["Member", "Mean", "Picks"], ["Ann", 7.1, 4], ["Bob", 7.1, 4]]),
        (9, [["Highest", 10, 10], ["Lowest", 4, 4]]),
        (9, [["Highest", 10, 10], ["Films seen", 8, 8], ["Own picks", 7.2, 6.1]]),
        (1, [["Schnitt", 7.13, 7.13]]),
        (4, [["Runde eins", 7.33, 8]]),
        (5, [["2023 average", 7.25, 7]]),
    ],
)
def test_statistics_rows_are_reported_and_are_no_films(row_index, extra_rows):
    rows = build_rows()
    rows[row_index:row_index] = extra_rows
    sheet = read_rows(rows)
    assert [row.film.title for row in sheet.rows] == TITLES
    assert [row.text for row in sheet.ignored_rows] == [row[0] for row in extra_rows if row]


def test_unknown_films_after_an_empty_row_are_kept():
    extra_rows = [[], ["Film", "Ann", "Bob"], ["Home Video", 10, 10], ["Zoo Trip", 7.3, 5]]
    sheet = read_rows(build_rows() + extra_rows)
    assert [row.film.title for row in sheet.rows] == [*TITLES, "Home Video", "Zoo Trip"]


def test_month_tabs_with_one_rewatch_are_unclear():
    april, may = (
        [["Film", "Rating"], *([title, 4] for title in titles)]
        for titles in (TITLES[:4], TITLES[3:])
    )
    sheet = read_bytes(build_workbook({"April": april, "May": may}))
    assert get_kinds(sheet) == {"April": "likely person", "May": "likely person"}


def test_average_of_categories_is_the_rating_in_a_members_tab():
    header = ["Film", "Plot", "Fun", "Average"]
    tabs = {
        "Ann": [header, ["Jaws", 8, 6, 7], ["Rocky", 4, 6, 5]],
        "Bob": [header, ["Jaws", 9, 9, 9], ["Rocky", 2, 4, 3]],
    }
    sheet = read_bytes(build_workbook(tabs))
    assert [(sheet.names[i], row.scores[i].value) for row in sheet.rows for i in row.scores] == [
        ("Ann", 7),
        ("Ann", 5),
        ("Bob", 9),
        ("Bob", 3),
    ]


def test_names_above_the_titles_are_pickers():
    sheet = read_bytes(b",Pick of Bob,Pick of Ann\nName,Jaws,Rocky\nAnn,5,6\nBob,7,6")
    assert [sheet.names[row.picker] for row in sheet.rows] == ["Bob", "Ann"]


@pytest.mark.parametrize(
    "columns",
    [
        [["Member", "Ann", "Bob"], ["Average", 7.1, 7.1], ["Picks", 4, 4]],
        [["Statistic", "mean", "maximum"], ["Ann", 7.1, 10], ["Bob", 7.1, 10]],
        [["Film", "Vertigo", "Heat"], ["Score", 9.5, 8.5]],
        [["Watchlist", "Up", "Gravity"], ["Dave", 5, 4]],
    ],
)
def test_side_table_is_reported_and_changes_no_night(columns):
    sheet = read_rows(build_rows([], *columns))
    assert (sheet.names, sheet.assessments) == (["Ann", "Bob"], {})
    assert {(row.picker, row.average) for row in sheet.rows} == {(None, None)}
    assert columns[0][1] in [cell.text for cell in sheet.ignored_cells]


def test_pickers_and_their_ratings_are_no_side_table():
    sheet = read_rows(build_rows([], ["Picked by", "Cara", "Dave"], ["Cara", 6, 7], ["Dave", 8, 5]))
    assert sheet.names == ["Ann", "Bob", "Cara", "Dave"]


def test_columns_after_an_empty_one_belong_to_the_main_table():
    sheet = read_rows(
        build_rows([], ["Dave", 7, 8], [], ["Host", *["Ann", "Bob"] * 2], ["Cara", 6])
    )
    assert sheet.names == ["Ann", "Bob", "Dave", "Cara"]
    assert sheet.tabs[0].picker_heading == "Host"
