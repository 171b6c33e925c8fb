"""`matinee catalog update` against a real SPARQL engine."""

import os
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from config.settings import load_settings
from core.catalogue.film import WIKIDATA_ID_OFFSET
from core.catalogue.title_matching import match_title
from core.datasets import installation
from core.datasets.store import STARTER_KEY, get_installed_key, load_installed_dataset
from core.genres import decode_genre_mask
from core.recommend.fact_columns import LabelKind
from core.services.catalogue.update import update_facts
from core.sources.wikidata import sparql_endpoint
from tests.support.servers.movielens_sources import FILMS, serve_mirror, write_source
from tests.support.servers.sparql_service import (
    ANIME_FILM,
    HOUR,
    MINISERIES,
    SECOND,
    THIS_YEAR,
    UNKNOWN,
    Claim,
    build_date_claim,
    build_entity_claim,
    build_runtime_claim,
    build_score_claim,
    build_string_claim,
    serve_query_service,
)

LAST_YEAR = THIS_YEAR - 1
EMPTY_RESULT_BODY = b'{"head": {"vars": []}, "results": {"bindings": []}}'


@pytest.fixture
def catalogue_directory(data_dir):
    return data_dir / "catalogue"


@pytest.fixture
def wikidata(data_dir, monkeypatch):
    with serve_query_service(monkeypatch) as service:
        service.put_film("Q900", "Harbour Lights")
        yield service


@pytest.fixture
def mirror(tmp_path, data_dir, monkeypatch):
    with serve_mirror(write_source(tmp_path / "ml-32m.zip")) as mirror:
        monkeypatch.setenv("MATINEE_CATALOG_URL", mirror.url)
        yield mirror


@pytest.fixture
def refresh(matinee, wikidata, mirror):
    """Install a small MovieLens source, and return a function that runs a Wikidata update."""
    assert matinee("catalog", "update", "--only", "movielens").exit_code == 0
    assert wikidata.queries == []
    return lambda: matinee("catalog", "update", "--only", "wikidata")


@pytest.fixture
def fetched(refresh, catalogue_directory):
    def refresh_and_load_catalogue():
        result = refresh()
        assert result.exit_code == 0, result.stderr
        return load_installed_dataset(catalogue_directory).catalogue

    return refresh_and_load_catalogue


def get_wikidata_only_titles(catalogue):
    films = map(catalogue.get_film_at, range(len(catalogue)))
    return {
        film.id - WIKIDATA_ID_OFFSET: film.title for film in films if film.id > WIKIDATA_ID_OFFSET
    }


def test_a_film_comes_with_all_its_facts(wikidata, fetched, matinee):
    names = [
        "Ida Lune",
        "An Extra",
        "A Star",
        "A Voice",
        "Italy",
        "Italian",
        "Tides",
        "Studio|Nine",
    ]
    for number, name in enumerate(
        [*names, "grief", "folk horror film", "live-action/animated film"]
    ):
        wikidata.put(f"Q{number + 1}", name, sitelinks=number)
    wikidata.put("Q20", {"mul": "Shared Name", "fr": "Nom"})
    wikidata.put("Q21")
    wikidata.put_film(
        "Q900",
        {"en": "Harbour  Lights", "it": "Le luci del porto"},
        aliases=["Port Lamps"],
        P57=[build_entity_claim("Q1"), build_entity_claim("Q2", "Deprecated")],
        P161=[
            build_entity_claim("Q2"),
            build_entity_claim("Q3"),
            build_entity_claim("Q20"),
            build_entity_claim("Q21"),
            Claim(UNKNOWN),
        ],
        P725=build_entity_claim("Q4"),
        P495=build_entity_claim("Q5"),
        P364=build_entity_claim("Q6"),
        P179=build_entity_claim("Q7"),
        P272=build_entity_claim("Q8"),
        P921=build_entity_claim("Q9"),
        P136=[build_entity_claim("Q10"), build_entity_claim("Q11"), build_entity_claim("Q859369")],
        P345=[build_string_claim("nm0000001"), build_string_claim("tt99000001")],
        P4947=build_string_claim("9900001"),
        P6127=build_string_claim("harbour-lights"),
    )

    catalogue = fetched()

    film, facts = (
        catalogue.get(WIKIDATA_ID_OFFSET + 900),
        catalogue.get_facts(WIKIDATA_ID_OFFSET + 900),
    )
    assert (film.title, film.imdb_id, film.tmdb_id) == ("Harbour Lights", "tt99000001", 9900001)
    assert decode_genre_mask(film.genres) == ["Animation", "Comedy", "Drama", "Horror"]
    assert (facts.released, facts.letterboxd) == (date(THIS_YEAR, 1, 2), "harbour-lights")
    assert facts.labels == {
        LabelKind.DIRECTOR: ["Ida Lune"],
        LabelKind.CAST: ["A Voice", "A Star", "An Extra", "Shared Name"],
        LabelKind.COUNTRY: ["Italy"],
        LabelKind.LANGUAGE: ["Italian"],
        LabelKind.SERIES: ["Tides"],
        LabelKind.COMPANY: ["Studio Nine"],
        LabelKind.THEME: ["grief"],
    }
    for query_text in ("le luci del porto", "port lamps"):
        assert matinee("search", query_text).rows[0]["title"] == "Harbour Lights"
    assert all(agent.startswith("Matinee/") for agent in wikidata.agents)


