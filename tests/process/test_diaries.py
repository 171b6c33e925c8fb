"""Following three dated snapshots of one real feed, with the process killed after each."""

import signal
import sqlite3
from collections import Counter
from contextlib import closing

from core.formats.exports.feed import read_diary
from tests.support.loopback import payloads
from tests.support.servers.feed_site import RecordingFeedSite
from tests.support.waiting import wait_until


async def test_a_replayed_diary_ends_with_each_film_and_each_post_once(
    reference, discord, new_process, data_dir, ann
):
    def write(sql, *parameters):
        with closing(sqlite3.connect(data_dir / "matinee.db")) as db, db:
            db.execute(sql, parameters)

    first, *later = (path.read_bytes() for path in sorted(reference.glob("data/feeds/a-*.xml")))
    site = RecordingFeedSite()
    async with site.serve():
        site.feeds["ann"] = first
        bot = await new_process(settings=site.settings).start()
        card = (await ann.slash("letterboxd follow", username="ann")).reply
        await ann.click(card, "Yes, follow it")
        write("INSERT OR IGNORE INTO clubs (id) VALUES (?)", ann.server_id)
        write(
            "INSERT INTO club_settings VALUES (?, json_object('diary_channel_id', ?))",
            *(ann.server_id, payloads.get_channel_id(ann.server_id)),
        )
        await ann.click((await ann.slash("letterboxd status")).reply, "Post my entries")
        for number, data in enumerate(later, 1):
            await bot.stop(signal.SIGKILL)
            site.feeds["ann"] = data
            write("UPDATE diaries SET due = 0")
            await bot.start()
            await wait_until(lambda: len(discord.list_posts(ann.server_id)) == number)  # noqa: B023

    entries = {e.number: e for data in (first, *later) for e in read_diary(data, "feed")}
    sorted_entries = sorted(
        entries.values(), key=lambda diary_entry: (diary_entry.watched_at, diary_entry.logged_at)
    )
    latest = {
        e.entry.tmdb_id: e.entry.score
        for e in sorted_entries
        if e.entry.score and not e.entry.problem
    }
    stars = [value for (value,) in bot.query_database("SELECT stars FROM ratings")]
    assert Counter(stars) == Counter(latest.values())
    newest = max(diary_entry.logged_at for diary_entry in read_diary(first, "feed"))
    new_entry_numbers = [
        e.number for e in sorted_entries if e.logged_at > newest and not e.entry.problem
    ]
    assert sorted(n for (n,) in bot.query_database("SELECT number FROM posted_entries")) == sorted(
        new_entry_numbers
    )
    assert len(discord.list_posts(ann.server_id)) == len(later)
