import csv
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ErrorCode, MatineeError
from core.formats.rating_files import read_pairs, read_ratings
from core.formats.tabular.hints import FilmAxis, ParseHints

RATINGS = [("Ann", "Heat", 4.5), ("Ann", "Up", 2), ("Bob", "Jaws", 3), ("Bob", "Up", 5)]


@pytest.fixture
def read(tmp_path):
    def read(text, reader=None, **hints):
        path = tmp_path / "club.csv"
        path.write_bytes(text.encode())
        is_title = {"Heat", "Jaws", "Up"}.__contains__
        return (
            reader(path) if reader else read_ratings(path, ParseHints(is_title=is_title, **hints))
        )

    return read


def to_triples(table):
    ratings = zip(table.ratings.raters, table.ratings.films, table.ratings.stars, strict=True)
    return [(table.members.spellings[m], table.films.spellings[f], s) for m, f, s in ratings]


@pytest.mark.parametrize(
    "text",
    [
        "Critic,Heat,Jaws,Up\nAnn,4.5,,2\nBob,,3,5\n",
        "\ufeffCRITIC;Heat;Jaws;Up\r\nAnn;4,5;na;2\r\n;;;\r\nBob;?;3;5",
        "Film club, spring\n\nMade by,Ann\nCinephile,Heat,Jaws,Up\nAnn,4½,-,2\nBob,,3,5\n",
        ",Thrillers,,Cartoons\nName,Heat,Jaws,Up\nAnn,4.5,,2\nBob,,3,5\n",
        ",Heat,Jaws,Up\nAnn,4.5,,2\nBob,,3,5\n",
        ",,,,\n,Pal,Heat,Jaws,Up,\n,Ann,4.5,,2,\n,Bob,,3,5,\n",
        '"","Critic","Heat","Jaws","Up"\n"1","Ann",4.5,NA,2\n"2","Bob",NA,3,5\n',
        "Timestamp,You are,Heat,Jaws,Up,Comments\n1/2/24,Ann,4.5,,2,fun\n2/2/24,Bob,,3,5,\n",
        "```csv\nCritic,Heat,Jaws,Up\nAnn,4.5,,2\nBob,,3,5\n```\n",
        ",Pal,Heat,Jaws,Up\n0,Ann,4.5,,2\n1,Bob,,3,5\n",
        "Critic,Age,Heat,Jaws,Up,Pet\nAnn,31,90%,,4/10,cat\nBob,45,,3,4/4,dog\n",
        "Film,Ann,Bob\nHeat,4.5,\nJaws,,3\nUp,2,5\n",
        "Film,Ann,Bob\nHeat,4.5,,,next: Bob\nJaws,,3\nUp,2,5\nAverage,3.25,4\n",
        "Critic,Heat,Jaws,Up\nAnn,4.5,,2\nBob,,3,5\nAverage,4.5,3,3.5\n",
        ",Ann,Bob\nHeat,4.5,\nJaws,,3\nUp,2,5\n",
        "Our club\n\nNAME;Ann;Bob\nHeat;4,5;\n;;\nJaws;-;3\nUp;2;5\n",
        "Pick,Ann’s score,Bob's Rating (1-5)\nHeat,4.5,\nJaws,,3\nUp,2,5\n",
        "Week,Date,Title,Picked by,Rating (Ann),Bob rating,IMDb,Minutes,Seen on\n"
        "1,1/2/24,Heat,Bob,4.5,,8.3,170,1/2/24\n2,,Jaws,Ann,,3,8.1,124,\n3,,Up,Ann,2,5,8,96,\n4\n",
        "member,film,rating\nAnn,Heat,4.5\nAnn,Up,2\nBob,Jaws,3\nBob,Up,5\n",
        "```\nmember,film,rating\nAnn,Heat,4.5\nAnn,Up,2\nBob,Jaws,3\nBob,Up,5\n```\n",
        "Our club\nStars;Title;User\n4,5;Heat;Ann\n2;Up;ANN\n\n3;Jaws; Bob\n5;up ;Bob\n;Up;Cy\n",
        'member,film,rating,note\nAnn,Heat,4.5,"two\nlines"\nAnn,Up,2\nBob,Jaws,3\nBob,Up,5\n',
        'member,film,rating,note\nAnn,Heat,4.5,"oh\nAnn,Up,2,\nBob,Jaws,3,"so"\nBob,Up,5,\n',
        "member,film,Rating (1-5)\nAnn,Heat,4.5\nAnn,Up,2\nBob,Jaws,3\nBob,Up,5\nAnn,Up,2\n",
        "user,movie,rating,timestamp\nAnn,Heat,4.5,9\nAnn,Up,2,9\nBob,Jaws,3,9\nBob,Up,5,10\n"
        "Bob,Up,1,9\n",
    ],
)
def test_every_way_of_saving_gives_the_same_ratings(read, text):
    assert to_triples(read(text)) == RATINGS


