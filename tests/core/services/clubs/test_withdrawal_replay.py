"""Nothing that was invisible to other members before a restore is visible after it."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest

from config.settings import load_settings
from core.durations import DAY, HOUR
from core.errors import MatineeError
from core.formats.exports.entries import Entry, EntryKind
from core.formats.exports.feed import DiaryEntry
from core.models.diaries import CacheValidators, Diary
from core.models.nights import Night, NightPlan, NightState
from core.models.ratings import Mark
from core.models.requester import Requester
from core.services.clubs.privacy import PrivacyService
from core.services.clubs.withdrawals import WithdrawalService
from core.services.diaries.checks import DiaryPollingService
from core.services.diaries.diaries import DiaryService
from core.services.imports.imports import ImportService
from core.services.operations import backups
from core.services.polls.backlog import BacklogService
from core.services.ratings.lists import MarkService
from core.services.ratings.ratings import RatingService
from core.services.sheets.columns import SheetColumnService
from core.services.sheets.sheets import SheetService
from core.services.startup import open_resources
from core.storage.engine import journal_policy
from core.storage.engine.database import open_database
from core.storage.engine.journal import Journal
from core.storage.queries import films
from core.storage.queries.clubs import people
from core.storage.queries.imports import diaries
from core.storage.queries.nights import nights
from core.storage.queries.ratings import ratings
from core.time_parser.parser import to_local_datetime
from tests.support.export_files import build_letterboxd_ratings

FORMATS = Path(__file__).parents[3] / "formats"
FILMS = {1214: ("Alien", 1979), 1199: ("Brazil", 1985), 608: ("Fargo", 1996)}
PERSON_IDS, CLUB_IDS = (1001, 1002), (11, 12)
VISIBLE_QUERIES = {
    "member": "SELECT club_id, person_id FROM memberships",
    "rating": "SELECT club_id, person_id, film_id, stars FROM visible_ratings",
    "mark": "SELECT * FROM visible_marks",
    "note": "SELECT club_id, person_id, film_id, text FROM visible_ratings "
    "JOIN notes USING (person_id, film_id) WHERE place = club_id",
    "nomination": "SELECT club_id, person_id, film_id FROM backlog",
    "pitch": "SELECT club_id, person_id, film_id, pitch FROM backlog WHERE pitch NOT NULL",
    # A restore loses accepted ratings and offers their column again.
    "column": "SELECT sheet_id, position, person_id FROM sheet_columns "
    "LEFT JOIN sheet_ratings USING (sheet_id, position) "
    "WHERE person_id NOT NULL AND (night_id NOT NULL OR reply = 'accepted')",
}


def query_database(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def read_visible_rows(path):
    return {
        (kind, *row) for kind, sql in VISIBLE_QUERIES.items() for row in query_database(path, sql)
    }


def open_test_resources():
    return open_resources(load_settings(), count(1_800_000_000).__next__)


async def import_ratings(resources, requester, rng):
    rows = [(*film, rng.randint(1, 5)) for film in FILMS.values()]
    import_id = await ImportService(resources).begin_import(
        requester, "ratings.csv", build_letterboxd_ratings(*rows)
    )
    await ImportService(resources).apply_import(requester, import_id, overwrite=True)


async def undo_import(resources, requester):
    for applied in (await ImportService(resources).list_undoable_imports(requester))[:1]:
        await ImportService(resources).undo_import(requester, applied.id)


async def import_diary_entry(resources, requester, rng):
    person_id, now = requester.person_id, resources.clock()
    async with resources.db.begin_transaction() as tx:
        await people.ensure_person(tx, person_id)
        diary = Diary(person_id, f"user{person_id}", now, now, now, now, CacheValidators())
        await diaries.upsert_diary(tx, diary)
    title, year = rng.choice([*FILMS.values()])
    entry = Entry("entry 1", EntryKind.RATING, title, year, score=rng.randint(1, 5), out_of=5)
    diary_entry = DiaryEntry(now, entry, now, False, "", False, "")
    await DiaryPollingService(resources).import_entries(diary, [diary_entry], {})


async def import_sheet(resources):
    """Import a sheet with a column for each of `PERSON_IDS`, and return its id."""
    service, manager = SheetService(resources), Requester(1, "Eve", CLUB_IDS[0], is_manager=True)
    data = b"Date,Film,Ann,Bob\n2024-01-04,Alien (1979),4.5,2\n2024-01-11,Brazil (1985),1.5,5\n"
    sheet_id = await service.begin_import(manager, 1, "club.csv", data)
    await service.update_answers(manager, sheet_id, scale=5, are_people_confirmed=True)
    for position, person_id in enumerate(PERSON_IDS):
        await service.assign_column(manager, sheet_id, position, person_id)
    await service.apply_import(manager, sheet_id, 1)
    return sheet_id


async def start_night(resources, club_id, film_id):
    film, now = resources.active_dataset.current.catalogue.get(film_id), resources.clock()
    times = (to_local_datetime(now, "UTC"), now, now + HOUR)
    night = Night(0, club_id, 1, None, NightPlan("UTC"), *times, NightState.SHOWING, film=film)
    async with resources.db.begin_transaction() as tx:
        await people.ensure_club(tx, club_id)
        await nights.insert_night(tx, night)
        await nights.refresh_seal(tx, club_id, film_id)


async def run_random_action(resources, rng, sheet_id, withdrawal_weight):
    """Run one action. Return True if it imported ratings from a file, a diary or a sheet."""
    requester = Requester(rng.choice(PERSON_IDS), "Member", rng.choice([0, *CLUB_IDS]))
    film_id, mark, stars = rng.choice([*FILMS]), rng.choice([*Mark]), rng.randint(1, 5)
    text, person_id = f"private text {rng.random()}", requester.person_id
    note = rng.choice([None, "", text, text])
    rating_service, privacy = RatingService(resources), PrivacyService(resources)
    mark_service, backlog = MarkService(resources), BacklogService(resources)
    columns = SheetColumnService(resources)
    imports = [
        (0.5, lambda: import_ratings(resources, requester, rng)),
        (1, lambda: import_diary_entry(resources, requester, rng)),
        (1, lambda: columns.accept_column(requester, sheet_id)),
    ]
    edits = [
        (6, lambda: rating_service.rate_film(requester, film_id, stars, note)),
        (3, lambda: mark_service.add_mark(requester, film_id, mark)),
        (2, lambda: backlog.nominate_film(requester, film_id, text)),
        (1, lambda: privacy.set_sharing(requester, share_all=True)),
    ]
    withdrawals = [
        (2, lambda: rating_service.unrate_film(requester, film_id)),
        (2, lambda: mark_service.remove_mark(requester, film_id, mark)),
        (2, lambda: backlog.remove_nominations(requester, [film_id])),
        (1, lambda: undo_import(resources, requester)),
        (1, lambda: DiaryService(resources).undo_account(requester, 0)),
        (1, lambda: columns.decline_column(requester, sheet_id)),
        (1, lambda: columns.unlink_column(requester, sheet_id)),
        (1, lambda: start_night(resources, requester.club_id, film_id)),
        (0.5, lambda: privacy.set_sharing(requester, share_all=False)),
        (0.25, lambda: privacy.leave_club(requester.club_id, person_id)),
        (0.125, lambda: privacy.erase_person(person_id)),
    ]
    choices = [*imports, *edits, *((w * withdrawal_weight, action) for w, action in withdrawals)]
    [choice] = rng.choices(choices, [weight for weight, _ in choices])
    with suppress(MatineeError):  # For example, unrating a film that is not rated.
        await choice[1]()
    return choice in imports


@pytest.mark.parametrize("seed", [0, 1, 4, 6, 13])
async def test_a_restore_makes_nothing_visible(data_dir, tmp_path, seed):
    rng, database, backup = random.Random(seed), data_dir / "matinee.db", tmp_path / "backup.db"
    own_rows_sql = """
        SELECT 'rating', person_id, film_id, stars, rated_at FROM ratings
        UNION ALL SELECT 'mark', person_id, film_id, kind, marked_at FROM marks
    """
    async with open_test_resources() as resources:
        await import_ratings(resources, Requester(PERSON_IDS[0], "Member", 0), rng)
        sheet_id = await import_sheet(resources)
        for _ in range(30):
            await run_random_action(resources, rng, sheet_id, withdrawal_weight=0.1)
        bystander = Requester(1003, "Bystander", CLUB_IDS[0])
        await RatingService(resources).rate_film(bystander, 608, 4, "never withdrawn")
        backups.back_up_to(database, backup)
        always_visible, overwritten_keys = read_visible_rows(database), set()
        ever_visible = set(always_visible)
        for _ in range(25):
            own_rows = set(query_database(database, own_rows_sql))
            if await run_random_action(resources, rng, sheet_id, withdrawal_weight=1):
                overwritten_rows = own_rows - set(query_database(database, own_rows_sql))
                overwritten_keys |= {row[:3] for row in overwritten_rows}
            visible_rows = read_visible_rows(database)
            always_visible &= visible_rows
            ever_visible |= visible_rows
    visible_before = read_visible_rows(database)
    # A restore loses a later import with its undo data, so it brings back what that overwrote.
    visible_before |= {row for row in ever_visible if (row[0], *row[2:4]) in overwritten_keys}
    # A note is shown with its rating, which a lost "share everything" can hide.
    stable_keys = {row[1:4] for row in always_visible if row[0] == "rating"}
    always_visible = {row for row in always_visible if row[0] != "note" or row[1:4] in stable_keys}
    assert read_visible_rows(backup) - visible_before

    backups.restore_backup(database, backup)
    async with open_test_resources():
        visible_after = read_visible_rows(database)

    assert visible_after - visible_before == set()
    assert always_visible - visible_after == set()
    assert b"private text" not in (data_dir / "journal.db").read_bytes()


async def test_a_seal_outlasts_the_loss_of_its_night_until_it_expires(data_dir, tmp_path):
    database, backup = data_dir / "matinee.db", tmp_path / "backup.db"
    ann, sql = Requester(1001, "Ann", 11), "SELECT stars FROM visible_ratings"
    async with open_test_resources() as resources:
        await RatingService(resources).rate_film(ann, 608, 2, None)
        backups.back_up_to(database, backup)
        await start_night(resources, 11, 608)
        await RatingService(resources).rate_film(ann, 608, 5, None)

    backups.restore_backup(database, backup)
    for day_count, expected in ((6, []), (8, [(5,)])):
        clock = count(1_800_000_000 + day_count * DAY).__next__
        async with open_resources(load_settings(), clock) as resources:
            await WithdrawalService(resources).delete_orphaned_seals()
        assert query_database(database, sql) == expected


@pytest.mark.parametrize(("is_narrowed", "expected"), [(False, []), (True, [(2,)])])
async def test_a_lost_consent_to_share_revives_no_superseded_rating(
    data_dir, tmp_path, is_narrowed, expected
):
    database, backup = data_dir / "matinee.db", tmp_path / "backup.db"
    ann = Requester(1001, "Ann", 11)
    async with open_test_resources() as resources:
        await RatingService(resources).rate_film(ann, 608, 2, None)
        backups.back_up_to(database, backup)
        await PrivacyService(resources).set_sharing(ann, share_all=True)
        await RatingService(resources).rate_film(Requester(1001, "Ann"), 608, 5, None)
        if is_narrowed:
            await PrivacyService(resources).set_sharing(ann, share_all=False)

    backups.restore_backup(database, backup)
    async with open_test_resources():
        assert query_database(database, "SELECT stars FROM visible_ratings") == expected
        assert query_database(database, "SELECT stars FROM ratings") == [(5,)]


@pytest.mark.parametrize("has_rated_both", [False, True])
async def test_a_withdrawal_follows_a_film_merge_and_a_merge_withdraws_nothing(
    data_dir, tmp_path, dataset, has_rated_both
):
    database, backup = data_dir / "matinee.db", tmp_path / "backup.db"
    ann, bob = Requester(1001, "Ann", 11), Requester(1002, "Bob", 11)
    async with open_test_resources() as resources:
        for requester in (ann, bob) if has_rated_both else ():
            await RatingService(resources).rate_film(requester, 608, 2, None)
        async with resources.db.begin_transaction() as tx:
            duplicate = await films.insert_film_with_new_id(tx, dataset.catalogue.get(608))
            for requester in (ann, bob):
                await people.enrol_person(tx, requester.person_id, 11, requester.name, 0)
                await ratings.upsert_rating(
                    tx,
                    requester.person_id,
                    duplicate.id,
                    4,
                    scope_id=11,
                    now=1_900_000_000,
                    predicted_stars=None,
                )
        backups.back_up_to(database, backup)
        await resources.reconciler.reconcile_films()
        await RatingService(resources).unrate_film(ann, 608)

    backups.restore_backup(database, backup)
    async with open_test_resources():
        assert query_database(database, "SELECT person_id, film_id, stars FROM ratings") == [
            (1002, 608, 4)
        ]


@pytest.mark.parametrize("version", [5, 6])
async def test_restoring_an_older_format_applies_withdrawals_and_keeps_the_format(
    data_dir, version
):
    database = Path(shutil.copy(FORMATS / f"{version}.db", data_dir / "matinee.db"))
    schema_sql = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    schema = query_database(database, schema_sql)
    [(erased_id,)] = query_database(database, "SELECT person_id FROM notes")
    (person_id, film_id), *kept_ratings = query_database(
        database, f"SELECT person_id, film_id FROM ratings WHERE person_id != {erased_id}"
    )
    async with open_test_resources() as resources:
        await RatingService(resources).unrate_film(Requester(person_id, "Bob", 0), film_id)
        await PrivacyService(resources).erase_person(erased_id)

    [backup] = data_dir.glob(f"backups/*-format-{version}.db")
    backups.restore_backup(database, backup)

    assert query_database(database, "PRAGMA user_version") == [(version,)]
    assert query_database(database, schema_sql) == schema
    assert query_database(database, "PRAGMA foreign_key_check") == []
    assert query_database(database, "SELECT person_id, film_id FROM ratings") == kept_ratings
    assert b"In space" not in database.read_bytes()


async def test_erasure_deletes_the_persons_row_changes(data_dir):
    requester, journal = Requester(1001, "Ann", 11), Journal(data_dir / "matinee.db")
    async with open_test_resources() as resources:
        for stars in (4, 2):
            await RatingService(resources).rate_film(requester, 608, stars, None)
        assert await journal.read_row_changes(after_number=0)
        await PrivacyService(resources).erase_person(requester.person_id)
    assert await journal.read_row_changes(after_number=0) == []


async def test_a_withdrawal_reaches_the_journal_at_the_start_after_a_kill(data_dir, monkeypatch):
    async def skip_write(*_):
        pass

    requester, journal = Requester(1001, "Ann", 11), Journal(data_dir / "matinee.db")
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add_row_changes", skip_write)
        async with open_test_resources() as resources:
            await RatingService(resources).rate_film(requester, 608, 4, None)
            await RatingService(resources).unrate_film(requester, 608)
            await RatingService(resources).rate_film(requester, 608, 3, None)
    async with open_test_resources():
        assert "ratings" in [change.table_name for change in await journal.read_row_changes(0)]
    assert query_database(data_dir / "matinee.db", "SELECT stars FROM ratings") == [(3,)]


async def test_every_text_column_of_a_person_has_a_policy(tmp_path):
    """Overwriting a text withdraws it. Give a new column a `Policy`, or list it here."""
    never_withdrawn_by_overwriting = {
        "memberships": {"name"},
        "imports": {"file_name", "choices"},
        "diaries": {"etag", "modified", "digest", "trouble"},
        "diary_entries": {"question"},
        "posted_entries": {"path"},
        "sheets": {"file_name", "answers"},
        "sheet_columns": {"name"},
    }
    async with open_database(tmp_path / "matinee.db") as db:
        tables = await journal_policy.read_journaled_tables(db)
    assert journal_policy.POLICIES.keys() <= tables.keys()
    assert [
        (name, column)
        for name, table in tables.items()
        for column, column_type in table.column_types.items()
        if column_type == "TEXT"
        and column not in (*table.key_columns, *table.watched_columns)
        and column not in never_withdrawn_by_overwriting.get(name, ())
    ] == []
