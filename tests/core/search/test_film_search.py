import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.starter import STARTER
from core.search.film_search import resolve_query, search_films
from core.sources.movielens.reader import MovieLensSource
from tests.support.evaluation.search_quality import Corpus, generate_queries, measure_hit_rates
from tests.support.reference_catalogue import with_reference_catalogue

ADDED_FILMS = [
    Film(-1, "Anora", 2024, imdb_id="tt28607951"),
    Film(-2, "Heat", 2024),
    Film(-3, "Star", 2023),
    Film(-4, "七人の侍", 1954),
    Film(-5, "Брат", 1997),
    Film(-6, "기생충", 2019),
    Film(-7, "🎬", 2020),
]


@pytest.fixture(scope="module")
def both(starter):
    return [starter, Catalogue.from_films(ADDED_FILMS)]


def search_ids(catalogues, text, limit):
    return [film.id for film in search_films(catalogues, text, limit)]


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("the matrix", [2571]),
        ("matrix", [2571]),
        ("godfahter", [858]),
        ("se7en", [47]),
        ("amélie", [4973]),
        ("leon", [293]),
        ("wall-e", [60069]),
        ("ET", [1097]),
        ("oceans 11", [4963, 4954]),
        ("ocean's eleven 1960", [4954]),
        ("ocean's eleven (196", [4954]),
        ("1941", [7104]),
        ("2001", [924]),
        ("empire strikes back", [1196]),
        ("godfather 2", [1221]),
        ("rocky 1", [1954]),
        ("fast and furious 2009", [67923]),
        ("Gone_with_the_Wind", [920]),
        ("PitchPerfect2", [133419]),
        ("sen to chihiro", [5618]),
        ("pulp f", [296]),
        ("up", [68954]),
        ("ex machina 2014", [115713]),
        ("harry poter azkaban", [8368]),
        ("hte amtrix", [2571]),
        ("", [356, 296, 318]),
    ],
)
def test_the_film_meant_comes_first_on_the_starter(starter, typed, first):
    assert search_ids([starter], typed, len(first)) == first


@pytest.mark.parametrize(
    ("typed", "film_id"),
    [
        ("wonder woman 1984", 222477),
        ("blade runner 2049", 176371),
        ("1917", 208703),
        ("dune 2021", 254726),
        ("it", 175303),
        ("https://www.imdb.com/title/tt0114709/?ref_=x", 1),
        ("harry potter and the philosopher's stone", 4896),
        ("avengers endgame", 122914),
    ],
)
def test_the_film_meant_comes_first_on_the_full_catalogue(full, typed, film_id):
    assert search_ids([full], typed, 1) == [film_id]


@pytest.fixture(scope="module")
def subject(starter):
    return Corpus("starter", starter, MovieLensSource(STARTER).read_films()[1])


@pytest.mark.parametrize(
    "kind",
    [
        "title",
        "year one off",
        "article left out",
        "accents left out",
        "punctuation left out",
        "digits for a word",
        "digit for a numeral",
        "no spaces",
        "other title",
        "subtitle only",
        "swapped letters",
        "letter missing",
        "two slips",
    ],
)
def test_whole_kinds_of_typing_are_understood(subject, kind):
    queries = generate_queries(kind, subject)
    first, top_five, _ = measure_hit_rates(
        lambda text: search_films([subject.catalogue], text, 5), queries
    )
    assert first >= 0.9
    assert top_five >= 0.99


@pytest.mark.parametrize(
    ("typed", "film_id"),
    [
        ("anora", -1),
        ("anoar", -1),
        ("tt28607951", -1),
        ("heat 2024", -2),
        ("star", -3),
        ("侍", -4),
        ("бра", -5),
        ("기생", -6),
        ("🎬", -7),
    ],
)
def test_a_film_without_ratings_is_found_beside_the_catalogue(both, typed, film_id):
    assert search_ids(both, typed, 1) == [film_id]


@pytest.mark.parametrize("text", ["???", "🍿", "z" * 6000, "tt9999999"])
def test_text_that_is_in_no_title_finds_nothing(both, text):
    assert search_films(both, text, 25) == []
    assert resolve_query(both, text) == (None, [])


@given(text=st.text() | st.text("the 2(19):&'.", max_size=12), limit=st.integers(0, 30))
def test_any_text_gives_distinct_films_within_the_limit(both, text, limit):
    results = search_ids([*both, both[0]], text, limit)
    assert len(set(results)) == len(results) <= limit
    assert results == search_ids(both, text, 30)[:limit]


@given(title=st.text(min_size=1, max_size=40).filter(str.isprintable).filter(str.split))
def test_any_hand_typed_film_is_reached_by_its_label(starter, title):
    film = Film(-1, " ".join(title.split()), 2024)
    catalogues = [starter, Catalogue.from_films([film])]
    assert search_films(catalogues, film.label, 5)[0] == film
    assert resolve_query(catalogues, film.label).film == film