@pytest.mark.parametrize(
    "rows",
    [
        [["Critic", "Heat", "Jaws", "Up"], ["Ann", 4.5, None, 2], ["Bob", "?", 3, "5"]],
        [["member", "film", "rating"], *RATINGS],
    ],
)
def test_workbooks(tmp_path, rows):
    workbook = openpyxl.Workbook()
    for row in [["Spring survey"], [], *rows]:
        workbook.active.append(row)
    workbook.save(tmp_path / "club.xlsx")
    assert to_triples(read_ratings(tmp_path / "club.xlsx")) == RATINGS


def test_titles_and_names_that_only_look_like_something_else(read):
    table = read("Critic,1917,Mean Girls,Total Recall,Notes\nMax,1,2,3,4\nNA,5\n")
    assert table.films.spellings == ["1917", "Mean Girls", "Total Recall", "Notes"]
    assert table.members.spellings == ["Max", "NA"]
    assert not table.films_are_ids


@pytest.mark.parametrize(
    ("text", "are_ids"),
    [
        ("userId,movieId,rating\n1,1917,4\n", True),
        ("member,film,rating\nAnn,1917,4\n", True),
        ("member,title,rating\nAnn,1917,4\n", False),
        ("member,film,rating\nAnn,1917,4\nAnn,Up,4\n", False),
        ("userId,1,2,3\n1,4,,3\n", True),
        ("movieId,1,2,3\n1,4,,3\n", True),
        ("Title,Ann,Bob\n1917,4,3\n", False),
    ],
)
def test_ids_are_told_from_titles(read, text, are_ids):
    assert read(text).films_are_ids == are_ids


@pytest.mark.parametrize(
    "text",
    [
        "Heat,Up\n1,4\n2,5\n3,\n",
        "Heat;Up\n1;4\n;\n2;5\n\n3;?\n",
        "Timestamp,Gender,Heat,Up\n1/2/24,Male,1,4\n1/2/24,Male,2,5\n1/2/24,,3,\n",
        "Name,Email,Heat,Up\n,a@b.example,1,4\n,,2,5\n,,3,\n",
        "Timestamp,Pet,Heat,Up\n1/2/24,cat,1,4\n1/2/24,cat,2,5\n1/2/24,dog,3,\n",
        "Sheet,Heat,Up\n1,1,4\n2,2,5\n3,3,\n",
    ],
)
def test_members_without_names_are_numbered(read, text):
    ratings = [("1", "Heat", 1), ("1", "Up", 4), ("2", "Heat", 2), ("2", "Up", 5), ("3", "Heat", 3)]
    assert to_triples(read(text)) == ratings


@pytest.mark.parametrize(
    ("text", "film_axis"),
    [
        ("Critic,Heat\nAnn,4\n", FilmAxis.COLUMNS),
        ("Film,Ann\nHeat,4\n", FilmAxis.ROWS),
        ("member,film,rating\nAnn,Heat,4\n", None),
    ],
)
def test_a_reading_remembers_which_way_round_it_was(read, text, film_axis):
    assert read(text).film_axis is film_axis


def test_a_given_orientation_outranks_the_headings(read):
    by_column = read("Film,Heat\nAnn,4\n", film_axis=FilmAxis.COLUMNS)
    assert to_triples(by_column) == [("Ann", "Heat", 4)]
    picked = read("Member,Film,Ann\nBob,Heat,4\n", film_axis=FilmAxis.ROWS)
    assert (to_triples(picked), picked.ignored_headings) == ([("Ann", "Heat", 4)], ["Member"])


