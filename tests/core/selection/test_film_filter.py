import io
from datetime import UTC, datetime

import pandas as pd
import pytest

from core.catalogue.catalogue import Catalogue
from core.catalogue.fact_rows import FACT_COLUMNS, build_fact_table
from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.recommend.ranking.filters import Filters
from core.search.topic_lookup import resolve_topic
from core.selection.film_filter import FilmFilter
from core.selection.series import find_earlier_parts
from core.storage.engine import documents

ROWS = """title,year,minutes,released,directors,cast,series
Old,1980,90,,Zoë Ash,,Saga
Follow-up,1984,150,,Bo Birch,Zoe Ash,Saga
Last spring,2029,,2029-04-01,,,
Last autumn,2029,100,2029-10-01,Cy Birch,,
This year,2030,,,,,
This winter,2030,80,2030-12-01,Zoë Ash,,
Next year,2031,,,,,
"""
NOW = datetime(2030, 6, 1, tzinfo=UTC).timestamp()
ADDED = [Film(-1, "Ours", 2030), Film(-2, "Ours to come", 2031)]


def build_catalogue(rows):
    rows = rows.reindex(columns=FACT_COLUMNS).astype("str")
    facts = build_fact_table(rows, pd.DataFrame(0, rows.index, ["count", "avg_rating"]))
    films = [
        Film(film_id, row.title, int(row.year)) for film_id, row in enumerate(rows.itertuples())
    ]
    return Catalogue.from_films(films, facts=facts)


@pytest.fixture(scope="module")
def rows():
    return pd.read_csv(io.StringIO(ROWS), dtype=str)


@pytest.fixture(scope="module")
def catalogue(rows):
    return build_catalogue(rows)


def filter_titles(catalogue, **options):
    films = [*map(catalogue.get_film_at, range(len(catalogue))), *ADDED]
    return [film.title for film in FilmFilter(catalogue, NOW, **options).filter_films(films)]


def test_nothing_unreleased_passes(catalogue):
    assert filter_titles(catalogue)[2:] == ["Last spring", "Last autumn", "This year", "Ours"]


def test_new_releases_are_of_the_last_twelve_months(catalogue):
    assert filter_titles(catalogue, only_new=True) == ["Last autumn", "This year", "Ours"]


def test_an_old_catalogues_last_year_counts_as_new(rows):
    assert "Follow-up" in filter_titles(build_catalogue(rows[:2]), only_new=True)
    assert "Old" not in filter_titles(build_catalogue(rows[:2]), only_new=True)


def test_a_film_of_unknown_length_is_not_taken_for_short(catalogue):
    assert filter_titles(catalogue, filters=Filters(max_minutes=100)) == ["Old", "Last autumn"]


def test_stored_filters_mean_the_same_in_another_catalogue(catalogue, rows):
    stored = documents.serialize_document(
        Filters(about=resolve_topic(catalogue.topics, "ZOE ASH").key)
    )
    filters = documents.deserialize_document(Filters, stored)
    assert filter_titles(catalogue, filters=filters) == ["Old", "Follow-up"]
    assert filter_titles(build_catalogue(rows[::-1]), filters=filters) == ["Follow-up", "Old"]
    assert filter_titles(build_catalogue(rows[2:5]), filters=filters) == []


def test_a_partial_name_must_be_unambiguous(catalogue):
    assert resolve_topic(catalogue.topics, "ash").name == "Zoë Ash"
    with pytest.raises(MatineeError, match="Bo Birch, Cy Birch") as raised:
        resolve_topic(catalogue.topics, "birch")
    assert raised.value.code is ErrorCode.AMBIGUOUS_NAME
    with pytest.raises(MatineeError) as raised:
        resolve_topic(catalogue.topics, "irch")
    assert raised.value.code is ErrorCode.UNKNOWN_FILTER_VALUE


def test_a_series_has_an_order_that_its_titles_do_not_show(catalogue):
    assert [find_earlier_parts(catalogue, row).film_ids for row in range(3)] == [[], [0], []]


def test_a_title_that_extends_an_earlier_one_is_a_sequel_if_they_share_actors():
    titles = ["Bruin", "Bruin in Lima", "Bruin Street"]
    columns = {"title": titles, "year": [2014, 2017, 2020], "cast": ["A|B", "A|B|C", "A|D"]}
    catalogue = build_catalogue(pd.DataFrame(columns))
    assert [find_earlier_parts(catalogue, row).film_ids for row in range(3)] == [[], [0], []]
