import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.titles.parsing import normalize_title, parse_movielens_title, split_year


@pytest.mark.parametrize(
    ("raw", "title", "year", "others"),
    [
        ("Matrix, The (1999)", "The Matrix", 1999, []),
        ("Misérables, Les (1998)", "Les Misérables", 1998, []),
        ("Avventura, L' (Adventure, The) (1960)", "L'Avventura", 1960, ["The Adventure"]),
        ("Seven (a.k.a. Se7en) (1995)", "Seven", 1995, ["Se7en"]),
        (
            "Kuroneko (Black Cat) (Yabu no naka) (1968)",
            "Kuroneko",
            1968,
            ["Black Cat", "Yabu no naka"],
        ),
        ("(500) Days of Summer (2009)", "(500) Days of Summer", 2009, []),
        ("Crow, The: Wicked Prayer (2005)", "The Crow: Wicked Prayer", 2005, []),
        ("Die, Mommie, Die (2003)", "Die, Mommie, Die", 2003, []),
        ("Paris, Texas (1984)", "Paris, Texas", 1984, []),
        ("Birdman: Or (The Virtue) (2014)", "Birdman: Or (The Virtue)", 2014, []),
        ("Blind Side, The\xa0 (2009) ", "The Blind Side", 2009, []),
        ("Death Note (2006–2007)", "Death Note", 2006, []),
        ("Moonlight", "Moonlight", None, []),
        ("1917", "1917", None, []),
        ("(Untitled) (2009)", "(Untitled)", 2009, []),
        ("Untitled Heist Film (Gold) (2020)", "Gold", 2020, ["Untitled Heist Film"]),
        ("Star Trek 3 (2016)", "Star Trek Beyond", 2016, ["Star Trek 3"]),
    ],
)
def test_stored_titles_are_read_as_people_say_them(raw, title, year, others):
    assert parse_movielens_title(raw) == (title, year, others)


@pytest.mark.parametrize(
    "spellings",
    [
        ("The Matrix", "matrix", "Matrix, The", "matrix, the", " THE  MATRIX "),
        ("Amélie", "Amelie", "Ame\u0301lie"),
        ("The Godfather: Part II", "godfather 2", "Godfather – Part Two"),
        ("Ocean’s Eleven", "oceans 11"),
        ("Fast & Furious", "fast and furious"),
        ("One Hundred and One Dalmatians", "101 Dalmatians"),
        ("20,000 Leagues", "Twenty Thousand Leagues"),
        ("M*A*S*H", "MASH"),
        ("WALL·E", "wall-e"),
        ("Alien³", "Alien 3"),
        ("Æon Flux", "aeon flux"),
        ("The Sixth Sense", "6th sense"),
        ("Брат", "БРАТ"),
    ],
)
def test_spellings_of_one_title_fold_alike(spellings):
    assert len({normalize_title(spelling) for spelling in spellings}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Die Hard", "Hard"),
        ("Rocky II", "Rocky III"),
        ("Alien", "Aliens"),
        ("I, Robot", "1 Robot"),
        ("दिल", "दाल"),
        ("🎬", "🍿"),
        ("$", "?"),
    ],
)
def test_different_titles_stay_apart(one, other):
    assert normalize_title(one) != normalize_title(other)


@pytest.mark.parametrize(
    ("text", "title", "year"),
    [
        ("Dune (2021)", "Dune", 2021),
        ("dune 2021", "dune", 2021),
        (" Dune,  2021 ", "Dune", 2021),
        ("Dune [2021]", "Dune", 2021),
        ("Dune (2021", "Dune", 2021),
        ("1917 (2019)", "1917", 2019),
        ("Moonlight (year unknown)", "Moonlight", None),
        ("1917", "1917", None),
        ("THX 1138", "THX 1138", None),
    ],
)
def test_a_year_is_taken_off_the_end(text, title, year):
    assert split_year(text) == (title, year)


@given(st.text(min_size=1).filter(str.split), st.integers(1888, 2099))
def test_any_label_splits_into_its_title_and_year(title, year):
    assert split_year(f"{title} ({year})") == (" ".join(title.split()), year)
