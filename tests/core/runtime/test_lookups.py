import asyncio
import json
import logging
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
from aiohttp import web

from config.settings import Settings
from core.catalogue.film import Film
from core.genres import encode_genre_mask
from core.runtime import lookups
from core.runtime.lookups import FilmLookupClient
from core.sources import http_client
from tests.support.servers.film_services import (
    TMDB_ACCESS_TOKEN,
    TMDB_API_KEY,
    build_date_statement,
    build_statement,
    build_wikidata_item,
    serve_film_services,
)

AZORA = Film(
    0, "Azora", 2024, encode_genre_mask(["Comedy", "Drama", "Romance"]), "tt99000042", 9000042
)
MATRIX = Film(2571, "The Matrix", 1999)


@pytest.fixture
async def world(monkeypatch):
    # Use long timeouts, so that only the timeout tests depend on machine load.
    monkeypatch.setattr(lookups, "SEARCH_TIMEOUT_SECONDS", 30)
    monkeypatch.setattr(lookups, "DETAILS_TIMEOUT_SECONDS", 30)
    clients = []
    async with serve_film_services() as (wikidata, tmdb):

        def connect(key=None, **changes):
            values = {"wikidata_url": wikidata.url, "tmdb_url": tmdb.url, "lookups": True}
            settings = Settings(_env_file=None, TMDB_API_KEY=key, **values | changes)
            clients.append(FilmLookupClient(settings, lambda: world.now))
            return clients[-1]

        world = SimpleNamespace(wikidata=wikidata, tmdb=tmdb, connect=connect, now=0.0)
        yield world
        for client in clients:
            await client.close()


@pytest.mark.parametrize(
    "text",
    [
        "Azora",
        " AZORA  (2024)",
        "azora 2025",
        "https://www.imdb.com/title/tt99000042/?ref_=x",
        "https://www.themoviedb.org/movie/9000042-azora",
    ],
)
async def test_finds_a_film_without_a_key(world, text):
    assert await world.connect().search_films(text) == [AZORA]
    assert not world.tmdb.requests


async def test_a_year_picks_among_same_title_films(world):
    client = world.connect()
    assert [film.year for film in await client.search_films("Nosferatu")] == [1922, 2024]
    assert [film.year for film in await client.search_films("Nosferatu 2024")] == [2024]
    assert [film.year for film in await client.search_films("Nosferatu 2025")] == [2024, 1922]


@pytest.mark.parametrize("text", ["Severance", "tt11280740", "no such film", "", "?!"])
async def test_finds_only_films(world, text):
    assert await world.connect(TMDB_API_KEY).search_films(text) == []


async def test_a_title_is_never_search_syntax(world):
    await world.connect().search_films('M*A*S*H: "Dead" OR -Alive?')
    assert world.wikidata.requests[0].query["srsearch"].startswith("m a s h dead or alive haswb")


async def test_reads_untidy_statements(world):
    flow = world.wikidata.items["Q9"] = build_wikidata_item("Flow", 2025, kind="Q202866")
    flow["labels"] = {"mul": flow["labels"]["en"]}
    flow["claims"]["P577"] += [
        build_date_statement(2024),
        build_date_statement(1999, rank="deprecated"),
        build_date_statement(2020, precision=8),
    ]
    flow["claims"]["P345"] += [build_statement("nm0000001"), build_statement("tt4772188")]
    assert await world.connect().search_films("flow") == [
        Film(0, "Flow", 2024, encode_genre_mask(["Animation"]), "tt4772188", None)
    ]


async def test_says_who_is_asking(world):
    await world.connect(contact="club@example.org").search_films("Azora")
    agent = world.wikidata.requests[0].headers["User-Agent"]
    assert agent.startswith("Matinee/")
    assert "club@example.org" in agent