def test_a_scale_applies_to_the_cells_that_do_not_state_their_own(read):
    table = read("Film,Ann\nHeat,85\nUp,★★★\nJaws,2\n", scale=100)
    assert table.ratings.stars.tolist() == [4.25, 3, 0.5]


@pytest.mark.parametrize("separator", "\t,;")
def test_movielens_100k_needs_no_header(read, separator):
    table = read("3 1 3 881250949\n\n4 1 2.8978348799 1\n".replace(" ", separator))
    assert to_triples(table) == [("3", "1", 3), ("4", "1", 2.8978348799)]


def test_ids_keep_their_spelling(read):
    assert to_triples(read("userId,movieId,rating\n007,0110912,4\n")) == [("007", "0110912", 4)]


@pytest.mark.parametrize(
    "text",
    [
        "member,title,year,rating\nAnn,Dune,1984,2\nAnn,Dune,2021,5\nAnn,Up,2009,4\n",
        "Year,Film,Ann\n1984,Dune,2\n2021,Dune,5\n2009,Up,4\n",
    ],
)
def test_a_year_column_keeps_remakes_apart(read, text):
    table = read(text)
    assert table.films.spellings == ["Dune (1984)", "Dune (2021)", "Up"]
    assert table.years == {0: 1984, 1: 2021, 2: 2009}


