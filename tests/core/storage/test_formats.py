"""Migration without data loss of a database created by each released version."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.actions.nights import PlanNight
from config.settings import load_settings
from core.models.nights import NightPlan
from core.models.ratings import RatingSort
from core.models.requester import Requester
from core.services.ratings.ratings import RatingService
from core.services.startup import open_resources
from core.storage.engine import backup_files, schema
from core.storage.engine.database import open_database
from core.storage.queries import drafts
from core.storage.queries.clubs import club_settings
from core.storage.queries.nights import nights

RELEASED_FORMATS = sorted((Path(__file__).parents[2] / "formats").glob("*.db"))
USER_DATA_TABLES = [
    *("memberships", "ratings", "club_ratings", "notes", "marks", "added_films", "hidden_films"),
    *("nominations", "polls", "ballot_entries", "votes", "nights", "rsvps", "reveals"),
]
SCHEMA = "SELECT name, sql FROM sqlite_schema ORDER BY name"
TABLES = "SELECT name FROM sqlite_schema WHERE type = 'table'"


def query_database(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def count_rows(path):
    return {
        table: query_database(path, f"SELECT count(*) FROM {table}")[0][0]
        for table in USER_DATA_TABLES
    }


@pytest.fixture(params=RELEASED_FORMATS, ids=lambda path: path.stem)
def database(request, data_dir):
    return Path(shutil.copy(request.param, data_dir / "matinee.db"))


def test_the_current_format_has_a_fixture():
    assert max(schema.load_migrations()) in [int(path.stem) for path in RELEASED_FORMATS]


async def test_nothing_is_lost(database):
    before = count_rows(database)
    assert all(before.values())
    [(person_id, club_id)] = query_database(database, "SELECT person_id, place FROM notes")

    async with open_resources(load_settings(), lambda: 0) as resources:
        rating_list = await RatingService(resources).list_ratings(
            Requester(person_id, "Ann", club_id), None, RatingSort.TITLE, 0
        )

    assert count_rows(database) == before
    assert [
        (rating.film.label, rating.stars, rating.note) for rating in rating_list.page.items
    ] == [
        ("Alien (1979)", 4.5, "In space"),
        ("Brazil (1985)", 4, None),
        ("Heat (1995)", 3, None),
        ("Our Wedding (2019)", 5, None),
    ]


async def test_a_member_without_ratings_in_the_club_stays_a_member(database):
    """This state follows sharing and then unsharing ratings, or rating and then unrating."""
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.executescript(
            "DELETE FROM club_ratings; UPDATE memberships SET sharing = 'here'"
        )
    member_count = count_rows(database)["memberships"]
    async with open_database(database):
        assert count_rows(database)["memberships"] == member_count


async def test_format_5_plans_keep_their_venue(data_dir):
    """Format 5 has the key `place_id`, in nights, club settings and drafts."""
    path = Path(shutil.copy(RELEASED_FORMATS[0].with_name("5.db"), data_dir / "matinee.db"))
    name = 'The "place_id": night'
    plan_json = json.dumps({"name": name, "place_id": 7}, separators=(",", ":"))
    [(person_id, club_id)] = query_database(path, "SELECT person_id, place FROM notes")
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("UPDATE nights SET plan = ?", [plan_json])
        connection.execute("UPDATE club_settings SET settings = ?", [f'{{"night":{plan_json}}}'])
        draft_id = connection.execute(
            "INSERT INTO drafts (person_id, action, typed, created_at) VALUES (?, ?, 'Heat', 0)",
            [person_id, f'plan[0,"friday 8pm",{plan_json}]'],
        ).lastrowid

    async with open_database(path) as db:
        night = await nights.find_night(db, 1)
        settings = await club_settings.get_club_settings(db, club_id)
        draft = await drafts.find_draft(db, draft_id, person_id)

    expected_plan = NightPlan(name=name, venue_id=7)
    assert night.plan == expected_plan
    assert settings.night == expected_plan
    assert PlanNight.decode(draft.action) == PlanNight(0, "friday 8pm", expected_plan)


async def test_it_ends_up_like_a_new_database(database, tmp_path):
    """Fail if a released migration was edited instead of adding a new migration."""
    async with open_database(database), open_database(tmp_path / "new.db"):
        assert query_database(database, SCHEMA) == query_database(tmp_path / "new.db", SCHEMA)


async def test_it_passes_the_integrity_check_with_rows_in_every_table(database):
    """SQLite 3.40 reports a non-empty WITHOUT ROWID table as corrupt unless its key is first."""
    async with open_database(database):
        pass
    tables = [name for (name,) in query_database(database, TABLES)]
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        for table in tables:
            if not query_database(database, f"SELECT 1 FROM {table}"):
                row = {
                    name: b"" if kind == "BLOB" else 1
                    for _, name, kind, not_null, *_ in query_database(
                        database, f"PRAGMA table_info({table})"
                    )
                    if not_null or name.endswith("id")
                }
                names, placeholders = ", ".join(row), ", ".join("?" * len(row))
                connection.execute(
                    f"INSERT INTO {table} ({names}) VALUES ({placeholders})", [*row.values()]
                )

    assert all(query_database(database, f"SELECT 1 FROM {table}") for table in tables)
    assert backup_files.verify_database(database) == max(schema.load_migrations())