@pytest.mark.parametrize("key", [TMDB_API_KEY, TMDB_ACCESS_TOKEN])
async def test_tmdb_helps_to_find_but_every_fact_is_wikidatas(world, key):
    client = world.connect(key)
    assert await client.search_films("Азора") == [AZORA]
    assert await client.search_films("Azora") == [AZORA]
    assert await client.search_films("Known to TMDB Alone") == []
    assert not any(
        key in f"{sent_request.url} {sent_request.headers}"
        for sent_request in world.wikidata.requests
    )


async def test_tmdb_bridges_a_link_that_wikidata_lacks(world):
    del world.wikidata.items["Q1"]["claims"]["P345"]
    [film] = await world.connect(TMDB_API_KEY).search_films("tt99000042")
    assert (film.title, film.imdb_id) == ("Azora", None)


@pytest.mark.parametrize(
    "ids",
    [
        {},
        {"tmdb_id": 603},
        {"imdb_id": "tt0133093"},
        {"imdb_id": "tt0133093", "tmdb_id": 404},
        {"imdb_id": "tt0133093", "tmdb_id": 9000042},
    ],
)
async def test_details(world, ids):
    details = await world.connect(TMDB_API_KEY).fetch_details(
        Film(2571, "The Matrix", 1999, **ids), "US"
    )
    assert details.poster_url == "https://image.tmdb.org/t/p/w500/poster603.jpg"
    assert (details.runtime, details.synopsis) == (139, "What happens in The Matrix.")
    assert details.providers == ("Kinostream", "Freeflix")
    assert "not endorsed" in details.credits
    assert "JustWatch" in details.credits


async def test_details_that_tmdb_lacks(world):
    world.tmdb.movies[0] |= {"poster_path": None, "runtime": 0, "overview": None}
    details = await world.connect(TMDB_API_KEY).fetch_details(MATRIX, "DE")
    assert details == lookups.Details(None, None, "", ())
    assert "JustWatch" not in details.credits


@pytest.mark.parametrize(("title", "year"), [("Matri", 1999), ("Matrix", 2005), ("Matrix", None)])
async def test_never_the_details_of_another_film(world, title, year):
    assert await world.connect(TMDB_API_KEY).fetch_details(Film(-1, title, year), "US") is None


@pytest.mark.parametrize("name", ["movie_append", "movie_append_2", "movie_details"])
async def test_recorded_answers_of_tmdb(world, reference, name):
    recorded = json.loads((reference / "data" / "tmdb" / f"{name}.json").read_bytes())
    world.tmdb.movies = [recorded]
    details = await world.connect(TMDB_API_KEY).fetch_details(
        Film(1, "", None, tmdb_id=recorded["id"]), "US"
    )
    assert (details.runtime, details.synopsis) == (recorded["runtime"], recorded["overview"])


async def test_turned_off(world):
    client = world.connect(TMDB_API_KEY, lookups=False)
    assert (await client.search_films("Azora"), await client.fetch_details(MATRIX, "US")) == (
        [],
        None,
    )
    assert await world.connect().fetch_details(MATRIX, "US") is None
    assert not world.wikidata.requests + world.tmdb.requests


async def test_answers_are_shared_and_cached_for_a_time(world):
    client = world.connect()
    await asyncio.gather(client.search_films("Azora"), client.search_films("azora "))
    await client.search_films("Azora")
    assert len(world.wikidata.requests) == 2
    world.now += lookups.CACHE_TTL_SECONDS + 1
    await client.search_films("Azora")
    assert len(world.wikidata.requests) == 4


async def test_the_cache_forgets_what_was_asked_longest_ago(world, monkeypatch):
    monkeypatch.setattr(lookups, "CACHE_SIZE", 2)
    client = world.connect()
    for text in "abacab":
        await client.search_films(text)
    assert [request.query["srsearch"][0] for request in world.wikidata.requests] == list("abcb")


@pytest.mark.parametrize(
    ("contact", "allowed"), [("", 10), ("example.org", 10), ("club@example.org", 200)]
)
async def test_no_minute_has_more_requests_than_wikidata_allows(world, contact, allowed):
    client = world.connect(contact=contact)
    for world.now in (0, 30, 59):
        await asyncio.gather(*(client.search_films(f"film {world.now}x{n}") for n in range(100)))
    assert len(world.wikidata.requests) == allowed
    assert client.was_search_incomplete("film 59x99")
    world.now = 61
    assert await client.search_films("Azora") == [AZORA]


