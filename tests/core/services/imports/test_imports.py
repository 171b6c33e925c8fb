"""The database changes made by an import, and their reversal by an undo."""

import asyncio
import random
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain

import pytest

from config.settings import load_settings
from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.formats.exports.limits import MAX_ROWS
from core.models.ratings import Mark
from core.models.requester import Requester
from core.services.clubs.privacy import PrivacyService
from core.services.imports.exports import ExportService
from core.services.imports.imports import ImportService
from core.services.imports.matching import UNSTORED_FILM_ID
from core.services.ratings.lists import MarkService
from core.services.ratings.ratings import RatingService
from core.services.startup import open_resources
from core.storage.queries.ratings import histories
from tests.support.export_files import (
    build_criticker_ratings,
    build_csv_table,
    build_imdb_ratings,
    build_letterboxd_list,
    build_letterboxd_ratings,
    build_same_title_ratings,
    build_zip,
)

ANN, BOB, ANN_IN_CLUB = Requester(1, "Ann"), Requester(2, "Bob"), Requester(1, "Ann", scope_id=77)
HEAT, JAWS, ALIEN = 6, 1387, 1214
TABLES = ("ratings", "club_ratings", "notes", "marks", "films")


class ImportHarness:
    def __init__(self):
        self.set_day("2022-06-01")

    def attach_resources(self, resources, settings):
        self.resources = resources
        self.imports = ImportService(resources)
        self._path = settings.database_path

    def query_rows(self, sql):
        with closing(sqlite3.connect(self._path)) as connection, connection:
            return connection.execute(sql).fetchall()

    def set_day(self, day):
        self.now = int(datetime.fromisoformat(day).replace(hour=9, tzinfo=UTC).timestamp())

    async def import_file(self, data, name="ratings.csv", who=ANN):
        import_id = await self.imports.begin_import(who, name, data)
        await self.imports.apply_import(who, import_id)
        return import_id

    async def rate(self, film_id, stars, note=None):
        await RatingService(self.resources).rate_film(ANN_IN_CLUB, film_id, stars, note)

    def get_stars(self):
        return dict(self.query_rows("SELECT title, stars FROM ratings JOIN films ON id = film_id"))

    def get_marks(self):
        return set(self.query_rows("SELECT title, kind FROM marks JOIN films ON id = film_id"))

    def dump_tables(self):
        return [self.query_rows(f"SELECT * FROM {name}") for name in TABLES]


@pytest.fixture
async def world(data_dir):
    world, settings = ImportHarness(), load_settings()
    async with open_resources(settings, lambda: world.now) as resources:
        world.attach_resources(resources, settings)
        yield world


def build_history_zip(day="2020-02-21"):
    ratings = [("Heat", 1995, 4), ("Unheard Of", 2025, 3), ("???", 2025, 2), ("!!!", 2025, 1)]
    return build_zip(
        {
            "ratings.csv": build_letterboxd_ratings(*ratings, day=day),
            "watched.csv": build_letterboxd_list(("Heat", 1995), ("Jaws", 1975), day=day),
            "watchlist.csv": build_letterboxd_list(("Heat", 1995), ("Coming Soon", 2026), day=day),
        }
    )


async def test_ratings_and_lists_go_in_and_a_second_import_changes_nothing(world):
    await world.import_file(build_history_zip())
    assert world.get_stars() == {"Heat": 4, "Unheard Of": 3, "???": 2, "!!!": 1}
    assert world.get_marks() == {
        ("Jaws", "seen"),
        ("Heat", "watchlist"),
        ("Coming Soon", "watchlist"),
    }
    before = world.dump_tables()
    await world.import_file(build_history_zip())
    assert world.dump_tables() == before


@pytest.mark.parametrize(
    ("day", "stars"),
    [("2022-05-31", 2), ("2022-06-01", 2), ("", 2), ("2022-06-02", 5), ("2062-01-01", 2)],
)
async def test_only_a_rating_that_is_surely_newer_overwrites(world, day, stars):
    await world.rate(HEAT, 2)
    world.set_day("2023-01-01")
    await world.import_file(build_letterboxd_ratings(("Heat", 1995, 5), day=day))
    assert world.get_stars() == {"Heat": stars}


