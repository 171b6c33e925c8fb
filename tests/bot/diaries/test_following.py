"""Importing the entries of a followed diary into its owner's rating history."""

from aiohttp import web

from core.errors import ErrorCode
from tests.support.export_files import build_letterboxd_ratings
from tests.support.steps import ALIEN, BRAZIL, DAY, FARGO, HEAT, HOUR


async def test_entries_become_private_ratings_and_seen_marks(diary, ann, rated, stored):
    diary.log(1, ALIEN, 3, ago=9 * DAY)
    diary.log(2, ALIEN, 4.5, ago=2 * DAY, letterboxd_rewatch="Yes")
    diary.log(3, BRAZIL, None, ago=DAY)
    diary.log(4, "Chernobyl (2019)", 5, tmdb_tvId=87108)
    diary.log(5, "A List", None, guid="letterboxd-list-5")
    diary.log(6, FARGO, 4, ago=HOUR, tmdb_movieId=275)
    prompt = await ann.slash("letterboxd follow", username="https://letterboxd.com/Ann/films/")
    assert "Is this you?" in prompt
    assert "Alien (1979) · ★★★★½ · 30 Dec 2025" in prompt
    assert stored("SELECT * FROM people") == []

    status = await ann.click(prompt, "Yes, follow it")
    assert status.private
    assert "Import older history" in status.buttons
    assert rated() == {ALIEN: 4.5, FARGO: 4}
    assert stored("SELECT kind FROM marks") == [("seen",)]
    assert stored("SELECT * FROM visible_ratings") == []
    assert stored("SELECT date(min(rated_at), 'unixepoch') FROM ratings") == [("2025-12-30",)]


async def test_the_later_word_wins(diary, ann, env, rated):
    await ann.rate_all({ALIEN: 2, HEAT: 2})
    await ann.slash("unrate", film=HEAT)
    for number, film in enumerate((ALIEN, BRAZIL, FARGO, HEAT), 1):
        diary.log(number, film, 4, ago=DAY)
    await diary.follow()
    assert rated() == {ALIEN: 2, BRAZIL: 4, FARGO: 4}

    await ann.slash("unrate", film=FARGO)
    diary.log(2, BRAZIL, 5, "<p>Better on reflection.</p>")
    diary.log(5, BRAZIL, 1, letterboxd_watchedDate="2019-05-01")
    await diary.wait()
    assert rated() == {ALIEN: 2, BRAZIL: 5}

    await env.advance_time(60)
    diary.log(6, ALIEN, 3.5)
    diary.log(7, HEAT, 3)
    del diary.items[2]
    diary.publish()
    await diary.wait()
    assert rated() == {ALIEN: 3.5, BRAZIL: 5, HEAT: 3}

    await ann.slash("letterboxd stop")
    diary.log(6, ALIEN, 1)
    diary.log(7, HEAT, 1)
    await diary.wait()
    await ann.rate(ALIEN, 5)
    assert rated() == {ALIEN: 5, BRAZIL: 5, HEAT: 3}
    await diary.follow()
    assert rated() == {ALIEN: 5, BRAZIL: 5, HEAT: 1}


async def test_imports_and_their_undoing_keep_to_the_later_word(diary, ann, rated):
    async def import_ratings(*ratings):
        data = build_letterboxd_ratings(*ratings, day="2025-12-10")
        return await ann.click(await ann.slash("import", file=("ratings.csv", data)), "Import")

    await ann.click(await import_ratings(("Alien", 1979, 4)), "Undo")
    newer_import = await import_ratings(("Fargo", 1996, 1))
    for number, film in enumerate((ALIEN, FARGO, HEAT), 1):
        diary.log(number, film, 2, ago=30 * DAY)
    await diary.follow()
    diary.log(3, HEAT, 5)
    await diary.wait()
    await import_ratings(("Heat", 1995, 2), ("Brazil", 1985, 3))
    assert rated() == {FARGO: 1, HEAT: 5, BRAZIL: 3}
    await ann.click(newer_import, "Undo")
    assert rated()[FARGO] == 2


