"""Refreshes with wrong and reverted ids, through the services and a real database."""

import asyncio
import random
import sqlite3
from contextlib import closing

import pytest

from config.settings import load_settings
from core.models.ratings import Mark
from core.models.requester import Requester
from core.services.catalogue.films import FilmService
from core.services.clubs.withdrawals import Withdrawal, WithdrawalService
from core.services.imports.imports import ImportService
from core.services.ratings.lists import MarkService
from core.services.ratings.ratings import RatingService
from core.services.startup import open_resources
from core.storage.queries.clubs import personal_data
from tests.support.export_files import build_letterboxd_ratings
from tests.support.fact_sources import FactRow, install_facts
from tests.support.servers.movielens_sources import FILMS

CLUB_ID = 77
ANN, BOB = Requester(1, "Ann", scope_id=CLUB_ID), Requester(2, "Bob", scope_id=CLUB_ID)
# These films merge if they get the same IMDb id, as nothing else distinguishes them.
FIRST = FactRow(1, "Harbour Lights", 2024, "tt9000001")
SECOND = FactRow(2, "Harbour Lights", 2025, "tt9000002")
CORRECT, MERGED = [FIRST, SECOND], [FIRST._replace(imdb_id=SECOND.imdb_id), SECOND]
RATINGS = """
    SELECT person_id, film_id, r.stars, c.stars, text FROM ratings AS r
    LEFT JOIN club_ratings AS c USING (person_id, film_id)
    LEFT JOIN notes USING (person_id, film_id)
"""


class Installation:
    def __init__(self, settings, resources):
        self.settings, self.resources = settings, resources
        self.ratings = RatingService(resources)

    async def refresh(self, rows, films=FILMS):
        await install_facts(self.settings, rows, films)
        await self.resources.reconciler.reconcile_films()
        assert self.query("PRAGMA foreign_key_check") == []

    def query(self, sql):
        with closing(sqlite3.connect(self.settings.database_path)) as connection:
            return sorted(connection.execute(sql), key=repr)

    def get_ratings(self):
        rows = self.query(RATINGS)
        assert all(stars == club_stars for _, _, stars, club_stars, _ in rows)
        return {(person, film): (stars, note) for person, film, stars, _, note in rows}


@pytest.fixture
async def installation(data_dir):
    settings = load_settings()
    async with open_resources(settings, lambda: 1_700_000_000) as resources:
        yield Installation(settings, resources)


@pytest.fixture
async def merged(installation):
    """Merge two films, after Ann rated both and Bob rated the second."""
    await installation.refresh(CORRECT)
    await installation.ratings.rate_film(ANN, FIRST.film_id, 1, "first note")
    await installation.ratings.rate_film(ANN, SECOND.film_id, 2, "second note")
    await installation.ratings.rate_film(BOB, SECOND.film_id, 3, None)
    await installation.refresh(MERGED)
    assert installation.get_ratings() == {
        (1, FIRST.film_id): (2, "second note"),
        (2, FIRST.film_id): (3, None),
    }
    return installation


@pytest.mark.parametrize("seed", range(4))
async def test_every_rating_and_note_is_on_its_film_once_after_any_refreshes(installation, seed):
    rng = random.Random(seed)
    same_title_rows = [*CORRECT, FactRow(3, "Harbour Lights", 2024, "tt9000003")]
    others = [
        FactRow(4, "Harbour Lights 2", 2025, "tt9000004"),
        FactRow(5, "Salt Marsh", 2021, "tt9000005", 905),
        FactRow(6, "Dune", 1984, "tt0087182"),
        FactRow(7, "Driftwater", 2021),
    ]
    listed = FactRow(8, "Dune", 2021, "tt1160419", 438631)
    correct = [*same_title_rows, *others, listed]
    film_ids = [*(row.film_id for row in (*same_title_rows, *others)), 254726, 2571]
    rows, expected, merge_count = [*correct], {}, 0

    for step in range(12):
        population = range(len(same_title_rows) if step % 2 else len(rows))
        one, other = rng.sample(population, 2)
        match rng.choice(["wrong", "wrong", "swapped", "reverted"]) if step else "reverted":
            case "wrong":
                rows[one] = rows[one]._replace(imdb_id=rows[other].imdb_id)
            case "swapped":
                rows[one], rows[other] = (
                    rows[one]._replace(imdb_id=rows[other].imdb_id),
                    rows[other]._replace(imdb_id=rows[one].imdb_id),
                )
            case "reverted":
                rows[one], rows[other] = correct[one], correct[other]
        await installation.refresh(rows)
        merge_count += len(installation.query("SELECT id FROM film_merges"))
        catalogue = installation.resources.active_dataset.current.catalogue
        for number, film_id in enumerate(rng.sample([*filter(catalogue.get, film_ids)], 4)):
            member, rating = rng.choice([ANN, BOB]), (rng.randint(1, 10) / 2, f"{step}.{number}")
            await installation.ratings.rate_film(member, film_id, *rating)
            expected[member.person_id, film_id] = rating

    await installation.refresh(correct)
    assert merge_count
    assert installation.get_ratings() == expected
    assert installation.query("SELECT id FROM film_merges") == []


async def test_reversal_restores_overwritten_ratings_and_marks(merged):
    await merged.refresh(CORRECT)
    await MarkService(merged.resources).add_mark(Requester(3, "Cy"), SECOND.film_id, Mark.WATCHLIST)
    tables = ("ratings", "club_ratings", "notes", "marks", "films")
    expected = [merged.query(f"SELECT * FROM {table}") for table in tables]
    assert merged.get_ratings()[1, FIRST.film_id] == (1, "first note")

    await merged.refresh(MERGED)
    await merged.refresh(CORRECT)

    assert [merged.query(f"SELECT * FROM {table}") for table in tables] == expected


