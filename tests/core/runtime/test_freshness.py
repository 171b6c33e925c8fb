"""Cache invalidation: cached results always equal a recomputation from the database."""

import asyncio
import random
from contextlib import suppress

import numpy as np
import pytest

from config.settings import load_settings
from core.catalogue.film import Film
from core.errors import MatineeError
from core.models.requester import Requester
from core.recommend.methods import Method
from core.runtime import contexts
from core.runtime.container import Resources
from core.services.catalogue.films import FilmService
from core.services.clubs.privacy import PrivacyService
from core.services.predictions.biases import BiasService
from core.services.predictions.predictions import PredictionService
from core.services.predictions.recommendations import RecommendationQuery, RecommendationService
from core.services.ratings.ratings import RatingService
from core.services.startup import open_resources
from core.storage.engine.database import Database, open_database
from core.storage.queries import films
from core.storage.queries.clubs import people

TOLERANCE = 1e-6
"""In stars."""
FILMS = [1, 47, 296, 858, 1214, 2571, 4973, 7104]
REQUESTERS = [
    Requester(person, f"P{person}", scope_id) for person in (1, 2, 3, 4) for scope_id in (0, 10, 20)
]


def get_fixed_time():
    return 1_800_000_000


async def run_random_action(resources, rng):
    requester = rng.choice(REQUESTERS)
    kind = rng.choices(["rate", "add", "unrate", "share", "leave", "erase"], [12, 2, 4, 3, 1, 0.3])
    with suppress(MatineeError):
        match kind[0]:
            case "rate":
                await RatingService(resources).rate_film(
                    requester, rng.choice(FILMS), rng.randint(1, 10) / 2, None
                )
            case "add":
                film = await FilmService(resources).add_film(
                    requester, f"Home Movie {rng.choice('XY')}", 2025
                )
                await RatingService(resources).rate_film(
                    requester, film.id, rng.randint(1, 10) / 2, None
                )
            case "unrate":
                await RatingService(resources).unrate_film(requester, rng.choice([*FILMS, -1, -2]))
            case "share":
                await PrivacyService(resources).set_sharing(requester, share_all=rng.random() < 0.6)
            case "leave":
                await PrivacyService(resources).leave_club(requester.scope_id, requester.person_id)
            case "erase":
                await PrivacyService(resources).erase_person(requester.person_id)


async def collect_results(resources):
    numbers, lists = [], []
    for requester in [*REQUESTERS, *(requester.as_public() for requester in REQUESTERS[1::3])]:
        shortlist = await RecommendationService(resources).get_page(
            requester, RecommendationQuery(), 0, 0
        )
        lists.append([pick.film.id for pick in shortlist.recommendations])
        for film_id in (FILMS[0], -1):
            with suppress(MatineeError):
                result = await PredictionService(resources).explain_prediction(
                    requester, film_id, None, Method.TASTE
                )
                numbers += [
                    result.estimate.stars,
                    result.estimate.film_bias,
                    *result.estimate.interval,
                ]
    return numbers, lists


@pytest.mark.parametrize(("seed", "budget"), [(1, None), (2, None), (3, 20_000)])
async def test_any_sequence_of_changes(data_dir, monkeypatch, seed, budget):
    if budget:
        monkeypatch.setattr(contexts, "PERSON_CACHE_MAX_BYTES", budget)
        monkeypatch.setattr(contexts, "CLUB_CACHE_MAX_BYTES", budget)
    rng, settings = random.Random(seed), load_settings()
    async with (
        open_resources(settings, get_fixed_time) as warm,
        open_database(settings.database_path) as db,
    ):
        for _ in range(3):
            for _ in range(8):
                await asyncio.gather(*(run_random_action(warm, rng) for _ in range(4)))
            numbers, lists = await collect_results(warm)
            cold_numbers, cold_lists = await collect_results(
                Resources(settings, db, warm.active_dataset, get_fixed_time)
            )
            assert numbers == pytest.approx(cold_numbers, abs=TOLERANCE)
            assert lists == cold_lists


