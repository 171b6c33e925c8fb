"""`matinee predict` with `--member`, `--grid` and `--output`."""

import csv
import sys
from pathlib import Path

import pytest
from openpyxl import load_workbook

from core.errors import ErrorCode
from core.recommend.methods import Method

# The average is 3. Ann's bias is +1 and Bob's -1; Heat's is +0.5, Jaws's 0 and Fargo's -1.
BY_MEMBER = "Member,Heat,Jaws,Fargo\nAnn,5,3,\nBob,2,,2\n"
BY_FILM = "Film,Ann,Bob\nHeat,5,2\nJaws,3,\nFargo,,2\n"
LONG_FORMAT = "member,film,rating\nAnn,Heat,5\nAnn,Jaws,3\nBob,Heat,2\nBob,Fargo,2\n"
FILLED_BY_MEMBER = "Member,Heat,Jaws,Fargo\nAnn,5,3,3\nBob,2,2,2\n"
FILLED_BY_FILM = "Film,Ann,Bob\nHeat,5,2\nJaws,3,2\nFargo,3,2\n"


@pytest.fixture
def predict(matinee):
    def run_predict(text, *options, method="textbook"):
        Path("survey.csv").write_text(text, encoding="utf-8")
        return matinee("predict", "survey.csv", "--method", method, *options)

    return run_predict


@pytest.fixture
def draw(predict, monkeypatch):
    def run_predict_on_terminal(text):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setenv("TTY_COMPATIBLE", "0")  # No escape codes.
        return predict(text, "--grid")

    return run_predict_on_terminal


@pytest.mark.parametrize(
    ("text", "options", "filled"),
    [
        (BY_MEMBER, [], FILLED_BY_MEMBER),
        (BY_FILM, [], FILLED_BY_FILM),
        (LONG_FORMAT, [], FILLED_BY_FILM),
        (LONG_FORMAT, ["--films-in", "columns"], FILLED_BY_MEMBER),
        (BY_MEMBER, ["--member", "bob"], "Member,Heat,Jaws,Fargo\nBob,2,2,2\n"),
        (BY_FILM, ["--member", "Ann"], "Film,Ann\nHeat,5\nJaws,3\nFargo,3\n"),
        (
            "Film,Ann,Bob\nHeat,100,40\nJaws,60,\nFargo,,40\n",
            ["--scale", "100"],
            "Film,Ann,Bob\nHeat,100,40\nJaws,60,40\nFargo,60,40\n",
        ),
    ],
)
def test_the_survey_comes_back_filled(predict, text, options, filled):
    assert predict(text, "--grid", *options).stdout == filled


@pytest.mark.parametrize("method", Method)
def test_the_grid_agrees_with_the_list(predict, method):
    grid = {row["Film"]: row for row in predict(BY_FILM, "--grid", method=method).rows}
    list_rows = predict(BY_FILM, method=method).rows
    assert [float(grid[row["film"]][row["member"]]) for row in list_rows] == [
        float(row["actual"] or row["predicted"]) for row in list_rows
    ]


def test_one_members_rows_are_as_in_the_whole_list(predict):
    Path("pairs.csv").write_text("member,film\nBob,Jaws\nAnn,Heat\nBob,Heat\n")
    for options in ([], ["--pairs", "pairs.csv"]):
        bob_rows = [row for row in predict(BY_FILM, *options).rows if row["member"] == "Bob"]
        assert len(bob_rows) > 1
        assert predict(BY_FILM, "--member", "BOB", *options).rows == bob_rows


def test_a_terminal_marks_the_predictions(draw):
    lines = [line.split() for line in draw(BY_MEMBER).stdout.splitlines()]
    assert lines[2:4] == [["Ann", "5", "3", "~3.00"], ["Bob", "2", "~2.00", "2"]]


def test_a_wide_survey_is_drawn_whole_in_several_tables(draw):
    titles = [f"Part [b] no{number}" for number in range(30)]
    output = draw(f"Member,{','.join(titles)}\nAnn{',4' * 30}\nBob,3\n").stdout
    assert max(map(len, output.splitlines())) <= 80
    assert (output.count("[b]"), output.count("~")) == (30, 29)


def test_a_terminal_is_told_when_it_gets_only_the_start(draw, monkeypatch):
    monkeypatch.setattr("bot.cli.filled_sheet.MAX_TERMINAL_ROWS", 2)
    result = draw(BY_FILM)
    assert "Fargo" not in result.stdout
    assert "only the start" in result.stderr


def test_the_workbook_shades_predictions_and_has_the_biases_in_its_margins(predict):
    assert predict(BY_MEMBER, "--output", "filled.xlsx").stdout == ""
    worksheet = load_workbook("filled.xlsx").active
    assert [*worksheet.values][:4] == [
        ("Member", "Heat", "Jaws", "Fargo", "Member's bias"),
        ("Ann", 5, 3, 3, 1),
        ("Bob", 2, 2, 2, -1),
        ("Film's bias", 0.5, 0, -1, 3),
    ]
    shaded_cells = [
        cell.coordinate for row in worksheet["B2:D3"] for cell in row if cell.fill.fill_type
    ]
    assert shaded_cells == ["D2", "C3"]


def test_names_and_titles_stay_text(predict):
    text = "Film,=1+1,'@Bob\n=SUM(B2),5,2\n1917,3,\n#REF!,,2\nA\x07B,1,1\n"
    header, first, *_ = csv.reader(predict(text, "--grid").stdout.splitlines())
    assert (header, first[0]) == (["Film", "'=1+1", "'@Bob"], "'=SUM(B2)")
    predict(text, "--output", "filled.xlsx")
    worksheet = load_workbook("filled.xlsx").active
    assert [
        (cell.value, cell.data_type) for cell in (*worksheet[1][1:3], *worksheet["A"][1:5])
    ] == [(label, "s") for label in ("=1+1", "@Bob", "=SUM(B2)", "1917", "#REF!", "A B")]


@pytest.mark.parametrize(
    ("options", "code", "named_value"),
    [
        (
            ["--member", "Anne"],
            ErrorCode.MEMBER_NOT_FOUND,
            "no member 'Anne'. Among its members: 'Ann'",
        ),
        (["--grid", "--pairs", "survey.csv"], ErrorCode.CONFLICTING_OPTIONS, "--pairs"),
        (["--output", "survey.csv"], ErrorCode.INVALID_OPTION, "survey.csv"),
        (["--output", "missing/filled.xlsx"], ErrorCode.FILE_ACCESS_FAILED, "filled.xlsx"),
    ],
)
def test_a_refusal_names_its_cause(predict, options, code, named_value):
    result = predict(BY_FILM, *options)
    assert result.error_code is code
    assert named_value in result.stderr
    assert result.stdout == ""


def test_the_ratings_are_never_overwritten(matinee):
    survey = Path("survey.xlsx")
    survey.write_text(BY_FILM)
    result = matinee("predict", survey, "--output", survey.resolve())
    assert result.error_code is ErrorCode.CONFLICTING_OPTIONS
    assert survey.read_text() == BY_FILM


def test_too_large_a_workbook_is_refused(predict, monkeypatch):
    monkeypatch.setattr("bot.cli.predict.MAX_WORKBOOK_CELLS", 5)
    assert "more than 5 cells" in predict(BY_FILM, "--output", "filled.xlsx").stderr
    assert not Path("filled.xlsx").exists()
