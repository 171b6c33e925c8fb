"""The SQL behind /stats, measured in SQLite's VM instructions, which do not depend on load."""

import sqlite3
from contextlib import closing

from core.storage.queries.nights import past_nights
from tests.support.steps import ALIEN, record_past_night


class CountingReader:
    def __init__(self, connection):
        self.connection = connection
        self.instruction_count = 0
        connection.set_progress_handler(self.count_instruction, 1)

    def count_instruction(self):
        self.instruction_count += 1

    async def fetch_all(self, sql, *parameters):
        return self.connection.execute(sql, parameters).fetchall()


def copy_first_night(connection, offsets):
    """Duplicate the first night, each time with a new film, nomination and revealed rating."""
    statements = (
        "INSERT INTO films (id, title, genres) VALUES (-?1, 'Film ' || ?1, 0)",
        """INSERT INTO nights (
            id, club_id, channel_id, plan, slot, starts_at, ends_at, state, reveal_at, film_id
        ) SELECT 1 + ?1, club_id, channel_id, plan, slot, starts_at + ?1, ends_at, state,
            reveal_at, -?1 FROM nights WHERE id = 1""",
        """INSERT INTO nominations (club_id, film_id, nominated_at, checked_at, won_at)
        SELECT club_id, -?1, 0, 0, 0 FROM nights WHERE id = 1""",
        """INSERT INTO reveals (night_id, person_id)
        SELECT 1 + ?1, person_id FROM reveals WHERE night_id = 1""",
    )
    for statement in statements:
        connection.executemany(statement, [(offset,) for offset in offsets])


async def test_reading_past_nights_is_linear_in_their_count(ann, club, settings):
    await record_past_night(ann, ALIEN, "10 Jan 2025", {ann: 4})
    instruction_counts = []
    with (
        closing(sqlite3.connect(settings.database_path)) as source,
        closing(sqlite3.connect(":memory:")) as connection,
    ):
        source.backup(connection)
        for offsets in (range(1, 100), range(100, 400)):
            copy_first_night(connection, offsets)
            reader = CountingReader(connection)
            nights = await past_nights.list_past_nights_between(reader, club.guild.id, 0, 2**40)
            assert len(nights) == offsets.stop
            instruction_counts.append(reader.instruction_count)
    assert instruction_counts[1] < 4.2 * instruction_counts[0]
