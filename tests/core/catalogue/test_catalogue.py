import numpy as np
import pytest

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.links import Link
from core.catalogue.title_matching import match_title
from core.search.film_search import search_films

FILMS = [
    Film(7, "Amélie", 2001, 16, "tt0211915", 194),
    Film(-2, "Home Video", None),
    Film(3, "Le Fabuleux Destin", 2001, 16, "tt10211915", 194),
]


@pytest.fixture
def catalogue():
    return Catalogue.from_films(FILMS).replace_popularity(
        np.array([0, 2, 9]), np.array([0, 3.0, 4.5])
    )


def test_films_are_found_by_id(catalogue):
    assert catalogue.columns.ids.tolist() == [-2, 3, 7]
    assert [catalogue.get(film.id) for film in FILMS] == FILMS
    assert [catalogue.get(missing) for missing in (-9, 5, 10**30)] == [None] * 3
    assert catalogue.find_rows(np.array([7, 8, -2, 0])).tolist() == [2, -1, 0, -1]
    assert catalogue.get_rating_summary(7) == (9, 4.5)
    assert catalogue.get_rating_summary(8) == (0, 0.0)


def test_a_link_prefers_its_imdb_id_and_then_the_better_known_film(catalogue):
    assert catalogue.find_by_link(Link("tt10211915", 194)).id == 3
    assert catalogue.find_by_link(Link("tt0000001", 194)).id == 7
    assert catalogue.find_by_link(Link("tt0000001")) is None
    assert catalogue.find_by_link(Link()) is None


def test_a_catalogue_comes_back_from_disk_with_its_index(catalogue, tmp_path):
    np.savez(tmp_path / "stored.npz", allow_pickle=False, **catalogue.to_arrays())
    with np.load(tmp_path / "stored.npz") as arrays:
        loaded = Catalogue.from_arrays(arrays)
    assert search_films([loaded], "", 5) == [FILMS[0], FILMS[2], FILMS[1]]
    assert search_films([loaded], "amleie", 5) == [FILMS[0]]
    assert loaded.get_rating_summary(7) == (9, 4.5)


def test_an_empty_catalogue_has_nothing():
    empty = Catalogue.from_arrays(Catalogue.from_films([]).to_arrays())
    assert empty.get(1) is None
    assert empty.find_rows(np.array([1])).tolist() == [-1]
    assert match_title(empty, "The Big Sleep: A Story", 1946) == (None, [])
    assert search_films([empty], "sleep", 5) == []
