"""The /import and /export commands."""

from dataclasses import replace

import pytest

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.errors import ErrorCode
from tests.support.export_files import (
    build_criticker_ratings,
    build_csv_table,
    build_imdb_ratings,
    build_letterboxd_list,
    build_letterboxd_ratings,
    build_zip,
    parse_csv_rows,
)
from tests.support.steps import MINUTE, plan_night

RATINGS_CSV = build_letterboxd_ratings(
    ("Heat", 1995, 4), ("Unheard Of", 2025, 3), ("Alien", 1979, 0)
)
STARS_SQL = "SELECT title, stars FROM ratings JOIN films ON id = film_id ORDER BY title"


async def upload_file(person, data, name="ratings.csv"):
    return await person.slash("import", file=(name, data))


async def import_file(person, data, name="ratings.csv"):
    return await person.click(await upload_file(person, data, name), "Import")


@pytest.fixture
def files(env):
    """Return the contents of a message's attachments, keyed by file name."""
    return lambda reply: {a.filename: env.backend.cdn.get(a.url) for a in reply.message.attachments}


@pytest.fixture
def same_title_films(simcord_bot):
    """Install a catalogue of 26 films titled Emma, two with a long title, and one other."""
    films = [Film(n, "Emma", 1996, imdb_id=f"tt{n:07}") for n in range(1, 27)]
    films += [Film(n, "*L" * 150, 2000) for n in (27, 28)] + [
        Film(29, "The Spirit of the Beehive", 1972)
    ]
    active_dataset = simcord_bot.resources.active_dataset
    active_dataset.current = replace(active_dataset.current, catalogue=Catalogue.from_films(films))


async def test_the_preview_tells_everything_and_writes_nothing(ann, stored, files):
    preview = await upload_file(ann, RATINGS_CSV)

    assert preview.private
    for expected_text in (
        "from Letterboxd",
        "1 matched",
        "1 new",
        "1 skipped:** a rating of 0",
        "2 ratings",
    ):
        assert expected_text in preview
    report = parse_csv_rows(files(preview)["import-report.csv"])
    assert [(row["title"], row["status"], row["change"]) for row in report] == [
        ("Heat", "matched", "added"),
        ("Unheard Of", "new", "added"),
        ("Alien", "skipped", ""),
    ]
    assert stored(STARS_SQL) == []
    assert "Nothing was imported" in await ann.click(preview, "Cancel")
    assert stored("SELECT * FROM imports") == []


async def test_import_and_undo_survive_restarts(ann, stored, restart):
    preview = await upload_file(ann, RATINGS_CSV)
    await restart()
    import_reply = await ann.click(preview, "Import")
    assert "Added **2 ratings**" in import_reply
    assert stored(STARS_SQL) == [("Heat", 4), ("Unheard Of", 3)]
    assert "Unheard Of (2025)" in await ann.get_suggestions("unheard")
    await restart()
    assert "2 ratings removed" in await ann.click(import_reply, "Undo")
    assert stored(STARS_SQL) == []


async def test_a_dismissed_import_can_still_be_undone(ann, stored):
    await import_file(ann.in_dm, RATINGS_CSV)
    await ann.click(await ann.slash("import"), "Undo ratings.csv")
    assert stored(STARS_SQL) == []


async def test_the_club_sees_an_import_only_after_a_yes_that_is_asked_for_once(ann, bob):
    await bob.rate("Jaws (1975)", 3)
    [sharing_prompt] = (await import_file(ann, RATINGS_CSV)).followups
    assert "2 ratings that this club cannot see" in sharing_prompt
    assert "Ann" not in await bob.slash("film", film="Heat (1995)")
    assert (await import_file(ann, build_letterboxd_ratings(("Jaws", 1975, 2)))).followups == []
    await ann.click(sharing_prompt, "Share with this club")
    assert "Ann" in await bob.slash("film", film="Heat (1995)")


