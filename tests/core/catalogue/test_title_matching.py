import pytest

from core.catalogue.title_matching import match_title
from core.formats.export_reader import read_export
from tests.support.evaluation.search_quality import EXPORTS, match_entries


@pytest.mark.parametrize(
    ("title", "year", "label"),
    [
        ("matrix", 1999, "The Matrix (1999)"),
        ("Se7en", 1995, "Seven (1995)"),
        ("Ex Machina", 2014, "Ex Machina (2015)"),
        ("Ocean's 11", 1960, "Ocean's Eleven (1960)"),
        ("Live Free or Die Hard", 2007, "Live Free or Die Hard (2007)"),
        ("Star Wars", 1977, "Star Wars: Episode IV - A New Hope (1977)"),
        ("Life of Brian", 1979, "Monty Python's Life of Brian (1979)"),
        ("Zathura: A Space Adventure", 2005, "Zathura (2005)"),
        ("Star Trek: The Wrath of Khan", 1982, "Star Trek II: The Wrath of Khan (1982)"),
        ("The Shawshank Redemtion", 1994, "The Shawshank Redemption (1994)"),
        ("PitchPerfect2", None, "Pitch Perfect 2 (2015)"),
        ("TheGodfatherPartII", None, "The Godfather: Part II (1974)"),
        ("Gone_with_the_Wind", None, "Gone with the Wind (1939)"),
        ("ET", None, "E.T. the Extra-Terrestrial (1982)"),
        ("Titanic", None, "Titanic (1997)"),
    ],
)
def test_a_film_is_found_under_the_titles_that_files_give_it(starter, title, year, label):
    assert match_title(starter, title, year).film.label == label


@pytest.mark.parametrize(
    ("title", "year"),
    [
        ("Dune", 2021),
        ("Toy Story 4", 2019),
        ("Top Gun: Maverick", None),
        ("Us", None),
        ("Hard", 1988),
        ("Legacy", 2010),
        ("Toy Story 2", 1995),
        ("Toy Story: Part 2", 1995),
        ("Kill Bill: Vol. 3", 2004),
        ("The Disappearance of Eleanor Rigby: Him", 2013),
        ("", 1999),
        ("?", None),
        ("x " * 3000, 1999),
        ("The Matrix", 99999),
    ],
)
def test_a_film_that_the_catalogue_lacks_is_not_taken_for_a_look_alike(starter, title, year):
    assert match_title(starter, title, year) == (None, [])


def test_another_title_is_tried_too(starter):
    assert (
        match_title(starter, "Le ali della libertà", 1994, ["The Shawshank Redemption"]).film.id
        == 318
    )


def test_remakes_without_a_year_are_candidates(starter):
    film, candidates = match_title(starter, "JungleBook", None)
    assert film is None
    assert {1967, 1994, 2016} <= {candidate.year for candidate in candidates}


@pytest.mark.parametrize(
    ("films", "sure", "candidates"),
    [
        ([("Alone (2020)", 18), ("Alone (2020)", 85)], None, [2, 1]),
        ([("Alone (2020)", 18), ("Alone (2020)", 850)], 2, []),
        ([("Alone (2019)", 50), ("Alone (2020)", 20)], 2, []),
        ([("Alone (2019)", 50), ("Alone (2021)", 20)], None, [1, 2]),
        ([("Alone (2021)", 900), ("Alone (2020)", 5)], None, [1, 2]),
        ([("Alone: The Story (2020)", 9000), ("Alone (2020)", 5)], 2, []),
        ([("Alone", 50), ("Alone (1990)", 50)], 1, []),
        ([("Alone (2017)", 50)], None, [1]),
        ([("Alone (2016)", 50)], None, []),
        ([("Alone (2019)", 50), ("Alone (2023)", 60), ("Heat (1995)", 9000)], None, [1]),
        ([("Alone (2019)", 50), ("Alone (1960)", 60), ("Heat (1995)", 9000)], 1, []),
        ([(f"Alone ({2019 - 20 * n})", 50) for n in range(5)] + [("Up (2009)", 9000)], None, [1]),
        ([(f"Alone ({2019 - 20 * n})", 50) for n in range(5)], 1, []),
    ],
)
def test_same_title_films_are_distinguished_by_year_and_popularity(
    catalogue_of, films, sure, candidates
):
    match = match_title(catalogue_of(*films), "Alone", 2020)
    assert (match.film and match.film.id) == sure
    assert [film.id for film in match.candidates] == candidates


@pytest.mark.parametrize(
    ("listed", "title", "is_found"),
    [
        ("Three Colors: Red", "Three Colours: Red", True),
        ("Castle of Sand (Suna no utsuwa)", "Suna no utuwa", True),
        ("Last Patrol", "Lost Petrol", False),
        ("The Interpreters", "The Interpreter", False),
        ("The Human Condition II", "The Human Condition I", False),
        ("Apartment 1303: The End", "Apartment 1304: The End", False),
    ],
)
def test_a_long_title_may_be_spelt_a_little_otherwise(catalogue_of, listed, title, is_found):
    catalogue = catalogue_of((f"{listed} (1994)", 10))
    assert bool(match_title(catalogue, title, 1994).film) == is_found
    assert match_title(catalogue, title, 1995) == (None, [])


def test_the_only_film_that_is_spelt_so_needs_no_long_lead(catalogue_of):
    assert match_title(catalogue_of(("+1 (2013)", 80), ("1 (2013)", 35)), "+1", 2013).film.id == 1


@pytest.mark.parametrize(("count", "is_sure"), [(2, False), (200, True)])
def test_a_short_title_is_not_taken_for_an_obscure_longer_one(catalogue_of, count, is_sure):
    catalogue = catalogue_of(("Chernobyl: The Zone (2019)", count), ("Heat (1995)", 100_000))
    film, candidates = match_title(catalogue, "Chernobyl", 2019)
    assert (bool(film), bool(candidates)) == (is_sure, not is_sure)


def test_an_uncommon_title_two_years_off_is_asked_about(starter):
    film, candidates = match_title(starter, "Paranormal Activity", 2007)
    assert (film, [candidate.year for candidate in candidates]) == (None, [2009])


@pytest.mark.parametrize(
    ("title", "year", "is_candidate"),
    [
        ("The French Dispatch of the Liberty, Kansas Evening Sun", 2021, True),
        ("The French Dispatch of the Liberty, Kansas Evening Sun", 2023, False),
        ("The French Dispatch 2: The Evening Sun", 2021, False),
    ],
)
def test_a_title_that_extends_a_listed_one_is_asked_about(catalogue_of, title, year, is_candidate):
    film, candidates = match_title(catalogue_of(("French Dispatch, The (2020)", 50)), title, year)
    assert (film, bool(candidates)) == (None, is_candidate)


def test_a_year_one_off_does_not_settle_a_title_in_much_use(starter):
    film, candidates = match_title(starter, "Control", 2004)
    assert (film, [candidate.label for candidate in candidates]) == (None, ["Control (2003)"])


def test_real_exports_match_by_title_and_year(full, reference):
    directory = reference / "data" / "exports"
    names = [name for group in EXPORTS.values() for name in group]
    exports = [read_export((directory / name).read_bytes(), name) for name in names]
    entries = [entry for export in exports for entry in export.entries if not entry.problem]
    tally = match_entries(full, full, entries)
    assert tally["found"] >= 0.98 * tally["known"] > 4000
    assert tally["wrong"] <= 0.003 * tally["known"]
    assert tally["asked"] <= 0.01 * tally["films"]
