import asyncio

import pytest
from aiohttp import web

from config.settings import load_settings
from core.runtime import lookups
from core.runtime.lookups import DETAILS_TIMEOUT_SECONDS, SEARCH_TIMEOUT_SECONDS
from core.services.catalogue.update import update_catalogue
from core.sources.http_client import JsonHttpClient
from core.sources.tmdb import TMDB_LOGO
from tests.support.actors import Reply
from tests.support.reference_catalogue import with_reference_catalogue
from tests.support.servers.film_services import (
    TMDB_API_KEY,
    build_tmdb_movie,
    build_wikidata_item,
    serve_film_services,
)
from tests.support.servers.movielens_sources import FILMS, write_source
from tests.support.steps import open_poll

AZORA, MATRIX = "Azora (2024)", "The Matrix (1999)"
ADD_FILM_LABEL = "Add a missing film"


@pytest.fixture
async def outside():
    async with serve_film_services() as resources:
        yield resources


@pytest.fixture
def wikidata(outside):
    return outside[0]


@pytest.fixture
def tmdb(outside):
    return outside[1]


@pytest.fixture
def settings(data_dir, wikidata, tmdb, monkeypatch):
    monkeypatch.setenv("MATINEE_LOOKUPS", "true")
    monkeypatch.setenv("MATINEE_WIKIDATA_URL", wikidata.url)
    monkeypatch.setenv("MATINEE_TMDB_URL", tmdb.url)
    monkeypatch.setenv("TMDB_API_KEY", TMDB_API_KEY)
    # Use long timeouts, so that only the timeout test depends on machine load.
    monkeypatch.setattr(lookups, "SEARCH_TIMEOUT_SECONDS", 20)
    monkeypatch.setattr(lookups, "DETAILS_TIMEOUT_SECONDS", 20)
    return load_settings()


async def test_a_new_film_is_offered_and_rated_even_after_a_restart(
    ann, bob, other_club, wikidata, restart, stored
):
    prompt = await ann.slash("rate", film="azora", stars=4)
    assert (prompt.buttons[0], prompt.buttons[-1]) == (AZORA, ADD_FILM_LABEL)
    assert stored("SELECT * FROM films") == []
    await restart()
    wikidata.items.clear()

    assert AZORA in await ann.click(prompt, AZORA)
    assert stored("SELECT stars FROM ratings") == [(4,)]

    assert stored("SELECT title, year, imdb_id FROM films") == [("Azora", 2024, "tt99000042")]
    assert "Comedy, Drama, Romance" in await bob.slash("film", film="azora")
    assert AZORA not in await other_club.join("Cy").get_suggestions("azora")


async def test_links_need_no_question(ann, wikidata, stored):
    wikidata.items["Q9"] = build_wikidata_item("The Matrix", 1999, "tt0133093", 603)
    assert AZORA in await ann.rate("https://www.themoviedb.org/movie/9000042-azora", 3)
    assert AZORA in await ann.rate("https://m.imdb.com/title/tt99000042/", 4)
    assert MATRIX in await ann.rate("https://www.imdb.com/title/tt0133093/", 5)
    assert stored("SELECT film_id, stars FROM ratings") == [(-1, 4), (2571, 5)]


async def test_only_what_the_catalogue_lacks_is_looked_up(ann, wikidata):
    await ann.get_suggestions("azora")
    await ann.rate(MATRIX, 4)
    assert "Parasite (1982)" in await ann.slash("film", film="Parasite 1982")
    assert wikidata.requests == []

    wikidata.items["Q9"] = build_wikidata_item("Nosferatu", 2031, "tt99000001")
    prompt = await ann.slash("rate", film="Nosferatu 2031", stars=4)
    assert prompt.buttons[0] == "Nosferatu (2031)"
    assert "Nosferatu (1922)" in prompt.buttons
    assert "Nosferatu (2031)" in (await ann.slash("rate", film="Nosferatu", stars=4)).buttons


async def test_a_film_that_is_here_is_not_offered_twice(ann):
    prompt = await ann.slash("rate", film="Nosferatu 1930", stars=4)
    assert prompt.buttons.count("Nosferatu (1922)") == 1


async def test_a_hand_typed_film_gains_its_facts(ann, bob, wikidata, stored):
    azora = wikidata.items.pop("Q1")
    await ann.add_and_rate("Azora", 2024, 4)
    wikidata.items["Q1"] = azora
    assert "from 2 ratings" in await bob.rate("tt99000042", 5)
    assert stored("SELECT id, imdb_id FROM films") == [(-1, "tt99000042")]
    assert "Comedy" in await ann.in_dm.slash("film", film=AZORA)


