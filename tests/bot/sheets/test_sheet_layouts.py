"""`/manage import-sheet` reads a sheet correctly, or keeps Import disabled."""

import csv
import sqlite3
import zlib
from contextlib import closing

import pytest

from tests.support import club_sheets
from tests.support.club_sheets import TITLES, build_csv, build_member_tab
from tests.support.export_files import build_workbook
from tests.support.steps import get_post

NIGHTS_JOIN_SQL = "sheet_verdicts JOIN nights n ON n.id = night_id JOIN films f ON f.id = film_id"
VERDICTS_SQL = f"SELECT title, round(average, 2) FROM {NIGHTS_JOIN_SQL}"
DATES_SQL = f"SELECT title, date(slot) FROM {NIGHTS_JOIN_SQL} WHERE is_dated"
COLUMN_NAMES_SQL = "SELECT name FROM sheet_columns ORDER BY name"
RATERS = "SELECT DISTINCT name FROM sheet_columns NATURAL JOIN sheet_ratings ORDER BY name"
MEMBER_TAB_VERDICTS = {"Jaws": 3, "Rocky": 3.5, "Vertigo": 4.75}
FORMAT_6_READING = """{"names":["Ann","Bob"],"rows":[{"film":{"place":"club row 2","kind":"rating",
"title":"Jaws","year":1975,"other_titles":[],"genres":0,"movielens_id":null,"imdb_id":null,
"tmdb_id":null,"page":"","score":null,"out_of":null,"when":null,"note":"","problem":"","person":"",
"viewings":[]},"tab":0,"date":"","year":null,"picker":null,"scores":{"0":[8.0,null],"1":[6.0,null]},
"average":null,"has_opinions":true}],"tabs":[{"name":"club","films_in":"rows","rows":1,
"highest":8.0,"date_heading":"","picker_heading":"","unused_headings":[],"is_season":false}],
"remarks":[]}"""
FORMAT_6_ANSWERS = '{"scale":10,"low_scale":null,"day_first":null,"left_out":["name 1"],"films":{}}'


async def upload_sheet(manager, data, scale):
    card = await manager.slash("manage import-sheet", file=("club", data))
    return await manager.choose(card, f"Out of {scale}")


def is_import_enabled(card):
    return not next(part for part in card.parts if part.get("label") == "Import").get("disabled")


def read_report(env, card):
    text = env.backend.cdn.get(card.message.attachments[0].url).decode("utf-8-sig")
    return [*csv.DictReader(text.splitlines())]


@pytest.mark.parametrize(
    ("sheet_name", "scale", "verdicts", "rating_count", "expected_text"),
    [
        ("CAMEL_CASE", 10, {"Jaws": 3.5, "Rocky": 1.5, "Vertigo": None}, 4, "<t:1705579200:D>"),
        ("DERIVED_COLUMNS", 10, {"Jaws": 4.5, "Rocky": 4.25, "Vertigo": 3.5}, 6, "Gemiddelde"),
        ("AWARDS_COLUMN", 5, {"Jaws": 4.75, "Rocky": 4.5, "Pulp Fiction": 5}, 6, "Academy"),
        ("LETTER_GRADES", 5, {"Jaws": 4.6, "Rocky": 3.9, "Vertigo": 4.2}, 0, "were not read"),
        ("MIXED_TYPES", 10, {"Jaws": 3.75, "Rocky": 3.5}, 4, "Rows that are no film: 2"),
        ("SIDE_NOTE", 10, {"Jaws": 3.5, "Rocky": 3.75, "Vertigo": 4.5}, 6, "next: Bob picks"),
        (
            "SIDE_NOTE_BESIDE_ONE_RATING",
            5,
            {"Jaws": 4, "Rocky": 3, "Vertigo": 5, "Alien": 4, "Chinatown": 2},
            0,
            "our favourite",
        ),
        (
            "ROUND_TABS",
            10,
            {"Jaws": 3.5, "Rocky": 3.75, "Vertigo": 4.5}
            | {"Toy Story": 3.75, "Pulp Fiction": 4.25, "Casablanca": 4.5},
            12,
            "3 rows: in a tab that is left out",
        ),
        ("MEMBER_TABS", 5, MEMBER_TAB_VERDICTS, 6, "one member's ratings"),
        ("MEMBER_TABS_WITH_NOTES", 5, MEMBER_TAB_VERDICTS, 6, "My mean"),
    ],
)
async def test_clear_sheet_is_imported_without_a_question(
    manager, stored, sheet_name, scale, verdicts, rating_count, expected_text
):
    card = await upload_sheet(manager, getattr(club_sheets, sheet_name), scale)
    assert expected_text in card
    assert "differs" not in card

    await manager.click(card, "Import")

    assert sorted(stored(VERDICTS_SQL)) == sorted(verdicts.items())
    assert stored("SELECT count(*) FROM sheet_ratings") == [(rating_count,)]
    assert stored(RATERS) == ([("Ann",), ("Bob",)] if rating_count else [])


