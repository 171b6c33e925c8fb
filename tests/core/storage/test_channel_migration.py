import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from core.storage.engine.database import open_database

FORMAT_5 = Path(__file__).parents[2] / "formats" / "5.db"
CHANNELS = "SELECT state, channel_id FROM polls UNION ALL SELECT state, channel_id FROM nights"


@pytest.mark.parametrize("club_channel", [None, 99])
async def test_what_is_undecided_moves_to_the_clubs_channel(tmp_path, club_channel):
    path = shutil.copy(FORMAT_5, tmp_path / "matinee.db")
    with closing(sqlite3.connect(path)) as connection, connection:
        [old] = {channel_id for _, channel_id in connection.execute(CHANNELS)}
        sql = "UPDATE club_settings SET settings = json_set(settings, '$.channel_id', ?)"
        connection.execute(sql, [club_channel])

    async with open_database(path) as db:
        channels = dict(await db.fetch_all(CHANNELS))

    new = club_channel or old
    assert channels == {"closed": old, "over": old, "open": new, "planned": new}