@pytest.mark.parametrize(
    ("text", "code", "named_value"),
    [
        ("Critic,Heat,Up\nAnn,4,8\n", ErrorCode.INVALID_CELL, "cell C2: '8' is off the scale"),
        (
            "Critic,Heat,Up\nAnn,4,11/10\nBob,1,2\n",
            ErrorCode.INVALID_CELL,
            "cell C2: '11/10' is off the scale",
        ),
        (
            "Critic,Heat,Up\nAnn,0,4\n",
            ErrorCode.INVALID_CELL,
            "cell B2: '0' is off the scale of 0.5 to 5. Leave",
        ),
        (
            "Title\n\nCritic,Heat,Up\nAnn,4,good\nBob,1,2\n",
            ErrorCode.INVALID_CELL,
            "cell C4: 'good' is not a rating",
        ),
        ("Critic;Heat;Up\nAnn;04. Mai;3\n", ErrorCode.INVALID_CELL, "cell B2: '04. Mai' is a date"),
        (
            "Critic,Heat,Up\nAnn,3,2024-05-04\n",
            ErrorCode.INVALID_CELL,
            "cell C2: '2024-05-04' is a date",
        ),
        (
            "Critic,Heat,Up\nAnn,4,3\nann,2,1\n",
            ErrorCode.INVALID_CELL,
            "cell A3: 'ann' is also in A2",
        ),
        (
            "Critic,Heat,Up,HEAT\nAnn,4,3,2\n",
            ErrorCode.INVALID_CELL,
            "cell D1: 'HEAT' is also in B1",
        ),
        (
            "Critic,Heat,Up,user avg\nAnn,4,3,3.5\n",
            ErrorCode.INVALID_CELL,
            "cell D1: 'user avg' looks like a total",
        ),
        (
            "Critic,Heat,Up\nAnn,4,3\n,4,3\n",
            ErrorCode.INVALID_CELL,
            "cell A3: these ratings have no member's name",
        ),
        (
            "Critic,Heat,Up\nAnn,4,5,3\n",
            ErrorCode.INVALID_CELL,
            "cell D2: '3' has no film above it",
        ),
        (
            "Film,Ann,Bob\nHeat,4,3\nheat,1,2\n",
            ErrorCode.INVALID_CELL,
            "cell A3: 'heat' is also in A2",
        ),
        (
            "Film,Ann,Bob\nHeat,4,3\n,1,2\n",
            ErrorCode.INVALID_CELL,
            "cell A3: these ratings have no film",
        ),
        (
            "Film,Ann,Bob\nHeat,4,3\nUp,1,good\n",
            ErrorCode.INVALID_CELL,
            "cell C3: 'good' is not a rating",
        ),
        ("Film,Ann,Bob\n,4,3\n", ErrorCode.INVALID_CELL, "cell A2: these ratings have no film"),
        ("Year,Ann's Rating,Bob's Rating\n1995,4,3\n", ErrorCode.MISSING_COLUMN, ""),
        (
            "Timestamp,You are,Up\n1/2/24,Ann,4\n1/2/24,Ann,3\n",
            ErrorCode.INVALID_CELL,
            "cell B3: 'Ann' is also in B2",
        ),
        ("Film,Ann,Bob\nHeat,85,70\n", ErrorCode.FILE_EMPTY, "add --scale N"),
        ("Name,Ours,Theirs\nAnn,4,3\n", ErrorCode.AMBIGUOUS_LAYOUT, "--films-in rows|columns"),
        (
            "Name,Heat,Ours\nUp,4,3\nAnn,1,2\n",
            ErrorCode.AMBIGUOUS_LAYOUT,
            "--films-in rows|columns",
        ),
        (",1,2,3\n1,4,,3\n", ErrorCode.AMBIGUOUS_LAYOUT, "--films-in rows|columns"),
        ("Ann,4,3\nBob,2,1\n", ErrorCode.MISSING_COLUMN, ""),
        ("196\t242\t3\n186\t302\t3\n", ErrorCode.MISSING_COLUMN, ""),
        ("Critic,Heat,Up\nAnn,,\n", ErrorCode.FILE_EMPTY, ""),
        ("\n\n", ErrorCode.FILE_EMPTY, ""),
        ("member,film,rating\n", ErrorCode.FILE_EMPTY, ""),
        (
            "member,film,rating\nAnn,Up,4\n\nBob,Up,7\n",
            ErrorCode.INVALID_CELL,
            "cell C4: '7' is off the scale",
        ),
        ("member,film,rating\nAnn,Up,4,5\n", ErrorCode.INVALID_CELL, "cell D2: '5' has no heading"),
        (
            "member,film,rating\nAnn,Up,4\nBob,Up,4,5\n",
            ErrorCode.INVALID_CELL,
            "cell D3: '5' has no heading",
        ),
        ("member,film,rating\nAnn,,4\n", ErrorCode.INVALID_CELL, "cell B2: the film is missing"),
        ("member,film,rating\nAnn,Up,4\nBob,Up,1\nAnn,up,3\n", ErrorCode.INVALID_CELL, "C2"),
        (
            "user,film,rating,timestamp\nAnn,Up,4,7\nAnn,Up,3,7\n",
            ErrorCode.INVALID_CELL,
            "cell C3: '3' differs",
        ),
        ("member,film,rating,Rating\nAnn,Up,4,3\n", ErrorCode.AMBIGUOUS_LAYOUT, "cells C1 and D1"),
        ("member,film\nAnn,Up\n", ErrorCode.MISSING_COLUMN, "rating"),
        ("pal,picture,rating\n1,2,3\n", ErrorCode.MISSING_COLUMN, ""),
    ],
)
def test_what_is_ambiguous_or_off_the_scale_is_named(read, text, code, named_value):
    with pytest.raises(MatineeError, match=f"^club.csv.*{re.escape(named_value)}") as raised:
        read(text)
    assert raised.value.code is code


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MatineeError, match=r"ratings\.csv") as raised:
        read_ratings(tmp_path)
    assert raised.value.code is ErrorCode.FILE_ACCESS_FAILED


def test_pairs_keep_their_order_and_repeats(read):
    pairs = read("movieId;userId\n7;1\n3;2\n7.0;1\n", read_pairs)
    assert pairs.films.spellings == ["7", "3"]
    assert (pairs.member_indexes.tolist(), pairs.film_indexes.tolist()) == ([0, 1, 0], [0, 1, 0])


names = st.text('abé,;"\n', max_size=4).map("<{}>".format)


@given(
    st.dictionaries(st.tuples(names, names), st.integers(1, 10), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_a_long_table_comes_back_as_written(tmp_path_factory, halves, separator):
    written = [(member, film, half / 2) for (member, film), half in halves.items()]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("member", "film", "rating"), *written])
    assert to_triples(read_ratings(path)) == written
