from dataclasses import replace

import numpy as np
import pytest

from core.catalogue.catalogue import Catalogue
from core.catalogue.entry_lookup import find_catalogue_entry
from core.catalogue.film import WIKIDATA_ID_OFFSET, Film
from core.catalogue.identity import IdentityResult, compare_films

CATALOGUE = Catalogue.from_films(
    [
        Film(1, "Heat", 1995, 1, "tt0113277", 949),
        Film(2, "Star Trek Beyond", 2016, 3, "tt2660888"),
        Film(3, "Kung Fu Panda", 2008),
        Film(4, "Deepwater", 2005),
        Film(5, "Twins", 2020),
        Film(6, "Twins", 2020),
        Film(7, "Parasite", 2019, 0, "tt6751668", 496243),
        Film(WIKIDATA_ID_OFFSET + 1, "Harbour Lights", 2025, 0, "tt9000001"),
    ],
    {7: ["Gisaengchung"]},
)


@pytest.mark.parametrize(
    ("film", "if_new", "otherwise"),
    [
        # The film is in the catalogue.
        (Film(1, "Heat", 1995), 1, 1),
        (Film(1, "Heat", 1995, 1, "tt6751668"), 1, 1),
        (Film(1, "Untitled Heist Film", 1994, 0, "tt0113277"), 1, 1),
        (Film(2, "Star Trek 3", 2016, 3), 2, 2),
        (Film(6, "Twins", 2020), 6, 6),
        (Film(3, "Kung Fu Panda", 2008, 0, "tt0441773", 9502), 3, 3),
        # The film's id now refers to a different film.
        (Film(1, "Heat", 1986), None, None),
        (Film(1, "Casino", 1995, 1), None, None),
        (Film(1, "Parasite", 2019), 7, 7),
        # The film's id was removed from the catalogue.
        (Film(99, "Parasite", 2019), 7, None),
        (Film(99, "Parasite", 2018), None, None),
        (Film(99, "Kung Fu Panda: Secrets of the Furious Five", 2008), None, None),
        # A member added the film, so its id is negative.
        (Film(-1, "parasite", 2019), 7, 7),
        (Film(-1, "Gisaengchung", 2019), 7, 7),
        (Film(-1, "Parasite", 2020), 7, None),
        (Film(-1, "Parasite", 2021), None, None),
        (Film(-1, "Parasite", None), None, None),
        (Film(-1, "Parásitos", 2020, 0, "tt6751668"), 7, 7),
        (Film(-1, "Heat", 1995, 0, "tt6751668"), None, None),
        (Film(-1, "Parasite", 2019, 0, "tt0000001"), None, None),
        (Film(-1, "Parásitos", 2019, 0, None, 496243), 7, 7),
        (Film(-1, "Another Film", 1950, 0, None, 496243), None, None),
        (Film(-1, "Deep Water", 2006), None, None),
        (Film(-1, "Twins", 2020), None, None),
        (Film(-1, "Luci del porto", 2025, 0, "tt9000001"), WIKIDATA_ID_OFFSET + 1, None),
        (Film(WIKIDATA_ID_OFFSET + 2, "Salt Marsh", 2025, 0, "tt9000001"), None, None),
    ],
    ids=lambda value: value.label if isinstance(value, Film) else None,
)
def test_which_entry_a_film_is(film, if_new, otherwise):
    entries = [
        find_catalogue_entry(CATALOGUE, film, lambda _, new=new: new) for new in (True, False)
    ]
    assert [entry and entry.id for entry in entries] == [if_new, otherwise]


def test_fame_decides_only_between_titles_that_are_spelt_alike():
    films = [Film(1, "The Quest", 1996), Film(2, "Quest", 1996), Film(3, "The Quest", 1996)]
    catalogue = Catalogue.from_films(films).replace_popularity(np.array([5000, 3, 3]), np.ones(3))
    assert [find_catalogue_entry(catalogue, replace(film, id=-1)).id for film in films] == [1, 2, 1]


def test_a_film_under_an_adjacent_id_is_not_taken_for_that_entry(full):
    for row in range(0, len(full) - 1, 97):
        film, adjacent = full.get_film_at(row), full.get_film_at(row + 1)
        entry = find_catalogue_entry(full, replace(film, id=adjacent.id))
        assert entry is None or entry.label == film.label


HEAT = Film(0, "Heat", 1995, 0, "tt0113277", 949)
ITEM = Film(WIKIDATA_ID_OFFSET + 1, "Harbour Lights", 2025, 0, "tt9000001")


@pytest.mark.parametrize(
    ("first", "changes", "expected"),
    [
        (HEAT, {"tmdb_id": 1}, IdentityResult.SAME),
        (HEAT, {"imdb_id": "tt0000001"}, IdentityResult.SAME),
        (HEAT, {"imdb_id": None, "tmdb_id": None}, IdentityResult.SAME),
        (HEAT, {"title": "tt0113277", "year": None}, IdentityResult.SAME),
        (HEAT, {"title": "La sfida", "tmdb_id": None}, IdentityResult.UNDECIDED),
        (HEAT, {"year": 1986, "tmdb_id": None}, IdentityResult.UNDECIDED),
        (HEAT, {"year": 1996, "imdb_id": None, "tmdb_id": None}, IdentityResult.UNDECIDED),
        (HEAT, {"title": "Casino", "tmdb_id": 524}, IdentityResult.DIFFERENT),
        (HEAT, {"title": "Jaws", "year": 1975, "tmdb_id": None}, IdentityResult.DIFFERENT),
        (HEAT, {"imdb_id": "tt0000001", "tmdb_id": None}, IdentityResult.DIFFERENT),
        (ITEM, {"title": "Renamed", "year": 2027, "imdb_id": "tt9000002"}, IdentityResult.SAME),
        (ITEM, {"id": ITEM.id + 1}, IdentityResult.SAME),
        (ITEM, {"id": ITEM.id + 1, "title": "Salt Marsh"}, IdentityResult.DIFFERENT),
        (ITEM, {"id": ITEM.id + 1, "year": 1963}, IdentityResult.DIFFERENT),
    ],
)
def test_the_verdict_follows_the_evidence_in_either_order(first, changes, expected):
    second = replace(first, **changes)
    assert compare_films(first, second) is compare_films(second, first) is expected
