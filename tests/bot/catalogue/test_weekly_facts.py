"""The weekly refresh of film facts while the bot runs."""

import asyncio
import os
import sys

import numpy as np
import pytest

from bot.cli.app import build_app
from bot.cogs.catalogue.updates import UPDATE_COMMAND
from config.settings import load_settings
from core.catalogue.film import WIKIDATA_ID_OFFSET
from core.errors import ErrorCode
from core.services.catalogue.auto_update import AutoUpdateService
from core.services.startup import open_resources
from tests.support.servers.movielens_sources import serve_mirror, write_source
from tests.support.servers.sparql_service import (
    THIS_YEAR,
    build_entity_claim,
    build_string_claim,
    serve_query_service,
)

DAY = 86400
RATINGS_SQL = "SELECT film_id, stars FROM ratings ORDER BY stars"
FAILING_COMMAND = (sys.executable, "-c", "import sys; sys.exit('matinee: It is down.')")


@pytest.fixture
def wikidata(data_dir, monkeypatch):
    with serve_query_service(monkeypatch) as service:
        service.put("Q200092", "horror film")
        service.put_film(
            "Q900",
            "Harbour Lights",
            P136=build_entity_claim("Q200092"),
            P345=build_string_claim("tt99000001"),
        )
        yield service


@pytest.fixture
def mirror(tmp_path, data_dir, monkeypatch):
    with serve_mirror(write_source(tmp_path / "ml-32m.zip")) as mirror:
        monkeypatch.setenv("MATINEE_CATALOG_URL", mirror.url)
        yield mirror


@pytest.fixture
def settings(wikidata, mirror):
    return load_settings()


@pytest.fixture
def jobs(monkeypatch):
    """Run the updater in-process for speed, and return the list of requested sources."""
    sources = []

    async def run_in_process(_, command):
        sources.append(command[-1])
        await asyncio.to_thread(build_app(), command[-4:], standalone_mode=False)

    monkeypatch.setattr(AutoUpdateService, "_run_subprocess", run_in_process)
    return sources


@pytest.fixture
async def small_install(jobs, settings):
    await AutoUpdateService._run_subprocess(None, [*UPDATE_COMMAND, "--only", "movielens"])
    jobs.clear()


async def test_a_real_child_refreshes_the_starter_while_movielens_is_down(
    settings, mirror, dataset
):
    mirror.status = 503
    async with open_resources(settings, lambda: 0) as resources:
        await AutoUpdateService(resources).run_if_due(UPDATE_COMMAND)
        current_dataset = resources.active_dataset.current
        assert current_dataset.is_starter
        assert len(current_dataset.catalogue) == len(dataset.catalogue) + 1
        assert current_dataset.catalogue.get(WIKIDATA_ID_OFFSET + 900).title == "Harbour Lights"
        assert "status 503" in await AutoUpdateService(resources).describe_failure()


async def test_facts_are_refreshed_within_each_week(small_install, settings, jobs):
    runs = []
    for days in (0, 1, 5, 6, 11, 12):
        async with open_resources(settings, lambda timestamp=days * DAY: timestamp) as resources:
            await AutoUpdateService(resources).run_if_due(UPDATE_COMMAND)
        runs += [(days, source) for source in jobs]
        jobs.clear()
    assert runs == [(0, "wikidata"), (6, "wikidata"), (12, "wikidata")]


async def test_each_source_is_tried_and_backed_off_by_itself(settings, caplog):
    async with open_resources(settings, lambda: 0) as resources:
        await AutoUpdateService(resources).run_if_due(FAILING_COMMAND)
        await AutoUpdateService(resources).run_if_due(FAILING_COMMAND)
    assert caplog.text.count("It is down") == 2


async def test_help_and_new_releases_say_how_current_the_catalogue_is(
    small_install, env, ann, manager, settings
):
    warning = "recent releases may be missing"
    assert "films of the last three years" in await manager.slash("help")
    assert "have not been fetched yet" in await ann.slash("recommend", mode="new")
    assert warning in await ann.slash("together", mode="new")
    assert warning not in await ann.slash("recommend")

    await AutoUpdateService(env.bot.resources).run_if_due(UPDATE_COMMAND)
    card = await manager.slash("help")
    assert "6 films. New films were last fetched" in card
    assert "last three years" not in card
    assert "last fetched" not in await ann.slash("help")
    assert warning not in await ann.slash("recommend", mode="new")

    fetched_at = env.bot.resources.clock() - 15 * DAY
    os.utime(settings.catalogue_dir / "wikidata" / "recent.csv", (fetched_at, fetched_at))
    assert f"<t:{fetched_at}:R>, so {warning}" in await ann.slash("recommend", mode="new")


async def test_an_added_film_gains_its_facts(small_install, env, ann, stored):
    await ann.add_and_rate("harbour lights", THIS_YEAR, 4)
    await AutoUpdateService(env.bot.resources).run_if_due(UPDATE_COMMAND)
    assert stored(RATINGS_SQL) == [(WIKIDATA_ID_OFFSET + 900, 4)]
    assert "Horror" in await ann.slash("film", film=f"Harbour Lights ({THIS_YEAR})")


async def test_a_series_is_told_apart(small_install, env, ann, wikidata, stored):
    wikidata.put_tv_series("Q1", "Six Parts", "2019-05-06", "tt99000012")
    await AutoUpdateService(env.bot.resources).run_if_due(UPDATE_COMMAND)
    for query_text in ("six parts", "Six Parts (2019)", "https://imdb.com/title/tt99000012"):
        assert "I keep films only" in await ann.slash("rate", film=query_text, stars=4)
    assert (await ann.add_and_rate("Six Parts", 2019, 4)).error_code is ErrorCode.NOT_A_FILM
    assert stored(RATINGS_SQL) == []
    await ann.add_and_rate("Six Parts", 1980, 4)
    assert stored(RATINGS_SQL) == [(-1, 4)]


async def test_a_series_is_in_no_list(small_install, env, ann, wikidata):
    async def list_recommended_titles():
        reply = await ann.slash("recommend", years="2019-2021")
        return [title for title in ("Dune", "Parasite") if title in reply]

    assert await list_recommended_titles() == ["Dune", "Parasite"]
    wikidata.put_tv_series("Q2", "Listed By MovieLens", "2021-01-01", "tt1160419")
    await AutoUpdateService(env.bot.resources).run_if_due(UPDATE_COMMAND)
    assert await list_recommended_titles() == ["Parasite"]


async def test_a_catalogue_of_an_older_format_is_replaced_and_no_rating_lost(
    small_install, env, ann, settings, restart, stored, monkeypatch, caplog
):
    await ann.rate_all({"The Matrix (1999)": 3, "Dune (2021)": 4})
    np.savez(settings.catalogue_dir / "full.npz", stamp="2.4", name="ml-32m")
    monkeypatch.setenv("MATINEE_SPARQL_URL", "off")
    await restart()
    assert "With MATINEE_AUTO_CATALOG=false, run `matinee catalog update`" in caplog.text
    assert len(stored(RATINGS_SQL)) == 2

    async with open_resources(load_settings(), lambda: 0) as resources:
        await AutoUpdateService(resources).run_if_due(UPDATE_COMMAND)
        assert resources.active_dataset.current.name == "ml-32m"
    assert stored(RATINGS_SQL) == [(2571, 3), (254726, 4)]