async def test_an_ambiguous_film_waits_for_an_answer(diary, ann, rated):
    diary.log(1, "Hamlet", 4)
    diary.log(2, "Little Women", 2)
    status = await diary.follow()
    assert rated() == {}
    prompt = await ann.click(status, "Settle 2 titles")
    [menu] = [part for part in prompt.parts if part["type"] == 3]
    [label] = [option["label"] for option in menu["options"] if "1948" in option["label"]]
    status = await ann.click(await ann.choose(prompt, label), "Leave out")
    assert "not sure" not in status
    diary.log(1, "Hamlet", 5)
    await diary.wait()
    assert rated() == {"Hamlet (1948)": 5}


async def test_trouble_is_told_and_loses_nothing(diary, ann, env, site, rated):
    diary.log(1, ALIEN, 4)
    await diary.follow()
    await diary.wait()
    assert site.recorded_requests[-1].status == 304
    assert site.recorded_requests[-1].headers["User-Agent"].startswith("Matinee/")

    diary.log(2, HEAT, 3)
    feed_body, redirect_headers = site.feeds["ann"], {"Location": f"{site.url}/other/rss/"}
    failure_cases = [
        ("renamed", lambda: web.Response(status=301, headers=redirect_headers)),
        ("cut off", lambda: web.Response(body=feed_body[:-30])),
        ("turning me away", lambda: web.Response(text="<html>Just a moment…</html>")),
        ("not answering", lambda: web.Response(status=503)),
    ]
    for failure_count, (expected_text, site.response_override) in enumerate(failure_cases):
        before = len(site.recorded_requests)
        await env.advance_time(1800 * 2 ** max(failure_count - 1, 0))
        assert len(site.recorded_requests) == before + 1
        assert expected_text in await ann.slash("letterboxd status")
    assert rated() == {ALIEN: 4}
    site.response_override = None
    await env.advance_time(4 * HOUR)
    assert rated() == {ALIEN: 4, HEAT: 3}
    assert "failed" not in await ann.slash("letterboxd status")


async def test_only_a_username_is_asked_for_and_a_refusal_holds_for_everyone(ann, bob, env, site):
    for username in ("../admin", "ann/rss?x", "https://example.org/ann", "a b", "änn"):
        error_reply = await ann.slash("letterboxd follow", username=username)
        assert error_reply.error_code is ErrorCode.INVALID_OPTION
    assert site.recorded_requests == []
    site.response_override = lambda: web.Response(status=429, headers={"Retry-After": "3600"})
    await ann.slash("letterboxd follow", username="ann")
    await env.advance_time(3500)
    assert "turning me away" in await bob.slash("letterboxd follow", username="bob")
    assert len(site.recorded_requests) == 1


async def test_a_gap_is_told_and_erasure_ends_the_checks(diary, ann, env, site, stored):
    diary.log(1, ALIEN, 4, ago=DAY)
    assert "missing" not in await diary.follow()
    diary.items.clear()
    for number in range(2, 52):
        diary.log(number, HEAT, 3, ago=number)
    await diary.wait()
    assert "may be missing" in await ann.slash("letterboxd status")

    prompt = await ann.click(await ann.slash("privacy"), "Erase everything")
    await ann.click(prompt, prompt.buttons[0])
    site.recorded_requests.clear()
    await diary.wait()
    assert site.recorded_requests == []
    assert stored("SELECT 1 FROM diaries UNION SELECT 1 FROM diary_entries") == []


async def test_a_viewing_from_before_a_rating_does_not_replace_it(diary, ann, env, rated):
    await diary.follow()
    await ann.rate_all({ALIEN: 5, HEAT: 5})
    await env.advance_time(HOUR)
    diary.log(1, ALIEN, 2, letterboxd_watchedDate="2012-05-01")
    diary.log(2, HEAT, 2)
    await diary.wait()
    diary.log(1, ALIEN, 1, letterboxd_watchedDate="2012-05-01")
    await diary.wait()
    assert rated() == {ALIEN: 5, HEAT: 2}


async def test_a_watched_date_is_a_calendar_date_in_every_time_zone(diary, ann, manager):
    await manager.slash("settings", time_zone="Pacific/Auckland")
    diary.log(1, ALIEN, 4, letterboxd_watchedDate="2025-12-31")
    diary.log(2, HEAT, 4, letterboxd_watchedDate="2024-12-31")
    diary.log(3, FARGO, 4, letterboxd_watchedDate="2024-01-01")
    await diary.follow()
    assert "1 film" in await ann.slash("year", member=ann, year=2025)
    assert "2 films" in await ann.slash("year", member=ann, year=2024)