async def test_a_watched_film_is_never_recommended(ann, dataset, simcord_bot):
    def get_listed_films(card):
        return {film for film in popular_films if f"{film.label}" in card.text.replace("\\", "")}

    catalogue = dataset.catalogue
    popular_films = [catalogue.get_film_at(row) for row in (-catalogue.counts).argsort()[:500]]
    films_before = get_listed_films(await ann.slash("recommend"))
    import_reply = await import_file(
        ann, build_letterboxd_list(*((f.title, f.year) for f in films_before)), "watched.csv"
    )
    films_after = get_listed_films(await ann.click(import_reply, "Recommend films"))
    assert films_before
    assert films_after
    assert films_before.isdisjoint(films_after)


async def test_the_scale_is_asked_for_where_the_source_leaves_it_open(ann, stored):
    preview = await upload_file(ann, build_criticker_ratings(("Heat", 1995, 8), ("Jaws", 1975, 0)))
    assert "run from 0 to 8" in preview
    assert next(part for part in preview.parts if part.get("label") == "Import")["disabled"]
    await ann.click(await ann.choose(preview, "Out of 10"), "Import")
    assert stored(STARS_SQL) == [("Heat", 4), ("Jaws", 0.5)]


async def test_stars_from_a_wrong_scale_can_be_replaced_and_later_ratings_stay(ann, stored):
    sheet = b"Title,Rating,Date\nHeat (1995),4,2020-02-21\nJaws (1975),5,2020-02-21"
    await ann.click(await ann.choose(await upload_file(ann, sheet), "Out of 10"), "Import")
    await ann.rate("Jaws (1975)", 1)
    preview = await ann.choose(await upload_file(ann, sheet), "Out of 5")
    assert "They stay unless you replace them" in preview
    import_reply = await ann.click(preview, "Import and replace 1")
    assert stored(STARS_SQL) == [("Heat", 4), ("Jaws", 1)]
    await ann.click(import_reply, "Undo")
    assert stored(STARS_SQL) == [("Heat", 2), ("Jaws", 1)]


async def test_the_preview_names_the_clubs_that_will_see_the_import(club, ann):
    await ann.rate("Jaws (1975)", 3)
    assert "No club sees these ratings" in await upload_file(ann, RATINGS_CSV)
    await ann.enable_full_sharing()
    name = club.guild.name
    assert f"**{name}** will see these ratings at once" in await upload_file(ann.in_dm, RATINGS_CSV)


@pytest.mark.parametrize(
    "sheet",
    [
        "Name,Film,Rating\nAnn,Heat,9\nBob,Heat,2\nANN,Alien,5\nBob,Fargo,2",
        "Movie,Ann,Bob,Average\nHeat,9,2,5.5\nAlien,5,,5\nFargo,,2,2",
        "Movie;Year;Ann's Rating;Bob's Rating\nHeat;1995;9;2\nAlien;1979;5;-\nFargo;1996;;2",
        "name,Ann,Bob\nHeat,9,2\nAlien,5,\nFargo,,2",
        "Timestamp,Name,Heat,Alien,Fargo\n2020-01-01,Ann,9,5,\n2020-01-01,Bob,2,,2",
        "Our club\n,Heat,Alien,Fargo\nAnn,9,5,\nBob,2,,2",
    ],
)
async def test_a_sheet_of_several_people_asks_which_of_them_you_are(ann, stored, sheet):
    prompt = await upload_file(ann, sheet.encode())
    assert "Which of these are you?" in prompt
    [menu] = [part for part in prompt.parts if part["type"] == 3]
    assert [option["label"] for option in menu["options"]] == ["Ann", "Bob"]
    await ann.click(await ann.choose(await ann.choose(prompt, "Ann"), "Out of 10", nth=1), "Import")
    assert stored(STARS_SQL) == [("Alien", 2.5), ("Heat", 4.5)]


async def test_many_names_are_paged(ann, stored):
    rows = [(f"Member {n:02}", "Heat (1995)", 4 if n == 29 else 1) for n in range(30)]
    last_page = await ann.click(
        await upload_file(ann, build_csv_table("Member,Film,Stars", *rows)), "Next"
    )
    await ann.click(await ann.choose(last_page, "Member 29"), "Import")
    assert stored(STARS_SQL) == [("Heat", 4)]