@pytest.mark.parametrize("seed", range(3))
async def test_seals_that_come_move_and_go(data_dir, seed):
    rng, settings, now = random.Random(seed), load_settings(), [0]
    changes = [
        "INSERT OR IGNORE INTO seals SELECT ?1, id, ?3 FROM clubs WHERE id = ?2",
        "UPDATE OR IGNORE seals SET since = min(since, ?3) WHERE film_id = ?1 AND club_id = ?2",
        "DELETE FROM seals WHERE film_id = ?1 AND club_id = ?2 AND ?3 NOT NULL",
    ]
    async with (
        open_resources(settings, lambda: now[0]) as resources,
        open_database(settings.database_path) as db,
    ):
        for now[0] in range(100):
            requester, film_id = rng.choice(REQUESTERS), rng.choice(FILMS[:2])
            await RatingService(resources).rate_film(
                requester, film_id, rng.randint(1, 10) / 2, None
            )
            if requester.is_in_club:
                await PrivacyService(resources).set_sharing(requester, share_all=rng.random() < 0.5)
                await collect_visible_ratings(resources)
            async with db.begin_transaction() as tx:
                since = now[0] - rng.randrange(20)
                await tx.execute(rng.choice(changes), film_id, rng.choice([10, 20]), since)
            visible = await db.fetch_all(
                "SELECT club_id, person_id, film_id, stars FROM visible_ratings"
            )
            assert await collect_visible_ratings(resources) == set(visible)


async def test_a_seal_does_not_follow_someone_who_left_into_their_other_clubs(data_dir):
    settings = load_settings()
    async with (
        open_resources(settings, get_fixed_time) as resources,
        open_database(settings.database_path) as db,
    ):
        await PrivacyService(resources).set_sharing(Requester(1, "P", 20), share_all=True)
        await RatingService(resources).rate_film(Requester(1, "P", 10), FILMS[0], 4, None)
        async with db.begin_transaction() as tx:
            await tx.execute("INSERT INTO seals VALUES (?, 10, 0)", FILMS[0])
        assert await collect_visible_ratings(resources) == set()

        await PrivacyService(resources).leave_club(10, 1)

        assert await collect_visible_ratings(resources) == {(20, 1, FILMS[0], 4)}


async def test_autocomplete_matches_a_cold_cache_after_each_change(data_dir):
    async def list_suggestions(resources):
        return [
            await FilmService(resources).suggest_films(requester, text, 5, rated_only=rated_only)
            for requester in REQUESTERS
            for text, rated_only in [("home movie", False), ("toy story", True)]
        ]

    rng, settings = random.Random(4), load_settings()
    async with (
        open_resources(settings, get_fixed_time) as warm,
        open_database(settings.database_path) as db,
    ):
        for _ in range(20):
            await asyncio.gather(
                run_random_action(warm, rng), list_suggestions(warm), run_random_action(warm, rng)
            )
            cold = Resources(settings, db, warm.active_dataset, get_fixed_time)
            assert await list_suggestions(warm) == await list_suggestions(cold)


async def test_autocomplete_queries_only_after_a_change(data_dir, monkeypatch):
    requester, non_member = Requester(1, "P", 10), Requester(2, "Q", 10)
    async with open_resources(load_settings(), get_fixed_time) as resources:

        async def suggest_titles():
            result = await FilmService(resources).suggest_films(
                requester, "Home Movie X", 5, rated_only=False
            )
            return [film.title for film in result]

        await RatingService(resources).rate_film(requester, FILMS[0], 4, None)
        assert "Home Movie X" not in await suggest_titles()
        await FilmService(resources).add_film(non_member, "Home Movie X", 2025)
        assert "Home Movie X" in await suggest_titles()

        await RatingService(resources).rate_film(Requester(3, "Stranger", 20), FILMS[0], 4, None)
        with monkeypatch.context() as patch:
            patch.delattr(Database, "read")
            patch.delattr(Database, "fetch_all")
            assert "Home Movie X" in await suggest_titles()

        await PrivacyService(resources).erase_person(non_member.person_id)
        assert "Home Movie X" not in await suggest_titles()


