import re

import pytest

from core.catalogue.title_matching import match_title
from core.errors import ErrorCode
from core.genres import decode_genre_mask
from tests.support.reference_catalogue import with_reference_catalogue

MATRIX = "The Matrix (1999)"
SCI_FI = {MATRIX: 5, "Alien (1979)": 5, "Blade Runner (1982)": 5, "Ghost (1990)": 1}
FAMILY = {"Toy Story (1995)": 5, "Aladdin (1992)": 5, "Babe (1995)": 5, "Fight Club (1999)": 1}


def parse_recommendations(reply):
    """Return a dict from film label to predicted stars, in the order of `reply`."""
    matches = re.findall(r"^\*\*(.+)\*\* · ([\d.]+)★", reply.text, re.MULTILINE)
    return {film.replace("\\", ""): float(stars) for film, stars in matches}


def parse_quick_rate_film(card):
    return card.text.splitlines()[0].removeprefix("## ")


async def test_a_newcomer_gets_a_general_list_and_the_offer_to_quick_rate(ann):
    reply = await ann.slash("recommend")
    assert reply.private
    assert len(parse_recommendations(reply)) == 5
    assert min(parse_recommendations(reply).values()) > 3.7
    assert "Haven't seen" in (await ann.click(reply, "Quick rate")).buttons


async def test_lists_are_personal_and_give_reasons(ann, bob):
    await ann.rate_all(SCI_FI)
    await bob.rate_all(FAMILY)
    ann_reply, bob_reply = await ann.slash("recommend"), await bob.slash("recommend")
    assert (
        len(parse_recommendations(ann_reply).keys() & parse_recommendations(bob_reply).keys()) <= 3
    )
    assert not parse_recommendations(ann_reply).keys() & SCI_FI.keys()
    reasons = re.findall(r", like (.+?\d\)), which you gave ★", ann_reply.text)
    assert reasons
    assert set(reasons) <= SCI_FI.keys()


async def test_filters_hold_on_every_page_and_after_a_restart(ann, dataset, restart):
    first = await ann.slash("recommend", genre="Comedy", avoid="Drama", years="80s", min_stars=3.5)
    recommendations = parse_recommendations(first)
    await restart()
    next_page = parse_recommendations(await ann.click(first, "More"))

    assert len(recommendations | next_page) == 10
    for label, stars in (recommendations | next_page).items():
        film = match_title(dataset.catalogue, label[:-7], int(label[-5:-1])).film
        assert "Comedy" in decode_genre_mask(film.genres)
        assert "Drama" not in decode_genre_mask(film.genres)
        assert 1980 <= film.year <= 1989
        assert stars >= 3.5


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        ({"years": "olden days"}, ErrorCode.INVALID_YEAR, "olden days"),
        ({"genre": "War", "avoid": "War"}, ErrorCode.CONFLICTING_OPTIONS, "War"),
        ({"about": "Nobody *Atall*"}, ErrorCode.UNKNOWN_FILTER_VALUE, r"Nobody \*Atall\*"),
        ({"about": "john"}, ErrorCode.AMBIGUOUS_NAME, "john"),
        ({"years": "2090-"}, None, "Nothing more fits"),
        ({"mode": "club"}, None, "Club favourites are films"),
        ({"mode": "gems", "method": "textbook"}, ErrorCode.UNSUPPORTED_BY_METHOD, "mode"),
    ],
)
async def test_impossible_requests_say_why(ann, options, code, text):
    reply = await ann.slash("recommend", **options)
    assert reply.error_code is code
    assert text in reply


async def test_each_films_buttons_work_and_can_be_taken_back(club, ann):
    card = await ann.slash("recommend", genre="Crime")
    seen_film, dismissed_film, *_ = parse_recommendations(card)

    await ann.click(card, "Not interested", nth=1)
    await ann.click(card, "Seen it")
    watchlist_film, rated_film, *_ = parse_recommendations(card)
    await ann.click(card, "Watchlist")
    assert "Watchlist ✓" in card.buttons
    await ann.submit(await ann.click(card, "Rate", nth=1), stars=["4.0"])

    assert not {seen_film, dismissed_film, rated_film} & parse_recommendations(card).keys()
    assert "-# Crime" in card
    assert rated_film in club.posts[-1]
    marks_card = await ann.slash("watchlist")
    assert list(parse_recommendations(marks_card)) == [watchlist_film]
    assert list(parse_recommendations(await ann.click(marks_card, "Show “Seen, not rated”"))) == [
        seen_film
    ]
    await ann.click(marks_card, "Show “Not interested”")
    await ann.choose(marks_card, dismissed_film)
    assert parse_recommendations(marks_card) == {}


async def test_rating_a_film_takes_it_off_the_watchlist(ann):
    assert MATRIX in parse_recommendations(await ann.slash("watchlist", add="the matrix"))
    await ann.rate(MATRIX, 4)
    assert "Nothing here yet" in await ann.slash("watchlist")