async def test_after_export_erasure_and_import_notes_are_whole_and_only_their_author_sees_them(
    ann, bob, stored, files
):
    await ann.rate("Heat (1995)", 4, note="a" * 500)
    await ann.in_dm.rate("Heat (1995)", 4, note="b" * 500)
    await ann.rate("Jaws (1975)", 3, note="Bigger boat")
    await import_file(ann, b"kind,title,year,stars,movielens_id\nnot seen,Alien,1979,,1214")
    data = files(await ann.slash("export"))["matinee.csv"]
    confirmation = await ann.click(await ann.slash("privacy"), "Erase everything")
    await ann.click(confirmation, "Yes, erase everything")

    await import_file(ann, data)
    await ann.enable_full_sharing()

    assert stored("SELECT film_id, kind FROM marks") == [(1214, "unseen")]
    assert "Bigger boat" in await ann.slash("ratings")
    film = await ann.slash("film", film="Heat (1995)")
    assert "a" * 500 in film
    assert "b" * 500 in film
    assert "Bigger boat" not in await bob.slash("film", film="Jaws (1975)")
    assert "Bigger boat" not in await ann.click(await ann.slash("ratings"), "Share")


async def test_ambiguous_titles_are_settled_from_a_paged_menu_or_left(
    ann, stored, same_title_films
):
    data = build_letterboxd_ratings(("Emma", 1996, 4), ("*L" * 150, 2000, 3), ("Emma", 1996, 2))
    first = await ann.click(await upload_file(ann, data), "Settle 3 titles")
    [menu] = [part for part in first.parts if part["type"] == 3]
    assert len(menu["options"]) == 25

    last_page = await ann.click(first, "More films (page 1 of 2)")
    [menu] = [part for part in last_page.parts if part["type"] == 3]
    [option] = menu["options"]
    second = await ann.choose(last_page, option["label"])
    assert "Title 2 of 3" in second
    third = await ann.click(second, "A different film")
    preview = await ann.click(third, "Leave out")
    import_reply = await ann.click(preview, "Import")

    assert "Left out: 1 ambiguous" in import_reply
    assert stored("SELECT film_id, stars FROM ratings") == [(-1, 3), (int(option["value"]), 4)]


async def test_a_single_uncertain_candidate_is_a_button_and_can_be_changed(
    ann, stored, same_title_films
):
    prompt = await ann.click(
        await upload_file(ann, build_letterboxd_ratings(("The Spirit of the Beehive", 1974, 4))),
        "Settle 1 title",
    )
    assert "Beehive (1972)" in prompt
    preview = await ann.click(prompt, "A different film")
    preview = await ann.click(await ann.click(preview, "Change my answers"), "That one")
    await ann.click(preview, "Import")
    assert stored("SELECT film_id FROM ratings") == [(29,)]


async def test_an_unusable_file_gets_its_cause_in_private(ann):
    for data, cause in [(b"Title\nHeat", "no column headed Rating"), (bytes(10**7 + 1), "10 MB")]:
        reply = await upload_file(ann, data)
        assert reply.private
        assert cause in reply


async def test_a_files_text_stays_text(ann):
    preview = await upload_file(ann, b"Title,Stars\nHeat,[x](http://a.bc) @here", "**bold**.csv")
    assert "[x](" not in preview
    assert "@here" not in preview
    assert "**bold**" not in preview


async def test_export_erase_and_import_restore_everything(ann, stored, files):
    await ann.rate("Heat (1995)", 4.5, note='=1+1, "quoted"')
    await ann.add_and_rate("=Home Video", 2020, 2)
    lists = {"watched.csv": ("Jaws", 1975), "watchlist.csv": ("Coming Soon", 2026)}
    await import_file(
        ann, build_zip({name: build_letterboxd_list(film) for name, film in lists.items()})
    )
    await import_file(ann, build_imdb_ratings(("tt7", "Alien", 2005, 7), day=""))
    queries = [
        "SELECT title, year, genres, imdb_id, max(id, 0), stars, rated_at FROM ratings",
        "SELECT title, text FROM notes",
        "SELECT title, kind, marked_at FROM marks",
    ]

    def read_stored_rows():
        return [stored(f"{sql} JOIN films ON id = film_id ORDER BY title") for sql in queries]

    before = read_stored_rows()
    export_reply = await ann.slash("export")
    assert export_reply.private
    assert "3 ratings · 1 watched film · 1 watchlist film · 1 note" in export_reply
    assert set(files(export_reply)) == {"matinee.csv", "letterboxd.csv", "other-data.csv"}
    data = files(export_reply)["matinee.csv"]
    assert "Nothing new to import" in await upload_file(ann, data)

    confirmation = await ann.click(await ann.slash("privacy"), "Erase everything")
    await ann.click(confirmation, "Yes, erase everything")
    assert (await ann.slash("export")).error_code is ErrorCode.NOTHING_TO_EXPORT
    await import_file(ann, data)

    assert read_stored_rows() == before


