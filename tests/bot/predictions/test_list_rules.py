"""Rules that every list of suggestions follows, on a catalogue that each list can exhaust."""

import zipfile

import numpy as np
import pytest

from config.settings import load_settings
from core.recommend.features import compute_genre_overlap
from core.services.catalogue.update import update_catalogue
from tests.support.export_files import (
    build_imdb_ratings,
    build_letterboxd_list,
    build_letterboxd_ratings,
)
from tests.support.servers.movielens_sources import write_source
from tests.support.steps import list_card_films

NO_GENRES = "(no genres listed)"
# Each row has a title, genres, a director and countries.
FILMS = [
    ("Sandsea (2001)", "Sci-Fi", "", ""),
    ("Sandsea: Part Two (2003)", "Sci-Fi", "", ""),
    ("Sandsea: The Last Tide (2005)", "Sci-Fi", "", ""),
    ("Cellar (2010)", "Horror", "", ""),
    ("Blank Page (2010)", NO_GENRES, "", ""),
    ("Picnic (2010)", "Comedy", "", ""),
    ("Nachtzug (1990)", "Drama", "Uta Lenz", "Germany"),
    ("Mauerblick (1980)", "Drama", "Uta Lenz", "West Germany"),
    ("Grenzgang (1995)", "Drama", "Uta Lenz", "United States|Germany"),
    ("Freeway Kings (1992)", "Action", "Hal Webb", "United States"),
    ("Punch Line (1999)", "Action", "Hal Webb", "Germany|United States"),
]
PART_ONE, PART_TWO, PART_THREE, CELLAR, BLANK_PAGE, PICNIC = (film[0] for film in FILMS[:6])
GERMAN_FILMS = {"Nachtzug (1990)", "Mauerblick (1980)", "Grenzgang (1995)"}
UNRATED_FILM = "Straight to Video (2024)"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("list-rules") / "source.zip"
    ids = range(900001, 900001 + len(FILMS))
    pairs = [*zip(ids, FILMS, strict=True)]
    write_source(
        path,
        [
            (identifier, film[0], film[1], 98000000 + identifier, identifier)
            for identifier, film in pairs
        ],
    )
    facts = [
        "wikidata_id,imdb_id,title,year,genres,directors,countries",
        *(
            f"Q{identifier},tt{98000000 + identifier},{label[:-7]},{label[-5:-1]},,"
            f"{director},{countries}"
            for identifier, (label, _, director, countries) in pairs
        ),
        "Q999001,tt98999001,Straight to Video,2024,,Hal Webb,United States",
    ]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("ml-32m/facts.csv", "\n".join(facts) + "\n")
    return path


@pytest.fixture
def settings(data_dir, source):
    settings = load_settings()
    update_catalogue(settings.catalogue_dir, source, lambda *_: None)
    return settings


@pytest.fixture
def recommend_to_ann(matinee, settings, tmp_path):
    def run_recommend(rows, *options):
        (tmp_path / "club.csv").write_text("\n".join(["member,film,rating", *rows]))
        result = matinee("recommend", "club.csv", "--member", "Ann", "-n", 50, *options)
        return {row["title"] for row in result.rows}

    return run_recommend


async def list_all_recommendations(person, **options):
    card, titles = await person.slash("recommend", **options), []
    while True:
        titles += list_card_films(card)
        [more_button] = [part for part in card.parts if part.get("label") == "More"]
        if more_button.get("disabled"):
            return titles
        card = await person.click(card, "More")


async def import_and_share(person, *files):
    for data in files:
        await person.click(await person.slash("import", file=("ratings.csv", data)), "Import")
    await person.enable_full_sharing()


async def test_avoid_and_country_filters_hold_in_every_list(ann):
    for command in ("recommend", "together", "top"):
        if command == "top":
            await ann.rate_all({film[0]: 4 for film in FILMS[3:]})
        assert BLANK_PAGE in await ann.slash(command, years="2010")
        card = await ann.slash(command, years="2010", avoid="Horror")
        assert [film for film in (CELLAR, BLANK_PAGE, PICNIC) if film in card] == [PICNIC]
        card = await ann.slash(command, about="Germany")
        assert {film[0] for film in FILMS if film[0] in card} == GERMAN_FILMS


async def test_the_latest_watched_part_decides_whether_a_sequel_is_offered(ann):
    await ann.rate(PART_ONE, 4)
    assert PART_TWO in await list_all_recommendations(ann)
    await ann.rate(PART_ONE, 1)
    assert not {PART_TWO, PART_THREE} & {*await list_all_recommendations(ann, rewatches=True)}
    assert PART_TWO not in await ann.slash("together", genre="Sci-Fi")
    await ann.rate(PART_TWO, 5)
    assert PART_THREE in await list_all_recommendations(ann)
    await ann.rate_all({PART_ONE: 5, PART_TWO: 1})
    assert PART_THREE not in await list_all_recommendations(ann)