async def test_a_rating_that_was_confirmed_later_outlasts_one_from_in_between(world):
    await world.import_file(build_letterboxd_ratings(("Heat", 1995, 4), day="2015-01-01"))
    before = world.dump_tables()
    confirmed = await world.import_file(
        build_letterboxd_ratings(("Heat", 1995, 4), day="2021-01-01")
    )
    between = await world.import_file(build_letterboxd_ratings(("Heat", 1995, 1), day="2018-01-01"))
    assert world.get_stars() == {"Heat": 4}
    await world.imports.undo_import(ANN, confirmed)
    assert world.get_stars() == {"Heat": 1}
    await world.imports.undo_import(ANN, between)
    assert world.dump_tables() == before


async def test_unknown_same_title_films_stay_two_films_through_export_and_erasure(world):
    expected = {"Unheard Of": 1, "Unheard Of (namesake 1)": 5}
    await world.import_file(build_same_title_ratings("Unheard Of", 2025))
    before = world.dump_tables()
    await world.import_file(build_same_title_ratings("Unheard Of", 2025))
    assert (world.get_stars(), world.dump_tables()) == (expected, before)

    name, data = (await ExportService(world.resources).export_personal_data(ANN)).history_file
    await PrivacyService(world.resources).erase_person(ANN.person_id)
    await world.import_file(data, name)
    assert world.get_stars() == expected


async def test_a_distinct_same_title_film_is_not_merged_at_the_next_start(world):
    for _ in range(2):
        import_id = await world.imports.begin_import(
            ANN, "ratings.csv", build_same_title_ratings("Heat", 1995)
        )
        await world.imports.choose_film(ANN, import_id, 0, UNSTORED_FILM_ID)
        await world.imports.choose_film(ANN, import_id, 1, HEAT)
        await world.imports.apply_import(ANN, import_id)
        await world.resources.reconciler.reconcile_films()
        assert world.get_stars() == {"Heat (namesake 1)": 1, "Heat": 5}


async def test_a_corrected_sheet_without_dates_replaces_its_earlier_version(world):
    await world.import_file(b"Title,Stars\nHeat (1995),2")
    await world.import_file(b"Title,Stars\nHeat (1995),3")
    assert world.get_stars() == {"Heat": 3}


async def test_a_rating_given_after_the_preview_is_not_overwritten(world):
    import_id = await world.imports.begin_import(
        ANN, "a.csv", build_letterboxd_ratings(("Heat", 1995, 5))
    )
    await world.imports.preview_import(ANN, import_id)
    await world.rate(HEAT, 2)
    await world.imports.apply_import(ANN, import_id)
    assert world.get_stars() == {"Heat": 2}


async def test_lists_follow_what_was_said_last(world):
    for film_id in (HEAT, JAWS):
        await MarkService(world.resources).add_mark(ANN, film_id, Mark.WATCHLIST)
    await world.rate(ALIEN, 4)
    world.set_day("2023-01-01")
    await world.import_file(build_letterboxd_ratings(("Heat", 1995, 5), day="2022-12-01"))
    await world.import_file(build_letterboxd_ratings(("Jaws", 1975, 5), day="2020-01-01"))
    await world.import_file(
        build_letterboxd_list(("Alien", 1979), day="2020-01-01"), "watchlist.csv"
    )
    assert world.get_marks() == {("Jaws", "watchlist")}


async def test_undo_restores_exactly_what_was_there(world):
    await RatingService(world.resources).rate_film(ANN, HEAT, 1, "Too long")
    await world.rate(HEAT, 2, "Too loud")
    await MarkService(world.resources).add_mark(ANN_IN_CLUB, JAWS, Mark.WATCHLIST)
    await MarkService(world.resources).add_mark(ANN, ALIEN, Mark.SEEN)
    before = world.dump_tables()
    world.set_day("2023-01-01")
    rows = [("Heat", 1995), ("Jaws", 1975), ("Alien", 1979), ("Unheard Of", 2025)]
    sheet = build_csv_table(
        "Title,Year,Stars,Date,Note", *((*row, 5, "2022-12-01", "Wow") for row in rows)
    )
    import_id = await world.import_file(sheet)
    assert (set(world.get_stars().values()), world.get_marks()) == ({5}, set())

    undone = await world.imports.undo_import(ANN, import_id)

    assert (undone.removed_count, undone.restored_count, undone.retained_count) == (3, 1, 0)
    assert world.dump_tables() == before
    with pytest.raises(MatineeError) as raised:
        await world.imports.undo_import(ANN, import_id)
    assert raised.value.code is ErrorCode.UNDO_UNAVAILABLE