async def test_unclear_columns_disable_import_until_confirmed(manager, stored):
    data = build_csv(
        "Film,Ann,moviegoblin,Ebert,Average / Jaws (1975),4,3,5,3.5 / Rocky (1976),3,2,4,2.5"
    )
    card = await upload_sheet(manager, data, 5)
    assert "differs from mine for 2 of 2 films" in card.text.splitlines()[1]
    assert "not sure of them: moviegoblin, Ebert" in card
    assert not is_import_enabled(card)

    card = await manager.choose(card, "Leave out: the column Ebert", nth=1)
    assert "differs" not in card
    assert not is_import_enabled(card)
    await manager.click(await manager.click(card, "These are the people"), "Import")

    assert dict(stored(VERDICTS_SQL)) == {"Jaws": 3.5, "Rocky": 2.5}
    assert stored(COLUMN_NAMES_SQL) == [("Ann",), ("moviegoblin",)]


async def test_statistics_in_another_language_are_no_people_or_films(manager, stored):
    card = await upload_sheet(manager, club_sheets.GERMAN, 10)
    assert not is_import_enabled(card)

    await manager.click(await manager.click(card, "These are the people"), "Import")

    assert dict(stored(VERDICTS_SQL)) == {"Jaws": 4, "Rocky": 3.25, "Vertigo": 4.33, "Alien": 3.83}
    assert stored(COLUMN_NAMES_SQL) == [("Jürgen",), ("Kalle",), ("Steffi",)]


async def test_member_tabs_join_the_schedule_whatever_their_spelling_and_scale(manager, stored):
    tabs = {
        "Schedule": [["Film", "Date"], [TITLES[0], "2024-01-18"], [TITLES[1], "2024-01-25"]],
        "Ann": build_member_tab([10, 6, 10], heading="Bewertung"),
        "moviegoblin": [["Film", "Score"], ["vertigo", 4.5], ["Jaws", 1], ["Rocky", 4]],
    }
    card = await manager.choose(
        await upload_sheet(manager, build_workbook(tabs), 10), "Out of 5", nth=1
    )

    await manager.click(await manager.click(card, "These are the people"), "Import")

    assert sorted(stored(VERDICTS_SQL)) == sorted(MEMBER_TAB_VERDICTS.items())
    assert dict(stored(DATES_SQL)) == {"Jaws": "2024-01-18", "Rocky": "2024-01-25"}


