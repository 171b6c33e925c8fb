"""Parsing a club's sheet gives the same result for every supported layout."""

from datetime import date, datetime

import pytest

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.night_dates import infer_night_dates, is_date_order_ambiguous
from core.formats.club_sheets.reader import exclude_names, read_club_sheet
from core.formats.tabular.hints import ParseHints
from tests.support.export_files import build_workbook

NIGHTS = [
    ("Heat", date(2023, 1, 13), "Ann", {"Ann": 4, "Bob": 3.5}),
    ("Alien", date(2024, 2, 2), "Bob", {"Ann": 5}),
]


def parse_sheet(data):
    data = data.encode() if isinstance(data, str) else data
    hints = ParseHints(100, is_title={"Heat", "Alien"}.__contains__)
    return exclude_names(read_club_sheet(data, "club", hints), ())


def parse_nights(data):
    sheet = parse_sheet(data)
    return [
        (
            row.film.title,
            day.day,
            None if row.picker is None else sheet.names[row.picker],
            {sheet.names[index]: score.value for index, score in row.scores.items()},
        )
        for row, day in zip(sheet.rows, infer_night_dates(sheet, day_first=None), strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Date,Film,Picked by,Ann,Bob\n2023-01-13,Heat,Ann,4,3.5\n2024-02-02,Alien,bob,5,absent",
        "Our club\n\nChoice;Movie;When?;Ann's rating;Bob's rating;Avg;Release date\n"
        "Ann;Heat;13.1.23;4;3,5;3,75;15.12.1995\nBob;Alien;2.2.24;5;-;5;25.5.1979\n;Average;;4,5;3,5",
        "Member,Heat,Alien\nDate,1/13/2023,2/2/2024\nHost,Ann,Bob\nAnn,4,5\nBob,3.5,\nAverage,3.8,5",
        ",,,Ann,,Bob,\nDate,Film,Host,Score,Note,Score,Note\n"
        "2023-01-13,Heat,Ann,4,long,3.5,\n2024-02-02,Alien,Bob,5,,,",
        ",1/13/2023,2/2/2024\n,Heat,Alien\nHost,Ann,Bob\nAnn,4,5\nBob,3.5,",
        "Nr;Datum;Streifen;Vorschlag;Ann;Bob\n1;13.1.23;Heat;Ann;4;3,5\n2;2.2.24;Alien;Bob;5;",
        "Film,Heat,Alien\nDate,13 Jan 2023,2 Feb 2024\nPicker,Ann,Bob\nAnn,4,5\nBob,3.5,n/a",
        "Year,Date,Host,Film,Picked by,Ann,Bob,Attendance\n"
        "2023,Jan 13,Bob,Heat,Ann,4,3.5,2\n2024,Feb 2,Ann,Alien,Bob,5,,1",
    ],
)
def test_layouts(text):
    assert parse_nights(text) == NIGHTS


def test_a_tab_for_each_year_and_one_of_something_else():
    tabs = {
        "2023": [["Film", "Date", "Picker", "Ann", "Bob"], ["Heat", "Jan 13", "Ann", 4, 3.5]],
        "2024": [["Date", "Film", "Host", "ann"], [datetime(2024, 2, 2), "Alien", "Bob", 5]],  # noqa: DTZ001
        "Stats": [["Member", "Harshness", "Nights"], ["Ann", 4, 2], ["Bob", 3, 1]],
    }
    assert parse_nights(build_workbook(tabs)) == NIGHTS
    assert (
        parse_sheet(build_workbook(tabs)).ignored_tabs[-1].reason
        == "Stats names no film that I know."
    )


@pytest.mark.parametrize(
    "text",
    [
        ",Film,Rating,,,\n,Heat,4,,My mean,4.5\n,Alien,5,,,",
        "Rating,,,,Film\n4,,My mean,4.5,Heat\n5,,,,Alien",
        "Type,Film,Rating\nKino,Heat,4\nBuch,Emil,3\nKino,Alien,5",
    ],
)
def test_side_notes_and_other_types_are_reported_and_change_no_night(text):
    sheet = parse_sheet(text)
    assert [(row.film.title, row.average.value) for row in sheet.rows] == [
        ("Heat", 4),
        ("Alien", 5),
    ]
    assert sheet.ignored_cells or sheet.ignored_rows


def test_a_season_runs_into_the_next_year():
    rows = [["Film", "Date", "Ann"], ["Heat", "Nov 6", 4], ["Alien", "Jan 13", 5]]
    days = [day for _, day, *_ in parse_nights(build_workbook({"2022-23": rows}))]
    assert days == [date(2022, 11, 6), date(2023, 1, 13)]


@pytest.mark.parametrize("text", ["Film\nHeat\nAlien", "Heat\nAlien", "Film,Host\nHeat,A\nAlien,B"])
def test_titles_alone_are_all_watched(text):
    assert [(r.film.title, r.has_opinions) for r in parse_sheet(text).rows] == [
        ("Heat", True),
        ("Alien", True),
    ]


def test_ratings_in_words_are_reported_and_the_nights_still_count():
    sheet = parse_sheet("Movie,Ann's Rating,Bob's Rating\nHeat,Great,Fine\nAlien,,")
    assert [row.has_opinions for row in sheet.rows] == [True, False]
    assert sheet.remarks == ["Cells such as “Great” are not ratings, and were not read (2 in all)."]


@pytest.mark.parametrize(("other", "unclear"), [("3/4/2024", True), ("13/4/2024", False)])
def test_the_order_of_dates_is_never_guessed(other, unclear):
    sheet = parse_sheet(f"Film,Date,Ann\nHeat,1/2/2024,4\nAlien,{other},5")
    assert is_date_order_ambiguous(sheet.rows) is unclear
    assert infer_night_dates(sheet, day_first=None)[0].day == (
        None if unclear else date(2024, 2, 1)
    )


@pytest.mark.parametrize(
    ("text", "code", "named_value"),
    [
        ("", ErrorCode.FILE_EMPTY, None),
        ("Film,Score,Note,Score,Note\nHeat,4,,3,", ErrorCode.AMBIGUOUS_LAYOUT, None),
        ("Film,Ann,ann\nHeat,4,3", ErrorCode.AMBIGUOUS_LAYOUT, "“Ann”"),
        ("Film,Member,Rating\nHeat,Ann,4\nHeat,Bob,3", ErrorCode.AMBIGUOUS_LAYOUT, None),
        pytest.param(
            "Film,Ann\n" + "Heat,4\n" * 2001, ErrorCode.FILE_TOO_LARGE, "2,000 films", id="long"
        ),
    ],
)
def test_a_refusal_names_its_cause(text, code, named_value):
    with pytest.raises(MatineeError, match=named_value) as raised:
        parse_sheet(text)
    assert raised.value.code is code
