"""The starter catalogue in commands, and the upgrade from a release with a larger starter."""

import asyncio
import shutil

import numpy as np
import pytest

from core.datasets import installation
from core.datasets.store import fit_dataset, install_dataset, load_installed_dataset
from core.runtime import active_dataset
from core.services.catalogue.update import update_catalogue
from tests.support.servers.movielens_sources import FILMS, write_source
from tests.support.steps import plan_night

RELEASED_FILMS = [
    *FILMS,
    (900001, "Paperweight (2019)", "Comedy|Drama", 99000001, 9000001),
    (900002, "Driftwater (2021)", "Sci-Fi", 99000002, 9000002),
    (900003, "Tidewrack (2022)", "Drama", 99000003, 9000003),
]
STORED_FILM_IDS_SQL = """
    SELECT film_id FROM ratings UNION ALL SELECT film_id FROM marks
    UNION ALL SELECT film_id FROM nights ORDER BY 1
"""


@pytest.fixture
def install_movielens(settings, tmp_path, monkeypatch, restart):
    monkeypatch.setattr(installation, "MIN_SHARED_FILM_COUNT", 2)

    async def install_and_restart(films):
        source = write_source(tmp_path / "source.zip", films)
        await asyncio.to_thread(update_catalogue, settings.catalogue_dir, source, lambda *_: None)
        await restart()

    return install_and_restart


async def test_recent_films_have_their_facts_and_no_score(ann):
    for label, director in {
        "Parasite (2019)": "Bong Joon-ho",
        "Hereditary (2018)": "Ari Aster",
        "Anora (2024)": "Sean Baker",
        "The Holdovers (2023)": "Alexander Payne",
    }.items():
        card = await ann.slash("film", film=label)
        assert director in card
        assert "would give it about" in card
        assert "Critics" not in card
    assert "A farm boy joins rebels" in await ann.slash("film", film="A New Hope")

    assert "Parasite (2019)" in await ann.slash("recommend", about="Korean", years="2019")
    assert "A New Hope (1977)" in await ann.slash("recommend", about="Star Wars")


async def test_an_upgrade_from_the_released_starter_loses_nothing(
    club, ann, bob, settings, tmp_path, restart, install_movielens, stored, monkeypatch
):
    released_dataset = fit_dataset(write_source(tmp_path / "released.zip", RELEASED_FILMS))
    install_dataset(
        settings.catalogue_dir,
        released_dataset.catalogue,
        released_dataset.community,
        "MovieLens starter",
    )
    await restart()
    await ann.rate_all({"Paperweight (2019)": 4, "Parasite (2019)": 5})
    await ann.click(await ann.slash("film", film="Driftwater (2021)"), "Watchlist")
    await plan_night(club, ann, film="Tidewrack (2022)")

    # The released version cached its starter twice: as shipped, and with fetched facts.
    full_path = settings.catalogue_dir / "full.npz"
    with np.load(full_path) as arrays:
        outdated_arrays = {**arrays, "stamp": "5.0"}
    np.savez(full_path, **outdated_arrays)
    (settings.catalogue_dir / "starter.npz").unlink()
    shutil.copy(full_path, settings.catalogue_dir / "starter.npz")
    monkeypatch.setattr(active_dataset, "load_installed_dataset", load_installed_dataset)
    await restart()

    assert "MovieLens** has no ratings" in await ann.slash("film", film="Paperweight (2019)")
    assert "gave it ★★★★★" in await ann.slash("film", film="Parasite (2019)")
    assert "Driftwater (2021)" in await ann.slash("watchlist")
    assert "Tidewrack (2022)" in await bob.slash("night list")
    assert "3.5★ from 2 ratings" in await bob.rate("Paperweight (2019)", 3)

    await install_movielens(RELEASED_FILMS)

    expected_ids = [202439, 900001, 900001, 900002, 900003]
    assert [film_id for (film_id,) in stored(STORED_FILM_IDS_SQL)] == expected_ids
    assert "from 30 ratings" in await ann.slash("film", film="Paperweight (2019)")


async def test_a_rated_row_joins_its_movielens_entry_of_an_adjacent_year(
    ann, settings, tmp_path, restart, install_movielens, stored
):
    films = [*FILMS[:2], (900004, "Hereditary (2017)", "Horror", 7784604, 493922)]
    released_dataset = fit_dataset(write_source(tmp_path / "released.zip", films))
    install_dataset(
        settings.catalogue_dir,
        released_dataset.catalogue,
        released_dataset.community,
        "MovieLens starter",
    )
    await restart()
    (settings.catalogue_dir / "full.npz").unlink()
    await restart()
    await ann.rate("Hereditary (2018)", 4)

    await install_movielens(films)

    assert stored(STORED_FILM_IDS_SQL) == [(900004,)]
    assert "Ari Aster" in await ann.slash("film", film="Hereditary (2017)")
    assert "Sean Baker" in await ann.slash("film", film="Anora (2024)")
