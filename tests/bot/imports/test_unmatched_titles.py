"""A film that an export lists as seen is not recommended, even if its row was not matched."""

import pytest

from tests.support.export_files import build_letterboxd_list, build_letterboxd_ratings

EXPORTED_TITLES = {
    "The Godfather (1972)": ("The Godfather", 1970),
    "Casablanca (1942)": ("Casablanka", 1942),
    "Rear Window (1954)": ("Hitchcock's Rear Window", 1954),
}
RATINGS = build_letterboxd_ratings(*((*row, 4) for row in EXPORTED_TITLES.values()))


async def import_file(person, name, data):
    return await person.click(await person.slash("import", file=(name, data)), "Import")


async def list_offered(person, command):
    return [
        label
        for label in EXPORTED_TITLES
        if label in await person.slash(command, years=label[-5:-1])
    ]


@pytest.mark.parametrize(
    ("name", "data"),
    [("ratings.csv", RATINGS), ("watched.csv", build_letterboxd_list(*EXPORTED_TITLES.values()))],
    ids=["rated", "watched"],
)
async def test_an_unmatched_title_is_not_recommended_until_its_import_is_undone(ann, name, data):
    imported = await import_file(ann, name, data)
    assert "1 ambiguous" in imported
    assert await list_offered(ann, "recommend") == []
    await ann.click(imported, "Undo")
    assert await list_offered(ann, "recommend") == [*EXPORTED_TITLES]


async def test_a_group_skips_an_unmatched_title_only_once_it_is_shared(ann, bob):
    for person in (ann, bob):
        await person.rate("Jaws (1975)", 4)
    imported = await import_file(ann, "ratings.csv", RATINGS)
    assert await list_offered(bob, "together") == [*EXPORTED_TITLES]
    await ann.click(imported.followups[0], "Share with this club")
    assert await list_offered(bob, "together") == []


async def test_a_real_export_hides_a_film_whose_question_is_skipped(ann, reference):
    label = "The French Dispatch (2021)"
    assert label in await ann.slash("recommend", about="Wes Anderson", years="2021")
    data = (reference / "data" / "exports" / "letterboxd-a.zip").read_bytes()
    await import_file(ann, "letterboxd.zip", data)
    assert label not in await ann.slash("recommend", about="Wes Anderson", years="2021")
