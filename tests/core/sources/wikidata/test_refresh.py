"""Rate limits, timeouts and the fallback endpoint, on loopback and a simulated clock."""

import json

import pytest

from config.settings import load_settings
from core.catalogue.film import WIKIDATA_ID_OFFSET
from core.datasets.store import load_installed_dataset
from core.errors import ErrorCode, MatineeError
from core.services.catalogue.update import update_catalogue, update_facts
from core.sources.wikidata.page_store import PageStore
from tests.support.servers.movielens_sources import write_source
from tests.support.servers.sparql_service import (
    THIS_YEAR,
    SimulatedClock,
    build_entity_claim,
    build_series_claim,
    serve_query_service,
)


@pytest.fixture
def endpoints(data_dir, tmp_path, monkeypatch):
    """Replace the default endpoint and its fallback with two loopback servers."""
    update_catalogue(data_dir / "catalogue", write_source(tmp_path / "a.zip"), lambda *_: None)
    with serve_query_service(monkeypatch) as primary, serve_query_service(monkeypatch) as fallback:
        monkeypatch.setattr("config.settings.WIKIMEDIA_SPARQL_URLS", (primary.url, fallback.url))
        monkeypatch.delenv("MATINEE_SPARQL_URL")
        for service in (primary, fallback):
            service.put_film("Q900", "Harbour Lights")
        yield primary, fallback


@pytest.fixture
def primary(endpoints):
    return endpoints[0]


@pytest.fixture
def fallback(endpoints):
    return endpoints[1]


@pytest.fixture
def clock():
    return SimulatedClock()


def run_update(clock, report=lambda *_: None):
    return list_items(update_facts(load_settings(), report, clock.timer))


def list_items(catalogue):
    film_ids = catalogue.columns.ids.tolist()
    return [film_id - WIKIDATA_ID_OFFSET for film_id in film_ids if film_id > WIKIDATA_ID_OFFSET]


def install_rate_limit(service, clock):
    """Return the list that records the times of refused queries."""
    allowed_at, refusal_times = 0, []

    def enforce_limit(*_):
        nonlocal allowed_at
        is_refused = clock.now < allowed_at
        allowed_at = clock.now + (1000 if is_refused else 60)
        if is_refused:
            refusal_times.append(clock.now)
        return (429, {"Retry-After": 1000}, b"") if is_refused else None

    service.fault = enforce_limit
    return refusal_times


@pytest.mark.parametrize("contact", ["", "example.org"])
def test_without_a_contact_the_rate_limit_is_never_hit(
    primary, fallback, clock, monkeypatch, contact
):
    monkeypatch.setenv("MATINEE_CONTACT", contact)
    refusal_times = install_rate_limit(primary, clock)
    assert run_update(clock) == [900]
    assert (refusal_times, fallback.queries) == ([], [])


def test_with_a_contact_queries_are_not_delayed(primary, clock, monkeypatch):
    monkeypatch.setenv("MATINEE_CONTACT", "club@example.org")
    assert (run_update(clock), clock.elapsed_seconds) == ([900], 0)
    assert all("club@example.org" in agent for agent in primary.agents)


def test_an_unexpected_rate_limit_is_hit_once(primary, fallback, clock, monkeypatch):
    monkeypatch.setenv("MATINEE_CONTACT", "club@example.org")
    refusal_times = install_rate_limit(primary, clock)
    assert run_update(clock) == [900]
    assert (len(refusal_times), fallback.queries) == (1, [])


def test_a_retry_after_of_a_day_holds_across_runs(primary, fallback, clock):
    primary.fault = lambda *_: (429, {"Retry-After": 86400}, b"")
    with pytest.raises(MatineeError, match="Retry-After: 86400") as raised:
        run_update(clock)
    assert raised.value.code is ErrorCode.SERVICE_UNAVAILABLE
    primary.fault = lambda *_: None
    clock.now += 86000
    with pytest.raises(MatineeError, match="allows no query before") as raised:
        run_update(clock)
    assert raised.value.code is ErrorCode.SERVICE_UNAVAILABLE
    assert (len(primary.queries), fallback.queries) == (1, [])
    clock.now += 400
    assert run_update(clock) == [900]


@pytest.mark.parametrize("status", [403, 404, 503])
@pytest.mark.parametrize("successful_query_count", [0, 7])
def test_the_fallback_takes_over(primary, fallback, clock, status, successful_query_count):
    for service in (primary, fallback):
        service.put_film("Q8", "Old", "1950-05-05")
    primary.fault = lambda *_: (
        (status, {}, b"") if primary.queries[successful_query_count:] else None
    )
    assert run_update(clock) == [8, 900]
    assert len(primary.queries) <= successful_query_count + 6


def test_an_operators_own_url_has_no_fallback(primary, fallback, clock, monkeypatch):
    with serve_query_service(monkeypatch) as own_service:
        own_service.fault = lambda *_: (503, {}, b"")
        with pytest.raises(MatineeError, match="status 503") as raised:
            run_update(clock)
        assert raised.value.code is ErrorCode.SERVICE_UNAVAILABLE
    assert primary.queries == fallback.queries == []


@pytest.mark.parametrize("status", [429, 500, 504])
def test_a_query_that_times_out_is_halved(primary, fallback, clock, status):
    for number, year in enumerate([THIS_YEAR - 2, THIS_YEAR - 1, THIS_YEAR], 1):
        primary.put_film(f"Q{number}", f"Film {number}", f"{year}-12-31", sitelinks=2)

    def time_out_on_several_items(_, body):
        rows = json.loads(body)["results"]["bindings"]
        items = {row["item"]["value"] for row in rows if "item" in row}
        return (status, {}, b"") if len(items) > 1 else None

    primary.fault = time_out_on_several_items
    assert run_update(clock) == [1, 2, 3, 900]
    assert fallback.queries == []


def test_a_run_in_which_every_page_times_out_ends(primary, clock, monkeypatch):
    monkeypatch.setenv("MATINEE_SPARQL_URL", primary.url)
    primary.fault = lambda query, _: None if "LIMIT" in query else (500, {}, b"")
    with pytest.raises(MatineeError, match="15 of 15 pages") as raised:
        run_update(clock)
    assert raised.value.code is ErrorCode.SERVICE_UNAVAILABLE
    assert len(primary.queries) <= 200


def test_each_stage_is_installed_before_the_next_is_fetched(primary, clock, data_dir):
    primary.put_film("Q1", "Well Known", "1950-05-05", sitelinks=20)
    primary.put_film("Q2", "Less Known", "2015-05-05", sitelinks=19)
    installed_by_stage = {}

    def record_installed(stage, _):
        catalogue = load_installed_dataset(data_dir / "catalogue").catalogue
        installed_by_stage.setdefault(stage, list_items(catalogue))

    assert run_update(clock, record_installed) == [1, 2, 900]
    assert [*installed_by_stage.values()] == [[], [900], [1, 900]]


def test_the_article_and_the_position_in_the_first_series_are_stored(primary, clock, data_dir):
    primary.put("Q1", "Tides", sitelinks=5)
    primary.put("Q2", "Sea Stories", sitelinks=50)
    series = [build_series_claim("Q1", 2), build_entity_claim("Q2")]
    primary.put_film("Q900", "Harbour Lights", article="Harbour Lights (film)", P179=series)
    run_update(clock)
    [row] = PageStore(data_dir / "catalogue").read_facts().films.to_dict("records")
    assert (row["series"], row["series_position"]) == ("Tides|Sea Stories", "2")
    assert row["article"] == "Harbour Lights (film)"
