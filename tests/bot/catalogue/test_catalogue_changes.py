"""Installing, replacing and corrupting the catalogue while the bot runs."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from core.errors import StorageError
from core.runtime import reconciler
from core.services.catalogue.update import update_catalogue
from tests.support.servers import movielens_sources
from tests.support.servers.movielens_sources import write_source
from tests.support.steps import (
    ALIEN,
    FARGO,
    HEAT,
    cast_vote,
    close_poll,
    get_post,
    list_card_films,
    open_poll,
    plan_night,
)

MATRIX, DRIFTWATER = "The Matrix (1999)", "Driftwater (2021)"
FILMS = [
    *movielens_sources.FILMS[:3],
    # These films are fictional, so the starter cannot contain them.
    (900001, "Paperweight (2019)", "Comedy|Drama", 99000001, 9000001),
    (900002, "Driftwater (2021)", "Sci-Fi", 99000002, 9000002),
]
RATINGS_SQL = "SELECT id, title, stars FROM ratings JOIN films ON id = film_id ORDER BY stars"


@pytest.fixture
def install(settings, tmp_path):
    async def install_catalogue(films=FILMS):
        source = write_source(tmp_path / "source.zip", films)
        await asyncio.to_thread(update_catalogue, settings.catalogue_dir, source, lambda *_: None)

    return install_catalogue


@pytest.fixture(params=["running", "stopped"])
def update(request, install, ann, restart, stored):
    """Return a function that installs a catalogue, which the bot loads live or on restart."""

    async def install_and_load_catalogue(films=FILMS):
        await install(films)
        await (ann.get_suggestions("") if request.param == "running" else restart())
        assert stored("PRAGMA foreign_key_check") == []

    return install_and_load_catalogue


async def test_a_new_catalogue_is_picked_up(ann, update):
    assert DRIFTWATER not in await ann.get_suggestions("driftwater")
    await update()
    assert DRIFTWATER in await ann.get_suggestions("driftwater")
    assert "from 30 ratings" in await ann.slash("film", film="https://imdb.com/title/tt99000002")


async def test_an_added_film_becomes_one_with_its_entry(ann, bob, update, stored):
    await ann.add_and_rate("driftwater", 2021, 4)
    await ann.rate("driftwater (2021)", 4, note="Sand")
    await bob.click(await bob.slash("film", film="driftwater (2021)"), "Watchlist")

    await update()

    assert list(await bob.get_suggestions("driftwater")) == [DRIFTWATER]
    page = await bob.slash("film", film=DRIFTWATER)
    assert "★★★★ Ann: “Sand”" in page
    assert "from 30 ratings" in page
    assert stored("SELECT film_id, kind FROM marks") == [(900002, "watchlist")]
    assert stored("SELECT id FROM films") == [(900002,)]


@pytest.mark.parametrize("later", ["added", "listed"])
async def test_of_two_ratings_of_one_film_the_later_stays(
    env, ann, other_club, install, stored, later
):
    working_title_films = [(900002, "Arrakis (2021)", "Sci-Fi", 99000002, 9000002), *FILMS[:2]]
    await install(working_title_films)
    await ann.get_suggestions("")
    await ann.add_and_rate("Driftwater", 2021, 1)
    ann_in_other_club = other_club.join(ann)
    rating_order = [DRIFTWATER, "Arrakis (2021)"][:: 1 if later == "listed" else -1]
    await env.advance_time(60)
    await ann_in_other_club.rate(rating_order[0], 2, note="Said elsewhere")
    await ann.rate(rating_order[0], 2, note="First thoughts")
    await env.advance_time(60)
    await ann.rate(rating_order[1], 5, note="Second thoughts")

    await install()
    await ann.get_suggestions("")

    assert stored(RATINGS_SQL) == [(900002, "Driftwater", 5)]
    assert "★★★★★ Ann: “Second thoughts”" in await ann.slash("film", film=DRIFTWATER)
    assert "★★ Ann: “Said elsewhere”" in await ann_in_other_club.slash("film", film=DRIFTWATER)


async def test_a_film_that_was_dropped_stays_usable(ann, bob, update):
    await ann.rate("Heat (1995)", 4)
    await update()
    assert "Heat (1995)" in await bob.get_suggestions("heat")
    assert "4.5★ from 2 ratings" in await bob.rate("Heat (1995)", 5)


async def test_a_dropped_film_that_nobody_rated_stays_with_its_club(
    club, other_club, ann, bob, update, stored
):
    await ann.slash("nominate", film=HEAT)
    await open_poll(club, ann, films=f"{ALIEN}, {MATRIX}")
    await plan_night(club, ann, film=FARGO)

    await update()

    for film in (HEAT, ALIEN, FARGO):
        assert film in await bob.rate(film, 4)
    non_member = other_club.join("Cy")
    assert HEAT not in await non_member.get_suggestions("heat")
    await non_member.add_and_rate("Heat", 1995, 3)
    assert stored("SELECT id FROM films WHERE title = 'Heat'") == [(6,)]


async def test_ids_that_mean_other_films_move_nothing(ann, update, stored):
    await ann.rate_all({"Toy Story (1995)": 1, MATRIX: 2, "Heat (1995)": 3})
    toy_story, matrix, _, parasite, _ = (film[1:] for film in FILMS)

    await update([(1, *matrix), (6, *parasite), (2571, *toy_story)])

    assert stored(RATINGS_SQL) == [(2571, "Toy Story", 1), (1, "The Matrix", 2), (-2, "Heat", 3)]
    assert "gave it ★★★" in await ann.slash("film", film="Heat (1995)")
    assert "no ratings to show" in await ann.slash("film", film="Paperweight (2019)")


async def test_a_damaged_catalogue_and_its_repair_lose_nothing(
    ann, update, settings, stored, restart
):
    await update()
    await ann.rate_all({MATRIX: 1, DRIFTWATER: 2})
    before = stored("SELECT * FROM ratings"), stored("SELECT id, imdb_id FROM films")

    (settings.catalogue_dir / "full.npz").write_bytes(b"damaged")
    await restart()
    assert "gave it ★★" in await ann.slash("film", film=DRIFTWATER)
    assert (stored("SELECT * FROM ratings"), stored("SELECT id, imdb_id FROM films")) == before

    await update()
    assert (stored("SELECT * FROM ratings"), stored("SELECT id, imdb_id FROM films")) == before


async def test_a_year_one_off_merges_only_with_an_entry_that_is_new(ann, update, stored):
    await ann.add_and_rate("The Matrix", 2000, 1)
    await ann.add_and_rate("Paperweight", 2020, 2)
    await update()
    assert stored(RATINGS_SQL) == [(-1, "The Matrix", 1), (900001, "Paperweight", 2)]


async def test_two_films_that_one_member_rated_do_not_merge_on_a_likeness(
    ann, bob, update, settings, stored
):
    await ann.add_and_rate("Paperweight", 2019, 1)
    await ann.add_and_rate("Paperweight", 2020, 2)
    await bob.in_dm.add_and_rate("Paperweight", 2018, 3)
    expected = [(900001, "Paperweight", 1), (-2, "Paperweight", 2), (900001, "Paperweight", 3)]
    await update()
    assert stored(RATINGS_SQL) == expected

    (settings.catalogue_dir / "full.npz").unlink()
    await ann.get_suggestions("")
    await update()
    assert stored(RATINGS_SQL) == expected


async def test_a_film_that_was_picked_before_it_merged_is_still_found(ann, update, stored):
    await ann.add_and_rate("Driftwater", 2021, 4)
    choice_value = (await ann.get_suggestions("driftwater"))[DRIFTWATER]
    await update()
    await ann.rate(choice_value, 2)
    assert stored(RATINGS_SQL) == [(900002, "Driftwater", 2)]


async def test_a_poll_and_a_night_go_on_across_a_change(club, ann, bob, update, stored):
    await ann.add_and_rate("driftwater", 2021, 4)
    await ann.slash("nominate", film="driftwater (2021)")
    await bob.slash("nominate", film=HEAT)
    await plan_night(club, bob, film=MATRIX)
    poll = await open_poll(club, ann, films=f"driftwater (2021), {HEAT}, {MATRIX}")
    await cast_vote(ann, poll, "driftwater (2021)")

    await update([(6, *FILMS[0][1:]), (7, *FILMS[1][1:]), FILMS[4]])

    assert list_card_films(get_post(club, "What shall we watch?")) == [DRIFTWATER, HEAT, MATRIX]
    for table, titles in (("nominations", {"Driftwater", "Heat"}), ("nights", {"The Matrix"})):
        rows = stored(f"SELECT title FROM {table} JOIN films ON films.id = film_id")
        assert {title for (title,) in rows} == titles
    await cast_vote(bob, poll, DRIFTWATER, HEAT)
    await close_poll(ann)
    assert "2 of 2" in get_post(club, f"{DRIFTWATER} wins")


async def test_a_film_that_was_nominated_under_both_names(club, ann, bob, install, stored):
    await install([(900002, "Arrakis (2021)", *FILMS[4][2:]), *FILMS[:2]])
    await ann.get_suggestions("")
    await ann.add_and_rate("Driftwater", 2021, 4)
    await ann.slash("nominate", film=DRIFTWATER)
    await bob.slash("nominate", film="Arrakis (2021)")
    await cast_vote(
        ann, await open_poll(club, ann, films=f"{DRIFTWATER}, Arrakis (2021)"), DRIFTWATER
    )

    await install()
    await ann.get_suggestions("")

    assert stored("SELECT film_id FROM nominations") == [(900002,)]
    await close_poll(ann)
    assert "1 of 1" in get_post(club, f"{DRIFTWATER} wins")


async def test_rows_of_any_table_follow_or_keep_their_film(ann, update, settings, stored):
    await ann.add_and_rate("Driftwater", 2021, 4)
    with closing(sqlite3.connect(settings.database_path)) as db:
        db.executescript(
            """
            CREATE TABLE lineups (id, film REFERENCES films, PRIMARY KEY (id, film));
            INSERT INTO films VALUES (900002, 'Driftwater', 2021, 0, NULL, NULL, NULL);
            INSERT INTO lineups VALUES ('one', -1), ('both', -1), ('both', 900002);
            """
        )
    await update()
    assert set(stored("SELECT * FROM lineups")) == {("one", 900002), ("both", -1), ("both", 900002)}


async def test_a_swap_that_fails_changes_nothing_and_is_tried_again(
    env, ann, install, stored, monkeypatch, expected_errors
):
    async def raise_disk_full(*_):
        raise StorageError("The disk is full.")

    await ann.add_and_rate("Driftwater", 2021, 4)
    await install()
    expected_errors.append("could not be swapped in")
    with monkeypatch.context() as patch:
        patch.setattr(reconciler.lookup_history, "set_known_film_keys", raise_disk_full)
        await ann.get_suggestions("")
    assert "no ratings of it" in await ann.slash("film", film=DRIFTWATER)
    assert stored(RATINGS_SQL) == [(-1, "Driftwater", 4)]

    await env.advance_time(61)
    await ann.get_suggestions("")
    assert stored(RATINGS_SQL) == [(900002, "Driftwater", 4)]