async def test_undo_keeps_what_was_said_since(world):
    import_id = await world.import_file(build_history_zip())
    await world.rate(HEAT, 4)
    await MarkService(world.resources).add_mark(ANN, JAWS, Mark.SEEN)
    assert (await world.imports.undo_import(ANN, import_id)).retained_count == 1
    assert (world.get_stars(), world.get_marks()) == ({"Heat": 4}, {("Jaws", "seen")})


@pytest.mark.parametrize("order", [1, -1])
async def test_two_imports_are_undone_in_either_order(world, order):
    later = build_letterboxd_ratings(("Heat", 1995, 1), ("Jaws", 1975, 1), day="2021-01-01")
    for import_id in [await world.import_file(build_history_zip()), await world.import_file(later)][
        ::order
    ]:
        await world.imports.undo_import(ANN, import_id)
    assert world.dump_tables() == [[]] * len(TABLES)


async def test_undoing_an_import_leaves_what_a_later_one_says_too(world):
    first, second = (
        await world.import_file(build_history_zip()),
        await world.import_file(build_history_zip()),
    )
    both = world.get_stars(), world.get_marks()
    undone = await world.imports.undo_import(ANN, first)
    assert (world.get_stars(), world.get_marks()) == both
    assert (undone.removed_count, undone.removed_mark_count, undone.retained_count) == (0, 0, 4)
    await world.imports.undo_import(ANN, second)
    assert world.dump_tables() == [[]] * len(TABLES)


@pytest.mark.parametrize("seed", range(4))
async def test_after_any_undo_the_ratings_are_those_of_the_other_imports_alone(world, seed):
    rng = random.Random(seed)
    films = [("Heat", 1995), ("Jaws", 1975), ("Alien", 1979), ("Unheard Of", 2025)]
    active_imports = {}
    for _ in range(4):
        rows = [(*f, rng.choice([2, 4]), f"202{rng.randrange(2)}-01-01") for f in films]
        rows = rng.sample(rows, 3)
        active_imports[await world.import_file(build_csv_table("Title,Year,Stars,Date", *rows))] = (
            rows
        )
    for import_id in rng.sample([*active_imports], len(active_imports)):
        await world.imports.undo_import(ANN, import_id)
        del active_imports[import_id]
        latest_first = sorted(chain(*active_imports.values()), key=lambda row: row[3], reverse=True)
        assert world.get_stars() == {title: stars for title, _, stars, _ in reversed(latest_first)}


def build_heat_csv(stars, note="", day=""):
    return build_csv_table("Title,Year,Stars,Date,Note", ("Heat", 1995, stars, day, note))


async def test_a_later_files_note_joins_a_rating_with_the_same_stars(world):
    await world.rate(HEAT, 4)
    before, ratings_sql = world.dump_tables(), "SELECT stars, rated_at FROM ratings"
    rating, shared = world.query_rows(ratings_sql), world.query_rows("SELECT * FROM club_ratings")
    import_id = await world.import_file(build_heat_csv(4, "Tense", "2020-02-21"))
    await world.import_file(build_heat_csv(4, "Long", "2020-02-21"))
    assert world.query_rows("SELECT text FROM notes") == [("Tense",)]
    assert (world.query_rows(ratings_sql), world.query_rows("SELECT * FROM club_ratings")) == (
        rating,
        shared,
    )
    await world.imports.undo_import(ANN, import_id)
    assert world.query_rows("SELECT text FROM notes") == [("Long",)]
    await world.imports.undo_import(ANN, import_id + 1)
    assert world.dump_tables() == before


@pytest.mark.parametrize("seed", range(6))
async def test_after_any_undo_the_note_is_the_latest_of_the_other_imports(world, seed):
    rng = random.Random(seed)
    notes = [rng.choice(["", "", "Tense", "Long"]) for _ in range(5)]
    remaining = {
        await world.import_file(build_heat_csv(stars, note)): note
        for stars, note in enumerate(notes, 1)
    }
    for import_id in rng.sample([*remaining], len(remaining)):
        await world.imports.undo_import(ANN, import_id)
        del remaining[import_id]
        assert (
            world.query_rows("SELECT text FROM notes")
            == [(n,) for n in remaining.values() if n][-1:]
        )


async def test_an_undo_keeps_another_watchlists_entry_beside_a_later_undated_rating(world):
    first = await world.import_file(build_letterboxd_list(("Heat", 1995)), "watchlist.csv")
    await world.import_file(build_letterboxd_list(("Heat", 1995)), "watchlist.csv")
    await world.import_file(build_heat_csv(4))
    await world.imports.undo_import(ANN, first)
    assert world.get_marks() == {("Heat", "watchlist")}