def test_which_items_become_films(wikidata, fetched):
    wikidata.put_film("Q1", "Two Classes Down", P31=build_entity_claim(ANIME_FILM))
    wikidata.put_film("Q2", {"mul": "Only Mul"})
    wikidata.put_film("Q3", {}, P1476=build_string_claim("Solo originale", language="it"))
    wikidata.put_film("Q4", {})
    wikidata.put_film("Q5", "New, Little Known", sitelinks=2)
    wikidata.put_film("Q6", "New, Unknown", sitelinks=1)
    wikidata.put_film("Q7", "Old, Little Known", "1950-05-05", sitelinks=2)
    wikidata.put_film("Q8", "Old, Known", "1950-05-05")
    wikidata.put_film("Q9", "A Novel", P31=build_entity_claim("Q7725634"))
    wikidata.put_film("Q10", "Wrongly A Film", P31=build_entity_claim("Q11424", "Deprecated"))
    wikidata.put_film("Q11", "Some Day", P577=Claim(UNKNOWN))
    wikidata.put_tv_series("Q12", "Six Parts", f"{THIS_YEAR}-01-01", "tt99000012", MINISERIES)

    assert get_wikidata_only_titles(fetched()) == {
        1: "Two Classes Down",
        2: "Only Mul",
        3: "Solo originale",
        5: "New, Little Known",
        8: "Old, Known",
        900: "Harbour Lights",
    }


def test_dates_runtimes_and_scores(wikidata, fetched):
    last_year_date, this_year_date = f"{LAST_YEAR}-05-05", f"{THIS_YEAR}-05-05"
    year_precision_date = build_date_claim(f"{LAST_YEAR}-01-01", precision=9)
    dates = [
        (
            [build_date_claim(this_year_date, "Preferred"), build_date_claim(last_year_date)],
            (LAST_YEAR, last_year_date),
        ),
        (
            [build_date_claim(this_year_date), build_date_claim(last_year_date, "Deprecated")],
            (THIS_YEAR, this_year_date),
        ),
        ([build_date_claim(this_year_date), build_date_claim("1977-05-25")], (1977, "1977-05-25")),
        ([year_precision_date, build_date_claim(this_year_date)], (LAST_YEAR, "None")),
        (
            [year_precision_date, build_date_claim(last_year_date), Claim(UNKNOWN)],
            (LAST_YEAR, last_year_date),
        ),
        (
            [build_date_claim("2000-01-01", precision=7), build_date_claim(this_year_date)],
            (THIS_YEAR, this_year_date),
        ),
        ([build_date_claim(f"{THIS_YEAR + 1}-12-18")], (THIS_YEAR + 1, f"{THIS_YEAR + 1}-12-18")),
    ]
    runtimes = [
        ([build_runtime_claim(5400, SECOND)], 90),
        ([build_runtime_claim(1.5, HOUR)], 90),
        (
            [
                build_runtime_claim(178),
                build_runtime_claim(228),
                build_runtime_claim(17, rank="Deprecated"),
            ],
            178,
        ),
        ([build_runtime_claim(100), build_runtime_claim(120, rank="Preferred")], 120),
        ([build_runtime_claim(2400, "Q11573")], None),
    ]
    scores = [
        (
            [
                build_score_claim("99%", last_year_date),
                build_score_claim("93%", this_year_date),
                build_score_claim("7.9/10", this_year_date),
                build_score_claim("100%"),
            ],
            93,
        ),
        (
            [
                build_score_claim("80%", last_year_date, method="Q108403393"),
                build_score_claim("97%", this_year_date, method="Q1"),
            ],
            80,
        ),
        (
            [
                build_score_claim("50%", this_year_date, rank="Deprecated"),
                build_score_claim("60%", reviewer="Q150248"),
                build_score_claim("140%"),
            ],
            None,
        ),
    ]
    for first_number, property_id, cases in (
        (10, "P577", dates),
        (20, "P2047", runtimes),
        (30, "P444", scores),
    ):
        for number, (claims, _) in enumerate(cases, first_number):
            wikidata.put_film(f"Q{number}", f"Case {number}", **{property_id: claims})

    catalogue = fetched()

    for film_id, (_, expected) in enumerate(dates, WIKIDATA_ID_OFFSET + 10):
        assert (catalogue.get(film_id).year, str(catalogue.get_facts(film_id).released)) == expected
    for film_id, (_, expected) in enumerate(runtimes, WIKIDATA_ID_OFFSET + 20):
        assert catalogue.get_facts(film_id).minutes == expected
    for film_id, (_, expected) in enumerate(scores, WIKIDATA_ID_OFFSET + 30):
        assert catalogue.get_facts(film_id).critics == expected