async def collect_visible_ratings(resources):
    return {
        (club_id, person_id, *rating)
        for club_id in (10, 20)
        for person_id, member in (
            await resources.contexts.get_context(Requester(0, "", club_id))
        ).club.members.items()
        for rating in zip(member.history.films.ids, member.history.stars, strict=True)
    }


async def test_the_largest_clubs_are_read_ahead_up_to_a_limit(data_dir, monkeypatch):
    monkeypatch.setattr(contexts, "MIN_PRELOAD_CLUB_SIZE", 2)
    monkeypatch.setattr(contexts, "MAX_PRELOADED_MEMBERS", 8)
    async with open_resources(load_settings(), get_fixed_time) as resources:
        for size in range(1, 5):
            for person_id in range(1, size + 1):
                await RatingService(resources).rate_film(
                    Requester(person_id, "P", scope_id=size), FILMS[0], 4, None
                )
    async with open_resources(load_settings(), get_fixed_time) as resources:
        await resources.contexts.preload_large_clubs()
        read = {
            identifier: len(club.model.members)
            for identifier, club in resources.contexts._clubs.items()
        }
    assert read == {4: 4, 3: 3}


async def test_memory_stays_within_its_budget(data_dir, monkeypatch):
    monkeypatch.setattr(contexts, "PERSON_CACHE_MAX_BYTES", 65_000)
    monkeypatch.setattr(contexts, "CLUB_CACHE_MAX_BYTES", 65_000)
    async with open_resources(load_settings(), get_fixed_time) as resources:
        for number in range(1, 60):
            for film_id in FILMS[:2]:
                await RatingService(resources).rate_film(
                    Requester(number, "P", scope_id=number), film_id, 4, None
                )
        caches = resources.contexts
        assert 0 < len(caches._people) <= 10
        assert 0 < len(caches._clubs) <= 10


@pytest.mark.parametrize("equal", [True, False])
async def test_a_member_with_ten_thousand_ratings(data_dir, dataset, equal):
    settings, requester = load_settings(), Requester(1, "Buff", scope_id=10)
    catalogue_films = [
        dataset.catalogue.get(film_id) for film_id in dataset.catalogue.columns.ids[:8000].tolist()
    ]
    added_films = [Film(-n, f"Film {n}", 2020) for n in range(1, 2001)]
    stars = np.full(10_000, 4.0) if equal else np.random.default_rng(0).integers(1, 11, 10_000) / 2
    async with open_database(settings.database_path) as db, db.begin_transaction() as tx:
        await people.ensure_person(tx, 1)
        await films.insert_missing_films(tx, catalogue_films + added_films)
        await tx.execute_many(
            "INSERT INTO ratings (person_id, film_id, stars, place) VALUES (1, ?, ?, 0)",
            zip([film.id for film in catalogue_films + added_films], stars.tolist(), strict=True),
        )
    async with open_resources(settings, get_fixed_time) as resources:
        await PrivacyService(resources).set_sharing(requester, share_all=True)
        shortlist = await RecommendationService(resources).get_page(
            requester, RecommendationQuery(), 0, 0
        )
        bias = await BiasService(resources).get_member_bias(requester, None, Method.TASTE)

    assert len(shortlist.recommendations) == 5
    for pick in shortlist.recommendations:
        assert pick.requester_stars is None
        assert abs(pick.estimate.stars - stars.mean()) < 1
    assert bias.breakdown.average == pytest.approx(stars.mean())
    assert bias.breakdown.bias_sd < 0.1