@pytest.mark.parametrize("looked_up", ["before", "after"])
async def test_the_released_title_replaces_a_working_title(
    ann, bob, settings, tmp_path, restart, stored, looked_up
):
    films = [*FILMS, (300000, "Harbour Project (2024)", "Drama", 99000042, 9000042)]
    source = write_source(tmp_path / "source.zip", films)

    async def install_catalogue():
        await asyncio.to_thread(update_catalogue, settings.catalogue_dir, source, lambda *_: None)
        await ann.get_suggestions("")

    async def rate_new_film():
        assert AZORA in await ann.click(await ann.slash("rate", film="azora", stars=4), AZORA)

    for step in (
        (rate_new_film, install_catalogue)
        if looked_up == "before"
        else (install_catalogue, rate_new_film)
    ):
        await step()

    for _ in range(2):
        assert stored("SELECT id, title FROM films") == [(300000, "Azora")]
        assert await bob.in_dm.get_suggestions("azora") == {AZORA: "film:300000"}
        assert await bob.in_dm.get_suggestions("harbour project") == {AZORA: "film:300000"}
        await restart()


async def test_the_film_page_shows_tmdbs_details_with_their_credits(ann, tmdb):
    tmdb.movies[0]["overview"] = "@everyone [click](https://example.org) " + "long " * 400
    page = await ann.slash("film", film=MATRIX)
    for text in ("136 min", "long…", "Streaming on** Kinostream, Freeflix", "by TMDB", "JustWatch"):
        assert text in page
    assert "@everyone" not in page
    assert "[click](" not in page
    assert "/w500/poster603.jpg" in str(page.parts)
    [notice] = [str(part) for part in page.parts if part["type"] == 9 and "endorsed" in str(part)]
    assert TMDB_LOGO in notice


@with_reference_catalogue
async def test_a_full_ballot_with_posters_and_pitches_keeps_to_discords_limits(
    club, manager, tmdb, dataset
):
    role = club.guild.create_role("Fans", mentionable=True)
    await manager.slash("settings", nominations=10, notify_role=role)
    popular_films = map(dataset.catalogue.get_film_at, (-dataset.catalogue.counts).argsort()[:200])
    for film in sorted(popular_films, key=lambda film: -len(film.title))[:10]:
        tmdb.movies.append(build_tmdb_movie(film.tmdb_id, film.title, film.year, film.imdb_id))
        await manager.slash("nominate", film=f"film:{film.id}", pitch="🎬*" * 100)
    poll = await open_poll(club, manager, None, size=10, question="*" * 100, theme="_" * 60)

    assert str(poll.parts).count("/w500/poster") >= 10
    assert poll.text.count("Streaming on Kinostream") == poll.text.count("> 🎬") == 10
    assert "JustWatch" in poll
    assert "10 films" in await manager.slash("backlog")


async def test_failing_services_fail_no_command(ann, wikidata, tmdb):
    wikidata.fault = tmdb.fault = lambda: web.Response(status=500)
    assert "TMDB" not in await ann.slash("film", film=MATRIX)
    prompt = await ann.slash("film", film="tt99000042")
    assert prompt.buttons == [ADD_FILM_LABEL]
    assert "could not ask Wikidata" in prompt
    assert AZORA in await ann.add_and_rate("Azora", 2024, 4)


async def test_silent_services_make_no_command_late(env, club, ann, monkeypatch):
    # By default, simcord waits for all of the bot's background tasks.
    def wait_forever(*_):
        return env.external_wait(asyncio.Event().wait(), reason="a silent service")

    monkeypatch.setattr(JsonHttpClient, "get", wait_forever)
    monkeypatch.setattr(lookups, "SEARCH_TIMEOUT_SECONDS", SEARCH_TIMEOUT_SECONDS)
    monkeypatch.setattr(lookups, "DETAILS_TIMEOUT_SECONDS", DETAILS_TIMEOUT_SECONDS)

    page = await ann.actor.slash(club.channel, "film", film=MATRIX)
    await env.advance_time(0.9)
    assert "would give it" in Reply(page)

    prompt = await ann.actor.slash(club.channel, "film", film="tt99000042")
    await env.advance_time(1.6)
    assert Reply(prompt).buttons == [ADD_FILM_LABEL]
    assert "could not ask Wikidata" in Reply(prompt)