def test_a_refresh_asks_for_recent_years_and_neither_downloads_nor_fits(
    wikidata, fetched, mirror, catalogue_directory, monkeypatch
):
    monkeypatch.delattr(installation, "fit_ratings")
    matrix = {"day": "1999-03-31", "P345": build_string_claim("tt0133093")}
    wikidata.put_film("Q83495", "The Matrix", **matrix, P2047=build_runtime_claim(136))
    fetched()
    wikidata.put_film("Q83495", "The Matrix", **matrix, P2047=build_runtime_claim(137))
    wikidata.put_film("Q900", "Harbour Nights", f"{THIS_YEAR + 1}-03-03")
    wikidata.put_film("Q800", "Just Out")

    catalogue = fetched()

    assert get_wikidata_only_titles(catalogue) == {800: "Just Out", 900: "Harbour Nights"}
    assert (catalogue.get_facts(2571).minutes, catalogue.get_rating_summary(2571)[0]) == (136, 30)
    assert (mirror.download_count, load_installed_dataset(catalogue_directory).name) == (
        1,
        "ml-32m",
    )
    os.utime(
        catalogue_directory / "wikidata" / "best-known-1980.csv", (0, time.time() - 91 * 86400)
    )
    assert fetched().get_facts(2571).minutes == 137


FAULTS = {
    "cut off": (lambda body: (200, {}, body[:-20] + b"java.util.TimeoutException"), "cut-off"),
    "broken off": (lambda body: (200, {"Content-Length": len(body) + 9}, body), "not be asked"),
    "timed out": (lambda _: (500, {}, b"java.util.TimeoutException"), "status 500"),
    "banned": (lambda _: (429, {"Retry-After": 86400}, b""), "status 429"),
    "a web page": (lambda _: (200, {}, b"<html>"), "unknown answer"),
    "other JSON": (lambda _: (200, {}, b'{"results": {"bindings": [1]}}'), "unknown answer"),
    "no endpoint": (lambda _: (404, {}, b""), "status 404"),
    "no data": (lambda _: (200, {}, EMPTY_RESULT_BODY), "knows no kinds of film"),
}


@pytest.mark.parametrize(("fault", "told"), FAULTS.values(), ids=FAULTS)
def test_a_bad_answer_is_told_and_changes_nothing(
    wikidata, refresh, catalogue_directory, fault, told
):
    before = get_installed_key(catalogue_directory)
    wikidata.fault = lambda _, body: fault(body)
    result = refresh()
    [line] = result.stderr.splitlines()
    assert (result.exit_code, get_installed_key(catalogue_directory)) == (1, before)
    assert told in line
    assert len(wikidata.queries) <= sparql_endpoint.MAX_ATTEMPTS


def test_a_silent_service_is_given_up(wikidata, refresh, monkeypatch):
    monkeypatch.setattr(sparql_endpoint, "TIMEOUT_SECONDS", 0.02)
    wikidata.fault = lambda *_: time.sleep(0.2)
    assert "TimeoutError" in refresh().stderr


@pytest.mark.parametrize("lost", ["?kind", "P4947", "P2047", "?film"])
def test_an_answer_without_rows_deletes_no_film(wikidata, fetched, lost):
    fetched()
    wikidata.fault = lambda query, _: (200, {}, EMPTY_RESULT_BODY) if lost in query else None
    assert get_wikidata_only_titles(fetched()) == {900: "Harbour Lights"}


