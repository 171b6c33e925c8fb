import pytest

from core.search.film_search import resolve_query
from tests.support.servers.movielens_sources import FILMS, write_source


def test_search_prints_what_autocomplete_would_offer(matinee, tmp_path):
    assert matinee("search", "oceans 11", "-n", 2).rows == [
        {"movielens_id": "4963", "title": "Ocean's Eleven", "year": "2001", "imdb_id": ""},
        {"movielens_id": "4954", "title": "Ocean's Eleven", "year": "1960", "imdb_id": ""},
    ]
    matinee("catalog", "update", "--from", write_source(tmp_path / "source.zip", FILMS))
    assert matinee("search", "matrix", "-n", 1).rows[0]["imdb_id"] == "tt0133093"


def test_no_text_gives_as_many_films_as_discord_shows(matinee):
    assert len(matinee("search", "").rows) == 25


def test_finding_nothing_is_said_but_is_no_failure(matinee):
    result = matinee("search", "???")
    assert result.rows == []
    assert "No film" in result.stderr


@pytest.mark.parametrize(
    ("title", "year"),
    [("Parasite", 2019), ("Oppenheimer", 2023), ("Sinners", 2025), ("Nosferatu", 2024)],
)
def test_a_recent_film_is_offered_and_no_same_title_film_is_matched(matinee, dataset, title, year):
    suggestions = [(row["title"], row["year"]) for row in matinee("search", title, "-n", 2).rows]
    assert (title, str(year)) in suggestions
    film = resolve_query([dataset.catalogue], title).film
    assert film is None or film.year == year
