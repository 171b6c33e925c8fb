"""The effect on commands of wrong or missing external ids in the film facts."""

import pytest

from tests.support.export_files import build_letterboxd_ratings
from tests.support.fact_sources import FactRow, install_facts
from tests.support.steps import cast_vote, get_post, list_card_films, open_poll

HARBOUR = FactRow(1, "Harbour Lights", 2024, "tt9000001")


@pytest.mark.parametrize(
    ("title", "year", "merge_count"),
    [("Salt Marsh", 2019, 0), ("Salt Marsh", 2024, 0), ("Harbour Lights", 2025, 1)],
)
async def test_a_wrong_imdb_id_that_is_reverted_loses_nothing(
    club, ann, bob, settings, stored, title, year, merge_count
):
    async def refresh_facts(*rows):
        await install_facts(settings, rows)
        await ann.get_suggestions("")

    other_row = FactRow(2, title, year, "tt9000002")
    label, labels = f"{title} ({year})", [f"{title} ({year})", "The Matrix (1999)"]
    await refresh_facts(HARBOUR, other_row)
    await ann.rate(label, 2, note="Too long")
    await ann.rate("Harbour Lights (2024)", 5, note="Lovely")
    await bob.rate(label, 3)
    await cast_vote(ann, await open_poll(club, ann, films=", ".join(labels)), label)

    await refresh_facts(HARBOUR._replace(imdb_id=other_row.imdb_id), other_row)
    assert stored("SELECT count(*) FROM film_merges") == [(merge_count,)]
    await refresh_facts(HARBOUR, other_row)

    assert "★★★★★ Ann: “Lovely”" in await ann.slash("film", film="Harbour Lights (2024)")
    page = await ann.slash("film", film=label)
    assert "★★ Ann: “Too long”" in page
    assert "★★★ Bob" in page
    assert list_card_films(get_post(club, "What shall we watch?")) == labels


async def test_undoing_a_rating_of_a_merged_film_keeps_the_merge_reversible(ann, settings, stored):
    async def refresh_facts(*rows):
        await install_facts(settings, rows)
        await ann.get_suggestions("")

    same_title_row = FactRow(2, "Harbour Lights", 2025, "tt9000002")
    await refresh_facts(HARBOUR, same_title_row)
    await ann.rate("Harbour Lights (2025)", 2)
    await refresh_facts(HARBOUR._replace(imdb_id=same_title_row.imdb_id), same_title_row)

    await ann.click(await ann.rate("Harbour Lights", 5), "Wrong film?")
    await refresh_facts(HARBOUR, same_title_row)

    assert stored("SELECT film_id, stars FROM ratings") == [(same_title_row.film_id, 2)]


async def test_a_row_without_ids_makes_no_second_entry(ann, settings):
    films = [
        (1, "Chaos Walking (2019)", "Sci-Fi", 2076822, 412656),
        (2, "Star Wars: The Rise of Skywalker (2019)", "Action|Adventure", 2527338, 181812),
        (3, "Balloon (2018)", "Thriller", 7125774, 493551),
    ]
    rows = [
        FactRow(1, "Chaos Walking", 2021, genres="Sci-Fi"),
        FactRow(2, "Star Wars: Episode IX – The Rise of Skywalker", 2019, genres="Adventure"),
        FactRow(3, "Balloon", 2021),
    ]
    await install_facts(settings, rows, films)
    await ann.get_suggestions("")
    counts = [len(await ann.get_suggestions(text)) for text in ("chaos", "skywalker", "balloon")]
    assert counts == [1, 1, 2]
    assert "Chaos Walking" in await ann.slash("film", film="https://letterboxd.com/imdb/tt2076822/")
    assert "Balloon (2018)" in await ann.slash("film", film="https://letterboxd.com/tmdb/493551/")


@pytest.mark.parametrize("imported_year", [2024, 2025])
@pytest.mark.parametrize("is_import_later", [False, True])
async def test_undoing_an_import_of_a_merged_film_keeps_the_other_rating(
    ann, settings, stored, imported_year, is_import_later
):
    async def refresh(*rows):
        await install_facts(settings, rows)
        await ann.get_suggestions("")

    same_title_row = FactRow(2, "Harbour Lights", 2025, "tt9000002")
    rated = HARBOUR if imported_year == same_title_row.year else same_title_row
    await refresh(HARBOUR, same_title_row)
    await ann.in_dm.rate(f"Harbour Lights ({rated.year})", 5, note="Lovely")
    day = "2026-06-01" if is_import_later else "2025-06-01"
    data = build_letterboxd_ratings(("Harbour Lights", imported_year, 1), day=day)
    imported = await ann.click(await ann.slash("import", file=("ratings.csv", data)), "Import")
    await refresh(HARBOUR._replace(imdb_id=same_title_row.imdb_id), same_title_row)
    assert stored("SELECT stars FROM ratings") == [(1 if is_import_later else 5,)]

    await ann.click(imported, "Undo")
    assert stored("SELECT stars FROM ratings") == [(5,)]
    await refresh(HARBOUR, same_title_row)
    assert stored("SELECT film_id, stars FROM ratings") == [(rated.film_id, 5)]
    assert stored("SELECT film_id, text FROM notes") == [(rated.film_id, "Lovely")]


async def test_a_seen_film_that_a_new_catalogue_lists_otherwise_is_not_recommended(ann, settings):
    redated = FactRow(2, HARBOUR.title, 2021)
    await install_facts(settings, [HARBOUR._replace(imdb_id=None)])
    await ann.get_suggestions("")
    await ann.rate("Harbour Lights (2024)", 4)
    await install_facts(settings, [redated, FactRow(3, "Salt Marsh", 2021)])
    await ann.get_suggestions("")

    card = await ann.slash("recommend", years="2021")
    assert "Salt Marsh (2021)" in card
    assert "Harbour Lights (2021)" not in card
