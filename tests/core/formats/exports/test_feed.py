import pytest

from bot.demo.letterboxd import build_feed, build_feed_item
from core.catalogue.film import Film
from core.errors import MatineeError
from core.formats.export_reader import read_export
from core.formats.exports.feed import read_diary

AMELIE = Film(0, "Amélie & Co", 2001, 0, None, 194)
FEED = build_feed(
    [build_feed_item(7, AMELIE, 4.5, 1_700_000_000, letterboxd_watchedDate="2023-11-01")]
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_feed_is_an_export(encoding):
    [entry] = read_export(FEED.decode().encode(encoding), "rss.xml").entries
    assert (entry.title, entry.year, entry.tmdb_id, entry.score) == ("Amélie & Co", 2001, 194, 4.5)
    assert entry.when.isoformat() == "2023-11-01T12:00:00+00:00"


def test_a_feed_that_is_cut_off_anywhere_is_refused():
    for length in range(0, len(FEED), 7):
        with pytest.raises(MatineeError, match=r"cut off|no feed"):
            read_diary(FEED[:length], "rss.xml")


def test_a_real_feed_is_read_without_its_lists(reference):
    entries = read_diary((reference / "data/feeds/b-2020-with-lists.xml").read_bytes(), "rss.xml")
    assert len(entries) == 50
    assert all(
        diary_entry.entry.title and diary_entry.path and not diary_entry.review
        for diary_entry in entries
    )