async def test_stacked_tables_keep_their_people_and_a_votes_tab_adds_no_nights(manager, stored):
    first_table = [["Film", "Ann", "Bob"], [TITLES[0], 4, 3], [TITLES[1], 3, 2]]
    tabs = {
        "Scores": [*first_table, [], ["Film", "Bob", "Cara"], [TITLES[2], 5, 1]],
        "Votes": [["Film", "Ann", "Bob"], [TITLES[0], 1, 2], [TITLES[1], 2, 1]],
    }

    await manager.click(await upload_sheet(manager, build_workbook(tabs), 5), "Import")

    assert sorted(stored(VERDICTS_SQL)) == [("Jaws", 3.5), ("Rocky", 2.5), ("Vertigo", 3)]
    totals_sql = (
        "SELECT name, sum(stars) FROM sheet_columns NATURAL JOIN sheet_ratings GROUP BY name"
    )
    assert dict(stored(totals_sql)) == {"Ann": 7, "Bob": 10, "Cara": 1}


async def test_report_lists_every_row_and_tab(env, manager):
    unreadable_tabs = {f"Notes {number}": [["a", "b"], ["c", "d"]] for number in range(33)}
    rows = [line.split(",") for line in club_sheets.MIXED_TYPES.decode().splitlines()]
    card = await upload_sheet(manager, build_workbook(unreadable_tabs | {"Log": rows}), 10)

    assert "Tabs that cannot be read: 34" in card
    report = read_report(env, card)
    assert {line["place"] for line in report} == {
        "Sheet",
        *unreadable_tabs,
        *(f"Log row {number}" for number in range(2, 6)),
    }
    assert ",".join(report[0]) == "place,title,film,date,picker,ratings,stars,outcome"


async def test_counts_are_true_when_a_sheet_is_sent_again(manager, ann, club):
    await ann.rate(TITLES[0], 1)
    data = build_csv("Film,Ann,Bob / Jaws (1975),8, / Rocky (1976),7,8")
    await manager.click(await upload_sheet(manager, data, 10), "Import")
    column = await ann.click(get_post(club, "sheet is in"), "See my column")
    accept_reply = await ann.click(column, "Accept")
    assert "accepted **1 rating**" in accept_reply
    assert "stays for 1 other film" in accept_reply

    assert "differ" not in await manager.slash("manage import-sheet", file=("club", data))
    extended_sheet = data.replace(b"8,\n", b"8,6\n") + b"\nVertigo (1958),9,9"
    assert "1 night added" in await manager.click(
        await upload_sheet(manager, extended_sheet, 10), "Import"
    )
    assert "It brought 1 past night." in club.posts[-1]


async def test_card_with_many_columns_and_tabs_fits_discords_limits(manager):
    names = [f"{'_' * 30}{number}" for number in range(90)]
    header = ["Date", "Film", "Picker", "Average", *names, *(["Comments " * 9] * 3)]
    tabs = {
        f"{'_' * 28}{number}": [
            ["A title above the header"],
            header,
            ["1/2/2024", TITLES[0], None, 1, *([3 + number] * 89), 0, None, None, None, "a note"],
            ["1/3/2024", TITLES[1], None, 1, *([3 + number] * 88), "great", -1],
        ]
        for number in range(7)
    }
    card = await manager.choose(
        await upload_sheet(manager, build_workbook(tabs), 10), "Out of 5", nth=1
    )
    assert "Which columns are people?" in card


async def test_personal_import_offers_each_members_tab(ann):
    card = await ann.slash("import", file=("club.xlsx", club_sheets.MEMBER_TABS))
    [menu] = [part for part in card.parts if part["type"] == 3]
    assert [option["label"] for option in menu["options"]] == ["Ann", "Bob"]


async def test_pending_sheet_of_format_6_is_imported(manager, settings, stored):
    card = await upload_sheet(manager, build_csv("Film,Ann,Bob / Jaws (1975),1,1"), 10)
    with closing(sqlite3.connect(settings.database_path)) as connection, connection:
        connection.execute(
            "UPDATE sheet_readings SET reading = ?", [zlib.compress(FORMAT_6_READING.encode())]
        )
        connection.execute("UPDATE sheets SET answers = ?", [FORMAT_6_ANSWERS])

    await manager.click(card, "Import")

    assert stored(VERDICTS_SQL) == [("Jaws", 4)]
    assert stored(COLUMN_NAMES_SQL) == [("Ann",)]
