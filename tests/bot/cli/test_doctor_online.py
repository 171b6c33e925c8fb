import asyncio
import csv
import io
import re

import discord
import pytest
from aiohttp import web

from tests.support.loopback.server import TOKEN, serve_discord
from tests.support.servers.film_services import (
    TMDB_API_KEY,
    build_wikidata_item,
    serve_film_services,
)
from tests.support.servers.movielens_sources import serve_mirror, write_source
from tests.support.servers.sparql_service import (
    build_runtime_claim,
    build_score_claim,
    serve_query_service,
)

SERVICE_NAMES = ["Discord", "MovieLens", "Wikidata's facts", "Wikidata's search", "TMDB"]


@pytest.fixture
async def services(data_dir, tmp_path, monkeypatch):
    async with serve_discord() as discord_server, serve_film_services() as (search, tmdb):
        with (
            serve_query_service(monkeypatch) as facts,
            serve_mirror(write_source(tmp_path / "a.zip")) as mirror,
        ):
            monkeypatch.setattr(discord.http.Route, "BASE", f"{discord_server.url}/api")
            monkeypatch.setenv("DISCORD_TOKEN", TOKEN)
            monkeypatch.setenv("TMDB_API_KEY", TMDB_API_KEY)
            monkeypatch.setenv("MATINEE_LOOKUPS", "true")
            for name, service in (("CATALOG", mirror), ("WIKIDATA", search), ("TMDB", tmdb)):
                monkeypatch.setenv(f"MATINEE_{name}_URL", service.url)
            facts.put_film(
                "Q900",
                "Harbour Lights",
                P2047=build_runtime_claim(136),
                P444=build_score_claim("83%"),
            )
            search.items["Q83495"] = build_wikidata_item("The Matrix", 1999, "tt0133093")
            yield mirror, facts, search, tmdb


@pytest.fixture
def doctor(matinee):
    async def run_doctor(*options):
        result = await asyncio.to_thread(matinee, "doctor", *options)
        rows = csv.DictReader(io.StringIO(result.stdout))
        return result.exit_code, {row["check"]: f"{row['status']}: {row['detail']}" for row in rows}

    return run_doctor


async def test_each_service_is_asked_only_with_online(services, doctor):
    _, facts, _, tmdb = services
    assert not set(SERVICE_NAMES) & set((await doctor())[1])
    status, check_results = await doctor("--online")
    assert (status, len(facts.queries), len(tmdb.requests)) == (0, 2, 1)
    assert facts.queries[0] == facts.queries[1]
    assert "accepts the token" in check_results["Discord"]
    assert "bytes" in check_results["MovieLens"]
    assert "recent films gave 3 rows" in check_results["Wikidata's facts"]
    assert "The Matrix (1999)" in check_results["Wikidata's search"]
    assert "603" in check_results["TMDB"]


async def test_each_failure_is_told(services, doctor, monkeypatch):
    mirror, facts, search, _ = services
    mirror.status, facts.fault = 503, lambda *_: (429, {}, b"")
    search.fault = lambda: web.Response(status=403)
    monkeypatch.setenv("DISCORD_TOKEN", "not.the.token")
    monkeypatch.setenv("TMDB_API_KEY", "wrongkey")
    status, check_results = await doctor("--online")
    assert status == 1
    for name, cause in zip(SERVICE_NAMES, ["refused", "503", "429", "403", "refused"], strict=True):
        assert check_results[name].startswith("problem")
        assert cause in check_results[name]


async def test_a_rate_limit_shows_at_the_second_query(services, doctor):
    _, facts, _, _ = services
    facts.fault = lambda *_: (429, {"Retry-After": 1000}, b"") if facts.queries[1:] else None
    detail = (await doctor("--online"))[1]["Wikidata's facts"]
    assert "429 at the second query. Retry-After is 1000 s. MATINEE_CONTACT is not set" in detail


async def test_pending_stages_are_listed_until_they_are_fetched(services, doctor, matinee):
    assert "still to come: films of the last three years" in (await doctor())[1]["facts"]
    for source in ("movielens", "wikidata"):
        await asyncio.to_thread(matinee, "catalog", "update", "--only", source)
    assert re.fullmatch(r"ok: new films were last fetched on [\d-]+", (await doctor())[1]["facts"])


@pytest.mark.parametrize(
    ("contact", "status"),
    [
        ("", "ok"),
        ("club@example.org", "ok"),
        ("https://example.org/club", "ok"),
        ("[[User:Film Club]]", "ok"),
        ("(wikipedia:en; User:Club)", "ok"),
        ("example.org", "problem"),
        ("www.example.org/club", "problem"),
        ("@club", "problem"),
        ("club@localhost", "problem"),
        ("User:Club", "problem"),
        pytest.param("https://example.org/" + "a" * 500, "problem", id="too long"),
    ],
)
async def test_the_contact_is_validated(data_dir, doctor, monkeypatch, contact, status):
    monkeypatch.setenv("MATINEE_CONTACT", contact)
    assert (await doctor())[1]["contact"].startswith(status)