async def test_rewatches_are_offered_only_on_request(ann):
    await ann.rate("Casablanca (1942)", 5)
    assert "Casablanca (1942)" not in parse_recommendations(
        await ann.slash("recommend", years="1942")
    )
    assert "A rewatch" in await ann.slash("recommend", years="1942", rewatches=True)


async def test_modes_and_like(ann, bob, dataset):
    await ann.rate_all(SCI_FI)
    await bob.rate("Brazil (1985)", 5)

    def list_rating_counts(reply):
        films = [
            match_title(dataset.catalogue, p[:-7], int(p[-5:-1])).film
            for p in parse_recommendations(reply)
        ]
        community_films = [
            film for film in films if film and film.year <= dataset.community.latest_year
        ]
        return [
            dataset.community.rating_counts[dataset.catalogue.find_row(film.id)]
            for film in community_films
        ]

    gems_card, best_card = [await ann.slash("recommend", mode=mode) for mode in ("gems", "best")]
    assert max(list_rating_counts(gems_card)) < min(list_rating_counts(best_card))
    assert [*parse_recommendations(await ann.slash("recommend", mode="club"))] == ["Brazil (1985)"]
    similar_films_card = await ann.slash("recommend", like="Aladdin (1992)")
    assert "Aladdin (1992)" not in parse_recommendations(similar_films_card)
    assert "Animation" in similar_films_card


async def test_a_list_is_varied(ann):
    await ann.rate_all({"The Hobbit: An Unexpected Journey (2012)": 5, "Willow (1988)": 5})
    recommendations = list(
        parse_recommendations(await ann.slash("recommend", genre="Fantasy", years="2001-2003"))
    )
    series_films = [film for film in recommendations if film.startswith("The Lord of the Rings")]
    assert len(series_films) == 1
    assert "Fellowship" in series_films[0]


async def test_about_is_suggested_and_holds_on_every_page(ann, dataset, restart):
    [suggestion, *_] = await ann.get_suggestions("spielb", "recommend", "about")
    assert "Steven Spielberg (director)" in str(suggestion)
    first = await ann.slash("recommend", about="spielberg", max_minutes=130)
    assert "Steven Spielberg · up to 130 min" in first
    recommendations = parse_recommendations(first)
    await restart()
    recommendations |= parse_recommendations(await ann.click(first, "More"))

    assert len(recommendations) == 10
    for label in recommendations:
        film = match_title(dataset.catalogue, label[:-7], int(label[-5:-1])).film
        facts = dataset.catalogue.get_facts(film.id)
        assert any("Steven Spielberg" in names for names in facts.labels.values())
        assert facts.minutes <= 130


@pytest.mark.parametrize(
    ("typed", "name"),
    [("USA", "United States"), ("U.K.", "United Kingdom"), ("Villeneuve", "Denis Villeneuve")],
)
async def test_about_takes_the_names_that_people_use(ann, typed, name):
    assert name in await ann.slash("recommend", about=typed)


async def test_a_series_that_movielens_lists_as_a_film_is_in_no_list(ann):
    recommendations = parse_recommendations(await ann.slash("recommend", years="2001", genre="War"))
    assert recommendations
    assert "Band of Brothers (2001)" not in recommendations


@with_reference_catalogue
async def test_a_new_film_of_people_whom_nobody_watches_leads_no_list(ann, bob):
    await ann.rate("Heat (1995)", 4)
    await bob.rate("Alien (1979)", 4)
    for command in ("recommend", "together"):
        card = await ann.slash(command, mode="new")
        assert "One Battle After Another" in card
        assert "Coolie" not in card
        assert "Frankelda" not in card


async def test_new_releases_are_the_catalogues_latest_films(ann):
    for command in ("recommend", "together"):
        reply = await ann.slash(command, mode="new")
        assert "## New releases for" in reply
        years = re.findall(r"\((\d{4})\)\*\*", reply.text)
        assert len(years) >= 5
        assert min(years) >= "2024"


async def test_quick_rating_asks_anew_and_undoes(club, ann, stored):
    card = await ann.slash("quickrate")
    first = parse_quick_rate_film(card)
    await ann.click(card, "Haven't seen")
    second = parse_quick_rate_film(card)
    await ann.click(card, "3½")
    assert len({first, second, parse_quick_rate_film(card)}) == 3
    assert stored("SELECT stars FROM ratings") == [(3.5,)]

    await ann.click(card, "Undo")
    assert parse_quick_rate_film(card) == second
    assert stored("SELECT stars FROM ratings") == []
    assert parse_quick_rate_film(await ann.slash("quickrate")) == second
    assert club.posts == []


async def test_an_old_quick_card_neither_overwrites_nor_undoes_a_later_rating(ann, stored):
    stale_card, card = await ann.slash("quickrate"), await ann.slash("quickrate")
    film = parse_quick_rate_film(card)
    await ann.click(card, "2★")
    await ann.rate(film, 5)
    await ann.click(stale_card, "1★")
    await ann.click(card, "Undo")
    assert stored("SELECT stars FROM ratings") == [(5,)]