async def test_a_film_stays_watched_when_the_import_of_its_rating_is_undone(world):
    rated = await world.import_file(build_letterboxd_ratings(("Heat", 1995, 4)))
    await world.import_file(build_letterboxd_list(("Heat", 1995)), "watched.csv")
    await world.imports.undo_import(ANN, rated)
    assert (world.get_stars(), world.get_marks()) == ({}, {("Heat", "seen")})


async def test_a_row_that_one_catalogue_mistook_is_there_once_on_a_better_one(world):
    data = build_imdb_ratings(("tt0000001", "Heat", 1995, 8), ("tt0000002", "Jaws", 1975, 6))
    active_dataset = world.resources.active_dataset
    without_ids = Catalogue.from_films([Film(HEAT, "Heat", 1995), Film(JAWS, "Jaws", 1975)])
    active_dataset.current = replace(active_dataset.current, catalogue=without_ids)
    await world.import_file(data)
    heat, jaws = Film(HEAT, "Heat", 1995, 0, "tt0113277"), Film(JAWS, "Jaws", 1975, 0, "tt0073195")
    full = Catalogue.from_films([heat, jaws, Film(900_000, "Heat", 1995, 0, "tt0000001")])
    active_dataset.current = replace(active_dataset.current, catalogue=full)
    ratings_sql = "SELECT film_id, stars FROM ratings ORDER BY film_id"

    second_import_id = await world.import_file(data)

    assert world.query_rows(ratings_sql) == [(JAWS, 3), (900_000, 4)]
    await world.imports.undo_import(ANN, second_import_id)
    assert world.query_rows(ratings_sql) == [(HEAT, 4), (JAWS, 3)]


async def test_people_who_import_the_same_unknown_film_share_it(world):
    await world.import_file(build_imdb_ratings(("tt1", "Unheard Of", 2025, 8)))
    await world.import_file(
        build_imdb_ratings(("tt1", "Unheard of", 2025, 8), ("tt2", "Unheard Of", 2025, 2)), who=BOB
    )
    sql = "SELECT imdb_id, count(*) FROM ratings JOIN films ON id = film_id GROUP BY id ORDER BY 1"
    assert world.query_rows(sql) == [("tt0000001", 2), ("tt0000002", 1)]


async def test_a_failure_halfway_leaves_nothing_and_the_import_can_be_tried_again(
    world, monkeypatch
):
    import_id = await world.imports.begin_import(ANN, "a.zip", build_history_zip())
    with monkeypatch.context() as patch:
        patch.setattr(histories, "import_marks", None)
        with pytest.raises(TypeError):
            await world.imports.apply_import(ANN, import_id)
    assert world.dump_tables() == [[]] * len(TABLES)
    await world.imports.apply_import(ANN, import_id)
    assert len(world.get_stars()) == 4


async def test_two_presses_at_once_import_once(world):
    import_id = await world.imports.begin_import(ANN, "a.zip", build_history_zip())
    apply_calls = [world.imports.apply_import(ANN, import_id) for _ in range(2)]
    results = await asyncio.gather(*apply_calls, return_exceptions=True)
    assert sum(isinstance(result, MatineeError) for result in results) == 1
    assert len(world.get_stars()) == 4


async def test_an_import_answers_only_to_its_owner_and_only_with_a_scale(world):
    applied_id = await world.import_file(build_history_zip())
    pending_id = await world.imports.begin_import(
        ANN, "a.csv", build_criticker_ratings(("Jaws", 1975, 8))
    )
    await world.imports.set_scale(BOB, pending_id, 10)
    await world.imports.cancel_import(BOB, pending_id)
    for attempt, code in [
        (world.imports.apply_import(BOB, pending_id), ErrorCode.DRAFT_EXPIRED),
        (world.imports.undo_import(BOB, applied_id), ErrorCode.UNDO_UNAVAILABLE),
        (world.imports.apply_import(ANN, pending_id), ErrorCode.ANSWER_REQUIRED),
        (world.imports.cancel_import(ANN, applied_id), ErrorCode.ALREADY_DONE),
    ]:
        with pytest.raises(MatineeError) as raised:
            await attempt
        assert raised.value.code is code