async def test_a_listed_sequel_leaves_the_card_when_its_first_part_is_rated_low(ann):
    card = await ann.slash("recommend", genre="Sci-Fi")
    assert list_card_films(card)[:2] == [PART_ONE, PART_TWO]
    await ann.rate(PART_ONE, 1)
    assert list_card_films(await ann.click(card, "Watchlist", nth=1)) == []


async def test_a_sequel_waits_until_most_of_the_group_can_follow_it(club):
    people = [club.join(f"Member {number}") for number in range(6)]
    for person in people:
        await person.rate(PART_ONE, 4)
    for viewer_count, person in enumerate(people[:4], 1):
        await person.rate(PART_TWO, 5)
        card = await person.slash("together", genre="Sci-Fi")
        assert (PART_THREE in card) == (viewer_count == 4)


async def test_an_added_title_is_offered_to_others_only_if_it_is_known_to_be_a_film(ann, bob):
    series, film = "Moon Knight (2022)", "Local Premiere (2022)"
    await import_and_share(
        bob,
        build_letterboxd_ratings(("Moon Knight", 2022, 5)),
        build_imdb_ratings(("tt98999002", "Local Premiere", 2022, 10)),
    )
    await ann.rate(PICNIC, 4)
    for options in ({}, {"mode": "club"}, {"method": "textbook"}):
        assert list_card_films(await ann.slash("recommend", years="2022", **options)) == [film]
    assert list_card_films(await ann.slash("together", years="2022", rewatches=True)) == [film]
    assert series in await bob.slash("recommend", years="2022", rewatches=True)

    watchlist = ("watchlist.csv", build_letterboxd_list(("Loki", 2021)))
    await bob.click(await bob.slash("import", file=watchlist), "Import")
    assert list_card_films(await bob.slash("recommend", mode="watchlist")) == ["Loki (2021)"]
    assert "Loki" not in await ann.slash("together", watchlists=True)


async def test_compare_and_quickrate_offer_no_film_without_evidence(ann, bob):
    for person in (ann, bob):
        await import_and_share(
            person, build_letterboxd_ratings(*((f[0][:-7], f[0][-5:-1], 4) for f in FILMS))
        )
    assert list_card_films(await ann.slash("recommend")) == [UNRATED_FILM]
    assert "A film for both" not in await ann.slash("compare", member=bob)
    assert "That is all I have to ask" in await ann.slash("quickrate")


async def test_watchlist_cards_follow_the_watchlist_and_show_own_ratings(ann):
    await ann.rate(PART_ONE, 1.5)
    for film in (PICNIC, CELLAR, PART_ONE):
        await ann.slash("watchlist", add=film)
    card = await ann.slash("recommend", mode="watchlist")
    _, second = list_card_films(card)
    assert list_card_films(await ann.click(card, "Watchlist ✓")) == [second]

    watchlist = await ann.slash("watchlist")
    assert f"**{PART_ONE}** · you gave it ★½" in watchlist
    assert list_card_films(await ann.slash("watchlist", min_stars=2)) == [second]


async def test_halves_of_an_average_round_up(ann, bob):
    await ann.rate_all({PICNIC: 3, CELLAR: 3.5})
    await bob.rate_all({PICNIC: 3.5, CELLAR: 4})
    top = await ann.slash("top")
    assert "3.3★ from 2 ratings" in top
    assert "3.8★ from 2 ratings" in top


async def test_a_member_is_found_by_any_word_that_only_they_have(club, ann):
    critic, fan = club.join("Sample Critic"), club.join("Sample film_fan")
    for person in (ann, critic, fan):
        await person.rate(PICNIC, 4)
    for text, person in (("critic", critic), ("Fan", fan), ("film_fan", fan)):
        card = await ann.slash("together", members=text)
        assert f"average of <@{ann.id}>, <@{person.id}>\n" in card
    for text in ("Sample", "Crit"):
        assert f"meant by “{text}”" in await ann.slash("together", members=text)


def test_the_command_line_follows_the_same_rules(recommend_to_ann):
    rows = [f"Ann Lee,{PART_ONE},1", "Bob,Moon Knight (2022),5", f"Bob,{PART_TWO},5"]
    expected = {film[0] for film in FILMS[3:]} | {UNRATED_FILM}
    assert recommend_to_ann(rows) == expected
    assert recommend_to_ann(rows, "--only-listed") == {"Moon Knight (2022)"}
    assert recommend_to_ann(rows, "--about", "Germany") == GERMAN_FILMS
    assert recommend_to_ann(rows, "--years", "2010", "--avoid", "Horror") == {PICNIC}


async def test_a_film_without_genres_is_no_match_for_another(ann):
    card = await ann.slash("recommend", like=UNRATED_FILM)
    assert "I don't know that film's genres" in card
    assert "same audience" not in card
    assert compute_genre_overlap(np.uint32(0), np.uint32(0)) == compute_genre_overlap(
        np.uint32(0), np.uint32(1)
    )