async def test_a_wrong_address_is_not_taken_for_no_such_film(world):
    client = world.connect()
    world.wikidata.fault = lambda: web.Response(status=404)
    assert (await client.search_films("Azora"), client.was_search_incomplete("Azora")) == (
        [],
        True,
    )
    world.wikidata.fault = None
    assert (await client.search_films("Azora"), client.was_search_incomplete("Azora")) == (
        [AZORA],
        False,
    )
    assert (await client.search_films("Xyzzy"), client.was_search_incomplete("Xyzzy")) == (
        [],
        False,
    )


async def test_a_late_answer_is_not_waited_for_but_serves_the_next_requester(world, monkeypatch):
    client = world.connect()
    world.wikidata.unpaused.clear()
    with monkeypatch.context() as patch:
        patch.setattr(lookups, "SEARCH_TIMEOUT_SECONDS", 0.05)
        assert await client.search_films("Azora") == []
    assert client.was_search_incomplete("Azora")
    world.wikidata.unpaused.set()
    assert await client.search_films("Azora") == [AZORA]
    assert len(world.wikidata.requests) == 2


async def test_a_silent_tmdb_does_not_hide_wikidatas_answer(world, monkeypatch):
    monkeypatch.setattr(lookups, "SEARCH_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(lookups, "DETAILS_TIMEOUT_SECONDS", 0.05)
    world.tmdb.unpaused.clear()
    client = world.connect(TMDB_API_KEY)
    results = await asyncio.gather(client.search_films("Azora"), client.fetch_details(MATRIX, "US"))
    assert results == [[AZORA], None]


def format_retry_date():
    return format_datetime(datetime.now(UTC) + timedelta(seconds=120), usegmt=True)


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (lambda: web.Response(status=429, headers={"Retry-After": "300"}), 300),
        (lambda: web.Response(status=503, headers={"Retry-After": format_retry_date()}), 120),
        (lambda: web.Response(status=429, headers={"Retry-After": "soon"}), 30),
        (lambda: web.json_response({"error": {}}, headers={"Retry-After": "60"}), 60),
        (lambda: web.Response(status=500), 30),
        (lambda: web.Response(text="<html>Sign in to the Wi-Fi</html>"), 30),
        (lambda: web.Response(body=b" " * http_client.MAX_RESPONSE_BYTES), 30),
    ],
)
async def test_a_failing_service_is_left_alone_and_then_asked_again(world, fault, seconds):
    client = world.connect()
    world.wikidata.fault = fault
    assert await client.search_films("Azora") == []
    world.wikidata.fault = None
    world.now = seconds - 10
    assert await client.search_films("Azora") == []
    assert len(world.wikidata.requests) == 1
    world.now = seconds + 1
    assert await client.search_films("Azora") == [AZORA]


async def test_failures_are_logged_without_the_key(world, caplog, unused_tcp_port):
    caplog.set_level(logging.DEBUG, "core")
    unreachable_url = f"http://127.0.0.1:{unused_tcp_port}/3"
    assert await world.connect("wrongkey").fetch_details(MATRIX, "US") is None
    assert (
        await world.connect(TMDB_API_KEY, tmdb_url=unreachable_url).fetch_details(MATRIX, "US")
        is None
    )
    world.tmdb.fault = lambda: web.Response(
        status=302, headers={"Location": f"?api_key={TMDB_API_KEY}"}
    )
    assert await world.connect(TMDB_API_KEY).fetch_details(MATRIX, "US") is None

    assert "TMDB refused the API key" in caplog.text
    assert caplog.text.count("TMDB could not be asked") == 2
    assert "wrongkey" not in caplog.text
    assert TMDB_API_KEY not in caplog.text