def test_a_failing_page_is_skipped_and_fetched_by_the_next_run(
    wikidata, refresh, fetched, catalogue_directory
):
    wikidata.put_film("Q800", "Last Year's", f"{LAST_YEAR}-06-01")
    wikidata.put_film("Q8", "Old", "1950-05-05")
    wikidata.fault = lambda _, body: (200, {}, body[:-9]) if b"Q800" in body else None
    result = refresh()
    assert result.exit_code == 1
    assert "1 of 15 pages are left" in result.stderr
    assert get_wikidata_only_titles(load_installed_dataset(catalogue_directory).catalogue) == {
        8: "Old",
        900: "Harbour Lights",
    }

    wikidata.fault = lambda *_: None
    wikidata.queries.clear()
    assert get_wikidata_only_titles(fetched()) == {
        8: "Old",
        800: "Last Year's",
        900: "Harbour Lights",
    }
    assert len(wikidata.queries) == 5


def test_pages_stored_by_the_previous_release_still_load(fetched, catalogue_directory):
    (catalogue_directory / "wikidata").mkdir()
    (catalogue_directory / "wikidata" / "1999.csv").write_text(
        "wikidata_id,imdb_id,tmdb_id,title,year,minutes,genres,directors,cast,countries,companies,"
        "critics,languages,series,themes,other_titles,sitelinks,released,letterboxd,fetched\n"
        "Q7,,,Stored Earlier,1999,90,,,,,,,,,,,8,,,2026-12-01T00:00:00.000000+00:00\n"
    )
    assert get_wikidata_only_titles(fetched()) == {7: "Stored Earlier", 900: "Harbour Lights"}


def test_a_damaged_page_is_fetched_again(wikidata, fetched, catalogue_directory, caplog):
    wikidata.put_film("Q8", "Old", "1950-05-05")
    fetched()
    (catalogue_directory / "wikidata" / "best-known-1870.csv").write_bytes(b"\xff\x00")
    assert get_wikidata_only_titles(fetched())[8] == "Old"
    assert "best-known-1870.csv is damaged" in caplog.text


def test_movielens_is_installed_while_wikidata_is_blocked(
    matinee, wikidata, mirror, catalogue_directory
):
    names = []

    def wait_for_movielens(*_):
        deadline = time.monotonic() + 30
        while (
            not names
            and get_installed_key(catalogue_directory) == STARTER_KEY
            and time.monotonic() < deadline
        ):
            time.sleep(0.02)
        names.append(load_installed_dataset(catalogue_directory).name)

    wikidata.fault = wait_for_movielens
    assert "Installed 6 films" in matinee("catalog", "update").stderr
    assert names[0] == "ml-32m"


def test_facts_that_arrive_during_the_fit_are_kept(
    matinee, refresh, catalogue_directory, monkeypatch
):
    fit_ratings = installation.fit_ratings

    fitted_titles = []

    def fetch_then_fit(movielens, catalogue, report):
        if not fitted_titles:
            with ThreadPoolExecutor() as pool:
                pool.submit(update_facts, load_settings(), lambda *_: None).result()
        fitted_titles.append(get_wikidata_only_titles(catalogue))
        return fit_ratings(movielens, catalogue, report)

    monkeypatch.setattr(installation, "fit_ratings", fetch_then_fit)
    assert matinee("catalog", "update", "--only", "movielens").exit_code == 0
    assert get_wikidata_only_titles(load_installed_dataset(catalogue_directory).catalogue) == {
        900: "Harbour Lights"
    }
    assert fitted_titles == [{}, {900: "Harbour Lights"}]
    assert not [*catalogue_directory.glob("*.zip")]


