import pytest

from core.catalogue.film import Film, build_film_columns
from core.recommend.ranking.filters import Filters
from core.search.film_search import resolve_query
from core.selection.diversity import DiversePaginator, ViewingRecord
from core.selection.film_filter import FilmFilter


@pytest.fixture
def pages(dataset):
    """Return a function that paginates the `ranked` titles with `DiversePaginator`."""
    starter = dataset.catalogue

    def build_columns(titles):
        return build_film_columns([resolve_query([starter], title).film for title in titles])

    def paginate(ranked, seen=(), size=10, about=None):
        filters = Filters(about=starter.topics.find_by_name(about).key if about else "")
        record = ViewingRecord({*build_columns(seen).ids.tolist()}, set())
        paginator = DiversePaginator(
            FilmFilter(starter, 0, filters), build_columns(ranked), record, 2017
        )
        titles = dict(zip(build_columns(ranked).ids.tolist(), ranked, strict=True))
        return [
            [*map(titles.get, page)] for page in iter(lambda: paginator.fill_page([], size), [])
        ]

    return paginate


@pytest.mark.parametrize(
    ("first", "sequel"),
    [
        ("Toy Story", "Toy Story 2"),
        ("The Godfather", "The Godfather: Part II"),
        ("The Terminator (1984)", "Terminator 2: Judgment Day"),
        ("Kill Bill: Vol. 1", "Kill Bill: Vol. 2"),
        ("The Fellowship of the Ring", "The Two Towers"),
        ("Dune (2021)", "Dune: Part Two (2024)"),
        ("Inside Out (2015)", "Inside Out 2 (2024)"),
        ("A New Hope", "The Empire Strikes Back"),
        ("Harry Potter and the Sorcerer's Stone", "Harry Potter and the Chamber of Secrets"),
        ("The Matrix", "The Matrix Reloaded"),
        ("Three Colors: Blue", "Three Colors: White"),
        ("Ocean's Eleven (2001)", "Ocean's Twelve"),
        ("The Avengers (2012)", "Avengers: Age of Ultron"),
    ],
)
def test_a_sequel_waits_for_its_first_part(pages, first, sequel):
    assert pages([sequel, "Fargo (1996)"]) == [["Fargo (1996)"]]
    assert pages([sequel, "Fargo (1996)", first], size=2) == [["Fargo (1996)", first], [sequel]]
    assert pages([sequel], seen=[first]) == [[sequel]]
    assert pages([sequel], seen=[sequel]) == [[sequel]]


def test_a_later_chapter_waits_for_the_one_before_it(pages):
    for *before, later in (
        ("Toy Story", "Toy Story 2", "Toy Story 3"),
        ("John Wick (2014)", "John Wick: Chapter 3 – Parabellum", "John Wick: Chapter 4"),
    ):
        assert pages([later], seen=before[:1]) == []
        assert pages([later], seen=before) == [[later]]


def test_numbers_colons_and_remakes_make_no_sequel(pages):
    titles = ["Super 8", "Apollo 13", "District 9", "2001: A Space Odyssey", "Psycho (1998)"]
    assert pages(titles) == [titles]


@pytest.mark.parametrize(
    "title",
    ["Juror #2", "The Return (2003)", "Robin Hood: Men in Tights", "Solo: A Star Wars Story"],
)
def test_a_film_does_not_wait_for_a_same_title_film(pages, title):
    assert pages([title], seen=["A New Hope"]) == [[title]]


def test_series_positions_order_films_whose_titles_do_not(pages):
    first, second, third = "Batman Begins", "The Dark Knight (2008)", "The Dark Knight Rises"
    assert pages([second]) == []
    assert pages([second], seen=[first]) == [[second]]
    assert pages([third], seen=[first]) == []


def test_a_page_has_one_film_of_a_series_while_others_are_left(pages):
    ranked = ["Rocky II", "Rocky V", "Rocky IV", "Fargo (1996)", "Casablanca"]
    assert pages(ranked, seen=["Rocky", *ranked[:3]], size=3) == [
        ["Rocky II", "Fargo (1996)", "Casablanca"],
        ["Rocky V", "Rocky IV"],
    ]


def test_a_page_has_one_film_of_a_director_unless_it_is_about_them(pages):
    ranked = ["Inception", "Interstellar", "Casablanca"]
    assert pages(ranked, size=2)[0] == ["Inception", "Casablanca"]
    assert pages(ranked, size=2, about="Christopher Nolan")[0] == ranked[:2]


def test_a_new_film_that_must_wait_gives_its_turn_to_another_new_one(pages):
    ranked = ["Dune: Part Two (2024)", "Casablanca", "Sinners (2025)"]
    assert pages(ranked) == [["Sinners (2025)", "Casablanca"]]


def test_films_that_the_catalogue_lacks_are_kept(starter):
    ranked = build_film_columns([Film(-number, "Ours", None) for number in (1, 2, 3)])
    paginator = DiversePaginator(FilmFilter(starter, 0), ranked, ViewingRecord(set(), set()), 2017)
    assert paginator.fill_page([], 5) == [-1, -2, -3]


def test_a_part_waits_for_one_released_shortly_before(pages):
    ranked = ["Star Wars: The Last Jedi (2017)", "Casablanca"]
    assert pages(ranked, seen=["A New Hope"]) == [["Casablanca"]]
    assert pages(ranked, seen=["A New Hope", "The Force Awakens"]) == [ranked]


def test_spin_offs_are_about_their_franchise(dataset):
    starter = dataset.catalogue
    rows = starter.topics.find_rows(starter.topics.find_by_name("Star Wars").key)
    assert "Rogue One: A Star Wars Story" in [starter.get_film_at(row).title for row in rows]