async def test_reversal_does_not_revive_a_withdrawn_rating(merged):
    await merged.ratings.unrate_film(ANN, FIRST.film_id)
    assert merged.query("SELECT id FROM merged_rows WHERE person_id = 1") == []
    await merged.ratings.rate_film(ANN, FIRST.film_id, 5, None)
    await merged.refresh(CORRECT)
    assert merged.get_ratings() == {(1, FIRST.film_id): (5, None), (2, SECOND.film_id): (3, None)}


async def test_reversal_does_not_revive_a_dropped_note(merged):
    await merged.ratings.rate_film(ANN, FIRST.film_id, 4, "")
    await merged.refresh(CORRECT)
    assert merged.query("SELECT text FROM notes") == []
    assert merged.get_ratings()[1, SECOND.film_id] == (2, None)


async def test_overwritten_rows_are_listed_in_the_personal_data(merged):
    facts = await personal_data.list_personal_data(merged.resources.db, ANN.person_id)
    details = {(kind, detail) for kind, *_, detail in facts}
    assert {("rating before a merge", "1.0"), ("note before a merge", "first note")} <= details


async def test_erasure_deletes_the_merge_log(merged):
    for member in (ANN, BOB):
        await WithdrawalService(merged.resources).apply_withdrawal(
            Withdrawal.ERASE, member.person_id
        )
    assert merged.query("SELECT id FROM merged_rows UNION SELECT id FROM film_merges") == []


async def test_a_rating_that_waited_for_a_merge_lands_on_the_entry(installation, monkeypatch):
    await installation.refresh([])
    film = await FilmService(installation.resources).add_film(ANN, "Harbour Lights", 2024)
    await installation.ratings.rate_film(ANN, film.id, 1, "before")
    db = installation.resources.db
    is_waiting, may_write = asyncio.Event(), asyncio.Event()
    get_context = installation.resources.contexts.get_context

    async def get_context_and_pause(requester):
        context = await get_context(requester)
        is_waiting.set()
        await may_write.wait()
        return context

    monkeypatch.setattr(installation.resources.contexts, "get_context", get_context_and_pause)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(installation.ratings.rate_film(ANN, film.id, 5, "during"))
        await is_waiting.wait()
        await installation.refresh([FIRST])
        may_write.set()

    assert installation.get_ratings() == {(1, FIRST.film_id): (5, "during")}
    assert await db.fetch_all("SELECT id FROM films") == [(FIRST.film_id,)]


async def test_ratings_follow_a_film_through_a_catalogue_without_ids(installation):
    parasite, dune = 202439, 254726
    await installation.refresh([FIRST])
    for stars, film_id in enumerate((2571, parasite, dune, FIRST.film_id), start=1):
        await installation.ratings.rate_film(ANN, film_id, stars, None)
    expected = installation.get_ratings()
    rows = [FactRow(None, "Parasite", 2019), FactRow(None, "Harbour Lights", 2024)]

    await installation.refresh(rows, [(*film[:3], "", "") for film in FILMS[:2]])
    for stars, label in enumerate(("Parasite (2019)", "Dune (2021)", "Harbour Lights (2024)"), 2):
        film = (await FilmService(installation.resources).resolve_film(BOB, label)).film
        await installation.ratings.rate_film(BOB, film.id, stars, None)
    assert len(installation.query("SELECT id FROM films")) == 4
    await installation.refresh([FIRST])

    by_bob = {(2, film): rating for (_, film), rating in expected.items() if film != 2571}
    assert installation.get_ratings() == expected | by_bob


@pytest.mark.parametrize(("item_number", "is_same_film"), [(8, True), (9, False)])
async def test_ratings_of_a_duplicate_entry_follow_its_corrected_item(
    installation, item_number, is_same_film
):
    """With `item_number` 9, the rated item is a same-title film that Wikidata no longer lists."""
    wrong_row = FactRow(item_number, "Dune", 2021, "tt9000008")
    await installation.refresh([wrong_row])
    await installation.ratings.rate_film(ANN, wrong_row.film_id, 4, "note")
    for _ in range(2):
        await installation.refresh([FactRow(8, "Dune", 2021, "tt1160419")])
        expected_id = 254726 if is_same_film else wrong_row.film_id
        assert installation.get_ratings() == {(1, expected_id): (4, "note")}


@pytest.mark.parametrize("action", ["rate", "mark seen", "import", "remove"])
async def test_reversal_restores_a_mark_unless_its_author_removed_it(installation, action):
    mark_service = MarkService(installation.resources)
    await installation.refresh(CORRECT)
    for row in CORRECT:
        await mark_service.add_mark(ANN, row.film_id, Mark.WATCHLIST)
    await installation.refresh(MERGED)
    match action:
        case "rate":
            await installation.ratings.rate_film(ANN, FIRST.film_id, 4, None)
        case "mark seen":
            await mark_service.add_mark(ANN, FIRST.film_id, Mark.SEEN)
        case "import":
            service = ImportService(installation.resources)
            data = build_letterboxd_ratings((FIRST.title, FIRST.year, 4), day="2023-11-15")
            import_id = await service.begin_import(ANN, "ratings.csv", data)
            await service.apply_import(ANN, import_id, overwrite=True)
        case "remove":
            await mark_service.remove_mark(ANN, FIRST.film_id, Mark.WATCHLIST)
    sql = "SELECT film_id FROM marks WHERE kind = 'watchlist'"
    assert installation.query(sql) == []

    await installation.refresh(CORRECT)
    assert installation.query(sql) == ([] if action == "remove" else [(SECOND.film_id,)])
