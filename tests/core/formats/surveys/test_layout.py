"""`matinee predict` and `/import` parse a survey sheet identically."""

import pytest

from core.errors import ErrorCode, MatineeError
from core.formats.export_reader import read_export
from core.formats.rating_files import read_ratings
from core.formats.tabular.hints import FilmAxis, ParseHints

is_title = {"Heat", "Alien", "Fargo", "Carrie", "Emma", "Dune", "Shall We Dance?"}.__contains__
RATINGS = {("Ann", "Heat", 4), ("Bob", "Heat", 3), ("Ann", "Alien", 5), ("Bob", "Alien", 2)}


def build_sheet(text):
    return text.replace(" / ", "\n").encode()


@pytest.fixture
def survey(tmp_path):
    def read(text, **hints):
        (tmp_path / "club.csv").write_bytes(build_sheet(text))
        return read_ratings(tmp_path / "club.csv", ParseHints(is_title=is_title, **hints))

    return read


def parse_export(text):
    return read_export(build_sheet(text), "club.csv", is_title)


def get_survey_triples(table):
    ratings = zip(table.ratings.raters, table.ratings.films, table.ratings.stars, strict=True)
    return {(table.members.spellings[m], table.films.spellings[f], s) for m, f, s in ratings}


def get_export_triples(parsed_export):
    return {(entry.person, entry.title, entry.score) for entry in parsed_export.entries}


@pytest.mark.parametrize(
    "text",
    [
        "Film,Rating (Ann),Rating (Bob) / Heat,4,3 / Alien,5,2",
        "Film,Ann's rating,Ann's comment,Bob's rating / Heat,4,great,3 / Alien,5,10/10,2",
        "Film,Ann,Bob,Average Rating / Heat,4,3,3.5 / Alien,5,2,3.5",
        "Film,Member,Ann,Bob / Heat,Ann,4,3 / Alien,Bob,5,2",
        "Titel,Datum,Ann,Bob,Again? / Heat,1.2.2024,4,3,1 / Alien,13.2.2024,5,2,2",
        "Name,Ann,Bob / Heat,4,3 / Alien,5,2",
        "Respondent,Heat,Alien / Ann,4,5 / Bob,3,2",
        "Heat,Alien,Who are you? / 4,5,Ann / 3,2,Bob",
        "Timestamp,Sport,Heat,Alien,How many siblings do you have?,What's your name?"
        " / 1/2/24,Golf,4,5,2,Ann / 1/2/24,Polo,3,2,1,Bob",
        "Timestamp,Name,Rate these [Heat],Rate these [Alien] / 1/2/24,Ann,4,5 / 1/2/24,Bob,3,2",
    ],
)
def test_both_readers_find_the_same_ratings(survey, text):
    assert get_survey_triples(survey(text)) == get_export_triples(parse_export(text)) == RATINGS


@pytest.mark.parametrize(
    "text",
    [
        "Name,Sinners,Anora,Conclave / Ann,4,3,2 / Bob,3,3,3",
        ",Sinners,Anora,Conclave / Ann,4,3,2 / Bob,3,3,3",
        "Name,Sinners,Anora,Conclave / Carrie,4,3,2 / Emma,5,2,4 / Bob,3,3,3",
    ],
)
def test_neither_reader_guesses_the_direction(survey, text):
    for read in (survey, parse_export):
        with pytest.raises(MatineeError) as raised:
            read(text)
        assert raised.value.code is ErrorCode.AMBIGUOUS_LAYOUT


def test_one_members_ratings_are_not_given_to_whoever_imports_the_sheet():
    parsed_export = parse_export("Film,Ann,Bob / Heat,4, / Alien,5,")
    assert (parsed_export.people, parsed_export.filter_by_person("Bob").entries) == (
        ["Ann", "Bob"],
        [],
    )


@pytest.mark.parametrize("film_axis", [None, FilmAxis.ROWS])
def test_a_rating_column_beside_members_is_nobodys(survey, film_axis):
    text = "Film,Ann,Bob,Rating / Heat,4,3,3.5 / Alien,5,2,3.5"
    assert get_survey_triples(survey(text, film_axis=film_axis)) == RATINGS
    assert get_export_triples(parse_export(text)) == RATINGS | {
        ("Rating", "Heat", 3.5),
        ("Rating", "Alien", 3.5),
    }
    assert parse_export(text.replace("Rating", "My rating")).people == []


def test_names_are_found_by_the_repeated_films_that_they_tell_apart():
    parsed_export = parse_export("Title,Stars,Friend / Heat,4,Ann / Heat,2,Bob / Alien,5,Ann")
    assert [len(parsed_export.filter_by_person(name).entries) for name in parsed_export.people] == [
        3,
        2,
        1,
    ]
    assert parsed_export.people == ["(every row is mine)", "Ann", "Bob"]
    assert parse_export("Title,Stars,Cinema / Heat,4,Rex / Alien,5,Rio").people == []
    assert parse_export("Title,Stars,Notes / Heat,4,good / Heat,5,better").people == []
    assert parse_export("Title,Stars,Participant / Heat,4,Ann / Alien,5,Bob").people == [
        "Ann",
        "Bob",
    ]


@pytest.mark.parametrize(
    ("text", "code", "named_value"),
    [
        ("Heat,Alien,Fargo / x,4,2 / no,5,3 / 5,3,4", ErrorCode.INVALID_CELL, "A2: 'x'"),
        (
            "Heat,Alien,Fargo / Not yet,4,2 / Not yet,5,3 / 5,3,4",
            ErrorCode.INVALID_CELL,
            "A2: 'Not yet'",
        ),
        ("Heat,Alien,Fargo / 80,40,20 / 90,50,30", ErrorCode.FILE_EMPTY, "--scale N"),
        (
            "Timestamp,Name,Film,Heat,Alien / 1/2/24,Ann,Jaws,4,3",
            ErrorCode.MISSING_COLUMN,
            "--films-in",
        ),
    ],
)
def test_a_refusal_names_the_cause(survey, text, code, named_value):
    with pytest.raises(MatineeError, match=named_value) as raised:
        survey(text)
    assert raised.value.code is code


def test_a_wide_sheet_without_ratings_is_refused_for_what_it_lacks():
    with pytest.raises(MatineeError, match="Rating") as raised:
        parse_export(",Title,Country,Actor / ,Heat,US,Pacino / ,Alien,UK,Weaver")
    assert raised.value.code is ErrorCode.MISSING_COLUMN


def test_what_was_guessed_is_said(survey):
    names, direction = survey("Sinners,Alien,Fargo / 1,4,2 / 2,5,3 / 3,3,4").assumptions
    assert "'Sinners' (A1) is read as names" in names
    assert "films are in the columns" in direction
    assert survey("Member,Heat / Ann,4").assumptions == []


def test_a_title_may_end_in_a_question_mark_or_brackets(survey):
    table = survey("Timestamp,Shall We Dance?,Dune [1984],Dune [2021] / 1/2/24,4,3,2")
    assert table.films.spellings == ["Shall We Dance?", "Dune [1984]", "Dune [2021]"]
