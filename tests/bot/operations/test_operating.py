import asyncio
import os
import random
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from config.settings import load_settings
from core.errors import ErrorCode, MatineeError
from core.models.requester import Requester
from core.services.clubs.privacy import PrivacyService
from core.services.operations import backups, data_directory
from core.services.ratings.ratings import RatingService
from core.services.startup import open_resources
from core.storage.engine import backup_files, schema

ANN = Requester(1, "Ann", scope_id=10)
FORMAT_5_DATABASE = Path(__file__).parents[2] / "formats" / "5.db"
TOKEN = "not.a.token"


def run_with_resources(operation):
    async def run_operation():
        async with open_resources(load_settings(), lambda: int(time.time())) as resources:
            return await operation(resources)

    return asyncio.run(run_operation())


def rate_film(film_id, stars=4):
    run_with_resources(
        lambda resources: RatingService(resources).rate_film(ANN, film_id, stars, None)
    )


def run_query(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


def list_rated_film_ids(path):
    return [film_id for (film_id,) in run_query(path, "SELECT film_id FROM ratings ORDER BY 1")]


@pytest.fixture
def database(data_dir):
    rate_film(1)
    return data_dir / "matinee.db"


def set_backup_age(file, days):
    """Rename the backup `file` so that the timestamp in its name is `days` days ago."""
    timestamp = datetime.now(UTC) - timedelta(days=days)
    return file.rename(
        file.with_name(f"{timestamp:%Y-%m-%d-%H%M%S%f}-{file.name.split('-', 4)[4]}")
    )


def list_backups(database):
    return sorted(backup_files.get_backup_directory(database).iterdir())


def test_a_backup_taken_while_running_holds_what_is_still_in_the_log(database, matinee, tmp_path):
    async def rate_and_back_up(resources):
        await RatingService(resources).rate_film(ANN, 2, 3, None)
        return matinee("backup", tmp_path / "copy.db")

    assert run_with_resources(rate_and_back_up).exit_code == 0
    assert list_rated_film_ids(tmp_path / "copy.db") == [1, 2]
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0


def test_a_backup_overwrites_nothing(database, matinee):
    assert matinee("backup", database).error_code is ErrorCode.FILE_ACCESS_FAILED
    assert list_rated_film_ids(database) == [1]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_restore_brings_the_backup_back_and_keeps_what_it_replaced(database, matinee, damaged):
    matinee("backup", "copy.db")
    rate_film(2)
    if damaged:
        database.write_bytes(b"rubbish" * 1000)
    replaced_bytes = database.read_bytes()

    assert matinee("restore", "copy.db").exit_code == 0

    rate_film(3)
    assert list_rated_film_ids(database) == [1, 3]
    assert [backup.read_bytes() for backup in list_backups(database)] == [replaced_bytes]


def test_a_restore_refuses_other_files_and_a_running_bot(database, matinee, tmp_path):
    matinee("backup", "copy.db")
    rate_film(2)
    (tmp_path / "text.db").write_text("hello")
    run_query(tmp_path / "other.db", "CREATE TABLE recipes (name)")
    for file in ("text.db", "other.db"):
        assert "not a sound Matinee database" in matinee("restore", file).stderr
    with data_directory.lock_data_directory(database.parent):
        assert matinee("restore", "copy.db").error_code is ErrorCode.ALREADY_RUNNING
    assert list_rated_film_ids(database) == [1, 2]


def test_a_restore_is_not_spoilt_by_the_log_of_a_deleted_database(database, matinee):
    async def rate_and_read_wal(resources):
        await RatingService(resources).rate_film(ANN, 2, 3, None)
        return wal_path.read_bytes()

    wal_path = database.with_name("matinee.db-wal")
    matinee("backup", "copy.db")
    wal_path.write_bytes(run_with_resources(rate_and_read_wal))
    database.unlink()

    assert matinee("restore", "copy.db").stderr == "Restored copy.db.\n"
    assert run_query(database, "PRAGMA integrity_check") == [("ok",)]
    assert list_rated_film_ids(database) == [1]


def test_backups_are_daily_and_go_after_a_week(database):
    first = backups.back_up_if_due(database)
    assert backups.back_up_if_due(database) is None
    first = set_backup_age(first, days=1.1)
    second = backups.back_up_if_due(database)
    assert list_backups(database) == [first, second]
    set_backup_age(first, days=7.1)
    backups.back_up_if_due(database)
    assert list_backups(database) == [second]


def test_a_copy_from_the_future_does_not_stop_the_backups(database):
    set_backup_age(backups.back_up_if_due(database), days=-400)
    assert backups.back_up_if_due(database)
    assert backups.back_up_if_due(database) is None


@pytest.fixture
def clock(monkeypatch):
    """Patch the clock used for backup file names. Set `clock.time` to change it."""

    class Clock(datetime):
        time = datetime(2026, 1, 1, tzinfo=UTC)

        @classmethod
        def now(cls, tz=None):
            cls.time += timedelta(microseconds=1)
            return cls.time

    monkeypatch.setattr(backup_files, "datetime", Clock)
    return Clock


def simulate_backup_schedule(database, clock, hours, interval_hours=6):
    for _ in range(0, hours, interval_hours):
        backups.back_up_if_due(database)
        clock.time += timedelta(hours=interval_hours)


def read_backup_contents(database):
    """Return each backup's rated film ids, keyed by mtime.

    Renaming preserves the mtime, whereas an inode number can be reused.
    """
    return {file.stat().st_mtime_ns: list_rated_film_ids(file) for file in list_backups(database)}


@pytest.mark.parametrize("days_off", [3650, 30, 2, -3, -3650])
def test_good_copies_survive_a_wrong_clock_and_none_outstays_the_policy(database, clock, days_off):
    simulate_backup_schedule(database, clock, hours=4 * 24)
    valid_backups = read_backup_contents(database)
    assert len(valid_backups) == 4

    clock.time += timedelta(days=days_off)
    simulate_backup_schedule(database, clock, hours=2, interval_hours=1)
    clock.time -= timedelta(days=days_off)
    run_with_resources(lambda resources: PrivacyService(resources).erase_person(ANN.person_id))
    simulate_backup_schedule(database, clock, hours=1, interval_hours=1)
    assert read_backup_contents(database).items() >= valid_backups.items()

    simulate_backup_schedule(database, clock, hours=8 * 24)
    assert [*read_backup_contents(database).values()] in ([[]] * 7, [[]] * 8)


def test_after_a_long_stop_the_old_copies_go_with_the_second_new_one(database, clock, matinee):
    simulate_backup_schedule(database, clock, hours=3 * 24)
    old_backups = list_backups(database)
    clock.time += timedelta(days=30)
    assert f"{old_backups[0]} is older than the 8 days" in matinee("doctor").stdout
    simulate_backup_schedule(database, clock, hours=30)
    assert len(list_backups(database)) == 2
    assert not {*old_backups} & {*list_backups(database)}


@pytest.mark.parametrize("damage", [b"rubbish" * 1000, b""])
def test_only_the_last_daily_copy_outstays_its_week_while_no_new_one_can_be_made(
    database, matinee, clock, damage
):
    simulate_backup_schedule(database, clock, hours=3 * 24)
    last_backup = list_backups(database)[-1]
    database.write_bytes(damage)

    for _ in range(20):
        clock.time += timedelta(hours=12)
        with pytest.raises(MatineeError) as exc_info:
            backups.back_up_if_due(database)
        assert exc_info.value.code is ErrorCode.STORAGE_FAILED

    assert list_backups(database) == [last_backup]
    assert list_rated_film_ids(last_backup) == [1]
    assert f"{last_backup} is older than the 8 days" in matinee("doctor").stdout


@pytest.mark.parametrize("bytes_left", [None, 0, 50, 4096, 40960, -4096, -100])
def test_a_lost_database_is_refused_with_the_ways_on(database, matinee, bytes_left):
    valid_backup = set_backup_age(backups.back_up_if_due(database), days=2)
    backups.back_up_if_due(database).write_bytes(b"rubbish")
    if bytes_left is None:
        database.unlink()
    else:
        database.write_bytes(database.read_bytes()[:bytes_left])

    for _ in range(2):
        with pytest.raises(MatineeError) as exc_info:
            rate_film(2)
    assert f"`matinee restore {valid_backup}`. To start afresh" in str(exc_info.value)
    assert f"matinee restore {valid_backup}" in matinee("doctor").stdout

    assert matinee("restore", valid_backup).exit_code == 0
    rate_film(3)
    assert list_rated_film_ids(database) == [1, 3]


def test_a_database_that_is_lost_before_its_first_backup_is_refused(database):
    database.unlink()
    with pytest.raises(MatineeError, match="No sound backup"):
        rate_film(2)


def test_a_restore_that_stops_midway_leaves_a_refusal_and_can_be_repeated(
    database, matinee, monkeypatch
):
    backup = backups.back_up_if_due(database)
    rate_film(2)
    set_aside = backups.archive_database
    with monkeypatch.context() as patch:
        patch.setattr(backups, "archive_database", lambda path: sys.exit(set_aside(path) and 137))
        assert matinee("restore", backup).exit_code == 137

    with pytest.raises(MatineeError, match=backup.name):
        rate_film(3)
    assert matinee("restore", backup).exit_code == 0
    assert [list_rated_film_ids(file) for file in list_backups(database)] == [[1], [1, 2]]


def test_no_byte_of_an_erased_member_is_left_in_a_well_used_file(data_dir):
    people = [Requester(10**17 + 7919 * n, f"Member{n:02}", scope_id=10) for n in range(20)]
    rng = random.Random(1)

    async def rate_and_erase(resources):
        films = [*filter(resources.active_dataset.current.catalogue.get, range(1, 170))]
        for _ in range(125):
            await asyncio.gather(*(rate_at_random(resources, person, films) for person in people))
        remaining_patterns = []
        for person in people:
            await PrivacyService(resources).erase_person(person.person_id)
            database_bytes = b"".join(file.read_bytes() for file in data_dir.glob("*.db*"))
            byte_patterns = (person.person_id.to_bytes(8), person.name.encode())
            remaining_patterns += [
                pattern for pattern in byte_patterns if pattern in database_bytes
            ]
        return remaining_patterns

    def rate_at_random(resources, person, films):
        note = f"{person.name} says " * rng.randint(1, 12)
        return RatingService(resources).rate_film(
            person, rng.choice(films), rng.randint(1, 5), note
        )

    assert run_with_resources(rate_and_erase) == []


def test_a_damaged_journal_is_named_with_a_way_on(database, matinee):
    database.with_name("journal.db").write_bytes(b"rubbish" * 1000)
    with pytest.raises(MatineeError, match=r"journal\.db.*Delete it.*what members erased"):
        rate_film(2)
    doctor_result = matinee("doctor")
    assert "journal" in doctor_result.stderr
    assert "Delete it" in doctor_result.stdout

    database.with_name("journal.db").unlink()
    rate_film(2)
    assert list_rated_film_ids(database) == [1, 2]


def test_copies_of_a_restored_database_give_erased_data_no_new_week(data_dir, tmp_path):
    database = Path(shutil.copy(FORMAT_5_DATABASE, data_dir / "matinee.db"))
    old_backup = tmp_path / "old.db"
    rate_film(1)  # Migrate first: the restore itself would clean a file of an older format.
    backups.back_up_to(database, old_backup)
    [(person_id,)] = run_query(old_backup, "SELECT person_id FROM notes")
    run_with_resources(lambda resources: PrivacyService(resources).erase_person(person_id))
    set_backup_age(*list_backups(database), days=6)
    run_query(
        database.with_name("journal.db"), "UPDATE withdrawals SET made_at = made_at - 5 * 86400"
    )

    for _ in range(3):  # Each restore after the first backs up a database that was never opened.
        backups.restore_backup(database, old_backup)

    ages = backup_files.list_backup_ages(database)
    assert sorted((b"In space" in file.read_bytes(), ages[file].days) for file in ages) == [
        (False, 0),
        *[(True, 5)] * 2,
        (True, 6),  # The pre-migration backup.
    ]


def test_an_old_sqlite_is_named(database, matinee, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", TOKEN)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    message = "SQLite 3.31.1, and Matinee needs 3.37"
    with pytest.raises(MatineeError, match=message) as exc_info:
        rate_film(2)
    assert exc_info.value.code is ErrorCode.INCOMPATIBLE_VERSION
    assert message in matinee("doctor").stdout
    assert message in matinee("backup", "copy.db").stderr


def test_nothing_of_a_replaced_database_or_an_interrupted_copy_outstays_its_week(database, matinee):
    matinee("backup", "copy.db")
    for suffix in ("-wal", "-shm"):
        database.with_name(f"matinee.db{suffix}").write_bytes(b"a note")
    matinee("restore", "copy.db")
    assert len([set_backup_age(file, days=7.1) for file in list_backups(database)]) == 3
    backup_files.create_backup_path(database, "daily").with_suffix(".db.partial").write_bytes(
        b"a note"
    )
    for name in ("matinee.restoring", "matinee.restoring.partial"):
        database.with_name(name).write_bytes(b"a note")

    new_backup = backups.back_up_if_due(database)

    assert list_backups(database) == [new_backup]
    assert not [*database.parent.glob("matinee.restoring*")]


def test_what_the_operator_keeps_among_the_backups_is_left_alone(database, matinee):
    directory = backup_files.get_backup_directory(database)
    (directory / "lost+found").mkdir(parents=True)
    matinee("backup", directory / "2020-01-01-mine.db")
    operator_files = list_backups(database)
    for file in operator_files:
        os.utime(file, (0, 0))
    new_backup = backups.back_up_if_due(database)
    assert {*list_backups(database)} == {*operator_files, new_backup}


def test_a_newer_database_is_refused_and_untouched(database, matinee, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", TOKEN)
    run_query(database, "PRAGMA user_version = 999")
    before = database.read_bytes()
    with pytest.raises(MatineeError) as exc_info:
        rate_film(2)
    assert exc_info.value.code is ErrorCode.INCOMPATIBLE_VERSION
    assert "from a newer Matinee" in matinee("doctor").stdout
    assert database.read_bytes() == before


def test_a_migration_is_backed_up_first_and_leaves_nothing_if_it_fails(database, monkeypatch):
    existing_migrations = schema.load_migrations()
    failing_sql = "DELETE FROM ratings; CREATE TABLE half (done); SELECT no_such_column;"
    pending_migrations = {
        max(existing_migrations) + 1: "CREATE TABLE fine (done);",
        max(existing_migrations) + 2: failing_sql,
    }
    monkeypatch.setattr(schema, "load_migrations", lambda: existing_migrations | pending_migrations)

    for _ in range(2):
        with pytest.raises(MatineeError, match="no_such_column"):
            rate_film(2)

    assert list_rated_film_ids(database) == [1]
    assert run_query(database, "PRAGMA user_version") == [(max(existing_migrations),)]
    assert run_query(database, "SELECT 1 FROM sqlite_schema WHERE name IN ('fine', 'half')") == []
    assert [list_rated_film_ids(backup) for backup in list_backups(database)] == [[1]]


def test_doctor_passes_a_sound_install_without_showing_the_token(database, matinee, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", TOKEN)
    result = matinee("doctor")
    assert {row["status"] for row in result.rows} == {"ok"}
    assert TOKEN not in result.stdout + result.stderr


def test_doctor_names_each_problem(database, matinee):
    database.write_bytes(b"rubbish" * 1000)
    result = matinee("doctor")
    assert result.exit_code == 1
    assert result.stderr == "matinee: Found a problem with: token, database.\n"


def test_health_follows_the_heartbeat(data_dir, matinee):
    assert matinee("health").exit_code == 1
    data_directory.write_heartbeat(data_dir)
    assert matinee("health").exit_code == 0
    os.utime(data_dir / "heartbeat", (0, time.time() - 61))
    assert matinee("health").exit_code == 1


def test_a_missing_token_is_one_line(matinee):
    result = matinee("run")
    assert result.exit_code == 1
    assert result.stderr.startswith("matinee: DISCORD_TOKEN is not set.")
    assert result.stderr.count("\n") == 1


def test_a_bad_setting_in_dotenv_is_one_line_that_names_it(matinee, tmp_path):
    (tmp_path / ".env").write_text("\ufeffMATINEE_LOG_LEVEL=loud\r\n", encoding="utf-8")
    result = matinee("doctor")
    assert result.stderr.startswith("matinee: MATINEE_LOG_LEVEL is 'LOUD'.")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "arguments", [("predict",), ("predict", "f.csv", "--method", "foo"), ("serch",), ("catalog",)]
)
def test_a_usage_error_is_one_line(matinee, arguments):
    result = matinee(*arguments)
    assert result.exit_code == 2
    assert result.stderr.startswith("matinee: ")
    assert result.stderr.count("\n") == 1