@pytest.mark.parametrize(
    ("typed", "film_id"),
    [
        ("the matrix", 2571),
        ("pulp fiction", 296),
        ("se7en", 47),
        ("alien", 1214),
        ("godfather 2", 1221),
        ("empire strikes back", 1196),
        ("oceans 11 1960", 4954),
        ("death race 2000", 7991),
        ("anora", -1),
        ("tt28607951", -1),
    ],
)
def test_a_clear_title_resolves(both, typed, film_id):
    assert resolve_query(both, typed).film.id == film_id


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("oceans 11", {4963, 4954}),
        ("titanic", {1721, 3404}),
        ("heat", {6, -2}),
        ("kill bill", {6874, 7438}),
        ("Dune (2021)", {2021}),
        ("ex machina 2014", {115713}),
        ("godfahter", {858}),
        ("pulp f", {296}),
    ],
)
def test_an_ambiguous_query_requires_a_choice(both, typed, offered):
    film, candidates = resolve_query(both, typed)
    assert film is None
    assert offered <= {candidate.id for candidate in candidates}


@pytest.mark.parametrize("title", ["Parasite", "Nosferatu", "Severance"])
def test_a_title_that_a_newer_film_may_share_needs_its_year(starter, title):
    film, candidates = resolve_query([starter], title)
    assert (film, candidates[0].title) == (None, title)
    assert resolve_query([starter], f"{title} {candidates[0].year}").film == candidates[0]


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("toy", "Toy Story (1995)"),
        ("the toy", "The Toy (1982)"),
        ("toy, the", "The Toy (1982)"),
        ("the philadelphia e", "The Philadelphia Experiment (1984)"),
        ("inglorious bastards", "Inglourious Basterds (2009)"),
        ("the inglorious bastards", "Inglourious Basterds (2009)"),
        ("inglorious", "Inglourious Basterds (2009)"),
        ("inglorious bastards 1978", "Inglorious Bastards (1978)"),
    ],
)
def test_a_far_better_known_film_that_fits_nearly_as_well_comes_first(dataset, typed, first):
    assert search_films([dataset.catalogue], typed, 1)[0].label == first


def test_an_obscure_sequel_is_no_slip_for_its_famous_first_part(catalogue_of):
    catalogue = catalogue_of(("Starship Troopers (1997)", 9000), ("Starship Troopers 2 (2004)", 9))
    assert resolve_query([catalogue], "starship troopers 2").film.id == 2


def test_a_label_puts_its_film_above_a_famous_look_alike(catalogue_of):
    catalogue = catalogue_of(("King, The (1930)", 9000), ("King (1930)", 1))
    assert search_ids([catalogue], "King (1930)", 1) == [2]


def test_blank_text_resolves_to_nothing(both):
    assert resolve_query(both, " ") == (None, [])


def test_every_film_resolves_from_a_label_of_its_own(starter):
    films = [starter.get_film_at(row) for row in range(len(starter))]
    labels = Counter(film.label for film in films)
    unique = [film for film in films if labels[film.label] == 1]
    assert [film for film in unique if resolve_query([starter], film.label).film != film] == []


def test_searching_needs_neither_pandas_nor_scipy():
    code = "import sys, core.search.film_search, core.selection.series; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert {"pandas", "scipy"}.isdisjoint(run.stdout.split())


@pytest.mark.parametrize(
    ("obscure", "raters", "famous"),
    [
        ("Dark Night", 7, "The Dark Knight"),
        ("Inglorious Bastards", 1400, "Inglourious Basterds"),
        ("Iron Men", 1, "Iron Man"),
    ],
)
def test_a_slip_that_spells_a_little_known_title_finds_both(obscure, raters, famous):
    films = Catalogue.from_films([Film(1, obscure, 1978), Film(2, famous, 2008)])
    films = films.replace_popularity(np.array([raters, 50_000]), np.full(2, 3.5))
    assert sorted(search_ids([films], obscure.lower(), 5)) == [1, 2]


@pytest.mark.parametrize("label", ["The Batman (2022)", "Past Lives (2023)"])
def test_a_slug_that_spells_one_title_needs_no_question(dataset, label):
    link = f"https://letterboxd.com/film/{label[:-7].lower().replace(' ', '-')}/"
    assert resolve_query([dataset.catalogue], link).film.label == label


@with_reference_catalogue
def test_a_film_that_was_put_off_for_two_years_is_listed_once(dataset):
    results = search_films([dataset.catalogue], "Death on the Nile", 5)
    [film] = [
        candidate
        for candidate in results
        if candidate.title == "Death on the Nile" and candidate.year > 2015
    ]
    assert dataset.catalogue.get_facts(film.id).minutes == 127
