import numpy as np
import pandas as pd
import pytest

from core.catalogue.fact_rows import validate_facts
from core.datasets.film_table import read_film_table
from core.datasets.fitting import read_catalogue
from core.genres import encode_genre_mask
from core.recommend.community import FilmParameters
from core.recommend.fact_columns import LabelKind
from core.search.film_search import resolve_query
from core.sources.movielens.reader import MovieLensSource
from core.titles.parsing import normalize_title
from tests.support.servers.movielens_sources import FILMS, write_source


@pytest.fixture
def read_with_published(tmp_path):
    def read(**cells):
        rows = validate_facts(pd.DataFrame([{"wikidata_id": "Q7", **cells}]), lambda *_: None)
        source = MovieLensSource(write_source(tmp_path / "source.zip", FILMS))
        return read_catalogue(source, [rows], with_film_table=True)

    return read


def test_every_row_is_valid_and_describes_one_film(dataset):
    rows = read_film_table()
    assert rows[["title", "year", "genres"]].notna().all(axis=None)
    assert (
        not rows.assign(title=rows["title"].map(normalize_title))
        .duplicated(["title", "year"])
        .any()
    )
    assert all(
        encode_genre_mask([name]) for name in rows["genres"].str.split("|").explode().unique()
    )
    assert rows.loc[rows["series_position"].notna(), "series"].notna().all()
    assert rows[["imdb_id", "tmdb_id", "critics"]].isna().all(axis=None)
    assert np.count_nonzero(dataset.catalogue.facts.columns.grades) == rows["grade"].count()


def test_published_cells_replace_those_of_a_row(read_with_published):
    catalogue = read_with_published(
        title="Toy Story", year="1995", directors="A. Director", minutes="77", series="Pixar films"
    )
    facts = catalogue.get_facts(1)
    assert (facts.get_label_names(LabelKind.DIRECTOR), facts.minutes) == (["A. Director"], 77)
    assert (facts.get_label_names(LabelKind.SERIES), facts.series_position) == (
        ["Pixar films"],
        None,
    )
    assert "Tom Hanks" in facts.get_label_names(LabelKind.CAST)
    assert facts.premise


@pytest.mark.parametrize(("director", "film_count"), [("Sean Baker", 1), ("A. Director", 2)])
def test_a_row_joins_a_published_film_unless_their_credits_differ(
    read_with_published, director, film_count
):
    catalogue = read_with_published(title="Anora", year="2024", directors=director)
    titles = [catalogue.get_film_at(row).title for row in range(len(catalogue))]
    assert titles.count("Anora") == film_count


def test_the_grade_informs_the_bias_of_an_unrated_film(dataset):
    community, grades = dataset.community, dataset.catalogue.facts.columns.grades
    biases = FilmParameters.from_table(community.film_table, len(community.loading_covariance)).bias
    means = [
        biases[(grades == grade) & (community.rating_counts == 0)].mean() for grade in (1, 2, 3, 4)
    ]
    assert means == sorted(means)


def test_a_film_from_the_last_year_of_the_ratings_is_prominent_without_any(dataset):
    row = dataset.catalogue.find_row(
        resolve_query([dataset.catalogue], "La La Land (2016)").film.id
    )
    assert dataset.catalogue.counts[row] == 0
    assert dataset.catalogue.effective_counts[row] > 5
    assert row in dataset.community.exposure_model.pool_rows