def test_ratings_are_refitted_when_missing_pages_arrive(
    matinee, wikidata, mirror, catalogue_directory, monkeypatch
):
    wikidata.put_film(
        "Q83495",
        "The Matrix",
        "1999-03-31",
        P345=build_string_claim("tt0133093"),
        P2047=build_runtime_claim(136),
    )
    wikidata.fault = lambda *_: (503, {}, b"")
    matinee("catalog", "update", "--only", "wikidata")
    matinee("catalog", "update", "--only", "movielens")
    fit_ratings, fitted_runtimes = installation.fit_ratings, []

    def record_fit(movielens, catalogue, report):
        fitted_runtimes.append(catalogue.get_facts(2571).minutes)
        return fit_ratings(movielens, catalogue, report)

    def count_fits_after_update():
        matinee("catalog", "update", "--only", "wikidata")
        return len(fitted_runtimes)

    monkeypatch.setattr(installation, "fit_ratings", record_fit)
    assert count_fits_after_update() == 0
    wikidata.fault = lambda _, body: (200, {}, body[:-9]) if b"Q900" in body else None
    assert count_fits_after_update() == 1
    assert count_fits_after_update() == 1
    wikidata.fault = lambda *_: None
    assert count_fits_after_update() == 2
    assert count_fits_after_update() == 2
    assert fitted_runtimes == [136, 136]
    assert (mirror.download_count, load_installed_dataset(catalogue_directory).name) == (
        1,
        "ml-32m",
    )
    assert not [*catalogue_directory.glob("*.zip")]


def test_a_refit_does_not_replace_an_operators_source(
    matinee, wikidata, mirror, catalogue_directory, tmp_path
):
    wikidata.fault = lambda *_: (503, {}, b"")
    matinee("catalog", "update")
    assert (catalogue_directory / "ml-32m.refit.zip").exists()
    matinee("catalog", "update", "--from", str(write_source(tmp_path / "own.zip")))
    wikidata.fault = lambda *_: None
    assert matinee("catalog", "update", "--only", "wikidata").exit_code == 0
    assert load_installed_dataset(catalogue_directory).name == "own"


def test_movielens_is_installed_when_wikidata_fails(matinee, wikidata, mirror, catalogue_directory):
    wikidata.fault = lambda *_: (503, {}, b"")
    result = matinee("catalog", "update")
    assert (result.exit_code, load_installed_dataset(catalogue_directory).name) == (0, "ml-32m")
    assert "query service answered with status 503" in result.stderr


def test_facts_are_installed_when_movielens_fails(matinee, refresh, mirror, catalogue_directory):
    mirror.status = 503
    result = matinee("catalog", "update")
    assert result.exit_code == 1
    assert "status 503. The facts that were fetched are installed." in result.stderr
    assert get_wikidata_only_titles(load_installed_dataset(catalogue_directory).catalogue) == {
        900: "Harbour Lights"
    }


def test_a_malformed_facts_file_leaves_the_catalogue(
    matinee, refresh, catalogue_directory, tmp_path
):
    before, source = get_installed_key(catalogue_directory), write_source(tmp_path / "own.zip")
    with zipfile.ZipFile(source, "a") as archive:
        archive.writestr("ml-32m/facts.csv", "title,year,minutes\nDune,2021,long\n")
    result = matinee("catalog", "update", "--from", source)
    assert (result.exit_code, get_installed_key(catalogue_directory)) == (1, before)
    assert "line 2: minutes long is not a number" in result.stderr


def test_the_starters_facts_go_to_movielens_alone_and_without_the_network(
    matinee, wikidata, dataset, catalogue_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr(installation, "MIN_SHARED_FILM_COUNT", 2)
    unrelated_films = [(film[0], f"Another {film[0]} (2000)", *film[2:]) for film in FILMS]
    matinee("catalog", "update", "--from", write_source(tmp_path / "own.zip", unrelated_films))
    assert len(load_installed_dataset(catalogue_directory).catalogue) == 5

    matinee("catalog", "update", "--from", write_source(tmp_path / "ml.zip"))

    catalogue = load_installed_dataset(catalogue_directory).catalogue
    sinners = match_title(dataset.catalogue, "Sinners", 2025).film
    assert catalogue.get(sinners.id) == sinners
    assert catalogue.get_facts(1).get_label_names(LabelKind.DIRECTOR) == ["John Lasseter"]
    assert wikidata.queries == []


def test_an_import_skips_a_series(matinee, wikidata, fetched, tmp_path):
    wikidata.put_tv_series("Q1", "Six Parts", "2019-05-06", "tt99000012", MINISERIES)
    wikidata.put_tv_series("Q2", "Dune", "2021-01-01", "tt99000013")
    fetched()
    rows = ["Name,Year,Rating", "Six Parts,2019,5", "Six Parts,1980,4", "Dune,2021,3"]
    (tmp_path / "export.csv").write_text("\n".join(rows))
    lines = matinee("import", "export.csv", "--dry-run", "--scale", 5).rows
    assert [line["status"] for line in lines] == ["skipped", "new", "matched"]
    assert lines[0]["reason"].startswith("a TV series")
