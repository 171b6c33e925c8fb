import pytest

from core.catalogue.links import Link, parse_link


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("https://www.imdb.com/title/tt0114709/?ref_=x", Link(imdb_id="tt0114709")),
        ("<https://m.imdb.com/de/title/tt0114709/reviews>", Link(imdb_id="tt0114709")),
        ("imdb.com/title/tt15239678", Link(imdb_id="tt15239678")),
        (" TT0114709 ", Link(imdb_id="tt0114709")),
        ("https://www.themoviedb.org/movie/862-toy-story?language=de", Link(tmdb_id=862)),
        ("themoviedb.org/movie/862/cast", Link(tmdb_id=862)),
        ("https://letterboxd.com/imdb/tt0073195/", Link(imdb_id="tt0073195")),
        ("<https://letterboxd.com/tmdb/578>", Link(tmdb_id=578)),
        ("https://www.themoviedb.org/tv/862", None),
        ("https://www.imdb.com/name/nm0000158/", None),
        ("https://example.org/title/tt0114709", None),
        ("tt01", None),
        ("Toy Story", None),
    ],
)
def test_links(text, link):
    assert parse_link(text) == link