async def test_a_waiting_import_expires_in_a_day_and_an_undo_in_a_week(world):
    applied_id = await world.import_file(build_history_zip())
    await world.imports.begin_import(ANN, "a.zip", build_history_zip())
    for day, remaining in [("2022-06-03", [(applied_id,)]), ("2022-06-09", [])]:
        world.set_day(day)
        await world.imports.delete_expired_imports()
        assert world.query_rows("SELECT id FROM imports") == remaining
    assert len(world.get_stars()) == 4


async def test_erasure_takes_imports_with_it(world):
    await world.import_file(build_history_zip())
    await world.import_file(build_letterboxd_ratings(("Jaws", 1975, 3)))
    await world.imports.begin_import(ANN, "a.zip", build_history_zip())
    await PrivacyService(world.resources).erase_person(ANN.person_id)
    import_tables = (
        "imports",
        "import_readings",
        "imported_ratings",
        "imported_marks",
        "displaced_marks",
    )
    for name in (*import_tables, *TABLES):
        assert world.query_rows(f"SELECT * FROM {name}") == [], name


async def test_a_history_cannot_grow_past_what_can_be_imported(world):
    await world.rate(HEAT, 4)
    world.query_rows(
        f"""
        WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < {MAX_ROWS - 1})
        INSERT INTO marks (person_id, film_id, kind, place, marked_at)
        SELECT 1, 1000000 + i, 'seen', 0, NULL FROM n
        """
    )
    with pytest.raises(MatineeError, match="50,000") as raised:
        await world.import_file(build_letterboxd_ratings(("Alien", 1979, 3)))
    assert raised.value.code is ErrorCode.LIMIT_EXCEEDED


async def test_a_rating_given_while_an_import_is_worked_out_is_not_overwritten(world, monkeypatch):
    import_id = await world.imports.begin_import(
        ANN, "a.csv", build_letterboxd_ratings(("Heat", 1995, 1))
    )
    run = world.resources.worker.run

    async def run_then_rate(*job_args):
        result = await run(*job_args)
        if not world.get_stars():
            await world.rate(HEAT, 5)
        return result

    world.set_day("2030-01-01")
    monkeypatch.setattr(world.resources.worker, "run", run_then_rate)
    await world.imports.apply_import(ANN, import_id)
    assert world.get_stars() == {"Heat": 5}


async def test_an_import_is_worked_out_again_for_a_catalogue_installed_meanwhile(
    world, monkeypatch
):
    import_id = await world.imports.begin_import(
        ANN, "a.csv", build_letterboxd_ratings(("Anora", 2024, 4))
    )
    active_dataset, run = world.resources.active_dataset, world.resources.worker.run
    newer = replace(
        active_dataset.current, catalogue=Catalogue.from_films([Film(900_000, "Anora", 2024)])
    )

    async def run_then_install(*job_args):
        result = await run(*job_args)
        active_dataset.current = newer
        return result

    monkeypatch.setattr(world.resources.worker, "run", run_then_install)
    await world.imports.apply_import(ANN, import_id)
    assert world.query_rows("SELECT film_id FROM ratings") == [(900_000,)]


async def test_a_long_review_is_cut_to_a_note_and_said_to_be(world):
    sheet = build_csv_table("Title,Stars,Review", ("Heat (1995)", 4, "x" * 2000))
    summary = await world.imports.apply_import(
        ANN, await world.imports.begin_import(ANN, "a.csv", sheet)
    )
    assert world.query_rows("SELECT text FROM notes") == [("x" * 499 + "…",)]
    assert "cut to the 500 characters" in summary.remarks[0]


async def test_a_real_history_is_imported_once_and_survives_export_and_erasure(world, reference):
    def count_stored_rows():
        film = "title, year, imdb_id, max(id, 0)"
        return [
            Counter(world.query_rows(f"SELECT {film}, {columns_sql} JOIN films ON id = film_id"))
            for columns_sql in ("stars, rated_at FROM ratings", "kind, marked_at FROM marks")
        ]

    for name in ("imdb-italian.csv", "letterboxd-e-resaved-dates.zip"):
        data = (reference / "data/exports" / name).read_bytes()
        await world.import_file(data)
        before = count_stored_rows()
        await world.import_file(data)
        assert count_stored_rows() == before
    exported = await ExportService(world.resources).export_personal_data(ANN)
    await PrivacyService(world.resources).erase_person(ANN.person_id)
    await world.import_file(exported.history_file.data)
    assert count_stored_rows() == before