async def test_an_export_holds_what_cannot_be_imported_too(club, ann, bob, files):
    await ann.add_and_rate("Unheard Of", 2025, 2)
    await ann.in_dm.rate("Unheard Of (2025)", 4)
    await ann.in_dm.rate("Heat (1995)", 4)
    await bob.rate("Jaws (1975)", 5)

    rows = parse_csv_rows(files(await ann.slash("export"))["other-data.csv"])

    facts = {row["kind"]: (row["server_id"], row["title"], row["detail"]) for row in rows}
    assert 0.5 <= float(facts.pop("prediction")[2]) <= 5
    assert facts == {
        "added film": (str(club.id), "Unheard Of", ""),
        "name in a club": (str(club.id), "", "Ann"),
        "rating in a club": (str(club.id), "Unheard Of", "2.0"),
        "sharing": (str(club.id), "", "unasked"),
    }


async def test_a_manager_exports_what_the_club_sees_for_predict(
    club, ann, manager, files, matinee, tmp_path
):
    await import_file(ann, RATINGS_CSV)
    await ann.rate("Jaws (1975)", 5)
    await club.join("ANN").rate("Jaws (1975)", 1)
    await club.join("=Bob").add_and_rate("+1 Guest", 2013, 2)
    assert (await ann.slash("export", what="club")).error_code is ErrorCode.PERMISSION_DENIED

    data = files(await manager.slash("export", what="club"))["club-ratings.csv"]

    assert [tuple(row.values()) for row in parse_csv_rows(data)] == [
        ("Ann", "Jaws (1975)", "5.0"),
        ("ANN #2", "Jaws (1975)", "1.0"),
        ("'=Bob", "'+1 Guest (2013)", "2.0"),
    ]
    (tmp_path / "club.csv").write_bytes(data)
    predicted = matinee("predict", "club.csv", "--method", "textbook").rows
    assert (len(predicted), sum(bool(row["actual"]) for row in predicted)) == (6, 3)


async def test_a_clubs_export_holds_nothing_that_the_club_may_not_see(
    env, club, other_club, ann, bob, manager, files
):
    assert (await manager.slash("export", what="club")).error_code is ErrorCode.NOTHING_TO_EXPORT
    cat, dan = club.join("Cat"), club.join("Dan")
    await ann.rate_all({"Jaws (1975)": 4.5, "Heat (1995)": 4})
    await ann.add_and_rate("Home Video", 2020, 0.5)
    await ann.in_dm.rate_all({"Heat (1995)": 1, "Alien (1979)": 1})
    await bob.rate("Jaws (1975)", 3)
    await bob.in_dm.rate("Alien (1979)", 2.5)
    await bob.enable_full_sharing()
    await other_club.join("Stranger").rate("Jaws (1975)", 1)
    await cat.rate("Jaws (1975)", 1)
    await cat.click(await cat.click(await cat.slash("privacy"), "Leave this club"), "Yes, leave")
    await plan_night(club, ann, "in 10 minutes", film="Fargo (1996)")
    await env.advance_time(10 * MINUTE)
    for sealed_rater in (bob, dan):
        await sealed_rater.rate("Fargo (1996)", 1)

    export_reply = await manager.slash("export", what="club")

    assert "5 ratings from 2 members" in export_reply
    assert [
        tuple(row.values()) for row in parse_csv_rows(files(export_reply)["club-ratings.csv"])
    ] == [
        ("Ann", "Home Video (2020)", "0.5"),
        ("Ann", "Heat (1995)", "4.0"),
        ("Ann", "Jaws (1975)", "4.5"),
        ("Bob", "Alien (1979)", "2.5"),
        ("Bob", "Jaws (1975)", "3.0"),
    ]
